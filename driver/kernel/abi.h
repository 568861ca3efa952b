/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What uio_bc635 and user space share. read and poll wait for a record, as with
 * any UIO device. The card has one time latch and the handler uses it, so a
 * program leaves TIMEREQ and MASK alone, and writes the commands below instead.
 */
#ifndef BC635_ABI_H
#define BC635_ABI_H

#include <linux/types.h>

/*
 * Changes when anything here moves, or changes its meaning.
 * It stays the first word of map 0.
 */
#define BC635_LAYOUT_VERSION	1

#define BC635_MAP_SHARED	0
#define BC635_MAP_REGISTERS	1
#define BC635_MAP_DPRAM		2

/* A command is one 32-bit write to /dev/uioN: one of these, plus sources. */
#define BC635_DO_SERVE		0x0100	/* unmask these sources, and no others */
#define BC635_DO_DISCARD	0x0200	/* acknowledge them without a record */
#define BC635_DO_LATCH		0x0300	/* fill in bc635_shared.latch */
#define BC635_DO_SCALE		0x0400	/* take over scale and assembly */

/* The event input, heartbeat, strobe and 1PPS, as in MASK and INTSTAT. */
#define BC635_SOURCES		0x000f

/* The bits of CONTROL that set up the event input. */
#define BC635_EVENT_CONTROL	0x000f

#define BC635_RING_RECORDS	4096

#define BC635_AFTER_OVERRUN	0x1	/* records before this one were lost */
#define BC635_AFTER_PTP_READ	0x2	/* the alarm waited for a PTP read */

/* The card's time, between two readings of CLOCK_MONOTONIC_RAW. */
struct bc635_latch {
	__s64 raw_before_ns;
	__s64 raw_after_ns;
	__u32 minor;			/* TIME0 */
	__u32 major;			/* TIME1 */
};

struct bc635_record {
	struct bc635_latch latch;
	__u32 sources;
	__u32 flags;
};

#define BC635_FORMAT_UNKNOWN	0
#define BC635_FORMAT_BINARY	1
#define BC635_FORMAT_DECIMAL	2

/* How the PTP clock gets from the time registers to UTC. */
struct bc635_scale {
	__u32 format;
	__s32 lead_s;			/* of the registers over UTC */
	__u32 year_offset;		/* in the dual-port RAM */
};

/* Map 0, made afresh by each open. The module reads tail, scale and assembly. */
struct bc635_shared {
	__u32 layout_version;
	__u32 generation;		/* 1 or 2 */
	__u32 registers_offset;		/* of each BAR within its map */
	__u32 dpram_offset;
	__u32 dpram_size;
	__s32 ptp_index;		/* N of /dev/ptpN, or -1 */
	__u32 removed;			/* the BAR maps must not be touched */
	__u32 mask_repairs;		/* times that MASK was found changed */

	/*
	 * Free-running counts of records. One is counted in claimed before the
	 * card is acknowledged, in head once it is complete, and in tail once
	 * user space has copied it.
	 */
	__u32 claimed;
	__u32 head;
	__u32 tail;

	struct bc635_scale scale;
	struct bc635_latch latch;
	struct bc635_record ring[BC635_RING_RECORDS];

	__u32 stuck;			/* sources ever masked for not clearing */
	__u32 ptp_sources;		/* those that the PTP clock has unmasked */
	/* BC635_EVENT_CONTROL while the PTP clock has that input, and before. */
	__u32 event_control;
	__u32 earlier_event_control;
	__u32 assembly;			/* the number of a first card; 0 if unknown */
};

#endif
