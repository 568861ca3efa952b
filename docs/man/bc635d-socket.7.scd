bc635d-socket(7)

# NAME

bc635d-socket - the requests that bc635d answers

# SYNOPSIS

```
echo '{"cmd":"status"}' | socat - UNIX-CONNECT:/run/bc635/control.sock
```

# DESCRIPTION

control.sock, in the run folder, is a Unix stream socket of mode 0660. Each
request and each reply is one JSON object on one line. A connection may carry any
number of requests, which are answered in order. A reply has *ok*. A member that
a request does not take is refused; clients should ignore members of a reply that
they do not know. <bc635/client.hpp> is a client for C++.

# REQUESTS

*cmd* names the request. Those marked (\*) are only for root and the daemon's
user. *measurement* chooses one for *status*, *histogram*, *spikes*, *save*,
*reset* and the card's requests; the default is the first.

*status*
	Gives *status*; see below.

*histogram*
	Gives the live *result*, as in *bc635-result*(5). With *last*, such as "5m",
	it is that recent window; with *from* or *to*, that span of history; with
	*interface*, the times between that capture's packets.

*spikes*
	Gives *spikes*, as in *bc635-json*(7). It takes *from* and *to*.

*history*
	Takes *from* and *to*, or *last*. Gives *history*, with *from*, *to*, *result*,
	*incidents*, *gaps* and the time's *readings*. *columns*, up to 1000, adds the
	span as about that many coarse results, each *column_ns* long. *days* adds its
	whole days. With *locate*, the history is only brought up to date, and *file*
	has its *path* and *id*.

*list*
	Gives the saved *runs*, oldest first. Each has *name*, *label*, *source*,
	*simulated*, *started*, *duration_ns*, *period_ns*, *slot*, *irq*,
	*shared_with*, *count*, *missed* and *max_ns*; or *name* and *error*.

*load*
	Gives the *result* that was saved as *name*.

*save* (\*)
	Saves the live result as *name*; *force* replaces one. It answers once the
	file is synced.

*reset* (\*)
	Gives *saved_as*: the old run's name, or null if it was empty.

*reload* (\*)
	Gives *reload*, as in the status, once the new settings run.

*card_info*, *card_time*
	Give *card*, as *bc635ctl card* prints it.

*card_get*
	Takes up to 100 *names*; all by default. Gives *card*, with *settings*.

*card_set* (\*)
	Takes up to 100 *settings*, each "NAME=VALUE". Gives *card*, with *changes*.

*card_watch* (\*)
	Takes *input* and *edge*, as text. Gives *card*, with the number *watch*. One
	runs at a time, and it ends after 5 s without a *card_events*.

*card_events* (\*)
	Takes *watch*, and *stop* to end it. Gives *card*, with the new *events* and
	the count of *lost* ones. Up to 8,192 wait.

# STATUS

*protocol*, *version*, *pid*, *uptime_ns*, *config*
	1, the daemon's release, its process, and the file that it read.

*state*
	measuring; failed if it could not start; stalled while a sampler hangs; or
	card_gone, card_silent, card_wrong_rate or card_stuck.

	A loop is waiting until it is heard from, then measuring, and stalled once it
	has hung for 250 ms. It is damaged if its shared memory was overwritten, and
	closed or gone once it has ended with or without closing.

*source*, *simulated*, *period_ns*, *cpus*
	What is measured.

*card*
	*model*, *slot*, *alarm*, *locked*, *lock* in words, *last_reading*, the counts
	of *faults* and *steps*, *fault* during one, and *lost_because* while it is gone.

*ptp*
	*device*, *driver*, *slot*, whether it gives *alarms*, *faults*, *steps* and
	*lost_because*.

*deadline_ns*, *deadline_misses*, *uid*, *program_pid*
	Of a loop. The last is null while no program has it open.

*loops_refused*
	How often the daemon has refused a loop; absent if never.

*denied*
	Which of priority, memory_lock, idle_limit, stages and tracing were not granted.

*label*, *started*, *duration_ns*, *shared_with*, *count*, *missed*, *max_ns*
	The live run, with its totals over all CPUs for the last stage.

*checkpoint*
	The last one's *time* and *count*; *interval_ns*; *error* while writing fails;
	*unsaved_runs* that wait for the disk.

*measurements*, *measurement*, *clock_measurement*
	With several: each one's *name*, *warnings* and the members above from *state*
	on; the one that those at the top are of; the one that gives the time.

*incidents*
	The *open* ones, *totals*, *limits*, *limit_window_ns* and *command_failures*.

*history*
	*bytes*, *cap_bytes* and *error*.

*metrics*
	The *address* that is bound, and the requests *served*, *refused* and *dropped*.

*reload*
	The *count* of reloads, whether the last *failed*, and the keys in
	*needs_restart*.

*clients*
	*connected* and *limit*; how many were *refused* and *dropped*.

*warnings*
	A sentence for each thing to act on.

## clock

*source*, *status*, *error_ns*, *utc_error_ns*, *step_count*, *leap*
	As in <bc635/bc635.h>.

*host_offset_ns*, *reference_offset_ns*
	How far the card is ahead of the host, and what was taken off its time.

*offset_matches*
	What that offset is within 250 ms of: "TAI", "GPS time", a zone such as
	"UTC+05:30", a sum such as "TAI in UTC-05:00", "a host on TAI" or "a host on
	GPS time".

*gain_ppm*, *counter*
	Its rate against the host's raw clock; whether readers use the "cpu" counter
	or are "portable".

*surprises*
	Readings that lay outside the error bound, which *bc635ctl status* prints as
	"bound exceeded". With the simulated card, a time daemon's slews cause them.

## chrony

*socket*, *sent*, *failed*, *last_offset_ns*, *last_error*, *last_outcome*
	The samples. The outcome is sent, failed or a reason.

*withheld*
	A count for each reason below.

*no_card*, *simulated*
	There is no card, or only the simulated one.

*stale*, *unlocked*
	The status is not locked, or for a PTP clock not unknown.

*local_time*
	The card applies daylight saving, or a negative offset with a half hour, so its
	UTC may be an hour out.

*wrong_year*
	The card and the host are a year or more apart.

*time_scale*
	The offset matches a time scale or a zone, and a time daemon keeps the host. If
	none does, the card may be right: the sample is sent, with a warning.

*leap_second*, *imprecise*
	A leap second is within 2 s; the bound is above 100 us.

## captures

Each capture has these, under its name.

*state*, *error*
	capturing, interface down, cannot write or stopped; and why.

*received*
	Packets that passed the filter: *written* + *dropped*.

*dropped*
	*dropped_by_kernel*, when its buffer was full, + *unwritten*, which the disk or
	the pipe refused.

*dropped_by_interface*
	Packets lost before the filter, and so not part of *received*.

*deleted_files*, *deleted_packets*
	What the disk cap has deleted.

*before_reload*
	The counts until a reload changed the capture.

*gaps*, *outages*
	The last eight gaps and an open one; how often the interface went away.

*out_of_order*
	Packets stamped before one ahead of them, as when two CPUs receive at once.

*stale_stamps*
	Packets stamped while the clock was stale.

*stamps*, *without_hardware_stamp*
	Whose stamps were asked for, and the packets that kept the kernel's instead.

*bytes*, *files*, *file*
	What has been written, and the latest file.

*clock*, *clock_status*, *simulated*
	The clock now.

## timers

*sets*, *set_limit*, *stalled*
	Open sets, the most there may be, and those that are not being read.

*refused*, *dropped*
	Sets that could not be opened; connections that broke the protocol.

*active*, *reserved*, *timer_limit*
	Timers that are set, the room that the sets hold, and its limit.

*served*, *kernel_wakeups*, *overruns*
	Wake-ups sent, the kernel timer's expiries, and periods passed over.

*priority*
	What its thread was granted.

# ERRORS

A reply whose *ok* is false has *error*, with *message* and one *code*:

*bad_request*
	Not JSON, past a limit, an unknown command, a bad member or name, or a damaged
	saved run.

*not_found*, *exists*
	Nothing has that name; a saved run has it already.

*forbidden*
	Only root or the daemon's user may do that.

*failed*
	The daemon could not do it, as on a full disk.

*busy*
	Too many connections. Only this error closes the connection.

# LIMITS

A request has at most 64 KiB, nested 32 deep. Beyond 512 connections, or fewer
under a low limit on open files, the process with the most loses its idlest. A
client is dropped if it leaves a reply unread for 10 s, or for 1 s while unread
replies pass 8 MiB in all. Up to 64 card requests, 64 for the history and 512 for
windows may wait.

Clients share the replies to a plain *status*, *histogram* or *spikes*, which may
be 20 ms old, plus five times what they took to encode. A change shows at once.

# SEE ALSO

*bc635d*(8), *bc635-result*(5), *bc635-json*(7)
