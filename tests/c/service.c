/* service KIND STALL_US: serves the requests in the file `script`, which
 * scoreboard/board/program.rs writes and describes. */
#include "stalls.h"

#include <arm.h>
#include <arm_ext.h>

struct request {
    long gap_us, bytes, work_us, read_us, queries, stalls, fails;
    char class[32], user[32];
};

static int application;

static int start(char *class) { return arm_start(arm_getid(application, class, "", 0, 0, 0), 0, 0, 0); }

static void child(char *class, long us) {
    int handle = start(class);
    nap(us);
    arm_stop(handle, ARM_GOOD, 0, 0, 0);
}

static void serve(struct request *it, long waited_us) {
    if (it->stalls) lead_up();
    int handle = start(it->class);
    arm_set_label(handle, "user", it->user);
    arm_set_quantity(handle, "bytes", it->bytes);
    arm_set_quantity(handle, "wait_ns", waited_us * 1000);
    spin(it->work_us);
    if (it->stalls) stall();
    for (long query = 0; query < it->queries; query++) child("db_query", 200);
    if (it->read_us) child("disk_read", it->read_us);
    if (it->fails) arm_set_label(handle, "error", it->fails == 1 ? "ENOENT" : "EIO");
    arm_stop(handle, it->fails ? ARM_FAILED : ARM_GOOD, 0, 0, 0);
}

int main(int count, char **arguments) {
    MUST(count == 3);
    stall_us = atol(arguments[2]);
    prepare_stalls(arguments[1], "store");
    application = arm_init("service", "", 0, 0, 0);
    FILE *script = fopen("script", "r");
    MUST(script);
    struct request it;
    long came_us = now_us();
    while (fscanf(script, "%31s %31s %ld %ld %ld %ld %ld %ld %ld", it.class, it.user, &it.gap_us, &it.bytes,
                  &it.work_us, &it.read_us, &it.queries, &it.stalls, &it.fails) == 9) {
        if (it.gap_us) {
            nap(it.gap_us);
            came_us = now_us();
        }
        serve(&it, now_us() - came_us);
    }
    return 0;
}
