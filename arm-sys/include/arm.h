/*
 * ARM 2.0: Application Response Measurement. Link with -larm, or compile with -DARM_DISABLE.
 *
 * Ids and handles are above 0. A call that fails returns a negative number (see arm_ext.h) and
 * records nothing, and so does a call that is given one, so a program need not check any result.
 *
 * Every function may be called from any thread, and none changes errno. A forked child keeps its
 * ids and records under its own pid; the handles that it inherits are not valid.
 *
 * Pass 0 for flags. data is NULL or one of the buffers below: a field is read only if it lies
 * within data_size, other formats are skipped, and no pointer is kept.
 *
 * Under ARM_DISABLE at -O0, the C calls of this header and arm_ext.h are macros that leave no code,
 * but for arm_start_with, arm_stop_with, arm_traceparent and a start with a buffer. The rest make
 * no call, but copy arguments and fill outputs.
 */
#ifndef ARM_H_INCLUDED
#define ARM_H_INCLUDED

#include <stdint.h>

/* arm.h and arm4.h share this block. Names that end in _ are not for programs to use. */
#ifndef ARM_SHARED_
#define ARM_SHARED_
typedef int32_t arm_int32_t;
/* ARM_DISABLED_ holds all that a function does under ARM_DISABLE, and in the do-nothing library. */
#ifndef ARM_DISABLE
#define ARM_API_ extern
#define ARM_DISABLED_(body) ;
#else
#define ARM_DISABLED_(body) { body }
#endif
#if !defined(ARM_API_) && defined(__GNUC__)
#define ARM_API_ static __inline__ __attribute__((__always_inline__, __unused__))
#elif !defined(ARM_API_)
#define ARM_API_ static
#endif
#endif

/* Clang would ignore them. */
#if !defined(ARM_DISABLE) && !defined(ARM_NO_INLINE) && !defined(__NO_INLINE__) \
    && defined(__GNUC__) && __GNUC__ >= 6 && !defined(__clang__) && defined(__ELF__)
#define ARM_SHORT_CUTS_
#define ARM_NO_PLT_ __attribute__((__noplt__))
#else
#define ARM_NO_PLT_
#endif

/* The names that the classic arm.h gives to arguments and results. */
typedef arm_int32_t arm_appl_id_t;
typedef arm_int32_t arm_tran_id_t;
typedef arm_int32_t arm_start_handle_t;
typedef arm_int32_t arm_ret_stat_t;
typedef arm_int32_t arm_status_t;
typedef arm_int32_t arm_flag_t;
typedef arm_int32_t arm_data_sz_t;
typedef char arm_data_t;
typedef char arm_ptr_t;

/* How a transaction ended. Any other value is recorded as unknown. */
#define ARM_GOOD 0   /* It did its work. */
#define ARM_ABORT 1  /* It was cut short. */
#define ARM_FAILED 2 /* It ran to its end with a bad result. */

/* A buffer's format. */
#define ARM_Format1 1
#define ARM_Format2 2
#define ARM_Format101 101

/* Metric types. Counters become quantities and the rest labels. Only slot 7 takes ARM_String32. */
#define ARM_Counter32 1
#define ARM_Counter64 2
#define ARM_CntrDivr32 3
#define ARM_Gauge32 4
#define ARM_Gauge64 5
#define ARM_GaugeDivr32 6
#define ARM_NumericID32 7
#define ARM_NumericID64 8
#define ARM_String8 9
#define ARM_String32 10

/* flags[0] of format 1, for arm_start. */
#define ARM_CorrPar_f 0x80  /* The buffer holds the parent's correlator. */
#define ARM_CorrReq_f 0x40  /* Replace it with one for this transaction. */
#define ARM_CorrGen_f 0x20  /* Set by the library when it has done so. */
#define ARM_TraceReq_f 0x10 /* Set the new correlator's application trace flag. */

/* flags[1] of formats 1 and 101: the slots that are filled in. */
#define ARM_Metric1_f 0x80
#define ARM_Metric2_f 0x40
#define ARM_Metric3_f 0x20
#define ARM_Metric4_f 0x10
#define ARM_Metric5_f 0x08
#define ARM_Metric6_f 0x04
#define ARM_AllMetrics_f 0xfc
#define ARM_String1_f 0x02

typedef struct arm_cntrdivr32 {
    uint32_t count;
    uint32_t divisor;
} arm_cntrdivr32_t;

typedef struct arm_gaugedivr32 {
    int32_t gauge;
    uint32_t divisor;
} arm_gaugedivr32_t;

typedef union arm_user_metric {
    uint32_t counter32;
    uint64_t counter64;
    arm_cntrdivr32_t cntrdivr32;
    int32_t gauge32;
    int64_t gauge64;
    arm_gaugedivr32_t gaugedivr32;
    uint32_t numericid32;
    uint64_t numericid64;
    char string8[8]; /* Padded with spaces. */
} arm_user_metric_t;

/* Names one transaction to other threads, processes and hosts. */
typedef struct arm_app_correlator {
    int16_t length; /* Of the whole, in network byte order. 0 means none. */
    char agent_data[166];
} arm_app_correlator_t;

/* Format 1: values for arm_start, arm_update and arm_stop. */
typedef struct arm_user_data1 {
    arm_int32_t format;
    unsigned char flags[4];
    arm_user_metric_t metric[6];
    char string32[32]; /* Slot 7, padded with spaces. */
    arm_app_correlator_t correlator;
} arm_user_data1_t;

/* Format 2: a note of data_size - 4 bytes for arm_update. It becomes the label "note". */
typedef struct arm_user_data2 {
    arm_int32_t format;
    char string1020[1020];
} arm_user_data2_t;

typedef struct arm_user_meta {
    arm_int32_t type;
    char name[44];
} arm_user_meta_t;

/* Format 101: each slot's type and name, for arm_getid. */
typedef struct arm_user_data101 {
    arm_int32_t format;
    unsigned char flags[4];
    arm_user_meta_t meta[7];
} arm_user_data101_t;

#ifdef __cplusplus
extern "C" {
#endif
#if defined(ARM_DISABLE) && defined(__GNUC__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#endif

/*
 * Names an application and returns its id. The user may be NULL, or "*" for the login name. The
 * first call reads the ARM_* variables, opens the log and starts the writer thread, so make it
 * before the program gives up its privileges.
 */
ARM_API_ arm_int32_t arm_init(
    const char *appl_name, const char *appl_user_id, arm_int32_t flags, char *data,
    arm_int32_t data_size)
    ARM_DISABLED_(return 1;)

/*
 * Names a class of transactions and returns its id. The detail may be NULL. The same arguments and
 * metric descriptions give the same id. It takes a lock, so keep the result.
 */
ARM_API_ arm_int32_t arm_getid(
    arm_int32_t appl_id, const char *tran_name, const char *tran_detail, arm_int32_t flags,
    char *data, arm_int32_t data_size)
    ARM_DISABLED_(return 1;)

/*
 * Starts a transaction and returns its handle. It succeeds also when recording is off or the
 * transaction is counted as lost. It writes to data only to answer ARM_CorrReq_f.
 */
ARM_NO_PLT_ ARM_API_ arm_int32_t arm_start(
    arm_int32_t tran_id, arm_int32_t flags, char *data, arm_int32_t data_size)
    ARM_DISABLED_(
        /* The format may be unaligned, and of either byte order. */
        if (data && data_size >= 8 && (data[0] | data[3]) == ARM_Format1 && !(data[1] | data[2])
            && (data[4] & ARM_CorrReq_f)) {
            data[4] = (char)(data[4] & ~ARM_CorrGen_f);
            if (data_size >= 90)
                data[88] = data[89] = 0;
        }
        return 1;)

/* Records that a transaction is still making progress, with any new values. Returns 0. */
ARM_API_ arm_int32_t arm_update(
    arm_int32_t start_handle, arm_int32_t flags, char *data, arm_int32_t data_size)
    ARM_DISABLED_(return 0;)

/* Stops a transaction, from any thread. Returns 0. */
ARM_API_ arm_int32_t arm_stop(
    arm_int32_t start_handle, arm_int32_t tran_status, arm_int32_t flags, char *data,
    arm_int32_t data_size)
    ARM_DISABLED_(return 0;)

/* Ends an application. Its open transactions can still be stopped. Returns 0. */
ARM_API_ arm_int32_t arm_end(
    arm_int32_t appl_id, arm_int32_t flags, char *data, arm_int32_t data_size)
    ARM_DISABLED_(return 0;)

/*
 * One handle stands for every transaction that is not recorded, so optimised code need not call
 * the library to stop it. A program that declares arm_stop weak must define ARM_NO_INLINE.
 */
#ifdef ARM_SHORT_CUTS_
ARM_NO_PLT_ extern arm_int32_t arm_stop_in_library_(
    arm_int32_t, arm_int32_t, arm_int32_t, char *, arm_int32_t) __asm__("arm_stop");
extern __inline__ __attribute__((__gnu_inline__)) arm_int32_t arm_stop(
    arm_int32_t start_handle, arm_int32_t tran_status, arm_int32_t flags, char *data,
    arm_int32_t data_size)
{
    if (start_handle == 0x5a500001)
        return 0;
    return arm_stop_in_library_(start_handle, tran_status, flags, data, data_size);
}
#endif

/* Without optimisation, inlining still copies each argument. These macros only evaluate them. */
#if defined(ARM_DISABLE) && defined(__GNUC__) && !defined(__OPTIMIZE__) && !defined(__cplusplus)
#define ARM_SKIP_(result, a, b, c, d, e, f) \
    __extension__({ (void)(a); (void)(b); (void)(c); (void)(d); (void)(e); (void)(f); result; })
#define arm_init(name, user, flags, data, size) ARM_SKIP_(1, name, user, flags, data, size, 0)
#define arm_getid(id, name, text, flags, data, size) ARM_SKIP_(1, id, name, text, flags, data, size)
#define arm_start(id, flags, data, size) \
    ARM_SKIP_(__builtin_constant_p(size) && (size) == 0 ? ARM_SKIP_(1, id, flags, data, 0, 0, 0) \
              : (arm_start)(id, flags, data, size), 0, 0, 0, 0, 0, 0)
#define arm_update(handle, flags, data, size) ARM_SKIP_(0, handle, flags, data, size, 0, 0)
#define arm_stop(handle, how, flags, data, size) ARM_SKIP_(0, handle, how, flags, data, size, 0)
#define arm_end(id, flags, data, size) ARM_SKIP_(0, id, flags, data, size, 0, 0)
#endif

#if defined(ARM_DISABLE) && defined(__GNUC__)
#pragma GCC diagnostic pop
#endif
#ifdef __cplusplus
}
#endif

#endif
