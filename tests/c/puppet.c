/*
 * A host that a test steers. It reads "COMMAND [NUMBER]" lines, answers each with a number when
 * it is done, and returns from `main` at the end of its input.
 */
#include "host.h"

#include <sys/auxv.h>
#include <sys/resource.h>

static arm_int32_t held[1 << 21];
static long held_count;
static atomic_long stops_accepted;

enum { STOPPING_THREADS = 4 };

static long record_pairs(long count)
{
    return pairs(class_named("work"), count);
}

static long nfs_reads(long count)
{
    return pairs(class_named("nfsd.v3.read"), count);
}

/* Each `outer` holds one `inner`, which lasts at least `ms`. */
static long record_trees(long count, long ms, arm_int32_t status)
{
    arm_int32_t outer = class_named("outer"), inner = class_named("inner");
    for (long i = 0; i < count; i++) {
        arm_int32_t parent = start(outer), child = start(inner);
        if (ms)
            sleep_ms(ms);
        arm_stop(child, status, 0, NULL, 0);
        stop(parent);
    }
    return count;
}

static long fast_trees(long count)
{
    return record_trees(count, 0, ARM_GOOD);
}

static long failed_trees(long count)
{
    return record_trees(count, 0, ARM_FAILED);
}

static long slow_tree(long ms)
{
    return record_trees(1, ms, ARM_GOOD);
}

/* Starts transactions and leaves them open. */
static long hold(long count)
{
    arm_int32_t class = class_named("held");
    CHECK(held_count + count <= (long)LENGTH(held));
    for (long i = 0; i < count; i++)
        held[held_count++] = start(class);
    return count;
}

static void *stop_share(void *first)
{
    for (long i = (intptr_t)first; i < held_count; i += STOPPING_THREADS)
        stops_accepted += stop(held[i]) == 0;
    return NULL;
}

/* Stops all that are held, from this thread and from new ones. */
static long release(long unused)
{
    (void)unused;
    pthread_t threads[STOPPING_THREADS];
    for (int i = 1; i < STOPPING_THREADS; i++)
        threads[i] = spawn(stop_share, i);
    stop_share(0);
    for (int i = 1; i < STOPPING_THREADS; i++)
        join(threads[i]);
    held_count = 0;
    return atomic_exchange(&stops_accepted, 0);
}

static void *record_steadily(void *class)
{
    for (;; usleep(50))
        pairs((intptr_t)class, 10);
    return NULL;
}

static long steady_load(long unused)
{
    spawn(record_steadily, class_named("background"));
    return unused;
}

static long pairs_in_child(long count)
{
    if (forked()) {
        record_pairs(count);
        exit(0);
    }
    reap_children();
    return count;
}

/* A negative size lifts the limit. */
static long limit_file_size(long bytes)
{
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_FSIZE, &limit) == 0);
    limit.rlim_cur = bytes < 0 ? limit.rlim_max : (rlim_t)bytes;
    CHECK(setrlimit(RLIMIT_FSIZE, &limit) == 0);
    return 0;
}

static long memory(long unused)
{
    (void)unused;
    return private_kb();
}

static long is_privileged(long unused)
{
    (void)unused;
    return getauxval(AT_SECURE);
}

static long change_user(long user)
{
    CHECK(seteuid(user) == 0);
    return 0;
}

static long change_root(long unused)
{
    CHECK(chroot(".") == 0);
    return unused;
}

static long leave_at_once(long status)
{
    _exit(status);
}

static long crash(long unused)
{
    (void)unused;
    CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
    abort();
}

static const struct {
    const char *name;
    long (*run)(long);
} commands[] = {
    {"pairs", record_pairs},
    {"nfs_reads", nfs_reads},
    {"fast_trees", fast_trees},
    {"failed_trees", failed_trees},
    {"slow_tree", slow_tree},
    {"hold", hold},
    {"release", release},
    {"steady_load", steady_load},
    {"pairs_in_child", pairs_in_child},
    {"limit_file_size", limit_file_size},
    {"private_kb", memory},
    {"is_privileged", is_privileged},
    {"seteuid", change_user},
    {"chroot", change_root},
    {"_exit", leave_at_once},
    {"abort", crash},
};

int main(void)
{
    char line[128], name[128];
    umask(022);
    while (fgets(line, sizeof line, stdin)) {
        long number = 0;
        size_t i = 0;
        CHECK(sscanf(line, "%127s %ld", name, &number) >= 1);
        while (strcmp(name, commands[i].name) != 0)
            CHECK(++i < LENGTH(commands));
        printf("%ld\n", commands[i].run(number));
        fflush(stdout);
    }
    return 0;
}
