#define _GNU_SOURCE
#include "drive.h"

#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* One burst in every SAMPLED reads the clock after each pair, and counts only for the percentile. */
enum { BURST = 1000, SAMPLED = 5, PAUSE_US = 200, MOST_THREADS = 2, MOST_BURSTS = 1000 };
static const long long SECOND_NS = 1000000000;

static const struct contender *tracer;
static int threads, bursts_each;
static long long burst_ns[MOST_BURSTS], pair_ns[MOST_BURSTS / SAMPLED * BURST];
static atomic_int timed_bursts, sampled_bursts, arrivals;
/* The callers' CPU time: inside the timed bursts, and in all. */
static atomic_llong burst_cpu_ns, callers_cpu_ns;

static long long read_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND_NS + time.tv_nsec;
}

static void call(void (*hook)(void))
{
    if (hook)
        hook();
}

static long long finish(void)
{
    return tracer->finish ? tracer->finish() : 0;
}

static void burst(void)
{
    call(tracer->enter);
    tracer->pairs(BURST);
    call(tracer->leave);
}

static void time_burst(void)
{
    long long cpu_before_ns = read_ns(CLOCK_THREAD_CPUTIME_ID);
    long long began_ns = read_ns(CLOCK_MONOTONIC);
    burst();
    long long took_ns = read_ns(CLOCK_MONOTONIC) - began_ns;
    burst_cpu_ns += read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
    burst_ns[timed_bursts++] = took_ns;
}

static void time_each_pair(void)
{
    long long *took_ns = &pair_ns[sampled_bursts++ * BURST];
    /* A page fault here is not the tracer's. */
    for (int i = 0; i < BURST; i++)
        took_ns[i] = 0;
    call(tracer->enter);
    long long before_ns = read_ns(CLOCK_MONOTONIC);
    for (int i = 0; i < BURST; i++) {
        tracer->pairs(1);
        long long after_ns = read_ns(CLOCK_MONOTONIC);
        took_ns[i] = after_ns - before_ns;
        before_ns = after_ns;
    }
    call(tracer->leave);
}

/* Callers that shared a core would take turns, and never contend. */
static void take_own_core(void)
{
    static atomic_int taken;
    int skip = taken++;
    cpu_set_t allowed, own;
    CPU_ZERO(&own);
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        err(1, "sched_getaffinity");
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &allowed) && skip-- == 0)
            CPU_SET(core, &own);
    if (sched_setaffinity(0, sizeof own, &own) != 0)
        err(1, "%d threads need a core each", threads);
}

static void *caller(void *unused)
{
    if (threads > 1)
        take_own_core();
    for (int turn = 1; turn <= bursts_each; turn++) {
        /* The threads' bursts begin together. */
        for (arrivals++; arrivals < turn * threads;)
            continue;
        if (turn % SAMPLED == 0)
            time_each_pair();
        else
            time_burst();
        usleep(PAUSE_US);
    }
    callers_cpu_ns += read_ns(CLOCK_THREAD_CPUTIME_ID);
    return unused;
}

static int ascending(const void *left, const void *right)
{
    long long a = *(const long long *)left, b = *(const long long *)right;
    return (a > b) - (a < b);
}

static long long quantile(long long *figures, int count, double share)
{
    qsort(figures, count, sizeof *figures, ascending);
    return figures[(int)(count * share)];
}

static void in_bursts(int pairs)
{
    if (threads < 1 || threads > MOST_THREADS || pairs < 1 || pairs > MOST_BURSTS * BURST
        || pairs % (threads * SAMPLED * BURST) != 0)
        errx(2, "cannot share %d pairs among %d threads", pairs, threads);
    bursts_each = pairs / BURST / threads;

    pthread_t callers[MOST_THREADS];
    long long cpu_before_ns = read_ns(CLOCK_PROCESS_CPUTIME_ID);
    for (int i = 0; i < threads; i++)
        if (pthread_create(&callers[i], NULL, caller, NULL) != 0)
            errx(1, "cannot start a thread");
    for (int i = 0; i < threads; i++)
        pthread_join(callers[i], NULL);
    long long arrived = finish();
    long long background_ns = read_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_before_ns - callers_cpu_ns;

    long long sum_ns = 0, timed_pairs = timed_bursts * BURST;
    for (int i = 0; i < timed_bursts; i++)
        sum_ns += burst_ns[i];
    printf("%lld %lld %lld %lld %lld\n", arrived,
           1000 * quantile(burst_ns, timed_bursts, 0.5) / BURST, 1000 * sum_ns / timed_pairs,
           1000 * quantile(pair_ns, sampled_bursts * BURST, 0.999),
           1000 * burst_cpu_ns / timed_pairs + 1000 * background_ns / pairs);
}

static void steadily(int seconds, int rate)
{
    long long pairs = 0, took_ns, began_ns = read_ns(CLOCK_MONOTONIC);
    while ((took_ns = read_ns(CLOCK_MONOTONIC) - began_ns) < seconds * SECOND_NS) {
        if (rate > 0 && pairs * SECOND_NS / rate > took_ns) {
            usleep(PAUSE_US);
        } else {
            burst();
            pairs += BURST;
        }
    }
    printf("%lld %lld %lld\n", finish(), pairs, took_ns);
}

int drive(const struct contender *contender, const char *plan)
{
    int pairs, seconds, rate;
    tracer = contender;
    if (sscanf(plan, "bursts %d %d", &threads, &pairs) == 2)
        in_bursts(pairs);
    else if (sscanf(plan, "steady %d %d", &seconds, &rate) == 2)
        steadily(seconds, rate);
    else
        errx(2, "not a plan: %s", plan);
    return fflush(stdout) != 0;
}
