bc635ctl(1)

# NAME

bc635ctl - measure interrupt latency, ask bc635d, and compare results

# SYNOPSIS

*bc635ctl* _COMMAND_ [_FLAG_...] [_ARGUMENT_...]

# DESCRIPTION

An alarm is programmed for a known time, on a Datum bc635PCI timer card or on
the machine's own timer. Its latency is how long after that time it was seen.
Every alarm that was due is either counted or missed, and no sample is clipped.

A _DURATION_ carries a unit: *ns*, *us*, *ms*, *s*, *m*, *h* or *d*, in any case
or spelt out, or several, as in 1h30m. A _SIZE_ may end in *K*, *M* or *G*, or in
*MB* or *MiB* and the like; all are powers of 1024.

A _RESULT_ is, in this order, *-* for standard input, *live* for the daemon's current run,
*live:*_NAME_ for that of one of its measurements, a
file, a folder of runs, or a saved run's name. A file may be this program's own, or from
a tool such as cyclictest, rtla or oslat, or a list or a table of samples. It may
be compressed with gzip, xz or zstd.
*history:*_FROM_*..*_TO_ and *history:*_NAME_*:*_FROM_*..*_TO_ are spans of the daemon's
history; an empty end is the first record, or now.

A folder holds up to 999 runs. Dot files, subfolders, and names that end in
~, .old, .bak, .orig, .html, .htm, .svg, .png, .pdf or .md are passed over.

A _TIME_ is RFC 3339, a local '2026-01-31 09:00' or date, or a duration ago, such as -2h.

An output _FILE_ is checked before the work starts, and has one writer at a time.
A file that it replaces is kept as _FILE_.old, and gives it its mode and owner.
Links are followed. A pipe or a device is written to once, at the end. An
empty .bc635-lock-\* file that a killed writer leaves behind blocks nobody.

# OPTIONS

Every command but *cyclictest* takes these:

*--json*
	Print JSON.

*--run-dir* _DIR_
	The folder of the daemon's socket. Without it, the user's own daemon is
	tried, and then the service.

*--state-dir* _DIR_
	The folder of the saved runs, which is read if no daemon answers.

*-h*, *--help*
	List the commands, or one command's flags.

*--version*
	Print the version.

*--measurement* _NAME_
	Only for *status*, *history*,
	*histogram*, *watch*, *spikes*, *save*, *reset* and *card*:
	which of the daemon's measurements; the first by default.

## Measuring flags

*--source* _SOURCE_
	Where alarms come from. *uio*, *vfio* and *uio-generic* are the card,
	through uio_bc635, vfio-pci and uio_pci_generic. *poll* is the card without
	an interrupt, *host* the machine's own timer, and *sim* a simulated card.
	*ptp* is a PTP hardware clock, and its pulse per second.
	The default, *auto*, is the card, or *host* if there is none.

*--device* _DEVICE_
	The card's PCI address, if there are several. For *ptp*, also /dev/ptpN or
	an interface.

*--alarm* *auto*|*heartbeat*|*strobe*|*pps*
	The card's alarm. *pps* gives a period of 1s. *heartbeat* gives those from 16us
	up that divide a second. *strobe* gives any whole microseconds, and any phase.
	The default, *auto*, takes the first that fits.

*--period* _DURATION_
	The time between alarms, from 10us to 1h; 1ms for *measure*.

*--phase* _DURATION_
	How far into each period, on the wall clock or the card's, the alarm is due.

*--cpus* _LIST_
	The CPUs to measure, such as 1, 0,2-3 or *all*, which includes isolated ones.
	By default those that the process may use. A card takes one, the last by default.

*--priority* _N_
	The SCHED_FIFO priority, 80 by default; 0 for an ordinary thread.

*--idle-limit* _DURATION_|*off*
	Keep all CPUs out of idle states that take longer to leave, up to 1s; 0us by
	default.

*--spike* _DURATION_|*off*
	Log each sample above this, from 1us to 1h, and trace the kernel to name its
	cause.

*--stages*
	On the host's timer, also measure when its interrupt ran (irq) and when the
	sampler was switched in (thread).

*--label* _TEXT_
	A note of up to 1,024 bytes that is kept with the result.

*--strict*
	Fail when a condition, such as the priority, is not granted, or a load ends
	early. Otherwise the result has a warning. Missing stacks are only ever a warning.

*--reference-offset* _DURATION_
	How far the card's reference leads UTC, in whole seconds within 15 hours, such
	as 37s for TAI. It is taken off the card's time.

*--sim-offset* _DURATION_, *--sim-drift-ppm* _N_
	How far the simulated card is ahead of the host's clock, within ten years, and
	how fast it gains, within 1,000 ppm.

*--sim-neighbour* _HANDLER_[/_INTERVAL_]
	Another device on the simulated card's line. Its handler holds up each
	interrupt by _HANDLER_, up to a minute, or one in each _INTERVAL_. The sampler
	sleeps meanwhile, so a spike names no handler.

*--sim-event* _WHAT_@_WHEN_[+_LENGTH_]
	Have the simulated card misbehave, _WHEN_ after measuring starts or from
	*power-on*, for _LENGTH_ or for good. It may be given 100 times. _WHAT_ is:

	- *unlock*: it loses its reference.
	- *gone*: it reads as all ones.
	- *silent*: it raises its alarms, but no interrupt arrives.
	- *dead*, *stuck*: it never sets its alarms' status; it never clears it.
	- *rate=*_FACTOR_: its heartbeat has 0.001 to 1000 times the rate.
	- *plus-one*, *late-dividers*: it divides by n + 1; it loads dividers only at
	  its next second.
	- *unanswered=*_ID_, *ignored=*_ID_: it leaves that request, such as 0x41,
	  unanswered; it ignores that command.
	- *step=*_DURATION_: it jumps by up to 100 days, and back after _LENGTH_.
	- *delay=*_DURATION_: interrupts are held up by up to a minute; without
	  _LENGTH_, only the next.

## Reading flags

*--unit* *ns*|*us*|*ms*|*s*
	The unit of files that state none. _FILE_@ns gives it for one file.

*--run* _N_
	Which run of a file that holds several. _FILE_@2 chooses for one file.

*--period* _DURATION_, *--filter* _FILTER_
	For a pcap or pcapng file: the stream's period, which gives its jitter; and
	which packets count, as for *tcpdump*(8).

*--column* _NAME_|_N_
	Which column of a table holds the samples, by its heading or from 1.

*--decimal* *point*|*comma*
	The decimal mark of files whose numbers do not show it.

## Printing flags

*--buckets* *1us*|*classic*|*log*
	The histogram's rows: each microsecond; those of the tables of 2001; or 1, 2, 5,
	10 us and so on. By default they fit the screen. No bucket is ever split.

*--every-cpu*
	List every CPU, not only the worst.

# COMMANDS THAT MEASURE

These need no daemon. Ctrl-C, SIGTERM and SIGHUP end a run and keep its result.

## measure

Measure interrupt latency. It takes the measuring and printing flags.

*--duration* _DURATION_
	How long to measure; until Ctrl-C by default.

*--load* _COMMAND_
	A shell command of up to 16 KiB to run beside the measurement. It has no input,
	and its output goes to standard error. At the end its processes get SIGTERM, and
	SIGKILL 2 s later.

*-o*, *--output* _FILE_
	Also save the result, as JSON. It is saved after about a second, and then at
	least every 10 s.

*--stop-at* _DURATION_
	End the run at the first sample above this, with exit status 1, and save
	the kernel's trace as _bc635-trace-N.dat_ in the current folder, for
	*trace-cmd*(1). Its mode is 0600, since it holds kernel addresses. The flag
	lowers or sets *--spike*.

*--trace-mark*
	Write each spike to the kernel's top-level trace.

## cyclictest

Measure with the flags of *cyclictest*(8), and print as it does. See
*bc635-cyclictest*(1).

## experiment

Measure two or more cases in alternating rounds, and judge them as *compare*
does. It takes the measuring flags, and *--series*, *--max-regression*,
*--allow-partial*, *--force* and *--buckets*.

*--case* _NAME_
	Starts a case, of at most 32; the first is the baseline. A name has up to 64
	letters, digits and . \_ - + =, and starts with neither a dot nor a hyphen. The
	measuring flags, *--setup*, *--load* and *--duration* belong to the case before
	them, or to all if they come first.

*--setup* _COMMAND_
	A shell command to run before each round of the case. If it fails, or a load
	ends early, the experiment stops with exit status 3.

*--rounds* _N_
	How often to measure each case, up to 999; 10 by default. A round lasts
	*--duration*, or 1s.

*--settle* _DURATION_
	The wait after the setup and the load's start; 100ms by default.

*-o*, *--output* _DIR_
	Where to keep the rounds, as _DIR_/_NAME_/001.json; a new folder by default.
	One that holds an earlier experiment is refused.

## probe

Run one of the experiments below. The first four keep a CPU busy at real-time
priority. They take the printing flags, and those measuring flags that their
*--help* lists. *noise* measures all CPUs at once, and the others the last, by
default. Under *cache* and *switch*, several CPUs take turns.

*--duration* _DURATION_
	How long to run in all, from 100ms to 365 days. The default is 10s for *noise*,
	3s for *switch*, and 20s for *cache* and *timers*.

*-o*, *--output* _FILE_
	Also save the result, as JSON.

## probe noise

The share of each CPU that a busy loop loses, and to whom.

*--threshold* _DURATION_
	The shortest gap that counts, from 50ns to 1s; 500ns by default, and at least
	four passes of the loop.

*--project-hz* _N_
	Also work out the loss with this many ticks a second, up to 100000; 0 for no
	tick.

*--no-trace*
	Only count interrupts. Tracing lengthens each gap a little.

## probe cache

Interrupt latency with warm caches and with cold. The period must be at least
twice what an eviction takes, and by default is chosen so.

*--evict* _SIZE_
	How much to read before a cold alarm, from 4K to 2G; twice the largest cache by
	default.

## probe switch

The cost of a context switch by yield, futex and pipe.

*--tasks* _N_
	How many tasks take turns, from 2, the default, to 256.

*--processes*
	Switch between processes, not threads.

*--working-set* _SIZE_
	The memory that each task writes to in each turn, up to 64M, and 1G in all.

## probe timers

What many sleeping tasks cost an urgent one, and what timer slack and the timer
service save.

*--timers* _N_
	How many sleepers, up to 20000; 1000 by default. Each takes a thread and two open
	files.

*--timer-period* _DURATION_
	How often each wakes, from 1ms to 1h; 100ms by default.

*--tolerance* _DURATION_
	How late a sleeper may be, up to 1s; 5ms by default.

*--no-trace*
	Do without the interrupts' spacing and duration.

## probe packets

How long a UDP packet takes to a waiting application, and a stream's losses and
jitter. It listens until Ctrl-C by default.

*--port* _N_
	Required. The listener's port, on all its IPv4 and IPv6 addresses. It joins no
	multicast group.

*--period* _DURATION_
	The time between packets. It gives the listener their jitter.

*-i*, *--interface* _IFACE_
	Use only this interface.

*--stamps* *kernel*|*hardware*
	Measure from the kernel's stamp, by default, or from the network card's.

*--send* _ADDRESS_, *--count* _N_
	Do not listen, but send that many numbered packets there. The series *send* says
	how late the sender woke.

# COMMANDS FOR THE DAEMON

Whoever can connect to *bc635d*(8) may read; for the service, that is the group
bc635. Changing anything takes root or the daemon's own user.

## status

Say what the daemon is doing, with its open incidents and its warnings.

*--check*
	Exit with status 1 while an incident is open, a measurement measures nothing,
	or no daemon answers. A loop that is not running fails it only if
	*--measurement* names it.

## history

List the worst periods, the incidents and the gaps. It needs no daemon.

*--from* _TIME_, *--to* _TIME_
	Only this span; from the first record until now by default.

## histogram

Print the live result. It takes the printing flags.

*--last* _DURATION_
	Only this much of the recent past, 1s or more.

*--from* _TIME_, *--to* _TIME_
	That span of the history, which also reads without a daemon.

*--interface* _IFACE_
	Print the times between this captured interface's packets instead.

## watch

Follow the live result until *q* or Ctrl-C. Off a terminal, print a line for
each update. While the daemon is away, the figures are marked STALE. It takes
*--last* and *--buckets*.

*--interval* _DURATION_
	The time between updates, from 50ms to 1h; 1s by default.

*--count* _N_
	End after this many updates.

## save NAME

Keep a copy of the live result. The name has up to 100 letters, digits, hyphens,
underscores and dots. It starts with a letter or digit, and is not *live*.

*--force*
	Replace a saved run of that name.

## reset

Start a new live result, and keep the old one as a saved run.

## list

List the saved runs, with their IRQ sharers.

# COMMANDS FOR RESULTS

All take the reading flags.

## show RESULT

Print one result, or convert it. It takes the printing flags.

*--format* *text*|*cyclictest*|*csv*
	For people, plot scripts or spreadsheets.

## spikes [RESULT]

List the worst and the latest spikes, and rank their causes. The default is
*live*, which takes *--last*, *--from* and *--to*.

*--top* _N_
	How many of each to list, up to 100; 10 by default.

*--format* _FORMAT_
	*text*, or *folded*: a line for each stack of each culprit, for flame graph
	tools.

*--weight* _WEIGHT_
	What a folded stack counts: *spikes*, the default, or its own *time* in
	nanoseconds.

## qualify

Find out whether this machine is fit for a deadline. It runs *doctor*, measures
the idle machine and then under each of stress-ng's stock loads, explains the
spikes, and exits as *check* does. It takes the measuring flags. *--duration* is
that of all phases, and 1m by default; *--load* adds the phase *own*. *--spike* is by
default the least of 500us, half the limit on the maximum, and any other limit.

*--limit* _FIGURE_=_VALUE_
	As for *check*; a duration alone limits the maximum. The default is max=1ms.

*--loads* _LIST_
	Only these of cpu, memory, disk, scheduler and network; or *none*. They are
	stress-ng's stressors cpu, vm, hdd, switch with fork, and sock. The disk is that
	of the output, or of /var/tmp if that is in memory.

*-o*, *--output* _DIR_
	Where to keep report.html and each phase's result; a new folder by default. One
	that holds an earlier run is refused.

## check RESULT

Exit with status 1 unless the result is proven to keep within limits. Missed
alarms count at their own lateness.

*--limit* _FIGURE_=_VALUE_
	A duration for *max*, *mean* or any percentile from *p1* to *p100*, such as
	p99.9=50us; or for *missed*, a count or a percentage of the alarms due. Repeat
	it, or use commas, for several. In a run too short for a percentile, that is the
	worst sample.

*--series* _NAME_:_STAGE_:_CPU_
	Only these series. Any part may be left out, as in irq or latency:cpu1, and T0
	picks a thread. Repeat it for several.

*--allow-partial*
	Let a result pass that covers less than was asked for.

## compare RESULT...

Compare results with the first. The verdict is better, worse, same, mixed or
inconclusive. The evidence is the spread between runs, so give folders; one run a
side gets a verdict only for a huge gap. It takes *--buckets* and
*--allow-partial*.

*--series* _NAME_:_STAGE_:_CPU_
	Only these series. Give it twice to compare one series with another.

*--max-regression* _FIGURE_=_VALUE_
	Exit with status 1 if a figure may have risen by more: by a duration, or a
	percentage of the baseline's, such as p99=10%. For *missed*, by a count or by
	percentage points.

*--force*
	Give a verdict although period, stage, simulation or threads on one CPU differ.

## report RESULT...

Plot up to 512 series in one file. It takes *--series* and *--force* as *compare* does.

*-o*, *--output* _FILE_
	Required. The ending, .html or .svg, chooses the format.

*--title* _TEXT_
	The heading.

*--label* _TEXT_
	What to call a result, in place of its label or its file's name. Give it once for
	each.

*--every-cpu*
	Draw each CPU apart, also for several results.

*--axis* *auto*|*linear*|*log*
	The scale of latency. *auto* is linear unless the worst case is over 30 times the
	lowest median.

# COMMANDS FOR THE MACHINE AND THE CARD

## doctor

Check the machine and its cards, and say how to fix what is wrong. It changes
nothing. A finding is ok, a note, a warning or a problem. A problem means that a
card cannot be used, and gives exit status 1.

## cards

List the cards and PTP clocks, with their drivers, IRQs and owners.

## bind SOURCE

Hand a card to the kernel driver of *uio*, *vfio* or *uio-generic*. *none*
releases it, and *default* leaves the choice to the kernel. It needs root, and
takes *--device*. It refuses a card that is in use, and lasts until the next boot.

## card

Read and set up the card, through the daemon if it holds it. The six commands
below take *--source*, *--device*, *--sim-offset* and *--sim-event*.

## card info

Say what the card is.

## card time

Print its time in UTC, with its lock and error bound.

## card get [NAME...]

Print settings; all by default.

## card set NAME=VALUE...

Change settings, writing only what differs. A name alone lists its values, or
runs its action. *bc635-card*(7) defines them.

## card events

Print the time of each edge on the event input, until Ctrl-C.

*--edge* *rising*|*falling*
	Rising by default. The card's documents disagree on the polarity, so check it
	against a known signal.

*--input* *1*|*2*|*3*|*heartbeat*
	Only a V2 card has 2 and 3. The heartbeat needs no wire.

*--count* _N_, *--duration* _DURATION_
	When to stop.

## card selftest

Check the card and print a report. It pulses the strobe and periodic outputs.
Stop the daemon first. The exit status is 1 if a check fails or it is interrupted.

## time

Print the daemon's time with its error bounds. With *--source*, and the
measuring flags that choose a card, it needs no daemon. A stale time is printed
too, with exit status 3.

## capture [FILTER...]

Write packets to a pcapng file, stamped with card time. The filter is as in
*pcap-filter*(7), of up to 16 KiB. It needs CAP_NET_RAW. The time is the daemon's.
If none runs, or with *--source* or *--device*, it is read from the source itself.

*-i*, *--interface* _IFACE_
	Required. The network interface, or *any*.

*-w*, *--write* _FILE_
	Required. The file, or *-* for standard output. A stop waits 2 s for a stalled
	reader, and then exits with status 3.

*-c*, *--count* _N_, *--duration* _DURATION_
	When to stop; at Ctrl-C by default.

*-s*, *--snaplen* _BYTES_
	How much of each packet to keep; up to 262144 by default.

*--buffer* _SIZE_
	The kernel's buffer, from 1M to 1G; 16M by default.

*--promiscuous*
	Also take packets for other hosts, as on a mirror port. Not with *any*.

*--stamps* *kernel*|*hardware*
	Whose stamp is converted: the kernel's, by default, or the network card's.

# EXIT STATUS

*0*
	Done.

*1*
	A limit was exceeded, or a check failed.

*2*
	Bad usage or bad input.

*3*
	The environment: no daemon, no permission, no card, a card fault.

# ENVIRONMENT

*BC635_RUN_DIR*, *BC635_STATE_DIR*
	The defaults of *--run-dir* and *--state-dir*.

# EXAMPLES

```
sudo bc635ctl measure --duration 10m --output new.json
bc635ctl check new.json --limit p99=50us --limit max=1ms
bc635ctl compare cyclictest.txt new.json
bc635ctl histogram --last 5m
```

# SEE ALSO

*bc635-cyclictest*(1), *bc635d*(8), *bc635d.toml*(5), *bc635-result*(5),
*bc635-formats*(5), *bc635-json*(7), *bc635-card*(7), *cyclictest*(8)

The full manual is in /usr/share/doc/bc635.
