/* stalls KIND: serves 100 requests, says 100, reads a line, and serves 300 more. One in 50 stalls. */
#include "stalls.h"

#include <arm.h>
#include <arm_ext.h>

static void serve(int class, int count) {
    for (int request = 1; request <= count; request++) {
        int stalls = request % 50 == 0;
        long waited_us = 0;
        if (stalls) lead_up();
        if (stalls && is("queue")) {
            /* It is idle, and then a request comes while the helper has the processor. */
            nap(20000);
            long came_us = now_us();
            *helper_is_done = 0;
            tell(orders);
            while (!*helper_is_done) {}
            waited_us = now_us() - came_us;
        }
        int handle = arm_start(class, 0, 0, 0);
        arm_set_quantity(handle, "wait_ns", waited_us * 1000);
        spin(200);
        if (stalls && is("mixed")) {
            spin(45000);
            nap(60000);
            find_entry();
        } else if (stalls) {
            stall();
        }
        arm_stop(handle, ARM_GOOD, 0, 0, 0);
        nap(100);
    }
}

int main(int count, char **arguments) {
    MUST(count == 2);
    prepare_stalls(arguments[1], "store");
    if (is("mixed")) stall_us = 185000;
    int class = arm_getid(arm_init("stalls", "", 0, 0, 0), "request", "", 0, 0, 0);
    serve(class, 100);
    puts("100");
    fflush(stdout);
    getchar();
    serve(class, 300);
    return 0;
}
