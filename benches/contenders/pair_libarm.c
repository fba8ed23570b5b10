/* A start and a stop through libarm. A second argument adds a label and a quantity. */
#include "drive.h"

#include <arm_ext.h>

static arm_int32_t class;

static void plain(int count)
{
    while (count-- > 0)
        arm_stop(arm_start(class, 0, 0, 0), ARM_GOOD, 0, 0, 0);
}

static void with_attributes(int count)
{
    while (count-- > 0) {
        arm_int32_t handle = arm_start(class, 0, 0, 0);
        arm_set_label(handle, "client", "10.0.0.7");
        arm_set_quantity(handle, "bytes", 4096);
        arm_stop(handle, ARM_GOOD, 0, 0, 0);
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
    struct contender libarm = {.pairs = argc > 2 ? with_attributes : plain, .finish = finish};
    return argc > 1 && class > 0 ? drive(&libarm, argv[1]) : 2;
}
