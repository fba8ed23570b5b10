/* Hosts that change their user, root folder or standard streams while they record. */
#include "host.h"

#include <arm_ext.h>
#include <linux/capability.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { NOBODY = 65534 };

/* Returns whether the log took them. */
static bool record(long count)
{
    CHECK(pairs(class_named("work"), count) == count);
    return arm_flush() == 0;
}

static void take_on_client(void)
{
    CHECK(setegid(NOBODY) == 0 && seteuid(NOBODY) == 0);
}

static void rotate_as_client(void)
{
    CHECK(record(1) && rename("arm.log", "arm.log.1") == 0);
    take_on_client();
    CHECK(prctl(PR_SET_DUMPABLE, 1) == 0);
    CHECK(record(10));
    CHECK(geteuid() == NOBODY && prctl(PR_GET_DUMPABLE) == 1);
}

/* As smbd does: only the saved user is still root. */
static void rotate_with_saved_root(void)
{
    CHECK(record(1) && rename("arm.log", "arm.log.1") == 0);
    CHECK(setresgid(NOBODY, NOBODY, -1) == 0 && setresuid(NOBODY, NOBODY, -1) == 0);
    CHECK(record(10));
}

static void begin_as_client(void)
{
    int signal;
    take_on_client();
    CHECK(prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && record(11));
    CHECK(prctl(PR_GET_PDEATHSIG, &signal) == 0 && signal == SIGTERM);
    CHECK(prctl(PR_GET_DUMPABLE) != 1);
}

static void begin_with_a_clients_file_rights(void)
{
    setfsgid(NOBODY);
    setfsuid(NOBODY);
    CHECK(record(1) && setfsuid(0) == NOBODY && rename("arm.log", "arm.log.1") == 0);
    CHECK(record(10));
}

static void rotate_after_giving_up_root(void)
{
    CHECK(record(1) && rename("arm.log", "arm.log.1") == 0);
    CHECK(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    CHECK(record(10));
}

static void keep_only_setgid(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[2] = {{1 << CAP_SETGID, 1 << CAP_SETGID, 0}};
    CHECK(prctl(PR_SET_KEEPCAPS, 1) == 0 && setresuid(NOBODY, NOBODY, NOBODY) == 0);
    CHECK(syscall(SYS_capset, &header, sets) == 0);
}

static void groups_before_user(void)
{
    CHECK(record(1) && setresgid(NOBODY, NOBODY, NOBODY) == 0);
    keep_only_setgid();
    CHECK(record(10));
}

static void capabilities_before_recording(void)
{
    keep_only_setgid();
    CHECK(record(1) && setresgid(NOBODY, NOBODY, NOBODY) == 0 && record(10));
}

static void capabilities_before_a_fork(void)
{
    CHECK(record(1));
    keep_only_setgid();
    if (forked())
        CHECK(setresgid(NOBODY, NOBODY, NOBODY) == 0 && record(10));
    reap_children();
}

static void jail_without_descriptors(void)
{
    CHECK(record(1) && chroot("jail") == 0 && chdir("/") == 0);
    closefrom(3);
    CHECK(!record(10));
}

static void jail_with_deleted_log(void)
{
    CHECK(record(1) && unlink("arm.log") == 0 && chroot("jail") == 0);
    CHECK(!record(10));
}

static void jailed_child(void)
{
    CHECK(record(1) && chroot("jail") == 0);
    if (forked())
        CHECK(record(100));
    reap_children();
}

static void open_data_at(int number)
{
    close(number);
    CHECK(open("data", O_WRONLY | O_CREAT | O_APPEND, 0600) == number);
}

static void replace_stdout(void)
{
    CHECK(record(1));
    open_data_at(1);
    CHECK(record(10));
}

static void replace_stdout_and_close_the_log(void)
{
    CHECK(record(1));
    open_data_at(1);
    closefrom(3);
    CHECK(!record(10));
}

static void keep_stdout_and_close_the_log(void)
{
    CHECK(record(1));
    closefrom(3);
    CHECK(record(10));
}

static void replace_stdout_first(void)
{
    open_data_at(1);
    CHECK(!record(10));
}

static void close_stdout_first(void)
{
    close(1);
    CHECK(!record(1));
    open_data_at(1);
    CHECK(!record(10));
}

static void replace_third_first(void)
{
    open_data_at(3);
    CHECK(!record(10));
}

static void delete_stdout(void)
{
    CHECK(record(1) && unlink("arm.log") == 0);
    record(10);
}

static void *rotate_without_end(void *unused)
{
    for (;;)
        record(100);
    return unused;
}

/* A child has the log, and no other descriptor of ours. */
static void fork_during_rotations(void)
{
    closefrom(3);
    record(1);
    spawn(rotate_without_end, 0);
    for (int i = 0; i < 500; i++, reap_children()) {
        int64_t began_ns = now_ns();
        if (forked()) {
            int held = 0;
            for (int number = 3; number < 100; number++)
                held += fcntl(number, F_GETFD) >= 0;
            /* A fork does not wait for a rotation that a busy disk holds up. */
            _exit(held != 1 && now_ns() - began_ns < 100000000);
        }
    }
}

static void replace_stderr(void)
{
    record(1);
    open_data_at(2);
    record(300000);
}

static void replace_stderr_first(void)
{
    open_data_at(2);
    record(300000);
}

/* Three processes that are idle until standard input closes. One child never records. */
static void idle_family(void)
{
    CHECK(record(1));
    if (forked() || (forked() && record(1))) {
        printf("%d\n", getpid());
        fflush(stdout);
        exit(getchar() != EOF);
    }
    CHECK(getchar() == EOF);
    reap_children();
    CHECK(record(10));
}

SCENARIOS(SCENARIO(rotate_as_client), SCENARIO(rotate_with_saved_root), SCENARIO(begin_as_client),
          SCENARIO(rotate_after_giving_up_root), SCENARIO(groups_before_user),
          SCENARIO(capabilities_before_recording), SCENARIO(capabilities_before_a_fork),
          SCENARIO(jail_without_descriptors), SCENARIO(jail_with_deleted_log),
          SCENARIO(jailed_child), SCENARIO(replace_stdout),
          SCENARIO(replace_stdout_and_close_the_log), SCENARIO(keep_stdout_and_close_the_log),
          SCENARIO(replace_stdout_first), SCENARIO(close_stdout_first), SCENARIO(replace_stderr),
          SCENARIO(replace_stderr_first), SCENARIO(idle_family),
          SCENARIO(begin_with_a_clients_file_rights), SCENARIO(replace_third_first),
          SCENARIO(delete_stdout), SCENARIO(fork_during_rotations))
