bc635d.toml(5)

# NAME

bc635d.toml - settings for bc635d

# SYNOPSIS

/etc/bc635/bc635d.toml

# DESCRIPTION

The file is TOML, of up to 64 KiB. Each key is also a flag of *bc635d*(8), with
hyphens for underscores, and a flag wins. An unknown key is an error.

A duration is text with a unit: *ns*, *us*, *ms*, *s*, *m*, *h* or *d*, as in
*bc635ctl*(1). A size
is text that may end in *K*, *M* or *G*.

To check a change, and have the service take it:

```
bc635d --config /etc/bc635/bc635d.toml --check-config
sudo systemctl reload bc635d
```

# WHAT TO MEASURE

*source* = "auto"
	Where alarms come from: auto, uio, vfio, uio-generic, poll, ptp, host or
	sim.
	Auto is the card, or the machine's own timer if there is none.

*device*
	The card's PCI address, if there are several. For ptp, also /dev/ptpN or an
	interface.

*alarm* = "auto"
	The card's alarm: auto, heartbeat, strobe or pps. The heartbeat and the
	strobe drive the card's output pins.

*period*
	The time between alarms, from 10us to 1h. Without it, a card gives its 1PPS
	and the host's timer runs at 10ms.

*phase*
	How far into each period the alarm is due.

*cpus*
	The CPUs to measure, as "0,2-3" or as an array. Without it, isolated and
	nohz_full CPUs are skipped.

*priority* = 80
	The samplers' SCHED_FIFO priority; 0 for ordinary threads.

*idle_limit* = "off"
	Keep every CPU out of idle states that take longer than this to leave.

*spike* = "off"
	Log each sample above this duration, and trace the kernel to name its cause.

*stages* = false
	On the host's timer, also measure the stages irq and thread.

*strict* = false
	Refuse to start if the priority or any other condition is not granted.

*label*
	A note that is kept with the result.

*sim_offset* = "0s", *sim_drift_ppm* = 0
	The simulated card's clock against the host's.

*sim_neighbour* = "off", *sim_event*
	A handler on the simulated card's line, and a list of what happens to that
	card, as in *bc635ctl*(1).

*measurement*
	An array of up to 16 tables, to measure several at once. Each has a *name*,
	and any of the keys above and *card*; those outside the tables are their
	defaults. Each card gets its own CPU, or else its own phase.

*clock_measurement*
	The name of the one that gives the time; the first by default.

# THE CARD AND ITS TIME

*reference_offset* = "0s"
	How far the card's reference leads UTC, in whole seconds, such as "37s" for
	TAI. It is taken off the card's time. If it is not set, a PTP clock is taken
	to keep UTC or TAI, whichever fits the host's time.

*card*
	A table of settings, applied in order at the start and when the card returns
	from a fault. *bc635ctl card get* lists them.

*chrony_sock*
	The socket that chronyd makes for "refclock SOCK". It gets a sample a second
	while the card is locked.

*allow_simulated_time* = false
	Send chrony the simulated card's time too. Only for tests.

*portable_clock* = false
	Have readers of the clock page use *clock_gettime*(2), not the CPU's counter.

# THE STORE

*checkpoint* = "1m"
	How often the live result is written to disk. A crash loses the samples since
	then.

*settle* = "10s"
	How long a change in who shares the card's IRQ must last to start a new run.

*history_cap* = "2G"
	The most disk that the history takes, from 1M. Beyond it the oldest is
	deleted. "0" keeps no history.

# INCIDENTS

*limits*
	Up to 16, such as ["max=200us", "p99=50us"], held for each measurement and
	each CPU. Stalls, crashes, a card's faults and its loss of lock are incidents
	without them.

*limit_window* = "1m"
	What percentiles, the mean and missed alarms are judged over, from 1s to 24h.
	An incident closes after this long without a breach.

*on_incident*
	A shell command to run when an incident opens, for 30 seconds at most. Its
	environment has BC635_INCIDENT_SUMMARY, BC635_INCIDENT_JSON and other facts.

# PACKETS

*capture_dir*
	The folder of the files; captures in the state folder by default.

*capture*
	An array of up to 64 tables, each with the keys below.

*interface*
	Its name, or "any".

*name*
	Starts the files' names; the interface's by default.

*filter*
	As in *pcap-filter*(7); every packet by default.

*snaplen*
	The bytes to keep of each packet; all by default.

*buffer* = "16M"
	The kernel's buffer.

*promiscuous* = false
	Take packets for other hosts too, as on a mirror port.

*stamps* = "kernel"
	Whose stamp is converted: the kernel's, or with "hardware" the network
	card's own.

*rotate_size*
	A file's largest size. By default an eighth of *disk_cap*, and 128M at most.

*rotate_age* = "1h"
	A file's greatest age.

*disk_cap* = "1G"
	What the files may take in all. The oldest are deleted.

# THE PROCESS

*metrics* = "off"
	Serve Prometheus at /metrics on this numeric address and port, such as
	"127.0.0.1:9635". Anyone who can reach it can read the figures.

*timer_priority* = 0
	The timer service's SCHED_FIFO priority; 0 for an ordinary thread. Keep it
	below the samplers'.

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

*bc635d*(8), *bc635ctl*(1)
