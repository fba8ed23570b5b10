/* A library for smbd: looking up a file named `stall` stalls in the way that STALL names. */
#include "stalls.h"

#include <dlfcn.h>
#include <sys/stat.h>

/* A request looks its file up more than once, and only the first time stalls. */
static void stall_once(const char *path) {
    static long last_us;
    if (!strstr(path, "stall") || now_us() - last_us < 5000) return;
    if (!kind) prepare_stalls(getenv("STALL"), getenv("STORE"));
    lead_up();
    stall();
    last_us = now_us();
}

int fstatat64(int folder, const char *path, struct stat64 *found, int flags) {
    int (*real)(int, const char *, struct stat64 *, int) = dlsym(RTLD_NEXT, "fstatat64");
    stall_once(path);
    return real(folder, path, found, flags);
}

int fstatat(int folder, const char *path, struct stat *found, int flags) {
    return fstatat64(folder, path, (struct stat64 *)found, flags);
}
