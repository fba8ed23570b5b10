/* Preloaded behind the library, it plants faults in a server.
 *
 * The calls named in SLOW_CALLS take SLOW_US longer, or 30 ms, while the file SLOW_WHILE exists.
 * SLOW_UID limits that to one user, and SLOW_IN to working folders with that in their path.
 * With -DVERSION, Samba claims that version. With -DCHANGED, it has only some of its functions. */
#define _GNU_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

int access(const char *path, int mode);
char *getcwd(char *path, size_t size);
unsigned geteuid(void);
int usleep(unsigned microseconds);

static int is_chosen(void)
{
    const char *uid = getenv("SLOW_UID"), *folder = getenv("SLOW_IN");
    char path[4096];

    if (uid && geteuid() != strtoul(uid, NULL, 10))
        return 0;
    return !folder || (getcwd(path, sizeof path) && strstr(path, folder));
}

static void delay(const char *call)
{
    const char *calls = getenv("SLOW_CALLS"), *us = getenv("SLOW_US");
    int error = errno;

    if (calls && strstr(calls, call) && access(getenv("SLOW_WHILE"), 0) == 0 && is_chosen())
        usleep(us ? atoi(us) : 30000);
    errno = error;
}

#define SLOW(name, call)                                                                           \
    long name(long a, long b, long c, long d, long e, long f, long g)                              \
    {                                                                                              \
        long (*real)(long, long, long, long, long, long, long) = dlsym(RTLD_NEXT, #name);          \
        delay(call);                                                                               \
        return real(a, b, c, d, e, f, g);                                                          \
    }

SLOW(openat, "open")
SLOW(open_by_handle_at, "open")
SLOW(fstatat, "stat")
SLOW(fstatat64, "stat")
SLOW(stat, "stat")
SLOW(fgetxattr, "xattr")
SLOW(renameat, "rename")
SLOW(renameat2, "rename")
SLOW(unlinkat, "unlink")
SLOW(mkdirat, "mkdir")
SLOW(ftruncate64, "truncate")
SLOW(preadv, "read")
SLOW(preadv64, "read")
SLOW(pwritev, "write")
SLOW(pwritev64, "write")
SLOW(fsync, "sync")
SLOW(getnameinfo, "host")

#ifdef VERSION
const char *samba_version_string(void)
{
    return VERSION;
}
#endif

#ifdef CHANGED
void smb2_signing_encrypt_pdu(void) {}
void set_current_user_info(void) {}
void pthreadpool_tevent_job_send(void) {}
#endif
