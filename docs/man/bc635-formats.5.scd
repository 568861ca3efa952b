bc635-formats(5)

# NAME

bc635-formats - the files that bc635ctl reads and writes, beside its JSON

# FORMATS THAT ARE READ

Each gives a series for each thread, CPU or column, without a column of sums.
Unless another is named, the stage is unknown.

cyclictest, from 0.28; stage user
	Histograms, -v, --json and the T: lines. Only the JSON names the CPUs, and the
	period if -i and -h were given. -N is seen in a command above the run, or in
	the widths of its T: lines; otherwise the unit is the microsecond, with a
	warning or a refusal if no minimum is under 200 us. From 2.7, overflows are
	known only to lie above the last row. 0.28 and 0.46 count none.

Other rt-tests, and jitterdebugger; stage user
	Their JSON, and the T: lines of signaltest and jitterdebugger.

rtla timerlat; stages irq, thread and user
	hist, top, and LAVA's JSON. The bucket size is taken as the greatest common
	divisor of the indices. --no-summary gives a warning, --no-header leaves stages, CPUs and unit unknown, and
	\--no-index is refused.

rtla osnoise and hwnoise; stage gap
	The same. The maximum of top is its Max Single.

oslat, from 0.1.0; stage gap
	Text and JSON. A label is its row's upper edge; those of 2.5 and 2.6 are 1 us
	too high, and are moved down. Before 2.7 the extremes are rounded up. Its
	Average is left out, because it is computed from the labels.

hwlatdetect; stage gap
	Its output or its report. With no samples, it passes any limit from its
	threshold up.

rteval; stage user, or unknown for timerlat
	summary.xml, which does not count its overflows.

latency of Xenomai and RTAI, and latmus of EVL
	Overruns count as missed. Rows go by absolute value, so those that may hold
	early samples are joined. Rows of another width than 1 us are left out.

ROS 2 rttest; stage user
	Its samples or its statistics.

LinuxCNC latency-histogram --nox
	The summaries base and servo.

Rows such as "6us <= 751473 < 7us"
	Edges take any unit, and the last may be inf. A row below the one before it
	starts another table.

Lists of samples
	One number a line; # starts a comment. The unit comes from the sample, else from
	the flag, else from a heading. A repeated heading or a prompt starts another
	run. Other text below the last sample needs a blank line before it. Decimal
	commas and separators of thousands are read if a number in the first 2 MiB shows
	which is which.

Tables of samples
	Commas, semicolons, tabs, bars or spaces part the columns. Those whose heading
	has latency, lat, lateness, jitter or delay are read, as is the only value
	beside an index or a time. The unit comes from the heading, a column unit, or
	the flag.

pcap and pcapng; stage gap
	All interfaces must have one link type and snap length. A file that is cut short
	is read up to there, and is incomplete. Where our comments show a jump of the
	clock, a pause or a change of stamps, that gap counts as missed.

Samples that the rows lack of a stated total count as missed, with unknown latency.
A run that a tool's threshold stopped is incomplete.

# FORMATS THAT ARE WRITTEN

The first two, and the text, are read back with label, stages, period, missed
alarms and the simulated mark.

## cyclictest

The layout of cyclictest 0.85 to 2.6, after lines that start with "# bc635" and
name the columns. The rows end at the first bucket that spans more than one, at
10 ms in our own results, and later samples are overflows. Early samples go in
row 0, and missed alarms in no row.

## CSV

A row for each bucket that is not empty. An empty cell is unknown. Text that a
spreadsheet would run gets a ' before it. To be read, a file needs only *low*,
*high* and *count*, with any unit in the headings, in any order.

*series*, *name*, *stage*, *cpu*
	The series, numbered from 1.

*low_ns*, *high_ns*
	The bucket, low included and high not. Overflows may have no high edge.

*count*, *missed*
	The samples in it, or the missed alarms of that lateness.

*total*, *total_missed*, *min_ns*, *max_ns*, *mean_ns*, *stddev_ns*
	The series' figures, on each of its rows.

*period_ns*, *simulated*, *kind*, *tool*, *label*, *series_count*, *complete*
	The run's, on every row.

## pcapng

The section's comments name the clock. Packets have a comment at the start of a
file, when the state changes or a bound is outgrown, and at least once a second:

*clock*, *scale*
	card, ptp, simulated or host; and UTC.

*status*, *error_ns*, *utc_error_ns*, *steps*, *leap*
	As in <bc635/bc635.h>. A bound may be "unknown".

*host_offset_ns*
	This packet's time, less the host's at that moment.

*stamps*
	Who stamped the packet: kernel or hardware.

Statistics blocks give the file's totals once a second. A file after a gap has a
comment "bc635 gap", with *start* and *end* on the host's clock, and a *reason*:

*start*, *stop*
	The capture had never run; the daemon was stopped, or a reload removed it.

*crash*
	The gap starts about a second before it, or 30 s if no packets came; after a
	reboot, a minute earlier.

*interface*, *failure*
	The interface was deleted, or down at a reload; an error ended the capture.

## Numbered packets

Those of *probe packets* have 48 bytes: "bc635pkt", then as big-endian 64-bit
integers the run's random number, the packet's number from 0, the total, and in
nanoseconds the period and the sender's lateness.

## Trace marks

"bc635 spike:", with *cpu*, *stage*, *latency_ns*, the sample's *unix_ns* and
*monotonic_ns*, and *ago_ns*: how long before the mark it ended, about 25 ms at most.

# LIMITS

- A file, and what it expands to: 512 MiB, and 10,000 runs.
- Columns, or series in a result: 4,096.
- Counts above zero in a table: 67,108,864, of up to 18 digits each. The tail of a
  cyclictest table of tens of megabytes may be joined, with a warning.
- Samples in a series: 2^63 - 1.
- A latency or an edge: 126 years; 100 in a plain table.
- JSON: nested 32 deep; 10,000 spikes and as many culprits; 150,000 other values
  beside its series.
- A line, except in JSON and XML: 1 MiB is looked at.
- Writing cyclictest's layout: 1,000,000 rows, and 33,554,432 cells.

# SEE ALSO

*bc635ctl*(1), *bc635-result*(5)
