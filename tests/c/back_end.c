/* A back end, and with -DHOST a server that loads it as Ganesha does. Both define `whose`. */
#define _GNU_SOURCE

#include <assert.h>
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

const char *whose(void);
void describe(void);

#ifdef HOST
const char *whose(void)
{
    return "server";
}

int main(int count, char **arguments)
{
    void *library = dlopen(arguments[count - 1], RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
    void (*function)(void) = dlsym(library, "describe");

    function();
    assert(dlclose(library) == 0 && !dlopen(arguments[count - 1], RTLD_NOW | RTLD_NOLOAD));
}
#else
const char *whose(void)
{
    return "back_end";
}

/* Prints whose function it calls, and where its fsync is. */
void describe(void)
{
    Dl_info found;

    assert(dladdr(fsync, &found));
    printf("%s %s\n", whose(), found.dli_fname);
}
#endif
