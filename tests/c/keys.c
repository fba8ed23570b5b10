/* Registered keys, and attributes that go with a start or a stop. */
#include "guarded.h"

#include <arm_ext.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyz"

/* A string that ends where readable memory does. */
static const char *first_letters(int length)
{
    char text[sizeof LETTERS] = {0};
    return guarded(memcpy(text, LETTERS, length), length + 1);
}

/* Each length of key and label, in each of the four ways that they can be given. */
static void every_length(void)
{
    arm_int32_t work = class_named("work"), number = arm_key("N");
    for (int key_length = 1; key_length <= 18; key_length++) {
        for (int length = 0; length <= 18; length++) {
            const char *name = first_letters(key_length), *label = first_letters(length);
            arm_int32_t key = arm_key(name), handle = start(work);
            CHECK(arm_set_label(handle, name, label) == 0 && arm_set_quantity(handle, "N", 7) == 0);
            CHECK(stop(handle) == 0);

            arm_attribute_t string[] = {ARM_LABEL(key, label), ARM_QUANTITY(number, 7)};
            arm_attribute_t bytes = ARM_LABEL_BYTES(key, guarded(LETTERS, length), length);
            CHECK(arm_stop_with(arm_start_with(work, 0, string, 1), 0, string + 1, 1) == 0);
            CHECK(arm_stop_with(arm_start_with(work, 0, string + 1, 1), 0, &bytes, 1) == 0);
            CHECK(arm_stop_with(arm_start_with(work, 0, NULL, 0), 0, string, 2) == 0);
        }
    }
}

static void *stop_there(void *handle)
{
    arm_attribute_t bytes = ARM_QUANTITY(arm_key("bytes"), 5);
    CHECK(arm_stop_with((intptr_t)handle, ARM_FAILED, &bytes, 1) == 0);
    return NULL;
}

static void parents(void)
{
    arm_attribute_t user = ARM_LABEL(arm_key("user"), "ann");
    arm_int32_t outer = arm_start_with(class_named("outer"), ARM_PARENT_INFERRED, &user, 1);
    stop(arm_start_with(class_named("inferred"), ARM_PARENT_INFERRED, &user, 1));
    stop(arm_start_with(class_named("root"), ARM_PARENT_NONE, &user, 1));
    join(spawn(stop_there, arm_start_with(class_named("child"), outer, &user, 1)));
    stop(outer);
}

static void many(void)
{
    arm_attribute_t attributes[100];
    for (int i = 0; i < 100; i++) {
        char name[8];
        snprintf(name, sizeof name, "k%02d", i);
        attributes[i] = ARM_QUANTITY(arm_key(name), i);
    }
    /* A thread's first call takes another path than the later ones. */
    join(spawn(stop_there, arm_start_with(class_named("work"), 0, attributes, 100)));
    CHECK(arm_stop_with(start(class_named("work")), ARM_GOOD, attributes, 100) == 0);
}

static void mistakes(void)
{
    arm_int32_t work = class_named("work"), key = arm_key("user");
    CHECK(key > 0 && arm_key("user") == key && arm_key(NULL) == ARM_ERROR_BAD_ARGUMENT);
    arm_attribute_t good = ARM_LABEL(key, "ann");
    arm_attribute_t bad[] = {ARM_LABEL(key, NULL), ARM_LABEL_BYTES(key, "x", -9), ARM_QUANTITY(0, 1),
                             ARM_QUANTITY(-3, 1), ARM_QUANTITY(key + 1, 1),
                             ARM_LABEL_BYTES(key, "x", -1), ARM_LABEL_BYTES(key, "x", -2),
                             {key, 0, "x", 1}};
    for (size_t i = 0; i < LENGTH(bad); i++) {
        CHECK(arm_stop_with(arm_start_with(work, 0, bad + i, 1), ARM_GOOD, &good, 1) == 0);
        CHECK(arm_stop_with(arm_start_with(work, 0, &good, 1), ARM_GOOD, bad + i, 1) == 0);
    }
    arm_int32_t handle = arm_start_with(work, 0, NULL, 1);
    CHECK(arm_stop_with(handle, ARM_GOOD, &good, -1) == 0);
    CHECK(arm_stop_with(handle, ARM_GOOD, &good, 1) == ARM_ERROR_BAD_HANDLE);
    CHECK(arm_start_with(work + 1, 0, &good, 1) == ARM_ERROR_BAD_ID);

    for (int i = 1; i <= 10000; i++) {
        char name[16];
        snprintf(name, sizeof name, "key%d", i);
        CHECK(arm_key(name) == (i < 10000 ? key + i : ARM_ERROR_TOO_MANY));
    }
    CHECK(arm_key("user") == key);
}

SCENARIOS(SCENARIO(every_length), SCENARIO(parents), SCENARIO(many), SCENARIO(mistakes))
