bc635-card(7)

# NAME

bc635-card - the settings, self-test and PTP signals of a bc635 card

# SETTINGS

These are for *bc635ctl card set*, and with underscores for the table *card* of
*bc635d.toml*(5). The marks mean:

(sent)
	It cannot be read, so it is always sent.

(jumps)
	It can make the card's time jump, so a running daemon takes it only from its
	file.

(beat)
	The same, while the daemon measures on the heartbeat.

## The reference

*mode* (jumps)
	time-code, free-running, pps or rtc; gps on a bc637.

*input-code*
	irig-a, irig-b, ieee-1344 or nasa-36. V2 adds irig-e, irig-e-100hz, irig-g,
	xr3, 2137, and the endings +year and +truetime.

*modulation*
	am or dcls.

*propagation-delay*
	Under 1s either way, in steps of 100ns. Beyond 1ms, turn *jam-sync* off first.

*oscillator* (jumps)
	internal or external.

*jam-sync*, *disciplining* (sent; V1)
	on or off.

*gain*, *dac*
	\-100 to 100; 0 to 65535.

*gps-time-scale* (jumps), *gps-static* (sent)
	On a bc637: utc or gps; on or off.

## The time

*time* (jumps)
	host, or like 2024-10-15T13:45:30Z. It names the current second and sets no
	fraction. A time code or GPS overwrites it.

*year* (jumps)
	host, or 1970 to 2050. Some firmware may take only 1990 to 2036.

*year-increment* (sent)
	on or off.

*leap-second*
	none, insert@_TIME_ or delete@_TIME_. Whether the card wants 23:59:59 or the
	midnight after it is unknown; both are sent as given.

*register-format* (jumps)
	binary or decimal.

*local-offset* (jumps), *output-offset*
	\-16h to 16h in half hours, for the registers and for the generated code.

*apply-local-offset* (jumps), *daylight-saving* (jumps)
	on or off.

## The outputs

*output-code*
	irig-b or ieee-1344. V2 takes every input code, and the endings +truetime and
	\+0 to +7.

*clock-output*
	10MHz, 5MHz or 1MHz.

*heartbeat* (beat)
	A period that divides a second, such as 1ms; or dividers from 2 to 65535, as
	61x16 for 976 us, with +sync to align with the 1PPS.

*periodic-source*, *periodic-output* (sent, beat; V2)
	heartbeat or dds; on or off.

*dds-frequency*, *dds-multiplier* (sent; V2)
	Hertz, rounded to 1/32; 1, 2, 3, 4, 6, 8, 10 or 16.

*dds-divider-source*, *dds-divider* (sent; V2)
	dds, multiplier or 100MHz; a power of ten up to 10000000, or period.

*dds-period*, *dds-sync* (sent; V2)
	0 to 16777215; once or every-second.

## Read only

*model*, *serial-number*, *firmware*, *firmware-part*, *assembly*, *fabrication*,
*battery*; and in the mode gps, *gps-position*, *gps-health* and *gps-time*.

# ACTIONS

*bc635ctl card set* also runs these.

*force-jam-sync* (jumps)
	Step to the reference at the next second.

*slew* _DURATION_ (jumps; V1)
	Move the clock gradually, by up to 1h in steps of 10us.

*copy-to-rtc*
	Set the battery-backed clock.

*disconnect-battery*
	Disconnect that battery at the next power-off, for storage.

*gps-send* _HEX_
	Send a TSIP packet of up to 126 bytes to a bc637's receiver.

*reset* (jumps)
	Restart the firmware.

# SELF-TEST

Each check of *bc635ctl card selftest* fails if:

*open*, *settings*, *command-latency*
	The card cannot be reached, or its firmware hangs.

*pci*
	The BARs do not fit the revision. It also tells whether DisINTx is writable.

*battery*
	A V1 card reports it as failed.

*clock-rate*
	The card leaves the host's clock within 250 ms.

*time-of-day*
	A locked card is more than a second from the host.

*interrupt*, *masked-status*
	The 1PPS does not interrupt; INTSTAT does not set while masked, or will not
	clear.

*pps*, *heartbeat*, *strobe-binary*, *strobe-decimal*
	The alarm never comes, has a wrong rate, or is more than 1 ms from its time.

*event-capture*
	The heartbeat is not captured within 10 us of its time.

*decimal-day*
	The two formats disagree. Only a day of the year above 255 tests the ninth bit.

*restored*, *reopen*
	A setting could not be put back; closing and opening the card resets it.

*pointers*, *bus-read* and *divider-load* only note what they find. *event-edge*
and *delay-sign* are skipped, and the report says how to check them by hand. So is
a check whose signal is in use.

# THE PTP CLOCK

uio_bc635 offers these signals, with or without a measurement. They stay on until
they are turned off.

Pulse per second
	Write 1 to /sys/class/ptp/ptpN/pps_enable. /sys/class/pps/\*/name says which
	/dev/ppsN it is, for chrony's "refclock PPS". Its stamp is the host's time in
	the handler.

External time stamps, channel 0
	One edge of event input 1, for ts2phc with "free_running 1", or chrony's
	"refclock PHC" with "extpps". An edge that comes before the last is read is
	lost. It excludes *bc635ctl card events*.

Periodic output, channel 0
	Only 1 s, on the second, for "ts2phc -s /dev/ptpN" to steer a network card that
	is wired to the 1PPS pin. That pin always pulses.

A read of the clock takes up to four bus accesses with interrupts off. Its errors:

*ENODATA*
	No program has opened the card yet, so the time format is unknown.

*EIO*
	The card shows no valid time.

*EAGAIN*
	In the decimal format, a first read within 5 s of a new year.

# SEE ALSO

*bc635ctl*(1), *bc635d.toml*(5)
