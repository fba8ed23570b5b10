/* Two LTTng-UST tracepoints, with their provider linked in. Run it through lttng.sh. */
#include "drive.h"

/* Inlines the read-side lock of liburcu, which is LTTng's fastest build. */
#define _LGPL_SOURCE
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_events.h"

static void pairs(int count)
{
    static _Thread_local uint64_t number;
    while (count-- > 0) {
        number++;
        lttng_ust_tracepoint(bench, start, number, 1);
        lttng_ust_tracepoint(bench, stop, number, 0);
    }
}

int main(int argc, char **argv)
{
    return argc == 2 ? drive(&(struct contender){.pairs = pairs}, argv[1]) : 2;
}
