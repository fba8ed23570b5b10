/* A slowdown that no transaction brackets: requests wait for a mutex that another thread holds.
 *
 * `make demo-why` runs it under arm-watch, and asks `arm-report why`. Sleeps stand in for work. */
#define _GNU_SOURCE
#include <arm.h>
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;
static volatile int entry;

static void *compact(void *unused) {
    pthread_setname_np(pthread_self(), "compactor");
    for (;;) {
        usleep(100000);
        pthread_mutex_lock(&table);
        usleep(40000);
        pthread_mutex_unlock(&table);
    }
    return unused;
}

__attribute__((noinline)) static void find_entry(void) {
    pthread_mutex_lock(&table);
    entry++;
    pthread_mutex_unlock(&table);
}

int main(void) {
    arm_int32_t application = arm_init("key server", "*", 0, 0, 0);
    arm_int32_t lookup = arm_getid(application, "lookup", "", 0, 0, 0);
    pthread_t compactor;
    if (pthread_create(&compactor, 0, compact, 0) != 0) return 1;
    for (int request = 0; request < 1000; request++) {
        arm_int32_t handle = arm_start(lookup, 0, 0, 0);
        find_entry();
        usleep(1000);
        arm_stop(handle, ARM_GOOD, 0, 0, 0);
    }
    return 0;
}
