/* What one would write by hand: the same two lines as ours, through a buffered stream.
 * A second argument adds two attributes. */
#define _GNU_SOURCE
#include "drive.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

static FILE *file;
static int pid;

static long long now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static _Thread_local long long number;
static _Thread_local int thread;

static void pairs(int count)
{
    if (!thread)
        thread = gettid();
    while (count-- > 0) {
        fprintf(file, "start %d %d %lld %lld %d\n", pid, thread, now_ns(), ++number, 1);
        fprintf(file, "stop %d %d %lld %lld %d\n", pid, thread, now_ns(), number, 0);
    }
}

static void with_attributes(int count)
{
    if (!thread)
        thread = gettid();
    while (count-- > 0) {
        fprintf(file, "start %d %d %lld %lld %d client=\"%s\"\n", pid, thread, now_ns(), ++number, 1,
                CLIENT);
        fprintf(file, "stop %d %d %lld %lld %d bytes=%d\n", pid, thread, now_ns(), number, 0, BYTES);
    }
}

static long long finish(void)
{
    fflush(file);
    return 0;
}

int main(int argc, char **argv)
{
    pid = getpid();
    file = fopen("arm.log", "a");
    struct contender logger = {.pairs = argc > 2 ? with_attributes : pairs, .finish = finish};
    return argc > 1 && file ? drive(&logger, argv[1]) : 2;
}
