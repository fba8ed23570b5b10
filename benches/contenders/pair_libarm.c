/* A start and a stop through libarm. A second argument, `attributes` or `keys`, adds two attributes. */
#include "drive.h"

#include <arm_ext.h>
#include <string.h>

static arm_int32_t class, client, bytes;

static void plain(int count)
{
    while (count-- > 0)
        arm_stop(arm_start(class, 0, 0, 0), ARM_GOOD, 0, 0, 0);
}

static void with_attributes(int count)
{
    while (count-- > 0) {
        arm_int32_t handle = arm_start(class, 0, 0, 0);
        arm_set_label(handle, "client", CLIENT);
        arm_set_quantity(handle, "bytes", BYTES);
        arm_stop(handle, ARM_GOOD, 0, 0, 0);
    }
}

static void with_keys(int count)
{
    while (count-- > 0) {
        arm_attribute_t label = ARM_LABEL(client, CLIENT), quantity = ARM_QUANTITY(bytes, BYTES);
        arm_int32_t handle = arm_start_with(class, ARM_PARENT_INFERRED, &label, 1);
        arm_stop_with(handle, ARM_GOOD, &quantity, 1);
    }
}

static long long finish(void)
{
    arm_flush();
    return 0;
}

int main(int argc, char **argv)
{
    class = arm_getid(arm_init("bench", "", 0, 0, 0), "work", "", 0, 0, 0);
    client = arm_key("client");
    bytes = arm_key("bytes");
    struct contender libarm = {.pairs = plain, .finish = finish};
    if (argc > 2)
        libarm.pairs = strcmp(argv[2], "keys") ? with_attributes : with_keys;
    return argc > 1 && class > 0 ? drive(&libarm, argv[1]) : 2;
}
