/* A start and a stop as LTTng-UST tracepoints. LTTng includes this file several times. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "lttng_events.h"

#if !defined(LTTNG_EVENTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define LTTNG_EVENTS_H

#include <lttng/tracepoint.h>
#include <stdint.h>

LTTNG_UST_TRACEPOINT_EVENT(bench, start, LTTNG_UST_TP_ARGS(uint64_t, number, uint32_t, class_id),
    LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint64_t, number, number)
                        lttng_ust_field_integer(uint32_t, class_id, class_id)))

LTTNG_UST_TRACEPOINT_EVENT(bench, stop, LTTNG_UST_TP_ARGS(uint64_t, number, uint32_t, status),
    LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint64_t, number, number)
                        lttng_ust_field_integer(uint32_t, status, status)))

LTTNG_UST_TRACEPOINT_EVENT(bench, start_with,
    LTTNG_UST_TP_ARGS(uint64_t, number, uint32_t, class_id, const char *, client),
    LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint64_t, number, number)
                        lttng_ust_field_integer(uint32_t, class_id, class_id)
                        lttng_ust_field_string(client, client)))

LTTNG_UST_TRACEPOINT_EVENT(bench, stop_with,
    LTTNG_UST_TP_ARGS(uint64_t, number, uint32_t, status, int64_t, bytes),
    LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint64_t, number, number)
                        lttng_ust_field_integer(uint32_t, status, status)
                        lttng_ust_field_integer(int64_t, bytes, bytes)))

#endif

#include <lttng/tracepoint-event.h>
