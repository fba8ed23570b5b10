/* Records, and meanwhile fills all but the first two words of its board with seeded noise. */
#include <arm.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(void) {
    int class = arm_getid(arm_init("scribbler", "", 0, 0, 0), "request", "", 0, 0, 0);
    uint64_t *board = 0;
    unsigned long begin, end, words = 0;
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        if (strstr(line, "/dev/zero") && sscanf(line, "%lx-%lx", &begin, &end) == 2 && !memcmp((void *)begin, "ARMBOAR", 7))
            board = (uint64_t *)begin, words = (end - begin) / 8;
    if (!board) return 1;
    for (int request = 0; request < 100; request++) {
        int handle = arm_start(class, 0, 0, 0);
        for (unsigned long at = 2; request >= 10 && at < words; at++)
            board[at] = ((uint64_t)rand() << 33 ^ (uint64_t)rand() << 2 ^ rand()) >> rand() % 64;
        usleep(3000);
        arm_stop(handle, ARM_GOOD, 0, 0, 0);
    }
    return 0;
}
