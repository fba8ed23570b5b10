/* A statistics module that appends each label `file` to the file that $SEEN names. */
#define _POSIX_C_SOURCE 200809L
#include <arm_module.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int seen;

static void *open_seen(void)
{
    seen = open(getenv("SEEN"), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    return NULL;
}

static void note(void *state, const arm_module_transaction_t *transaction)
{
    (void)state;
    for (size_t at = 0; at < transaction->attribute_count; at++)
        if (strcmp(transaction->attributes[at].key, "file") == 0)
            dprintf(seen, "%s\n", transaction->attributes[at].label);
}

const arm_module_t arm_module_handlers = {.version = ARM_MODULE_VERSION, .open = open_seen, .transaction = note};
