bc635-result(5)

# NAME

bc635-result - the JSON of a measurement

# DESCRIPTION

The same object is printed by *bc635ctl*(1), saved to disk and sent over the
socket. Unknown values are null, and readers ignore unknown keys. Times are
RFC 3339 in UTC. tests/fixtures/result-v1.json, in the source, is a whole example.

*format*, *version*
	"bc635-result" and 1.

*kind*
	"latency", a probe's name, or "arrivals" for the times between packets.

*label*
	The user's text.

*source*, *simulated*
	The source's name; or "loop", "udp" for *probe packets*, "capture" or "import".
	Whether the card was a model.

*started*, *duration_ns*
	When the run began, and how long it measured.

*complete*
	False if less was measured than was asked for. The text then says INCOMPLETE.

*warnings*
	A sentence for each thing to know, such as a condition that was denied.

*series*, *conditions*, *events*, *spikes*, *culprits*, *figures*
	See below.

# SERIES

There is one for each name, stage and CPU, or thread.

*name*, *stage*, *cpu*
	The stage is irq, thread, user, poll, gap, switch or unknown.

*thread*, *period_ns*, *policy*, *priority*
	Only from *bc635-cyclictest*(1): the thread's number, and how it ran. With
	no *cpu* it was unpinned.

*count*, *missed*
	Together, the alarms that were due and had this stage. *missed* is null
	where another tool does not count them.

*unarmed*, *overruns*
	Of the missed, with unknown latency: alarms armed too late to fire, and
	records lost from the kernel's ring. In the host's stages irq and thread,
	*overruns* are waits of which this CPU has no record, as when
	kernel.timer_migration moved the timer, and *unarmed* fell due during those.

*early*, *spurious*
	Samples before their due time; wake-ups without an alarm.

*min_ns*, *max_ns*, *mean_ns*, *stddev_ns*, *max_at*
	From the samples, not the buckets; and when the worst was taken.

*percentiles_ns*, *percentiles_with_missed_ns*
	\[low, high] for each: the bucket of the sample of rank ceil(p x count),
	clamped to the minimum and the maximum. Readers compute them afresh.

*buckets*, *missed_buckets*
	\[low_ns, high_ns, count], rising, low included and high not; of the samples,
	and of the missed alarms' lateness. The last high edge may be null. Our own
	are 100 ns wide below 100 us, 1 us below 10 ms, and at most 1% above.

*timeline*
	*start*, *slot_ns*, and at most 512 *slots* of [slot, count, max_ns].

*summary*
	True if another tool's file had no histogram. There is then one bucket from
	the minimum to the maximum, or none and a null *count*.

# CONDITIONS

*bc635ctl compare* lists those that differ. A change of one marked (+), of the
source or of the measured CPUs makes *bc635d*(8) start a new run. A tuning that
one side could not read is no difference.

## The machine

*host*, *kernel*, *preempt_rt*, *cpu_model*, *virtual_machine* (+)
	What the machine is. On arm64, the model is that of the measured cores, and the
	last is null if the firmware does not say.

*clocksource*, *governor* (+)
	The kernel's clock source, and the first measured CPU's frequency governor.

*kernel_parameters* (+)
	Those that bear on latency, from a fixed list, since others can hold secrets.

*boot_preemption*, *preemption* (+)
	none, voluntary, full or lazy: as asked for at boot, and as active. Under
	PREEMPT_DYNAMIC only debugfs tells the second.

*isolated_cpus*, *nohz_full_cpus* (+)
	Lists such as "2-3".

*sched_rt_runtime_us*, *sched_rt_period_us* (+)
	The sysctls of real-time throttling.

*fair_server_runtime_ns*, *fair_server_period_ns* (+)
	From debugfs: the largest share on a measured CPU.

*steal_ns*
	The time that the hypervisor kept from the measured CPUs, summed, in steps of
	10 ms. Null if it has reported none since boot. Never a difference.

*smi_count*
	System management interrupts. It takes CAP_PERFMON and an Intel CPU outside a
	virtual machine. Reading it interrupts one CPU once a second, an unmeasured
	one if there is any. Never a difference.

## The samplers

*period_ns*, *phase_ns*, *alarm* (+)
	The alarm.

*policy*, *priority*, *memory_locked*, *idle_limit_ns* (+)
	What was granted.

*stages*, *spike_threshold_ns*, *tracing*, *stacks* (+)
	Whether stages, causes and stacks were taken, and above what.

*cpus*
	The measured CPUs.

*threads*, *pinned*, *clock*
	From *bc635-cyclictest*(1): how many, whether they were pinned, and "realtime" if
	they slept by that clock.

*periods_ns*, *policies*, *priorities*, *timer_slack_ns*
	From *bc635-cyclictest*(1): lists, where threads differ; and the slack of
	ordinary threads.

## The card

*slot* (+), *card*
	Its PCI address and its model.

*heartbeat_edge*, *bus_read_ns*, *due_uncertainty_ns*
	Which edge interrupts, what a read takes, and how well due times are known.

*irq.number*, *irq.affinity*
	Its line, and the CPUs that may serve that. *irq* is null under poll.

*irq.shared_with* (+)
	The other handlers on the line. See *settle* in *bc635d.toml*(5).

*irq.other_interrupts*
	What the line carried beyond the card's own interrupts. One that serves two
	devices counts as the card's.

*irq.threaded* (+), *irq.thread_priority*
	Whether the handler has a thread, and its SCHED_FIFO priority.

*register_access*
	Under vfio: mmap, or pread where a small BAR shares its page, which adds a
	system call to each latency.

*reference_offset_ns*
	What was taken off the card's time.

*ptp_clock*, *ptp_driver*, *ptp_waits*
	The /dev/ptpN; under ptp, its driver; under uio, the alarms that waited for a
	read of it.

*ptp_pulse*, *ptp_events*
	Under uio: true if a program has turned on that clock's pulse, or its
	external time stamps. The card then interrupts for those too.

*sim_offset_ns*, *sim_drift_ppm*, *sim_events*, *sim_neighbour* (+ the last)
	The simulated card's settings.

## Others

*load*, *load_ended_after_ns*
	The load's command, and when it ended, if that was early.

*experiment*, *experiment_rounds*, *setup*
	The experiment that this round belongs to, the rounds that it planned, and the
	case's command.

*window_ns*
	The recent window that was asked for.

*threshold_ns*, *tick_hz*
	The shortest gap that counted, and the kernel's tick rate.

*evicted_bytes*, *tasks*, *task_kind*, *working_set_bytes*, *timers*, *timer_period_ns*, *tolerance_ns*
	The other probes' settings.

*port*, *send_to*, *interface*, *filter*, *stamps*, *clock*
	Which packets were measured, by whose stamps, and on which clock.

*tool*
	The tool that measured an import.

*deadline_ns*, *uid* (+)
	A loop's deadline and user.

*loop_policy*, *loop_priority*
	How its thread was scheduled.

# EVENTS

The latest 256, each with *time*, *kind* and, where it has a size, *amount_ns*.

*clock_step*, *suspend*
	The host's clock was set; the machine slept.

*card_step*
	The card's time jumped against the host's raw clock, by more than 20 us plus
	500 ppm. The alarms around it are missed.

*card_gone*, *card_back*
	It was unplugged or unbound, or reads as all ones; it has returned.

*card_silent*
	It left out heartbeat pulses, or an alarm was undelivered for half a second.

*card_wrong_rate*, *card_stuck*
	Its heartbeat has a wrong rate; a status bit will not clear.

*card_resumed*
	Measuring goes on after one of those.

*card_unlocked*, *card_locked*
	It lost its reference; it has it again.

*daemon_restart*, *reload_pause*
	A new daemon continued the run; a reload restarted the samplers.

*other_irq_sharers*
	For a while, other devices shared the card's line.

*sampler_stalled*
	A sampler hung or was starved.

*loop_attached*, *loop_closed*, *loop_gone*, *loop_damaged*
	The daemon took up a program's loop; the program closed it; it ended without
	that; it overwrote the loop's shared memory.

# SPIKES

*spikes* has the 100 worst and the 100 latest, in order of time. A recent window
or a slice of history has at least 10 of each, with fewer stacks.

*time*, *cpu*, *stage*, *latency_ns*
	The sample. Its time is the end of the delay.

*causes*
	The 8 largest, each with the keys below.

*kind*, *name*, *duration_ns*
	The kind is task, irq, softirq, nmi, idle, throttling, untraced, or unseen
	for time in which the trace shows nothing running.

*pid*, *policy*, *priority*
	Of a task, as *chrt*(1) shows them. What is not certain is left out.

*owner*
	On whose behalf it ran: up to three, in 240 bytes.

*stack*
	Up to 48 frames, innermost first, for at most three causes. An inlined
	function shows as its caller, and [vdso] is the kernel's code for reading the
	clock. No address in memory is ever stored.

The kind untraced has three names:

no trace
	The trace holds 3 MiB for each CPU, or about 60,000 events.

too many to explain
	Explaining, the worst first, may take a quarter of one CPU.

too many to log
	Every 25 ms, 4,096 spikes of each CPU are taken, or the 128 worst of a loop.
	Every 20 ms, the 1,024 worst of the late packets are.

# CULPRITS

A culprit stands for the spikes whose largest causes agree in kind, name, policy,
priority, owner and call. The one with the most spikes comes first.

*kind*, *name*, *policy*, *priority*, *owner*
	As for a cause. Numbers that differ in an owner read N. Beyond 64 culprits,
	the least are counted as others of their kind, with a null name; beyond 6 of
	one name, the least count as one.

*spikes*, *total_ns*, *worst_ns*
	Their number, the culprit's own part of them, and the worst latency.

*call*
	The system call or page fault that a task's stack shows.

*stacks*, *stack*
	Up to 8, each with *stack*, *spikes* and *total_ns*; and the frames that two
	thirds of them share.

# FIGURES

A latency run has none. *counter_hz* is the rate of the CPU's counter. Figures in
cycles are its ticks, and null unless the clock source is x86-64's tsc.

## probe noise

*lost_percent*, *observed_ns*
	The gaps' share of the time spent spinning, and that time.

*gaps_per_s*, *mean_gap_ns*, *max_gap_ns*
	Their rate, their mean and their longest.

*loop_ns*
	The mean pass without a gap, which is the probe's resolution.

*tick_cost_ns*, *projected_lost_percent*, *projected_tick_hz*
	The median gap that the tick makes, and the loss with ticks at that rate.

*cpus*
	The figures above for each CPU.

*sources*
	Who took the time: *kind*, *name*, *count*, *lost_percent*, *mean_ns* and
	*max_ns*. The 16 largest are named, and the rest summed by kind.

## probe cache

*cold_penalty_ns*
	The cold median less the warm.

*min_cycles*, *median_cycles*, *mean_cycles*, *max_cycles*, *stage*
	Each has *warm* and *cold*. They are of the earliest stage.

*eviction_ns*, *skipped_alarms*
	What one eviction takes, and the alarms that came before the caches were
	ready.

## probe switch

Each has a member for each method.

*switch_ns*, *switch_cycles*
	The mean sample, with the pass over the working set.

*bare_calls_ns*, *beyond_calls_ns*
	The same calls and pass without a switch; and the difference.

*alternated_percent*
	The handovers after which another task ran. Only those give a sample.

*kernel_switches_per_handover*
	By the kernel's count. Above 1, other tasks came between.

## probe timers

Each has a member for each case.

*interrupts_per_s*
	The CPU's timer interrupts, with the urgent task's and the tick.

*interrupt_spacing_min_ns*, *interrupt_spacing_mean_ns*, *interrupt_spacing_max_ns*
	From one's entry to the next's. It takes tracing.

*interrupt_duration_min_ns*, *interrupt_duration_mean_ns*, *interrupt_duration_max_ns*
	From entry to exit, likewise.

*sleeper_wakeups_per_s*, *sleeper_overruns*
	Whether the sleepers kept up.

*sleeper_lateness_min_ns*, *sleeper_lateness_mean_ns*, *sleeper_lateness_max_ns*
	How late they woke.

## probe packets, and capture files

*sent*
	*received* + *lost* + *before_start* + *after_end*. The last two were due
	while nobody listened.

*lost*
	Overdue by 500 ms, passed by a later one, or never sent by a killed sender.
	Null without numbered packets.

*duplicates*, *reordered*, *foreign*
	Second copies; packets after a higher number; other people's datagrams.

*empty_cycles*
	Without numbered packets: periods in which none came, unless the stream caught
	up by half a period within 32 packets. They count as missed.

*unstamped*
	Packets that lack a stamp, waited during a clock's step, or whose hardware
	stamp is unsure by over 200 us. They count as missed in the series latency.

*stamp_error_ns*
	The bound on the conversion of hardware stamps.

*senders*, *sender_max_late_ns*
	Runs of a sender, each judged apart, up to 4,096; and the latest that one woke.

*dropped_here*
	Datagrams for which the listener had no room.

*min_gap_ns*, *mean_gap_ns*, *max_gap_ns*, *out_of_order*
	The times between packets; and those stamped before the one ahead of them.

*drift_ppm*
	The sender's clock against ours; null until it stands out.

## A loop

*deadline_misses*
	Cycles that were done after their deadline.

## A span of history

*from*, *to*, *gaps*
	What it really covers, and its latest 100 gaps, as in *bc635-json*(7).

# SEE ALSO

*bc635ctl*(1), *bc635-formats*(5), *bc635-json*(7)
