/* Stalls of `stall_us`, one of each kind. A helper, which is a thread or a child, causes most of them. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define NAMED __attribute__((noinline, noclone)) static
#define MUST(condition) ((condition) ? (void)0 : (perror(#condition), abort()))

static const char *kind;
static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;
static int orders[2], answers[2], connection, store;
static volatile long stall_us = 40000, *helper_is_done;

static int is(const char *name) { return strcmp(kind, name) == 0; }

static long now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

NAMED void spin(long us) {
    for (long end = now_us() + us; now_us() < end;)
        for (volatile int step = 0; step < 2000; step++) {}
}

NAMED void nap(long us) { MUST(usleep(us) == 0); }

static void tell(int *pipe) { MUST(write(pipe[1], "", 1) == 1); }

static int hear(int *pipe) {
    char byte;
    return read(pipe[0], &byte, 1) == 1;
}

static void *compactor(void *unused) {
    prctl(PR_SET_NAME, "compactor");
    while (hear(orders)) {
        pthread_mutex_lock(&table);
        tell(answers);
        nap(stall_us);
        pthread_mutex_unlock(&table);
    }
    return unused;
}

static void helper(pid_t parent, int listener, const char *path) {
    static char block[8 << 20];
    prctl(PR_SET_NAME, "helper");
    int own = open(path, O_RDWR), peer = is("network") ? accept(listener, 0, 0) : -1;
    if (is("runnable") || is("queue")) MUST(setpriority(PRIO_PROCESS, 0, -20) == 0);
    while (hear(orders)) {
        if (is("flock")) {
            MUST(flock(own, LOCK_EX) == 0);
            tell(answers);
            nap(stall_us);
            MUST(flock(own, LOCK_UN) == 0);
        } else if (is("disk")) {
            MUST(pwrite(own, block, sizeof block, 4096) > 0);
            tell(answers);
        } else if (is("network")) {
            nap(stall_us);
            MUST(write(peer, "", 1) == 1);
        } else if (is("stopped")) {
            kill(parent, SIGSTOP);
            nap(stall_us);
            kill(parent, SIGCONT);
        } else {
            spin(stall_us);
        }
        *helper_is_done = 1;
    }
    _exit(0);
}

/* `path` is a file that it may fill. */
static void prepare_stalls(const char *chosen, const char *path) {
    kind = chosen;
    MUST(pipe(orders) == 0 && pipe(answers) == 0);
    if (is("lock") || is("mixed")) {
        pthread_t thread;
        MUST(pthread_create(&thread, 0, compactor, 0) == 0);
        return;
    }
    if (is("runnable") || is("queue")) {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(sched_getcpu(), &one);
        MUST(sched_setaffinity(0, sizeof one, &one) == 0);
    }
    helper_is_done = mmap(0, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    MUST((store = open(path, O_RDWR | O_CREAT, 0600)) >= 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    MUST(bind(listener, (void *)&address, length) == 0 && listen(listener, 1) == 0);
    MUST(getsockname(listener, (void *)&address, &length) == 0);
    pid_t parent = getpid();
    if (fork() == 0) {
        close(orders[1]);
        helper(parent, listener, path);
    }
    connection = socket(AF_INET, SOCK_STREAM, 0);
    MUST(connect(connection, (void *)&address, length) == 0);
}

NAMED void find_entry(void) {
    MUST(pthread_mutex_lock(&table) == 0);
    MUST(pthread_mutex_unlock(&table) == 0);
}

NAMED void lock_store(void) { MUST(flock(store, LOCK_EX) == 0 && flock(store, LOCK_UN) == 0); }

NAMED void commit(void) {
    for (long end = now_us() + stall_us; now_us() < end;)
        MUST(pwrite(store, "x", 1, 0) == 1 && fsync(store) == 0);
}

NAMED void touch_pages(void) {
    size_t bytes = 1 << 30;
    char *pages = mmap(0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    MUST(pages != MAP_FAILED);
    madvise(pages, bytes, MADV_NOHUGEPAGE);
    long end = now_us() + stall_us;
    for (size_t at = 0; at < bytes && (at % (1 << 18) != 0 || now_us() < end); at += 4096) pages[at] = 1;
    munmap(pages, bytes);
}

NAMED void ask_peer(void) {
    char byte;
    MUST(recv(connection, &byte, 1, 0) == 1);
}

/* What has to happen before the stall, outside its request where that is possible. */
static void lead_up(void) {
    if (is("lock") || is("mixed") || is("flock") || is("disk")) {
        tell(orders);
        MUST(hear(answers));
    }
}

static void stall(void) {
    if (is("cpu")) {
        spin(stall_us);
    } else if (is("sleep")) {
        nap(stall_us);
    } else if (is("lock")) {
        find_entry();
    } else if (is("flock")) {
        lock_store();
    } else if (is("disk")) {
        commit();
    } else if (is("fault")) {
        touch_pages();
    } else if (is("network")) {
        tell(orders);
        ask_peer();
    } else if (is("runnable") || is("stopped")) {
        *helper_is_done = 0;
        tell(orders);
        while (!*helper_is_done) {}
    }
}
