/* Takes stamps while it slews and steps the guest's clock, and converts them at the end. Each line has the card's
 * time just before and after a stamp, widened by their bounds; and the conversion's outcome, time and bound. */
#include <bc635/bc635.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/timex.h>
#include <unistd.h>

enum { kStamps = 150 };

int main(void) {
    const struct {
        int before_stamp;
        struct timex change;
    } plan[] = {{20, {.modes = ADJ_TICK, .tick = 10500}},
                {35, {.modes = ADJ_TICK, .tick = 10000}},
                {70, {.modes = ADJ_SETOFFSET, .time = {3600, 0}}},
                {110, {.modes = ADJ_SETOFFSET, .time = {-1, 800000}}}};
    struct bc635_clock* clock;
    struct timespec stamps[kStamps];
    struct bc635_time around[kStamps][2];
    if (bc635_clock_open(NULL, &clock) != 0) {
        return 1;
    }
    for (int i = 0, next = 0; i < kStamps; ++i) {
        if (next < 4 && plan[next].before_stamp == i) {
            struct timex change = plan[next++].change;
            if (adjtimex(&change) < 0) {
                return 1;
            }
        }
        bc635_clock_now(clock, &around[i][0]);
        clock_gettime(CLOCK_REALTIME, &stamps[i]);
        bc635_clock_now(clock, &around[i][1]);
        usleep(15000);
    }
    for (int i = 0; i < kStamps; ++i) {
        struct bc635_time time = {0};
        const int outcome = bc635_clock_convert(clock, &stamps[i], &time);
        printf("%" PRIu64 " %" PRIu64 " %d %" PRId64 " %" PRIu64 "\n", around[i][0].unix_ns - around[i][0].error_ns,
               around[i][1].unix_ns + around[i][1].error_ns, outcome, time.unix_ns, time.error_ns);
    }
    bc635_clock_close(clock);
    return 0;
}
