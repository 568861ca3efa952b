bc635d.toml(5)

# NAME

bc635d.toml - settings for bc635d

# SYNOPSIS

/etc/bc635/bc635d.toml

# DESCRIPTION

The file is TOML, of up to 64 KiB and 2,000 dots. Each key is also a flag of *bc635d*(8), with
hyphens for underscores, and a flag wins. An unknown key is an error. Relative paths
start from the working directory.

A duration or a size is text, such as "200us" or "4G", as in *bc635ctl*(1).

To check a change, and have the service take it:

```
bc635d --config /etc/bc635/bc635d.toml --check-config
sudo systemctl reload bc635d
```

# WHAT TO MEASURE

These are the measuring flags of *bc635ctl*(1), which defines them. The daemon's
defaults are:

*source* = "auto", *device*, *alarm* = "auto"
	The card if there is one, and otherwise the machine's own timer.

*period*, *phase*
	Without them, a card gives its 1PPS and the host's timer runs at 10ms.

*cpus*
	As "0,2-3" or as an array. Without it, isolated and nohz_full CPUs are skipped.

*priority* = 80, *idle_limit* = "off", *spike* = "off", *stages* = false
	A *spike* outside any measurement's table also applies to applications' loops.

*strict* = false, *label*
	A named measurement has its name as its label.

*reference_offset* = "0s"
	If it is not set, a PTP clock is taken to keep UTC or TAI, whichever fits the
	host's time. The clock of uio_bc635 takes only "0s".

*sim_offset* = "0s", *sim_drift_ppm* = 0, *sim_neighbour* = "off", *sim_event*
	The last is an array.

*measurement*
	An array of up to 16 tables, to measure several at once. Each has a *name*
	as for a saved run, of up to 64 characters, and any of the keys above and *card*; those outside the tables are their
	defaults.

*clock_measurement*
	The name of the one that gives the time; the first by default. If it fails, no
	other stands in.

# THE CARD AND ITS TIME

*card*
	A table of the settings in *bc635-card*(7), without actions or fixed times. They
	are applied in order at the start, and all but *time* again when the card
	returns from a fault. The daemon does not start if one fails.

*chrony_sock*
	The socket that chronyd makes for "refclock SOCK", with a path of up to 107
	bytes. The daemon's user must be allowed to write to it.

*allow_simulated_time* = false
	Send chrony the simulated card's time too. Use it only with "chronyd -x", which
	sets no clock.

*portable_clock* = false
	Have readers of the clock page use *clock_gettime*(2), not the CPU's counter.
	They do so anyway unless the clock source is tsc or arch_sys_counter.

# THE STORE

*checkpoint* = "1m"
	How often the live result is written to disk, from 10ms to 1d. A crash loses the
	samples since then.

*settle* = "10s"
	How long a change in who shares the card's IRQ must last to start a new run, up
	to 1h.

*history_cap* = "2G"
	The most disk that the history takes, from 1M. Beyond it the oldest is
	deleted. "0" keeps no history.

# INCIDENTS

*limits*
	Up to 16, such as ["max=200us", "p99=50us"], as for *bc635ctl check*. They are
	judged about once a second, for each measurement, stage and CPU.

*limit_window* = "1m"
	What percentiles, the mean and missed alarms are judged over, from 1s to 24h.
	An incident closes after this long without a breach.

*on_incident*
	A shell command of up to 4 KiB to run when an incident opens. One runs at a time,
	and 16 may wait. After 30 s its process group is killed. Its output goes to the
	daemon's standard error. Its environment has these, empty where unknown:

	- *BC635_INCIDENT_KIND*, *BC635_INCIDENT_MEASUREMENT*, *BC635_INCIDENT_START*:
	  which incident it is.
	- *BC635_INCIDENT_SUMMARY*: one line for people.
	- *BC635_INCIDENT_MAX_NS*, *BC635_INCIDENT_CPUS*, *BC635_INCIDENT_LIMITS*: the
	  worst latency so far, where, and the limits exceeded, with commas.
	- *BC635_INCIDENT_CAUSE*: the largest cause of the worst sample. Any task can
	  choose its name, so quote it.
	- *BC635_INCIDENT_SIMULATED*: true for the simulated card.
	- *BC635_INCIDENT_JSON*: the whole incident, as in *bc635-json*(7).

# PACKETS

*capture_dir*
	The folder of the files; captures in the state folder by default. They have mode
	0640, and the group bc635-capture if the daemon is in it.

*capture*
	An array of up to 64 tables, each with the keys below.

*interface*, *filter*, *snaplen*, *buffer*, *promiscuous*, *stamps*
	As for *bc635ctl capture*.

*name*
	Names the files and the counters; the interface's by default. Two captures of one
	interface need it.

*rotate_size*
	A file's largest size, from 512K. By default an eighth of *disk_cap*, and 128M at most.

*rotate_age* = "1h"
	A file's greatest age, from 1s.

*disk_cap* = "1G"
	What the files may take in all; at least twice *rotate_size*. The oldest are
	deleted to make room for a whole new one.

# THE PROCESS

*metrics* = "off"
	Serve Prometheus at /metrics on this numeric address and port, such as
	"127.0.0.1:9635" or "[::1]:9635". With port 0, the status shows the one that the
	kernel chose. Anyone who can reach it can read the figures.

*timer_priority* = 0
	The timer service's SCHED_FIFO priority; 0 for an ordinary thread. Keep it
	below the samplers', since clients' requests run at it too.

*run_dir*, *state_dir*
	The folders of the sockets and of the results. The service has /run/bc635 and
	/var/lib/bc635. A change takes a restart.

*log_level* = "info"
	One of debug, info, warning and error.

# EXAMPLE

```
period = "1ms"
cpus = [3]
spike = "200us"

[card]
mode = "time-code"
input_code = "irig-b"

[[capture]]
interface = "eth0"
filter = "udp port 319"
```

# SEE ALSO

*bc635d*(8), *bc635ctl*(1), *bc635-card*(7)
