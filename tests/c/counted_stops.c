/* Prints how many of two stops reached the library. Link it with --wrap=arm_stop. */
#include <arm.h>
#include <stdio.h>

static volatile int calls;

arm_int32_t __real_arm_stop(arm_int32_t, arm_int32_t, arm_int32_t, char *, arm_int32_t);

arm_int32_t __wrap_arm_stop(
    arm_int32_t handle, arm_int32_t status, arm_int32_t flags, char *data, arm_int32_t size)
{
    calls = calls + 1;
    return __real_arm_stop(handle, status, flags, data, size);
}

int main(void)
{
    arm_int32_t work = arm_getid(arm_init("program", "", 0, 0, 0), "work", "", 0, 0, 0);
    arm_int32_t outer = arm_start(work, 0, 0, 0), inner = arm_start(work, 0, 0, 0);
    if (arm_stop(inner, ARM_GOOD, 0, 0, 0) != 0 || arm_stop(outer, ARM_GOOD, 0, 0, 0) != 0)
        return 1;
    printf("%d\n", calls);
    return 0;
}
