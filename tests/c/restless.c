/*
 * restless SEED: a host that goes through a random sequence of changes while it records to
 * logs/arm.log. It prints the transactions that it started, those of them in processes whose
 * last flush succeeded, and whether any process gave up root.
 */
#include "host.h"

#include <arm_ext.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { NOBODY = 65534, STEPS = 60, OWN_FILE = 0, OWN_NUMBERS = 70 };

/* In memory that all the processes share. */
static struct {
    long started, flushed, gave_up_root, rotations;
} *all;

static unsigned seed;
static arm_int32_t class;
static long started;
static bool is_jailed, gave_up_root, is_child;

/* The numbers at which the host has its own file. It writes only the letter h there. */
static bool is_own[OWN_NUMBERS];

static long below(long bound)
{
    return rand_r(&seed) % bound;
}

static void record(void)
{
    long count = below(4) ? below(20) : below(20000);
    CHECK(pairs(class, count) == count);
    started += count;
}

static void pause_briefly(void)
{
    usleep(below(3000));
}

static void flush(void)
{
    arm_flush();
}

static void toggle_user(void)
{
    uid_t user = geteuid() == 0 || gave_up_root ? NOBODY : 0;
    CHECK(seteuid(user) == 0 && geteuid() == user);
}

static void toggle_group(void)
{
    if (geteuid() == 0)
        CHECK(setegid(getegid() == 0 ? NOBODY : 0) == 0);
}

static void give_up_root(void)
{
    if (geteuid() == 0 && below(4) == 0) {
        CHECK(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
        all->gave_up_root = gave_up_root = true;
    }
}

static void enter_jail(void)
{
    if (geteuid() == 0 && !is_jailed && below(4) == 0) {
        CHECK(chroot("jail") == 0 && chdir("/") == 0);
        is_jailed = true;
    }
}

static void limit(int resource, rlim_t value)
{
    struct rlimit limit;
    CHECK(getrlimit(resource, &limit) == 0);
    limit.rlim_cur = value < limit.rlim_max ? value : limit.rlim_max;
    CHECK(setrlimit(resource, &limit) == 0);
}

static const int resources[] = {RLIMIT_NOFILE, RLIMIT_FSIZE, RLIMIT_DATA, RLIMIT_AS};

static void tighten_a_limit(void)
{
    const rlim_t tight[] = {below(64), 10000 + below(100000), 1, 1};
    long which = below(LENGTH(resources));
    limit(resources[which], tight[which]);
}

static void lift_limits(void)
{
    for (size_t i = 0; i < LENGTH(resources); i++)
        limit(resources[i], RLIM_INFINITY);
}

static void close_descriptors(void)
{
    int lowest = below(2) ? 3 : 1;
    CHECK(close_range(lowest, ~0u, 0) == 0);
    memset(is_own + lowest, 0, OWN_NUMBERS - lowest);
}

/* The pause keeps to the stated limit: a number must not change hands between two system calls. */
static void take_a_descriptor(void)
{
    int number = below(2) ? 1 + below(5) : 59 + below(5);
    close(number);
    is_own[number] = false;
    usleep(500);
    number = fcntl(OWN_FILE, F_DUPFD, number);
    if (number > 0 && number < OWN_NUMBERS)
        is_own[number] = true;
}

static void use_descriptors(void)
{
    for (int number = 1; number < OWN_NUMBERS; number++) {
        struct stat ours, found;
        if (is_own[number]) {
            CHECK(fstat(OWN_FILE, &ours) == 0 && fstat(number, &found) == 0);
            CHECK(found.st_ino == ours.st_ino && write(number, "h", 1) == 1);
        }
    }
}

static void rotate(void)
{
    char old[64];
    snprintf(old, sizeof old, "logs/arm.log.%ld", 1000 - all->rotations++);
    if (!is_jailed)
        CHECK(rename("logs/arm.log", old) == 0 || errno == ENOENT);
}

static void live(int steps);

static void have_child(void)
{
    if (is_child)
        return;
    /* Without address space a child cannot record, which it says. */
    limit(RLIMIT_AS, RLIM_INFINITY);
    if (forked()) {
        is_child = true;
        started = 0;
        live(STEPS / 4);
    }
    reap_children();
}

static void live(int steps)
{
    void (*const changes[])(void) = {
        record, record, record, record, pause_briefly, pause_briefly, flush, toggle_user,
        toggle_group, give_up_root, enter_jail, tighten_a_limit, lift_limits, close_descriptors,
        take_a_descriptor, take_a_descriptor, use_descriptors, rotate, have_child,
    };
    while (steps-- > 0)
        changes[below(LENGTH(changes))]();
    lift_limits();
    bool is_flushed = arm_flush() == 0;
    CHECK(is_flushed || is_jailed || gave_up_root);
    use_descriptors();
    all->started += started;
    all->flushed += is_flushed ? started : 0;
    exit(0);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    seed = atoi(argv[1]);
    all = mmap(NULL, sizeof *all, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(all != MAP_FAILED);
    if (forked()) {
        close(OWN_FILE);
        CHECK(open("own", O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK, 0600) == OWN_FILE);
        class = class_named("work");
        live(STEPS);
    }
    reap_children();
    printf("%ld %ld %ld\n", all->started, all->flushed, all->gave_up_root);
    return 0;
}
