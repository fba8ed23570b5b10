/* A start and a stop through libarm. A second argument adds two attributes, in the way that it
 * names. */
#include "drive.h"

#include <arm_ext.h>
#include <stdio.h>
#include <string.h>

static arm_int32_t class, client, bytes;

enum { CLIENTS = 500 };
static char clients[CLIENTS][16];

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

/* No transaction is like the one before. */
static void with_many_clients(int count)
{
    static int next;
    while (count-- > 0) {
        arm_int32_t handle = arm_start(class, 0, 0, 0);
        arm_set_label(handle, "client", clients[next++ % CLIENTS]);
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
    for (int i = 0; i < CLIENTS; i++)
        snprintf(clients[i], sizeof clients[i], "10.0.%d.%d", i / 250, i % 250);
    if (argc > 2 && !strcmp(argv[2], "attributes"))
        libarm.pairs = with_attributes;
    else if (argc > 2)
        libarm.pairs = strcmp(argv[2], "keys") ? with_many_clients : with_keys;
    return argc > 1 && class > 0 ? drive(&libarm, argv[1]) : 2;
}
