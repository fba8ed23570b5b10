/* arm_traceparent. */
#include "host.h"

#include <arm_ext.h>

#define CALLER "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-00"

/* Starts a transaction that got `incoming`, and prints its header. */
static arm_int32_t traced(char *name, const char *incoming, char *outgoing)
{
    arm_int32_t handle = start(class_named(name));
    CHECK(arm_traceparent(handle, incoming, outgoing) == 0);
    puts(outgoing);
    return handle;
}

static void headers(void)
{
    char own[ARM_TRACEPARENT_SIZE], onward[ARM_TRACEPARENT_SIZE];
    arm_int32_t request = traced("request", CALLER, own), query = start(class_named("query"));
    CHECK(arm_traceparent(request, own, onward) == 0 && !strcmp(own, onward));
    stop(traced("call", own, onward));
    stop(query);
    stop(traced("apart", NULL, onward));
    stop(request);
    stop(traced("callee", onward, onward));

    static char huge[1 << 20];
    memset(huge, 'a', sizeof huge - 1);
    stop(traced("restarted", huge, own));

    CHECK(arm_traceparent(request, CALLER, own) == ARM_ERROR_BAD_HANDLE && !strcmp(own, CALLER));
    CHECK(arm_traceparent(-1, CALLER "\r\nx: y", own) == ARM_ERROR_BAD_HANDLE && !*own);
}

static void many(void)
{
    arm_int32_t request = class_named("request"), disk = class_named("disk");
    for (int i = 0; i < 3000; i++) {
        arm_int32_t handle = start(request);
        CHECK(arm_traceparent(handle, i % 3 ? CALLER : NULL, NULL) == 0);
        arm_set_label(handle, "user", "ann");
        pairs(disk, i % 2);
        arm_stop(handle, i == 1 ? ARM_FAILED : ARM_GOOD, 0, NULL, 0);
    }
}

static void recording_off(void)
{
    char own[ARM_TRACEPARENT_SIZE];
    stop(traced("request", CALLER, own));
    stop(traced("request", NULL, own));
}

SCENARIOS(SCENARIO(headers), SCENARIO(many), SCENARIO(recording_off))
