/* Both ends of a loopback connection. It prints all that the server's end can observe. */
#define _GNU_SOURCE

#include <assert.h>
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <netdb.h>
#include <netinet/in.h>
#include <pthread.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { REQUEST_BYTES = 120, REPLY_BYTES = 104, PAYLOAD_BYTES = 20 };

static int client, server, is_quic;
static unsigned char buffer[REQUEST_BYTES];

/* The kernel may have no QUIC, so a TCP socket passes for one. */
int getsockopt(int socket, int level, int name, void *value, socklen_t *size)
{
    if (!is_quic || level != SOL_SOCKET || name != SO_PROTOCOL)
        return (int)syscall(SYS_getsockopt, socket, level, name, value, size);
    *(int *)value = 261;
    return 0;
}

static void connect_ends(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);

    assert(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 1) == 0);
    assert(getsockname(listener, (struct sockaddr *)&address, &size) == 0);
    client = socket(AF_INET, SOCK_STREAM, 0);
    assert(connect(client, (struct sockaddr *)&address, size) == 0);
    errno = 1234;
    server = accept(listener, NULL, NULL);
    assert(server >= 0 && errno == 1234);
}

static void show(const char *call, ssize_t result, const struct msghdr *message)
{
    printf("%s = %zd errno=%d", call, result, errno);
    if (message)
        printf(" flags=%d control=%zu name=%u", message->msg_flags, message->msg_controllen,
               message->msg_namelen);
    for (size_t at = 0; at < sizeof buffer; at++)
        printf("%s%02x", at ? "" : " ", buffer[at]);
    puts("");
    memset(buffer, 0x55, sizeof buffer);
}

#define SHOW(name, message, ...) (errno = 1234, show(#name, name(__VA_ARGS__), message))

static void receive_message(size_t bytes, size_t control_bytes, int flags)
{
    struct cmsghdr control[4];
    struct iovec part = {buffer, bytes};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1, .msg_flags = -1};

    message.msg_control = control_bytes ? control : NULL;
    message.msg_controllen = control_bytes;
    SHOW(recvmsg, &message, server, &message, flags);
}

/* A framed SMB2 READ, or with 0xfd as its kind an encrypted message. */
static unsigned char *frame(int kind, int id, size_t bytes)
{
    static unsigned char made[REQUEST_BYTES];

    memset(made, 0, sizeof made);
    made[3] = (unsigned char)(bytes - 4);
    made[4] = (unsigned char)kind;
    memcpy(made + 5, "SMB", 3);
    made[4 + 12] = 8;
    made[4 + 24] = (unsigned char)id;
    made[4 + 64 + 4] = PAYLOAD_BYTES;
    return made;
}

static void ask(int kind, int id)
{
    assert(write(client, frame(kind, id, REQUEST_BYTES), REQUEST_BYTES) == REQUEST_BYTES);
}

static void answer(int id)
{
    unsigned char *reply = frame(0xfe, id, REPLY_BYTES);
    struct iovec parts[] = {{reply + 3, 30}, {reply + 33, 40}, {reply + 73, 7}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};

    SHOW(write, NULL, server, reply, 3);
    SHOW(sendmsg, NULL, server, &message, 0);
    SHOW(writev, NULL, server, parts + 2, 1);
    SHOW(send, NULL, server, reply + 80, REPLY_BYTES - 80, 0);
    SHOW(recv, NULL, client, buffer, REPLY_BYTES, MSG_WAITALL);
}

static void serve(void)
{
    struct iovec halves[] = {{buffer + 70, 50}, {buffer, 70}};

    receive_message(4, 0, MSG_DONTWAIT);
    SHOW(recv, NULL, server, buffer, 4, MSG_DONTWAIT);
    ask(0xfe, 1);
    SHOW(read, NULL, server, buffer, REQUEST_BYTES);
    answer(1);
    ask(0xfe, 2);
    receive_message(4, 0, 0);
    receive_message(10, 0, MSG_PEEK);
    receive_message(REQUEST_BYTES, 0, 0);
    answer(2);
    ask(0xfe, 3);
    SHOW(readv, NULL, server, halves, 2);
    ask(0xfe, 4);
    SHOW(recv, NULL, server, buffer, REQUEST_BYTES, 0);
    answer(4);
    answer(3);
    ask(0xfe, 5);
    receive_message(REQUEST_BYTES, 64, 0);
    answer(5);
    ask(0xfd, 6);
    receive_message(REQUEST_BYTES, 0, 0);
    SHOW(pread, NULL, server, buffer, 1, 0);
    SHOW(fsync, NULL, server);
    close(client);
    receive_message(4, 0, 0);
    SHOW(close, NULL, server);
    SHOW(close, NULL, server);
    SHOW(read, NULL, server, buffer, 1);
}

/* Gives the connection's number to a Unix socket without the C library, as closefrom can. */
static void reuse(void)
{
    struct cmsghdr control[2] = {{CMSG_LEN(sizeof client), SOL_SOCKET, SCM_RIGHTS}};
    struct iovec part = {buffer, 1};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1, .msg_control = control};
    int pair[2];

    message.msg_controllen = CMSG_SPACE(sizeof client);
    assert(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0);
    assert(syscall(SYS_dup3, pair[0], server, 0) == server);
    memcpy(CMSG_DATA(control), &pair[0], sizeof pair[0]);
    SHOW(sendmsg, NULL, pair[1], &message, 0);
    receive_message(1, 64, 0);
}

static void clean_up(void *text)
{
    puts(text);
}

/* The only cancellation point is the call, so the thread ends inside it. */
static void *wait_for_ever(void *call)
{
    pthread_cleanup_push(clean_up, "cleaned up");
    if (strcmp(call, "read") == 0)
        SHOW(read, NULL, server, buffer, 1);
    else if (strcmp(call, "recv") == 0)
        SHOW(recv, NULL, server, buffer, 1, 0);
    else
        receive_message(1, 0, 0);
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancel(void)
{
    char *calls[] = {"read", "recv", "recvmsg"};

    for (size_t at = 0; at < 3; at++) {
        pthread_t thread;
        void *result;

        assert(pthread_create(&thread, NULL, wait_for_ever, calls[at]) == 0);
        usleep(10000);
        assert(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        puts(result == PTHREAD_CANCELED ? "cancelled" : "returned");
    }
}

/* Zeros are empty RPC fragments, which keep a parser busy and are no request. */
static void *stream_for_ever(void *unused)
{
    static char zeros[16384];

    while (write(server, zeros, sizeof zeros) == sizeof zeros)
        assert(recv(client, zeros, sizeof zeros, MSG_WAITALL) == sizeof zeros);
    return unused;
}

/* Each child closes the connection, as one does before it runs a program. */
static void fork_while_busy(void)
{
    pthread_t thread;

    assert(pthread_create(&thread, NULL, stream_for_ever, NULL) == 0);
    for (int round = 0; round < 50; round++) {
        pid_t child = fork();
        int status;

        if (child == 0) {
            alarm(30);
            _exit(close(server));
        }
        assert(waitpid(child, &status, 0) == child && status == 0);
    }
}

/* Takes an NFSv3 NULL call, and then makes file calls that fail. */
static void fail_on_disk(void)
{
    const uint32_t call[11] = {htonl(1u << 31 | 40), htonl(7), 0, htonl(2), htonl(100003), htonl(3)};

    assert(write(client, call, sizeof call) == sizeof call);
    SHOW(recv, NULL, server, buffer, sizeof call, MSG_WAITALL);
    SHOW(pread, NULL, client, buffer, 1, 0);
    SHOW(fsync, NULL, -1);
}

static void exchange(const void *question, size_t bytes, const char *reply)
{
    assert(write(client, question, bytes) == (ssize_t)bytes);
    SHOW(recv, NULL, server, buffer, bytes, MSG_WAITALL);
    SHOW(send, NULL, server, reply, strlen(reply), 0);
}

/* A scrape, TLS from the start and after a probe, garbage, and a GETATTR over UDP. */
static void speak_other_protocols(void)
{
    const uint32_t probe[11] = {htonl(1u << 31 | 40), 0, 0, htonl(2), htonl(100003), htonl(4), 0, htonl(7)};
    const uint32_t call[10] = {0, 0, htonl(2), htonl(100003), htonl(3), htonl(1)};
    const char *hello = "\x16\x03\x01 hello";
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct iovec part = {buffer, sizeof buffer};
    struct msghdr message = {&address, sizeof address, &part, 1, NULL, 0, 0};
    int datagrams = socket(AF_INET, SOCK_DGRAM, 0);

    exchange("GET /metrics HTTP/1.1\r\n\r\n", 25, "HTTP/1.1 200 OK\r\n\r\n");
    connect_ends();
    exchange(hello, strlen(hello), hello);
    connect_ends();
    exchange(probe, sizeof probe, "");
    exchange(hello, strlen(hello), "");
    connect_ends();
    exchange("garbage", 7, "");
    assert(bind(datagrams, message.msg_name, sizeof address) == 0);
    assert(getsockname(datagrams, message.msg_name, &message.msg_namelen) == 0);
    assert(sendto(datagrams, call, sizeof call, 0, message.msg_name, sizeof address) > 0);
    SHOW(recvmsg, NULL, datagrams, &message, 0);
}

#define SHOW_FOUND(name, ...) (errno = 1234, show(#name, name(__VA_ARGS__) != NULL, NULL))

/* Each kind of call, succeeding and failing, while a request is being served. */
static void use_metadata(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct epoll_event event;
    struct stat status;
    DIR *folder;
    int file;

    ask(0xfe, 1);
    SHOW(read, NULL, server, buffer, REQUEST_BYTES);
    SHOW(mkdirat, NULL, AT_FDCWD, "folder", 0700);
    SHOW(mkdirat, NULL, AT_FDCWD, "folder", 0700);
    assert((file = openat(AT_FDCWD, "folder/file", O_CREAT | O_RDWR, 0604)) >= 0);
    SHOW(ftruncate, NULL, file, 1L << 33);
    SHOW(fstat, NULL, file, &status);
    printf("%o %lld\n", status.st_mode, (long long)status.st_size);
    SHOW(fgetxattr, NULL, file, "user.absent", buffer, sizeof buffer);
    SHOW(close, NULL, file);
    SHOW(open, NULL, "absent", O_RDONLY);
    SHOW(renameat, NULL, AT_FDCWD, "folder/file", AT_FDCWD, "folder/other");
    assert((folder = opendir("folder")));
    for (int entry = 0; entry < 5; entry++)
        SHOW_FOUND(readdir, folder);
    SHOW(closedir, NULL, folder);
    SHOW(syscall, NULL, SYS_getdents64, -1, buffer, sizeof buffer);
    for (int round = 0; round < 2; round++)
        SHOW(unlinkat, NULL, AT_FDCWD, "folder/other", 0);
    SHOW(rmdir, NULL, "folder");
    SHOW_FOUND(getpwuid, 0);
    SHOW_FOUND(getgrgid, 0);
    SHOW(getnameinfo, NULL, (struct sockaddr *)&address, sizeof address, (char *)buffer, 20, NULL, 0,
         NI_NUMERICHOST);
    SHOW(epoll_wait, NULL, -1, &event, 1, 0);
    answer(1);
}

/* Calls the hooks on Samba's functions with numbers where they expect addresses. */
static void call_changed_functions(void)
{
    const char *names[] = {"smb2_signing_encrypt_pdu", "set_current_user_info",
                           "pthreadpool_tevent_job_send"};

    for (size_t at = 0; at < 3; at++) {
        long (*function)(long, long, long, long, long) = dlsym(RTLD_DEFAULT, names[at]);

        function(1, 2, 3, 4, 5);
    }
}

int main(int count, char **arguments)
{
    assert(count == 2);
    is_quic = strcmp(arguments[1], "quic") == 0;
    connect_ends();
    if (is_quic || strcmp(arguments[1], "serve") == 0)
        serve();
    else if (strcmp(arguments[1], "metadata") == 0)
        use_metadata();
    else if (strcmp(arguments[1], "foreign") == 0)
        speak_other_protocols();
    else if (strcmp(arguments[1], "changed") == 0)
        call_changed_functions();
    else if (strcmp(arguments[1], "reuse") == 0)
        reuse();
    else if (strcmp(arguments[1], "fork") == 0)
        fork_while_busy();
    else if (strcmp(arguments[1], "fail") == 0)
        fail_on_disk();
    else if (strcmp(arguments[1], "killed") == 0) {
        serve();
        raise(SIGTERM);
    } else
        cancel();
    return 0;
}
