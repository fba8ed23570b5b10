/* The floor: read the processor's counter twice, and record nothing. */
#include "drive.h"

#if defined(__x86_64__)
#define READ_COUNTER() __asm__ volatile("rdtsc" ::: "rax", "rdx")
#elif defined(__aarch64__)
#define READ_COUNTER() __asm__ volatile("mrs x0, cntvct_el0" ::: "x0")
#else
#error "no counter is known for this processor"
#endif

static void pairs(int count)
{
    while (count-- > 0) {
        READ_COUNTER();
        READ_COUNTER();
    }
}

int main(int argc, char **argv)
{
    return argc == 2 ? drive(&(struct contender){.pairs = pairs}, argv[1]) : 2;
}
