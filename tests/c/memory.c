/* Hosts that run short of memory and go on, and signal handlers that interrupt `malloc`. */
#include "host.h"

#include <arm4.h>
#include <arm_ext.h>
#include <sys/resource.h>

/* This program's allocator stands in front of the C library's, for every library. */
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

static atomic_long allocations_left = -1;
static _Thread_local bool is_in_handler;

static bool refuses(void)
{
    CHECK(!is_in_handler);
    if (allocations_left > 0)
        allocations_left--;
    return allocations_left == 0 && (errno = ENOMEM);
}

void *malloc(size_t bytes)
{
    return refuses() ? NULL : __libc_malloc(bytes);
}

void *calloc(size_t count, size_t bytes)
{
    return refuses() ? NULL : __libc_calloc(count, bytes);
}

void *realloc(void *old, size_t bytes)
{
    return refuses() ? NULL : __libc_realloc(old, bytes);
}

int posix_memalign(void **memory, size_t alignment, size_t bytes)
{
    *memory = refuses() ? NULL : __libc_memalign(alignment, bytes);
    return *memory ? 0 : ENOMEM;
}

static long status_kb(const char *field)
{
    char text[4096] = "";
    int status = open("/proc/self/status", O_RDONLY);
    CHECK(read(status, text, sizeof text - 1) > 0 && close(status) == 0);
    return atol(strstr(text, field) + strlen(field));
}

static void limit_data(rlim_t bytes)
{
    CHECK(setrlimit(RLIMIT_DATA, &(struct rlimit){bytes, RLIM_INFINITY}) == 0);
}

static arm_id_t application, transaction, alias = {.id_u.uint32 = {1, 2, 3, 4}};
static arm_app_start_handle_t instance;

static bool register_arm4(const char *name)
{
    return arm_register_application("four", NULL, 0, NULL, &application) == 0 &&
           arm_register_transaction(&application, name, &alias, 0, NULL, &transaction) == 0 &&
           arm_start_application(&application, "group", name, 0, NULL, &instance) == 0;
}

static void arm4_pair(const arm_id_t *id)
{
    arm_tran_start_handle_t handle;
    arm_correlator_t correlator;
    int flags = ARM_FLAG_BIND_THREAD;
    CHECK(arm_start_transaction(instance, id, NULL, flags, NULL, &handle, &correlator) == 0);
    CHECK(arm_stop_transaction(handle, ARM_STATUS_GOOD, 0, NULL) == 0);
}

/* Returns the transactions that it started. */
static long do_everything(void)
{
    char name[32];
    arm_int32_t server = arm_init("host", "*", 0, NULL, 0);
    long started = 0;
    for (int i = 0; i < 20; i++) {
        snprintf(name, sizeof name, "class%d", i);
        arm_int32_t handle = start(arm_getid(server, name, NULL, 0, NULL, 0));
        arm_set_label(handle, "user", name);
        CHECK(stop(handle) == 0 && register_arm4(name));
        arm4_pair(&alias);
        started += 2;
    }
    return started;
}

/* Each child has one allocation more than the last, and then none until it exits. */
static void fail_each_allocation(void)
{
    long started = 0;
    for (int allowed = 0, status; allowed < 500; allowed += 1 + allowed / 100) {
        if (forked()) {
            allocations_left = allowed;
            long count = do_everything();
            arm_flush();
            /* A thread cannot be made without an allocation or two. */
            allocations_left = 10;
            exit(count);
        }
        CHECK(wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) > 1);
        started += WEXITSTATUS(status);
    }
    printf("%ld\n", started);
}

static void define_without_end(void)
{
    static char name[10000];
    arm_int32_t server = arm_init("host", NULL, 0, NULL, 0), work = class_named("work");
    memset(name, 1, sizeof name - 1);
    allocations_left = 0;
    int refused = 0;
    for (int i = 0; i < 2000; i++) {
        memcpy(name, &(int){0x01010101 + i % 100 + i / 100 * 256}, sizeof(int));
        refused += i % 2 ? arm_getid(server, name, name, 0, NULL, 0) < 0 : !register_arm4(name);
    }
    CHECK(refused > 1000 && pairs(work, 10) == 10);
    arm_tran_start_handle_t handle;
    CHECK(start(arm_getid(arm_init("late", NULL, 0, NULL, 0), "late", NULL, 0, NULL, 0)) < 0);
    CHECK(arm_register_transaction(&application, "late", NULL, 0, NULL, &transaction) < 0);
    CHECK(arm_start_transaction(instance, &transaction, NULL, 0, NULL, &handle, NULL) < 0);
    allocations_left = -1;
    pairs(class_named("afterwards"), 10);
}

static void exhaust_the_data_limit(void)
{
    arm_int32_t class = class_named("work");
    limit_data((status_kb("VmData:") << 10) + (16 << 20));
    void **all = NULL, **more;
    for (size_t bytes = 1 << 20; bytes >= 16; bytes /= 2)
        for (; (more = malloc(bytes)); all = more)
            *more = all;
    for (int i = 0; i < 5; i++, sleep_ms(20))
        pairs(class, 30000);
}

static void short_squeeze(void)
{
    arm_int32_t class = class_named("work"), later = class_named("later");
    pairs(class, 3000);
    limit_data(status_kb("VmData:") << 10);
    pairs(class, 100000);
    limit_data(RLIM_INFINITY);
    CHECK(arm_flush() == 0);
    pairs(later, 500000);
}

/* Prints the address space that recording takes, here and in three generations of children. */
static void address_space(void)
{
    long before_kb = status_kb("VmSize:");
    for (int generation = 0; generation < 4; generation++) {
        pairs(class_named("work"), 1000);
        CHECK(arm_flush() == 0);
        printf("%ld\n", status_kb("VmSize:") - before_kb);
        if (generation == 3 || !forked())
            break;
    }
    reap_children();
}

static void record_in_handler(int signal)
{
    (void)signal;
    is_in_handler = true;
    /* Enough that are open at once to need new pages of every table. */
    for (int i = 0; i < 2000; i++) {
        arm_tran_start_handle_t handle;
        CHECK(arm_start_transaction(instance, &transaction, NULL, 0, NULL, &handle, NULL) == 0);
        arm4_pair(&alias);
        CHECK(arm_set_label(handle, "user", "ann") == 0);
    }
    is_in_handler = false;
}

static void *take_signal(void *unused)
{
    CHECK(raise(SIGUSR1) == 0);
    return unused;
}

static void first_calls_in_handlers(void)
{
    pthread_key_t key;
    for (int i = 0; i < 40; i++)
        CHECK(pthread_key_create(&key, NULL) == 0);
    CHECK(register_arm4("work") && signal(SIGUSR1, record_in_handler) != SIG_ERR);
    take_signal(NULL);
    join(spawn(take_signal, 0));
}

SCENARIOS(SCENARIO(fail_each_allocation), SCENARIO(define_without_end),
          SCENARIO(exhaust_the_data_limit), SCENARIO(short_squeeze),
          SCENARIO(address_space), SCENARIO(first_calls_in_handlers))
