bc635-cyclictest(1)

# NAME

bc635-cyclictest - measure the host's timer with cyclictest's flags

# SYNOPSIS

*bc635-cyclictest* [_FLAG_...]++
*bc635ctl cyclictest* [_FLAG_...]

# DESCRIPTION

It starts the threads that *cyclictest*(8) 2.4 would, and prints as that does. It
can also save a full result for *bc635ctl*(1), and name the causes of spikes.
Any flag that is not listed here is refused. SIGUSR1 prints the figures so far on
standard error.

# OPTIONS

## Threads

*-t*, *--threads* [_N_]
	How many, up to 1,024; one for each CPU without _N_, and 1 without the flag.

*-a*, *--affinity* [_CPUS_]
	The threads are pinned to these in turn; by default to the allowed CPUs. A
	list such as 0,2-3, or *all*. With *!* before it, the other allowed CPUs;
	with *+*, it counts within the allowed ones.

*-S*, *--smp*
	One thread on each allowed CPU.

*--unpinned*
	Let the threads move among those CPUs.

*--mainaffinity* _CPUS_
	Where the main thread runs; off the measured CPUs by default.

*-p*, *--priority* _N_
	The real-time priority. Without it the threads are ordinary ones.

*--priospread*
	Each further thread's priority is one lower, down to 0.

*--policy* *other*|*normal*|*batch*|*idle*|*fifo*|*rr*
	With a priority, all but *rr* give *fifo*.

## Timing

*-i*, *--interval* _USEC_
	The first thread's interval; 1000 by default.

*-d*, *--distance* _USEC_
	How much longer each further thread's is; 500 by default.

*-A*, *--aligned* [_USEC_]
	Start the threads together, each this much after the one before.

*--secaligned* [_USEC_]
	Start all threads this long after the clock's next full second.

*-c*, *--clock* *0*|*1*
	Sleep by CLOCK_MONOTONIC, the default, or by CLOCK_REALTIME.

*-n*, *--nanosleep*
	Accepted for old scripts. The threads always use *clock_nanosleep*(2).

## The end of the run

*-D*, *--duration* _TIME_
	Seconds, or such as 10m, 2h or 1d.

*-l*, *--loops* _N_
	When a thread has this many samples.

*-b*, *--breaktrace* _USEC_
	At the first sample above this.

*--tracemark*
	At that sample, mark and stop the kernel's top-level trace.

## The machine

*-m*, *--mlockall*
	Lock the memory.

*--laptop*, *--default-system*
	Leave the idle states alone.

*--smi*
	Count system management interrupts. It needs root and an Intel CPU, outside
	a virtual machine.

## Output

*-q*, *--quiet*
	Print only at the end.

*-M*, *--refresh_on_max*
	Refresh the lines only after a new maximum.

*-v*, *--verbose*
	Print each sample, as thread:cycle:latency.

*-u*, *--unbuffered*
	Accepted for scripts. Output is never buffered.

*-N*, *--nsecs*
	Figures, rows and *-b* are in nanoseconds.

*-h*, *--histogram* _ROWS_
	Print a histogram of up to 1,000,000 rows. All threads then have one interval.

*-H*, *--histofall* _ROWS_
	The same, with a column for the sum.

*--histfile* _FILE_
	Write the histogram there instead.

*--json* _FILE_
	Write cyclictest's JSON; *-* is standard output.

*--output* _FILE_
	Also save the full result, and keep it current meanwhile.

*--spike-causes* _DURATION_
	Log each sample above this, such as 200us, and trace the kernel to name its
	cause. With *-b*, that trace is saved as _bc635-trace-N.dat_.

*--help*, *--version*
	List the flags; print the version.

# EXIT STATUS

0 when done, 1 if *-b* ended the run, 2 for bad usage, and 3 for the environment.

# DIFFERENCES FROM CYCLICTEST 2.4

- *-F*, *-o*, *-r*, *-R*, *-s*, *-x*, *--latency*, *--spike*, *--spike-nodes* and
  *--dbg_cyclictest* are refused. So are malformed values and stray words.
- When *-b* ends the run, the exit status and the JSON's return_code are 1.
- With *-l* and several intervals, all threads stop within about 10 ms of the fastest.
- In a file or a pipe, the lines come once a second, without cursor codes.
- Skipped intervals give a warning.
- A denied priority or memory lock gives a warning, and P: is what was granted.
- The policies *batch* and *idle* take effect.
- When *--priospread* runs out of priorities, the rest are ordinary threads.
- The main thread keeps off the measured CPUs.
- Setting the clock under *-c 1* gives an event, and no false latency.
- Where nothing else would show the unit of *-N*, the first line is "# cyclictest -N".
- *--smi* prints the whole machine's count for each thread.

# SEE ALSO

*bc635ctl*(1), *cyclictest*(8)
