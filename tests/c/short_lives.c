/* Children that record, and end about when a watcher first looks at them. */
#include "host.h"

static void children(void)
{
    arm_int32_t work = class_named("work");
    for (int at = 0; at < 2000; at++) {
        if (fork() == 0) {
            pairs(work, 1);
            usleep(at % 20 * 300);
            exit(0);
        }
        if (at >= 3)
            CHECK(wait(NULL) > 0);
    }
    while (wait(NULL) > 0) {}
}

SCENARIOS(SCENARIO(children))
