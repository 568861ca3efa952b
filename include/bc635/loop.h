/* Measures an application's own periodic loop: how late it wakes, how long it runs, and the deadlines that it misses.
 * bc635d, whenever it runs, takes the loop up as the measurement live:NAME. Times are nanoseconds on CLOCK_MONOTONIC.
 * One thread at a time may use a loop, and only in the process that opened it.
 *
 * Opening starts one ordinary thread, with all signals blocked, that looks for a daemon five times a second until one
 * has the loop. So open it after any fork, and before taking SCHED_DEADLINE, which forbids new threads. It takes 2 MiB.
 *
 * The daemon keeps 64 names, and 32 for a user; beyond that, the user's longest unused one becomes a saved run. A user
 * may bring 256 new names, periods or deadlines at once, and then one a second. */
#ifndef BC635_LOOP_H
#define BC635_LOOP_H

#include <bc635/export.h>

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct bc635_loop_options {
    uint32_t size;       /* sizeof this struct */
    const char* name;    /* Up to 100 letters, digits, '-', '_' and '.', starting with a letter or digit; not "live". */
    int64_t period_ns;   /* From a microsecond to a day. */
    int64_t deadline_ns; /* From the due time, up to a day; 0 for the period. */
    const char* run_dir; /* NULL: BC635_RUN_DIR, or else the user's own daemon and then the service. */
    const char* output;  /* NULL, or a result file to write on close. */
};

struct bc635_loop;

/* Returns 0, also if no daemon runs, or else -errno and leaves NULL in `out`:
 *   -EINVAL  an option is beyond the limits above
 *   -EBUSY   another program has a loop of this name open
 *   -EEXIST  one of the daemon's configured measurements has this name
 *   -EPERM   the name holds another user's samples
 *   -EACCES  this user may not reach the daemon, and there is no `output`
 *   -ENOSPC  the daemon has no room for another loop; -EAGAIN, it has been given too many new ones of late
 *   -EPROTO  the daemon has another protocol version; -EXDEV, another time namespace
 * and others, such as -ENOENT, if `output` cannot be written. It waits for the daemon for 5 s at most. */
BC635_API int bc635_loop_open(const struct bc635_loop_options* options, struct bc635_loop** out);

/* Call the first as each cycle wakes, with the time at which it was due, and the second when its work is done.
 * Neither takes a lock, allocates, or makes a system call where the clock can be read without one. A cycle that wakes
 * over a day early or a year late counts as missed. With NULL they do nothing. */
BC635_API void bc635_loop_woke(struct bc635_loop* loop, int64_t due_ns);
BC635_API void bc635_loop_done(struct bc635_loop* loop);

/* Frees the loop, whatever it returns, and takes NULL too. Returns 0, or -errno if `output` could not be written. With
 * no `output`, it returns the refusal of a daemon that started after the loop was opened. */
BC635_API int bc635_loop_close(struct bc635_loop* loop);

#ifdef __cplusplus
}
#endif

#endif
