/* Wake-ups from bc635d's timer service, which serves many programs' timers from one kernel timer.
 * Times are nanoseconds on CLOCK_MONOTONIC. Errors are returned as -errno. -EINVAL means an argument beyond the limits
 * below, and -EPIPE that the daemon has gone, and the timers with it: close the set, and open another.
 *
 * A wake-up is never early. It is late by the tolerance, and then by the time to schedule the service and the client.
 * Periods count from the first due time. A client that stops reading loses nothing, and its timers go when the last
 * copy of its descriptor closes, as it does on exec. Only a timeout shows that the daemon has been suspended.
 *
 * A process may have 1,024 sets and 32,768 timers, and all together four times as many; fewer sets if the daemon's
 * limit on open files is low. Processes outside its PID namespace count as one. */
#ifndef BC635_TIMERS_H
#define BC635_TIMERS_H

#include <bc635/export.h>

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BC635_TIMERS_MAX_CAPACITY 16384
#define BC635_TIMERS_MIN_PERIOD_NS INT64_C(1000000)
/* Ten years: the longest delay, period or tolerance. */
#define BC635_TIMERS_MAX_SPAN_NS INT64_C(315576000000000000)

struct bc635_wakeup {
    uint64_t id;       /* Which timer. */
    int64_t due_ns;    /* Its oldest due time that had not been reported. It is never in the future. */
    uint64_t overruns; /* How many more periods have come due since then. They are not reported again. */
};

/* A set of timers with one descriptor. One thread at a time may use it. */
struct bc635_timers;

/* Reserves room for `capacity` timers. With NULL, it tries BC635_RUN_DIR, or else the user's own daemon and then the
 * service. Returns 0, or -ENOENT if no daemon runs there, -EACCES, -EDQUOT if this process has its share, -EBUSY if the
 * service is full, -ETIMEDOUT after 5 s without an answer, -EPROTO for another protocol version, and -EXDEV if the
 * daemon's clock is another time namespace's. */
BC635_API int bc635_timers_open(const char* run_dir, uint32_t capacity, struct bc635_timers** out);

/* For poll, select or epoll. It is readable when a timer is due or the daemon has gone. Leave reading and closing it to
 * the calls below. */
BC635_API int bc635_timers_fd(const struct bc635_timers* timers);

/* Adds a timer that is due after the delay, and from then on every period; a period of 0 makes it a one-shot. The
 * service may put off each wake-up by the tolerance, which must be shorter than a period. Ids count from 1 in each set,
 * and `id` may be NULL. Returns 0, or -ENOSPC if the set is full, or -ETIMEDOUT if the daemon has stopped reading. */
BC635_API int bc635_timers_add(struct bc635_timers* timers, int64_t delay_ns, int64_t period_ns, int64_t tolerance_ns,
                               uint64_t* id);
/* The same from a point in time, which may have passed. */
BC635_API int bc635_timers_add_at(struct bc635_timers* timers, int64_t due_ns, int64_t period_ns, int64_t tolerance_ns,
                                  uint64_t* id);

/* After 0, the timer is not reported again. -ENOENT if there is none: a one-shot ends when it is reported. */
BC635_API int bc635_timers_cancel(struct bc635_timers* timers, uint64_t id);

/* Stores up to `most` wake-ups and returns their number, or 0 if there was none within the timeout, or -EINTR. A
 * negative timeout waits without limit. After poll, give 0; it may find nothing. It allocates no memory. */
BC635_API int bc635_timers_wait(struct bc635_timers* timers, struct bc635_wakeup* wakeups, int most,
                                int64_t timeout_ns);

/* Cancels the timers. Takes NULL too. */
BC635_API void bc635_timers_close(struct bc635_timers* timers);

#ifdef __cplusplus
}
#endif

#endif
