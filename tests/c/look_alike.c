/*
 * What `arm-report doctor` takes for a server, under the name smbd. With the argument "old" it
 * stands for an earlier release's recorder. It ends at the end of its input.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

int main(int count, char **arguments)
{
    const char *mode = count > 1 ? arguments[1] : "";
    if (strcmp(mode, "--version") == 0)
        return puts("Version 4.99.0") < 0;
    if (strcmp(mode, "old") == 0 &&
        (prctl(PR_SET_NAME, "arm-writer") || open(getenv("ARM_LOG"), O_WRONLY | O_CREAT, 0640) < 0))
        return 1;
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF) {
    }
    return 0;
}
