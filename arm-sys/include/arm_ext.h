/*
 * What this library adds to ARM, for new code. The rules of arm.h hold here too.
 *
 * A handle may come from either ARM 2.0 or ARM 4.0. Strings are copied before a call returns.
 *
 * A handle is bad if it was never started, has been stopped or is from before a fork. The limits
 * behind ARM_ERROR_TOO_MANY are those on definitions, keys, open blocks and thread bindings. A
 * forked child keeps its keys.
 */
#ifndef ARM_EXT_H_INCLUDED
#define ARM_EXT_H_INCLUDED

#include "arm.h"

/* What a call of any of the three headers returns when it fails. */
#define ARM_ERROR_BAD_ID (-1)       /* No such definition, or its application has ended. */
#define ARM_ERROR_BAD_HANDLE (-2)   /* The handle is not that of something open. */
#define ARM_ERROR_BAD_ARGUMENT (-3) /* An argument is NULL or not allowed. */
#define ARM_ERROR_TOO_MANY (-4)     /* A limit has been reached, or memory is short. */
#define ARM_ERROR_INTERNAL (-5)     /* A fault in the library. */
#define ARM_ERROR_CHARSET (-6)      /* The character set is not ASCII or UTF-8. */
#define ARM_ERROR_NOT_WRITTEN (-7)  /* arm_flush could not write the log. */

/* A key from arm_key, and its value. Write one with ARM_LABEL, ARM_LABEL_BYTES or ARM_QUANTITY. */
typedef struct arm_attribute {
    arm_int32_t key;
    arm_int32_t kind;
    const char *label;
    int64_t number; /* The quantity, or the length of a label of bytes. */
} arm_attribute_t;

#define ARM_KIND_LABEL 1
#define ARM_KIND_LABEL_BYTES 2
#define ARM_KIND_QUANTITY 3

/* Each is an expression, so it can initialise, be assigned or be passed. */
#define ARM_LABEL(key, string) arm_attribute_((key), ARM_KIND_LABEL, (string), 0)
#define ARM_LABEL_BYTES(key, bytes, length) \
    arm_attribute_((key), ARM_KIND_LABEL_BYTES, (bytes), (int64_t)(length))
#define ARM_QUANTITY(key, number) arm_attribute_((key), ARM_KIND_QUANTITY, 0, (int64_t)(number))

/* In place of a parent's handle: whatever encloses the transaction on its thread, or none. */
#define ARM_PARENT_INFERRED 0
#define ARM_PARENT_NONE (-1)

/* The bytes of a W3C traceparent header's value, with its NUL. */
#define ARM_TRACEPARENT_SIZE 56

#ifdef __cplusplus
extern "C" {
#endif
#if defined(ARM_DISABLE) && defined(__GNUC__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#endif

/* Sets a number that reports add up. A key's last value counts. Returns 0. */
ARM_NO_PLT_ ARM_API_ arm_int32_t arm_set_quantity(int64_t handle, const char *key, int64_t value)
    ARM_DISABLED_(return 0;)

/* Sets a text that reports group by and children inherit. Returns 0. */
ARM_NO_PLT_ ARM_API_ arm_int32_t arm_set_label(int64_t handle, const char *key, const char *value)
    ARM_DISABLED_(return 0;)

/* Like arm_start, under a parent on any thread. A parent that is not open gives a root. */
ARM_API_ arm_int32_t arm_start_child(arm_int32_t tran_id, int64_t parent_handle)
    ARM_DISABLED_(return 1;)

/* Like arm_start, but no transaction that happens to enclose it becomes its parent. */
ARM_API_ arm_int32_t arm_start_root(arm_int32_t tran_id)
    ARM_DISABLED_(return 1;)

/* Returns the id of a key. The same name gives the same id. It takes a lock, so keep the result. */
ARM_API_ arm_int32_t arm_key(const char *name)
    ARM_DISABLED_(return 1;)

/*
 * Like arm_start_child, with count attributes that cost no call of their own. Here a parent of 0
 * is ARM_PARENT_INFERRED, and does not give a root: ARM_PARENT_NONE does.
 */
ARM_NO_PLT_ ARM_API_ arm_int32_t arm_start_with(
    arm_int32_t tran_id, int64_t parent_handle, const arm_attribute_t *attributes, arm_int32_t count)
    ARM_DISABLED_(return 1;)

/* Like arm_stop, with count attributes. It reads no metrics. Returns 0. */
ARM_NO_PLT_ ARM_API_ arm_int32_t arm_stop_with(
    int64_t handle, arm_int32_t status, const arm_attribute_t *attributes, arm_int32_t count)
    ARM_DISABLED_(return 0;)

/*
 * Puts a transaction, with its descendants, into the trace that the W3C traceparent header incoming
 * names. NULL or an invalid header begins a trace. outgoing is NULL, or ARM_TRACEPARENT_SIZE bytes
 * that get the header for its callees. The two may be one buffer. Returns 0.
 *
 * Call it once for a transaction. For a descendant's header, give this outgoing as its incoming.
 * A transaction that is not recorded passes a valid incoming on, and otherwise gives "".
 * With ARM_DISABLE or the do-nothing library, it always gives "".
 */
ARM_API_ arm_int32_t arm_traceparent(int64_t handle, const char *incoming, char *outgoing)
    ARM_DISABLED_(if (outgoing) *outgoing = 0; return 0;)

/* Waits until all that was recorded before the call is written to the log. Returns 0. */
ARM_API_ arm_int32_t arm_flush(void)
    ARM_DISABLED_(return 0;)

/* C89 and C++98 have no other way to write a struct as an expression. */
static
#ifdef __GNUC__
__inline__ __attribute__((__always_inline__, __unused__))
#endif
arm_attribute_t arm_attribute_(
    arm_int32_t key_, arm_int32_t kind_, const char *label_, int64_t number_)
{
    arm_attribute_t made_;
    made_.key = key_;
    made_.kind = kind_;
    made_.label = label_;
    made_.number = number_;
    return made_;
}

#ifdef ARM_SKIP_
#define arm_set_quantity(handle, key, value) ARM_SKIP_(0, handle, key, value, 0, 0, 0)
#define arm_set_label(handle, key, value) ARM_SKIP_(0, handle, key, value, 0, 0, 0)
#define arm_start_child(id, parent) ARM_SKIP_(1, id, parent, 0, 0, 0, 0)
#define arm_start_root(id) ARM_SKIP_(1, id, 0, 0, 0, 0, 0)
#define arm_key(name) ARM_SKIP_(1, name, 0, 0, 0, 0, 0)
#define arm_flush() ARM_SKIP_(0, 0, 0, 0, 0, 0, 0)
#endif

#if defined(ARM_DISABLE) && defined(__GNUC__)
#pragma GCC diagnostic pop
#endif
#ifdef __cplusplus
}
#endif

#endif
