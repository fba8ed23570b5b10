/* Makes as many plain pairs as its argument says, for their instructions to be counted. */
#include "host.h"

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    long count = atol(argv[1]);
    CHECK(pairs(class_named("work"), count) == count);
    return 0;
}
