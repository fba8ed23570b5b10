/* Preloaded behind the library, it plants faults in a server.
 *
 * The calls named in SLOW_CALLS take 30 ms longer while the file SLOW_WHILE exists.
 * With -DVERSION, Samba claims that version. With -DCHANGED, it has only some of its functions. */
#define _GNU_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

int access(const char *path, int mode);
int usleep(unsigned microseconds);

static void delay(const char *call)
{
    const char *calls = getenv("SLOW_CALLS");
    int error = errno;

    if (calls && strstr(calls, call) && access(getenv("SLOW_WHILE"), 0) == 0)
        usleep(30000);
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
