bc635d-metrics(7)

# NAME

bc635d-metrics - what bc635d serves to Prometheus

# DESCRIPTION

Counters start with the process and only rise, also across a reset and a reload.
Figures of the measurement, the card and the clock have the label *simulated*.
With several measurements, each one's have *measurement*. In a label, control
characters and bytes that are not UTF-8 appear as \\xNN.

# LATENCY

These have the labels *source*, *stage* and *cpu*, which is empty for a loop.

*bc635_latency_seconds*
	The histogram of every alarm that was due. The edges are 1, 1.5, 2, 3, 5 and 7
	in each decade from 1 us to 7 ms; then 10, 20, 50, 100, 200 and 500 ms, 1 s and
	10 s. Each *le* is 1 ns below its edge, which makes its count exact. The sum
	leaves out alarms of unknown latency.

*bc635_latency_max_seconds*, *bc635_latency_recent_max_seconds*
	The worst sample since the daemon started, and of the last 120 to 130 s. Use
	the second in alerts. Both include a stall in progress.

*bc635_samples_total*
	Alarms that were served.

*bc635_missed_alarms_total*
	By *reason*: stall, unarmed, overrun, or a fault of the card.

*bc635_early_samples_total*, *bc635_spurious_wakeups_total*
	Samples before their due time; wake-ups without an alarm.

# SPIKES AND INCIDENTS

*bc635_spikes_total*
	By the *kind* of their largest cause.

*bc635_culprit_spikes_total*
	Also by its *name*. The first 16 of each kind are named, and the rest are other.

*bc635_incident_open*, *bc635_incidents_total*
	By *kind*.

*bc635_incident_command_failures_total*
	The times that the command for incidents failed.

# THE CARD AND ITS TIME

*bc635_card_locked*, *bc635_card_faults_total*
	Its lock, and the number of its faults.

*bc635_clock_status*, *bc635_clock_steps_total*
	1 for the time's *status*; its jumps.

*bc635_clock_error_seconds*, *bc635_clock_utc_error_seconds*
	Its two error bounds; +Inf if unknown. These and the two above have the label
	*clock*: card, ptp, simulated or host.

*bc635_clock_host_offset_seconds*
	How far the card is ahead of the host; absent while it gives no readings.

*bc635_clock_scale_mismatch*
	1 while that offset matches TAI, GPS time or a time zone.

*bc635_chrony_samples_total*
	By *outcome*: sent, failed, or a reason of *bc635d-socket*(7).

*bc635_chrony_sent_offset_seconds*
	The offset in the last sample that chrony was sent.

# CAPTURES

These have the label *capture*. One that is removed loses its counters.

*bc635_capture_running*, *bc635_capture_written_packets_total*
	Whether it runs, and what it has written.

*bc635_capture_dropped_packets_total*
	By *reason*: kernel or disk.

*bc635_capture_interface_dropped_packets_total*, *bc635_capture_deleted_packets_total*
	Lost by the interface before the filter; deleted by the disk cap.

# LOOPS

*bc635_loop_runtime_seconds*, *bc635_loop_deadline_misses_total*
	The histogram of the cycles' work, and those that were done too late.

*bc635_loop_open*
	Whether a program has the loop open.

# THE DAEMON

*bc635_measuring*, *bc635_checkpoint_failing*, *bc635_warnings*
	As in the status. A loop that is not running lacks the first, and so raises no
	alert.

*bc635_condition_denied*
	1 for each *condition* that was not granted.

*bc635_info*, *bc635_uptime_seconds*, *bc635_period_seconds*
	The first has the labels *version*, *source* and *label*.

# RECORDED BY THE RULES

*stage:bc635_latency_seconds:p99_5m*
	The fleet's p99 over five minutes, for each stage.

*instance_stage:bc635_latency_seconds:p99_5m*
	The same for each machine and measurement.

# LIMITS

A connection carries one GET or HEAD of up to 8 KiB. It has 3 s to send it, and
10 s to take the reply. Beyond 32 connections, the oldest idle one is reset.
Scrapes share a page, which may be 20 ms old, plus five times what it took to make.

# SEE ALSO

*bc635d*(8), *bc635d.toml*(5)
