bc635-json(7)

# NAME

bc635-json - what the commands of bc635ctl print as JSON

# DESCRIPTION

Commands that measure or show print a result, which *bc635-result*(5) defines.
*status*, *list* and the counters of *capture* are as in *bc635d-socket*(7).
Unknown values are null. Where there is a *format*, the *version* is 1.

# COMPARE AND EXPERIMENT

The *format* is "bc635-comparison". *gate* is null without a limit on regression,
and otherwise as for *check*. Each entry of *comparisons* has:

*name*, *stage*
	The baseline's; the candidate's stage if the baseline's is unknown.

*verdict*, *reason*, *next_step*
	The verdict, why, and the command that would settle an inconclusive one.

*evidence*
	The *rounds* of each side, and whether they are *paired*.

*worst_cpu*, *missed_left_out*
	The CPU, where several are judged; whether a file does not count missed alarms.

*baseline*, *candidate*
	The two series, with CPUs and rounds pooled.

*baseline_result*, *candidate_result*
	Each result's *name* as given, *label*, *source*, *simulated*, *complete* and
	*warnings*.

*differences*
	*name*, *baseline* and *candidate* for each condition that differs.

*shifts*
	For each pooled percentile, *shift_ns*: the least and the most that it moved.
	Its *finding* is better, worse, same, within noise, too few samples, buckets
	too wide, or not judged.

*changes*
	With enough rounds, for each *figure* and *cpu* or *thread*: the median round's
	*baseline* and *candidate* in its *unit*, ns or share; *change*, *interval* and
	*detectable*, as fractions of the baseline; *p_value*, *joint_p_value* and
	*finding*.

# CHECK

The *format* is "bc635-check", and *result* is as *baseline_result* above.

*verdict*
	pass, fail or unproven.

*single_runs*
	Whether one run was held against another.

*limits*
	For each: *limit* as written, *figure*, *verdict*, and in *series* an entry for
	each series, worst first.

*worst*
	The entry that exceeds its limit by the largest factor; null on a pass.

An entry has:

*limit*, *verdict*, *reason*
	The reason is null unless it is unproven.

*result*, *name*, *stage*, *cpu*, *thread*, *column*
	The series. *column* is null unless several series name no CPU.

*value_ns*, *allowed_ns*, *baseline_ns*
	\[low, high], with null for no upper bound. For missed alarms they are the
	counts *value*, *allowed* and *baseline*.

*rise_ns*
	Over rounds, the 95% interval of the rise. The three above are then the median
	rounds'.

*max_ns*, *max_at*
	The series' worst sample, and when it was taken.

# QUALIFY

The *format* is "bc635-qualify". It has the keys of *check*, where an entry's
*result* is its phase, and:

*summary*, *reservations*, *simulated*
	The verdict's sentence, and what to know before relying on it.

*phases*
	Each with *name*, *load*, *verdict*, *duration_ns*, and the *reason* why it
	could not pass.

*culprits*, *findings*, *report*
	Those of all phases, with the most own time first; those of *doctor*; and the
	page's path.

# SPIKES

The *format* is "bc635-spikes".

*simulated*, *threshold_ns*, *tracing*
	As in the result.

*warning*, *warnings*
	Why there are no causes; and all that the spikes lack, such as stacks.

*count*, *by_kind*
	All spikes of the run, and those by the kind of their largest cause.

*worst*, *latest*, *spikes*, *culprits*
	As in the result. A culprit also has *advice*.

# HISTORY

The *format* is "bc635-history".

*measurement*, *from*, *to*, *measured_ns*, *simulated*, *warnings*
	The span, and how much of it was measured.

*worst*
	The ten worst of about 100 periods: *start*, *end*, *max_ns*, *max_at*, and
	the *stage*, *cpu*, *count* and *missed* of that sample's series.

*incidents*
	Each with *measurement*, *kind*, *start*, *end* (null while open), *max_ns*,
	and *details*: *summary*, *limits*, *cpus*, *cause* and the ten worst *spikes*.

*card_time*
	The card's offset and status, and chrony's counts, once a minute and at each
	change of state. Over 1,000 readings are thinned out.

*gaps*
	Each with *measurement*, *start*, *end*, *reason* and, for a capture, *capture*.

A capture's reasons are in *bc635-formats*(5). A measurement's are:

*stop*, *crash*
	The daemon was stopped; it was killed, or the machine went down.

*reload_pause*, *suspend*, *clock_step*
	The samplers were replaced; the machine slept; the clock was set forward.

*unwritten*, *history_cap*
	It could not be written; it was deleted.

*not_recorded*
	It lies before the first record or after the last.

# CARD TIME

*time*, *unix_ns*
	The card's time, in UTC.

*locked*, *lock*
	Whether it follows its reference, and what is wrong if not.

*error_ns*, *reference_error_ns*
	The bound against the card's clock; and, if it is locked, that plus 5 us.

*age_ns*
	The age of the reading, which the daemon carries forward.

*host_offset_ns*
	How far the card is ahead of the host.

# OTHER COMMANDS

*time*
	*time*, *host_offset_ns*, and the fields of bc635_time in <bc635/bc635.h>.

*cards*
	A list. Each entry has *slot*, *driver*, *source*, *simulated*, *irq*,
	*shared_with* and *kind*. The kind card adds *generation*, *revision*,
	*iommu_group*, *owner*, *problem*, and its own clock as *ptp*. The kind ptp adds
	*device*, *name*, *interfaces*, *pps*, *alarms*, *external_stamps* and
	*abilities*.

*bind*
	*slot*, *driver*, *previous_driver*, and the command to *undo* it.

*save*, *reset*
	*saved_as*: the saved run's name, or null if a reset found no samples.

*card events*
	One object a line. *blind_ns* bounds how long the input was blind after it.

*card selftest*
	The *checks* of *bc635-card*(7), the *machine*, the *pci* configuration
	space, the *registers*, the *settings*, the firmware's raw *answers*, and what
	it left *unanswered*.

*doctor*
	The *format* "bc635-doctor", and *findings*, each with *topic*, *card*, *level*,
	*text* and *fix*.

*report*
	*output* and *format*.

*watch*
	One object a line, with *time*, *status* and *result*; or with *error* while
	the daemon is away.

# SEE ALSO

*bc635ctl*(1), *bc635-result*(5), *bc635d-socket*(7)
