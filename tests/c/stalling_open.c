/* A library for smbd: opening a file named `stall` stalls in the way that STALL names. */
#include "stalls.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <sys/syscall.h>

/* A request opens its file more than once, and only the first time stalls. */
static void stall_once(const char *path) {
    static long last_us;
    if (!strstr(path, "stall") || now_us() - last_us < 5000) return;
    if (!kind) {
        /* smbd has taken on its client's user, and the helper needs root. */
        uid_t client = geteuid();
        MUST(syscall(SYS_setresuid, -1, 0, -1) == 0);
        prepare_stalls(getenv("STALL"), getenv("STORE"));
        MUST(syscall(SYS_setresuid, -1, client, -1) == 0);
    }
    lead_up();
    stall();
    last_us = now_us();
}

int openat64(int folder, const char *path, int flags, ...) {
    int (*real)(int, const char *, int, ...) = dlsym(RTLD_NEXT, "openat64");
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int);
    va_end(rest);
    stall_once(path);
    return real(folder, path, flags, mode);
}

int openat(int folder, const char *path, int flags, ...) __attribute__((alias("openat64")));
