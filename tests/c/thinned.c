/* Programs whose slow transactions are easily mistaken for fast ones, or the other way round. */
#include "arm4_host.h"

static void all_linked(void)
{
    arm_correlator_t correlator;
    start_application();
    for (int i = 0; i < 2000; i++) {
        int64_t handle = begin_with(i == 1500 ? "slow" : "fast", NULL, 0, NULL, &correlator);
        sleep_ms(i == 1500 ? 600 : 0);
        finish(handle);
    }
}

static void after_one_from_the_future(void)
{
    start_application();
    arm_id_t fast = define("fast", NULL);
    OK(arm_report_transaction(instance, &fast, 0, now_ns() + 3600000000000, -1, 0, 0, 0, 0));
    /* Enough slow ones to use up the burst, so that only the passing of time makes room. */
    for (int i = 0; i < 10100; i++)
        finish(begin("storm"));
    sleep_ms(500);
    for (int i = 0; i < 10; i++)
        finish(begin("slow"));
}

static void queued(void)
{
    arm_int32_t work = class_named("work");
    arm_attribute_t wait = ARM_QUANTITY(arm_key("wait_ns"), 2000000000);
    stop(arm_start_with(work, ARM_PARENT_NONE, &wait, 1));
    pairs(work, 100);

    arm_int32_t outer = start(class_named("outer")), inner = start(class_named("inner"));
    arm_set_quantity(inner, "wait_ns", 2000000000);
    stop(inner);
    stop(outer);
    pairs(work, 100);
}

/* Every key and every label is new. It prints how much its memory has grown. */
static void unbounded(void)
{
    arm_int32_t work = class_named("work");
    long before_kb = private_kb();
    for (int i = 0; i < 300000; i++) {
        char text[64];
        arm_int32_t handle = start(work);
        snprintf(text, sizeof text, "request_%d_of_a_server_that_numbers_them_all", i);
        arm_set_label(handle, "request", text);
        arm_set_label(handle, "user", i % 3 ? "ann" : "bob");
        arm_set_quantity(handle, "bytes", 10);
        if (i % 10 == 0)
            arm_set_quantity(handle, text, 1);
        stop(handle);
    }
    printf("%ld\n", private_kb() - before_kb);
}

SCENARIOS(SCENARIO(all_linked), SCENARIO(after_one_from_the_future), SCENARIO(queued),
          SCENARIO(unbounded))
