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

A _RESULT_ is *-* for standard input, *live* for the daemon's current run,
*live:*_NAME_ for that of one of its measurements, a
file, a folder of runs, or a saved run's name. A file may be this program's own, or from
a tool such as cyclictest, rtla or oslat, or a list or a table of samples. It may
be compressed with gzip, xz or zstd.
*history:*_FROM_*..*_TO_ and *history:*_NAME_*:*_FROM_*..*_TO_ are spans of the daemon's
history; an empty end is the first record, or now.

A _TIME_ is RFC 3339, a local '2026-01-31 09:00', or a duration ago, such as -2h.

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
	The card's alarm. The heartbeat and the strobe drive its output pins.

*--period* _DURATION_
	The time between alarms, from 10us to 1h; 1ms for *measure*. Compare only
	runs with the same period.

*--phase* _DURATION_
	How far into each period the alarm is due.

*--cpus* _LIST_
	The CPUs to measure, such as 1, 0,2-3 or *all*. A card takes one.

*--priority* _N_
	The SCHED_FIFO priority, 80 by default; 0 for an ordinary thread.

*--idle-limit* _DURATION_|*off*
	Keep all CPUs out of idle states that take longer to leave; 0us by default.

*--spike* _DURATION_|*off*
	Log each sample above this, and trace the kernel to name its cause.

*--stages*
	On the host's timer, also measure when its interrupt ran (irq) and when the
	sampler was switched in (thread).

*--label* _TEXT_
	A note that is kept with the result.

*--strict*
	Fail when a condition, such as the priority, is not granted. Otherwise the
	result has a warning.

*--reference-offset* _DURATION_
	How far the card's reference leads UTC, in whole seconds, such as 37s for
	TAI. It is taken off the card's time.

*--sim-offset* _DURATION_, *--sim-drift-ppm* _N_
	How far the simulated card is ahead of the host's clock, and how fast it
	gains.

*--sim-neighbour* _HANDLER_[/_INTERVAL_]
	Another device on the simulated card's line. Its handler holds up each
	interrupt by _HANDLER_, or one in each _INTERVAL_.

*--sim-event* _WHAT_@_WHEN_[+_LENGTH_]
	Have the simulated card misbehave, _WHEN_ after measuring starts or from
	*power-on*: *unlock*, *gone*, *silent*, *dead*, *stuck*, *late-dividers*,
	*plus-one*, *rate=*_FACTOR_, *unanswered=*_ID_, *ignored=*_ID_,
	*step=*_DURATION_ or *delay=*_DURATION_. May be repeated.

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
	The histogram's rows. By default they fit the screen.

*--every-cpu*
	List every CPU, not only the worst.

# COMMANDS THAT MEASURE

These need no daemon. Ctrl-C ends a run and keeps its result.

## measure

Measure interrupt latency. It takes the measuring and printing flags.

*--duration* _DURATION_
	How long to measure; until Ctrl-C by default.

*--load* _COMMAND_
	A shell command to run beside the measurement, and to end with it.

*-o*, *--output* _FILE_
	Also save the result, as JSON. It is checked before the run, and saved at
	least every 10 s. A replaced file is kept as _FILE_.old, and a second writer
	is refused.

*--stop-at* _DURATION_
	End the run at the first sample above this, with exit status 1, and save
	the kernel's trace as _bc635-trace-N.dat_ in the current folder, for
	*trace-cmd*(1). It lowers or sets *--spike*.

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
	Starts a case; the first is the baseline. The measuring flags, *--setup*,
	*--load* and *--duration* belong to the case before them, or to all if they
	come first.

*--setup* _COMMAND_
	A shell command to run before each round of the case.

*--rounds* _N_
	How often to measure each case, for 1s each by default; 10 by default.

*--settle* _DURATION_
	The wait after the setup and the load's start; 100ms by default.

*-o*, *--output* _DIR_
	Where to keep the rounds, as _DIR_/_NAME_/001.json; a new folder by default.

## probe

Run one of the experiments below. The first four keep a CPU busy at real-time
priority. They take the printing flags, and those measuring flags that their
*--help* lists.

*--duration* _DURATION_
	How long to run in all, from 100ms.

*-o*, *--output* _FILE_
	Also save the result, as JSON.

## probe noise

The share of each CPU that a busy loop loses, and to whom.

*--threshold* _DURATION_
	The shortest gap that counts; 500ns by default.

*--project-hz* _N_
	Also work out the loss with this many ticks a second.

*--no-trace*
	Only count interrupts. Tracing lengthens each gap a little.

## probe cache

Interrupt latency with warm caches and with cold.

*--evict* _SIZE_
	How much to read before a cold alarm; twice the largest cache by default.

## probe switch

The cost of a context switch by yield, futex and pipe.

*--tasks* _N_
	How many tasks take turns, from 2, the default, to 256.

*--processes*
	Switch between processes, not threads.

*--working-set* _SIZE_
	The memory that each task writes to in each turn, up to 64M.

## probe timers

What many sleeping tasks cost an urgent one, and what timer slack and the timer
service save.

*--timers* _N_
	How many sleepers, up to 20000; 1000 by default.

*--timer-period* _DURATION_
	How often each wakes; 100ms by default.

*--tolerance* _DURATION_
	How late a sleeper may be; 5ms by default.

*--no-trace*
	Do without the interrupts' spacing and duration.

## probe packets

How long a UDP packet takes to a waiting application, and a stream's losses and
jitter. It listens until Ctrl-C by default.

*--port* _N_
	Required. The listener's port.

*--period* _DURATION_
	The time between packets. It gives the listener their jitter.

*-i*, *--interface* _IFACE_
	Use only this interface.

*--stamps* *kernel*|*hardware*
	Measure from the kernel's stamp, by default, or from the network card's.

*--send* _ADDRESS_, *--count* _N_
	Do not listen, but send that many numbered packets there.

# COMMANDS FOR THE DAEMON

Whoever can connect to *bc635d*(8) may read; for the service, that is the group
bc635. Changing anything takes root or the daemon's own user.

## status

Say what the daemon is doing, with its open incidents and its warnings.

*--check*
	Exit with status 1 while an incident is open, a measurement measures nothing,
	or no daemon answers.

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
each update. It takes *--last* and *--buckets*.

*--interval* _DURATION_
	The time between updates; 1s by default.

*--count* _N_
	End after this many updates.

## save NAME

Keep a copy of the live result. The name has letters, digits, hyphens,
underscores and dots.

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
	How many of each to list; 10 by default.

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
that of all phases, and 1m by default; *--load* adds a phase.

*--limit* _FIGURE_=_VALUE_
	As for *check*; a duration alone limits the maximum. The default is max=1ms.

*--loads* _LIST_
	Only these of cpu, memory, disk, scheduler and network; or *none*.

*-o*, *--output* _DIR_
	Where to keep report.html and each phase's result; a new folder by default.

## check RESULT

Exit with status 1 unless the result is proven to keep within limits. Missed
alarms count at their own lateness.

*--limit* _FIGURE_=_VALUE_
	Such as p99=50us, max=1ms, mean=10us, missed=0 or missed=0.1%. Repeat it
	for several.

*--series* _NAME_:_STAGE_:_CPU_
	Only these series. Any part may be left out, and T0 picks a thread.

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
	Exit with status 1 if a figure may have risen by more, such as p99=10%.

*--force*
	Give a verdict although period, stage or simulation differs.

## report RESULT...

Plot results in one file. It takes *--series* and *--force* as *compare* does.

*-o*, *--output* _FILE_
	Required. The ending, .html or .svg, chooses the format.

*--title* _TEXT_
	The heading.

*--label* _TEXT_
	What to call a result. Give it once for each.

*--every-cpu*
	Draw each CPU apart, also for several results.

*--axis* *auto*|*linear*|*log*
	The scale of latency.

# COMMANDS FOR THE MACHINE AND THE CARD

## doctor

Check the machine and its cards, and say how to fix what is wrong. It changes
nothing.

## cards

List the cards and PTP clocks, with their drivers, IRQs and owners.

## bind SOURCE

Hand a card to the kernel driver of *uio*, *vfio* or *uio-generic*. *none*
releases it, and *default* leaves the choice to the kernel. It needs root, and
takes *--device*.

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
runs its action.

## card events

Print the time of each edge on the event input, until Ctrl-C.

*--edge* *rising*|*falling*
	Rising by default.

*--input* *1*|*2*|*3*|*heartbeat*
	Only a V2 card has 2 and 3. The heartbeat needs no wire.

*--count* _N_, *--duration* _DURATION_
	When to stop.

## card selftest

Check the card and print a report. It pulses the strobe and periodic outputs.
Stop the daemon first.

## time

Print the daemon's time with its error bounds. With *--source*, and the
measuring flags that choose a card, it needs no daemon.

## capture [FILTER...]

Write packets to a pcapng file, stamped with card time. The filter is as in
*pcap-filter*(7). It needs CAP_NET_RAW, and takes its time as *time* does.

*-i*, *--interface* _IFACE_
	Required. The network interface, or *any*.

*-w*, *--write* _FILE_
	Required. The file, or *-* for standard output.

*-c*, *--count* _N_, *--duration* _DURATION_
	When to stop; at Ctrl-C by default.

*-s*, *--snaplen* _BYTES_
	How much of each packet to keep; up to 262144 by default.

*--buffer* _SIZE_
	The kernel's buffer; 16M by default.

*--promiscuous*
	Also take packets for other hosts, as on a mirror port.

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

*bc635-cyclictest*(1), *bc635d*(8), *bc635d.toml*(5), *cyclictest*(8)

The full manual is in /usr/share/doc/bc635.
