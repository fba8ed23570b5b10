/* Two LTTng-UST tracepoints, with their provider linked in. Run it through lttng.sh.
 * A second argument adds two attributes. */
#include "drive.h"

/* Inlines the read-side lock of liburcu, which is LTTng's fastest build. */
#define _LGPL_SOURCE
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_events.h"

static _Thread_local uint64_t number;

static void pairs(int count)
{
    while (count-- > 0) {
        number++;
        lttng_ust_tracepoint(bench, start, number, 1);
        lttng_ust_tracepoint(bench, stop, number, 0);
    }
}

static void with_attributes(int count)
{
    while (count-- > 0) {
        number++;
        lttng_ust_tracepoint(bench, start_with, number, 1, CLIENT);
        lttng_ust_tracepoint(bench, stop_with, number, 0, BYTES);
    }
}

int main(int argc, char **argv)
{
    struct contender lttng = {.pairs = argc > 2 ? with_attributes : pairs};
    return argc > 1 ? drive(&lttng, argv[1]) : 2;
}
