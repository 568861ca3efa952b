/* Card time for applications, read from the page that bc635d keeps in its run folder. */
#ifndef BC635_BC635_H
#define BC635_BC635_H

#include <bc635/export.h>

#include <stdint.h>
#include <time.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The host's clock is locked while a time daemon keeps it. The time is stale at once when bc635d stops, within 2 s when
 * it is killed, and when the card has given no reading for 3 s; its bound then grows by 500 us a second. */
enum bc635_status {
    BC635_STATUS_LOCKED = 0,         /* The source follows its reference. */
    BC635_STATUS_HOLDOVER = 1,       /* It has lost its reference, and runs on. */
    BC635_STATUS_UNSYNCHRONISED = 2, /* It has had none, or is still far from it. */
    BC635_STATUS_STALE = 3,          /* The daemon or the card has stopped; the time is carried forward. */
    BC635_STATUS_UNKNOWN = 4         /* The source runs, and does not say whether it follows anything. */
};

enum bc635_source { BC635_SOURCE_HOST = 0, BC635_SOURCE_CARD = 1, BC635_SOURCE_SIMULATED = 2, BC635_SOURCE_PTP = 3 };

#define BC635_ERROR_UNKNOWN UINT64_MAX

struct bc635_time {
    int64_t unix_ns;       /* Since 1970 in UTC. An inserted leap second repeats 23:59:59. */
    uint64_t error_ns;     /* The bound against the source's own clock. */
    uint64_t utc_error_ns; /* The bound against UTC, or BC635_ERROR_UNKNOWN. */
    uint32_t step_count;   /* Changes when the time has jumped, and with a new daemon. */
    uint8_t status;        /* An enum bc635_status. */
    uint8_t source;        /* An enum bc635_source. */
    int8_t leap;           /* +1 or -1 if a leap second is announced for the end of this UTC day. */
    uint8_t reserved[33];  /* Zero. */
};

struct bc635_clock;
struct timespec;

/* With NULL, it tries BC635_RUN_DIR, or else the user's own daemon and then the service. Returns 0 or -errno:
 * -ENOENT if no daemon has run there, -ESTALE if none has since the machine started, -EBADMSG if the file is no clock
 * page, and -EPROTO if it has another layout version. */
BC635_API int bc635_clock_open(const char* run_dir, struct bc635_clock** out);

/* Any number of threads may share a clock. While step_count stays the same and the status is not stale, no call gives
 * an earlier time than one that came before it, in any thread or process. It takes no lock and never waits. It makes no
 * system call, except that a stale clock looks for a new daemon ten times a second, and that it calls clock_gettime
 * where it cannot use the CPU's counter. A time that has run ahead slows down, and the bound includes the lead; a lead
 * of over 20 ms is a step. Returns 0 or -errno. */
BC635_API int bc635_clock_now(struct bc635_clock* clock, struct bc635_time* out);

/* Cheaper, because the CPU may take the time a little before earlier instructions have finished. Its times keep their
 * order only within one thread. */
BC635_API int bc635_clock_now_unordered(struct bc635_clock* clock, struct bc635_time* out);

/* The time at a CLOCK_REALTIME stamp up to 10 s old, such as the kernel's on a packet. The bound covers slews and steps
 * of that clock: if it has shown the stamp twice, the time is the later one and the bound reaches the earlier. A stamp
 * from before the daemon started is stale, and its bound unknown. Any thread may call it, and it never waits.
 * The daemon notes that clock ten times a second, so a change that is undone between two notes is not covered.
 * Returns 0 or -errno: -ERANGE if the clock has not shown the stamp in the last 10 s, -EINVAL if it is no time, -EPROTO
 * if the daemon is too old for this call, and -EAGAIN if the calling thread was held up for seconds within it. */
BC635_API int bc635_clock_convert(struct bc635_clock* clock, const struct timespec* realtime, struct bc635_time* out);

/* Takes NULL too. No other thread may be using the clock. */
BC635_API void bc635_clock_close(struct bc635_clock* clock);

/* "locked", "holdover", "unsynchronised" or "stale"; "host", "card", "simulated" or "ptp"; else "unknown". */
BC635_API const char* bc635_status_name(int status);
BC635_API const char* bc635_source_name(int source);

#ifdef __cplusplus
}
#endif

#endif
