/* Forks from a signal handler, wherever that interrupts our calls. Both processes go on. */
#include "host.h"

#include <arm_ext.h>
#include <sys/time.h>

static volatile sig_atomic_t has_forked, is_child;

static void fork_here(int signal)
{
    (void)signal;
    pid_t child = fork();
    CHECK(child >= 0);
    is_child = child == 0;
    has_forked = 1;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    arm_int32_t work = class_named("work"), in_child = class_named("child");
    long started = 0;
    CHECK(signal(SIGALRM, fork_here) != SIG_ERR);
    for (long forks = atol(argv[1]); forks > 0; forks--) {
        has_forked = 0;
        struct itimerval soon = {.it_value.tv_usec = 10 + forks % 20};
        CHECK(setitimer(ITIMER_REAL, &soon, NULL) == 0);
        for (; !has_forked; started += 2) {
            arm_int32_t outer = start(work), inner = arm_start_child(work, outer);
            arm_set_quantity(inner, "bytes", 1);
            stop(inner);
            stop(outer);
        }
        if (is_child)
            return pairs(in_child, 200) != 200;
        reap_children();
    }
    printf("%ld\n", started);
    return 0;
}
