bc635d(8)

# NAME

bc635d - measure interrupt latency continuously, and serve card time

# SYNOPSIS

*bc635d* [_FLAG_...]

# DESCRIPTION

*bc635d* measures interrupt latency with a Datum bc635PCI timer card, or with
the machine's own timer if there is no card. It keeps the result across
restarts, and answers *bc635ctl*(1) on a Unix socket. It also gives applications
the card's time and shared timers, and can capture packets and feed chrony.

It stays in the foreground and logs to standard error; if that blocks, the newest
512 lines wait. Its defaults, in *bc635d.toml*(5), disturb the machine least.

When a condition such as the kernel, the period or the IRQ's sharers changes,
the old run is saved and a new one starts. The daemon never deletes a saved run.

# OPTIONS

*--config* _FILE_
	The file of settings. Without it, a daemon on the service's folders reads
	the one under /etc, and any other reads nothing.

*--check-config*
	Check the settings and exit. It opens no card and no folder.

*--reload*
	Have the running daemon read its file again, and exit. The status is 3 if the
	old settings stay.

*--lend-to* _USER_, *--take-back*
	The service's steps as root. The first gives the user access to the files
	that the settings need, as listed below; the second undoes that. With
	*--reload*, the first also takes back what is no longer needed.

*--lend-perf*
	Run as root by bc635d-perf.service. Opens for the daemon the perf events
	that *--lend-to* allowed, and exits when it has not been asked for 2 s.

*-h*, *--help*
	List the flags.

*--version*
	Print the version.

Each flag below overrides the key of the same name, which *bc635d.toml*(5)
explains.

What to measure
	*--source* _SOURCE_, *--device* _DEVICE_, *--alarm* _ALARM_,
	*--period* _DURATION_, *--phase* _DURATION_, *--cpus* _LIST_,
	*--priority* _N_, *--idle-limit* _DURATION_, *--spike* _DURATION_,
	*--stages*, *--strict*, *--label* _TEXT_, *--reference-offset* _DURATION_,
	*--sim-offset* _DURATION_,
	*--sim-drift-ppm* _N_, *--sim-neighbour* _HANDLER_[/_INTERVAL_],
	*--sim-event* _WHAT_@_WHEN_[+_LENGTH_]

The card and its time
	*--card* _NAME_=_VALUE_, *--chrony-sock* _PATH_, *--allow-simulated-time*,
	*--portable-clock*, *--clock-measurement* _NAME_. Each *--card* overrides
	one entry of the file's table.

The store
	*--checkpoint* _DURATION_, *--settle* _DURATION_, *--history-cap* _SIZE_

Packets
	*--capture* _IFACE_,_KEY_=_VALUE_,..., *--capture-dir* _DIR_. Give
	*--capture* once for each; they replace the file's list.

Incidents
	*--limit* _FIGURE_=_VALUE_, *--limit-window* _DURATION_,
	*--on-incident* _COMMAND_. Give *--limit* once for each; they replace the
	file's *limits*.

The process
	*--metrics* _ADDRESS_:_PORT_, *--timer-priority* _N_, *--run-dir* _DIR_,
	*--state-dir* _DIR_, *--log-level* _LEVEL_

# THE SERVICE

bc635d.service runs it as the user bc635, whose group may query it. It loads
uio_bc635 if no driver holds the card. systemd restarts it if it fails, or if it
or a sampler of every measurement hangs for 30 seconds. After editing the settings, run
*systemctl reload bc635d*.

While it runs, *--lend-to* has given it access to the files below. /run/bc635d.lent
lists them, and the log has lines that start with "gave the service".

- For a card: its files, and its IRQ's smp_affinity_list.
- For the source ptp: the clock and its /dev/ppsN, to read, and the same list. The
  pulse is turned on.
- For a capture with hardware stamps: the interface's PTP clock, to read. The
  interface is set to stamp all packets.
- For *idle_limit*: /dev/cpu_dma_latency.
- For *spike*: a tracefs instance bc635d-N.
- For *chrony_sock*: that socket, whose path must have no link.

A udev rule and bc635d-lend.path repeat the step when a card, a PTP clock or
chrony's socket returns. Through bc635d-perf.socket it also gets these descriptors,
which only a restart is sure to close:

- For *stages*: two tracepoints, filtered to a sampler's name.
- For *spike*: /proc/kallsyms, and the cpu-clock event of each CPU in *cpus*, or of
  any if that is not set. It shows tasks and code addresses, but no registers or
  memory.

# SIGNALS

*SIGTERM*, *SIGINT*
	Write a last checkpoint, and stop.

*SIGHUP*
	Read the file again. Flags still win, and a bad file changes nothing. A change
	of *card*, or of any key of what to measure but *label*, *spike* and *strict*,
	restarts that measurement's samplers. A change of *run_dir* or *state_dir* needs
	a restart.

# EXIT STATUS

*0*
	A clean stop.

*2*
	A bad setting.

*3*
	It could not start, or could not write its last checkpoint.

# ENVIRONMENT

*BC635_RUN_DIR*, *BC635_STATE_DIR*
	The defaults of *--run-dir* and *--state-dir*. Without them, root has the
	folders below, and other users have bc635 in *XDG_RUNTIME_DIR* and in
	*XDG_STATE_HOME*. One daemon uses a folder at a time.

# FILES

/etc/bc635/bc635d.toml
	The service's settings.

/run/bc635
	The run folder: the sockets control.sock, timers.sock and loops.sock, of mode
	0660; the clock page, clock; and run.lock. Never truncate the page, since that
	kills its readers.

/var/lib/bc635
	The state folder: the checkpoints live.json, live/\* and loops/\*; the saved runs
	in runs; history.db; captures and capture-marks; and state.lock. A checkpoint is
	a result, which may have samples under *unsettled* while the IRQ's sharers
	change. A damaged checkpoint or history gets .damaged in its name. One from a
	newer release is left alone: the run is then kept in live.json.v1, and no history
	is kept.

/usr/share/bc635
	Alert rules for Prometheus, and a dashboard for Grafana.

# SEE ALSO

*bc635ctl*(1), *bc635d.toml*(5), *bc635d-socket*(7), *bc635d-metrics*(7)

The full manual is in /usr/share/doc/bc635.
