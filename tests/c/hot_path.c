/* hot_path WAY PAIRS: nothing but pairs, so that their instructions can be counted. */
#include "host.h"

#include <arm_ext.h>

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    long count = atol(argv[2]);
    arm_int32_t class = class_named("work"), client = arm_key("client"), bytes = arm_key("bytes");
    bool with_attributes = !strcmp(argv[1], "attributes"), with_keys = !strcmp(argv[1], "keys");
    if (!with_attributes && !with_keys)
        CHECK(pairs(class, count) == count);
    for (long i = 0; i < count && with_attributes; i++) {
        arm_int32_t handle = start(class);
        arm_set_label(handle, "client", "10.0.0.7");
        arm_set_quantity(handle, "bytes", 4096);
        CHECK(stop(handle) == 0);
    }
    for (long i = 0; i < count && with_keys; i++) {
        arm_attribute_t label = ARM_LABEL(client, "10.0.0.7"), quantity = ARM_QUANTITY(bytes, 4096);
        arm_int32_t handle = arm_start_with(class, ARM_PARENT_INFERRED, &label, 1);
        CHECK(arm_stop_with(handle, ARM_GOOD, &quantity, 1) == 0);
    }
    return 0;
}
