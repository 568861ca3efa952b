/* Prints the source of the time in the run folder that it is given, and the time in seconds. */
#include <bc635/bc635.h>

#include <stdio.h>

int main(int argc, char** argv) {
    struct bc635_clock* clock = NULL;
    struct bc635_time now;
    if (argc != 2 || bc635_clock_open(argv[1], &clock) != 0 || bc635_clock_now(clock, &now) != 0) {
        return 1;
    }
    printf("%s %lld\n", bc635_source_name(now.source), (long long)(now.unix_ns / 1000000000));
    bc635_clock_close(clock);
    return 0;
}
