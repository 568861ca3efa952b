/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BC635_CARD_H
#define BC635_CARD_H

#include <linux/interrupt.h>
#include <linux/kfifo.h>
#include <linux/mutex.h>
#include <linux/pci.h>
#include <linux/ptp_clock_kernel.h>
#include <linux/spinlock.h>
#include <linux/uio_driver.h>
#include <linux/workqueue.h>

#include "abi.h"

#define BC635_TIMEREQ	0x00
#define BC635_UNLOCK	0x08
#define BC635_CONTROL	0x10
#define BC635_MASK	0x18
#define BC635_INTSTAT	0x1c
#define BC635_TIME0	0x30
#define BC635_TIME1	0x34
#define BC635_EVENT0	0x38
#define BC635_EVENT1	0x3c

#define BC635_SOURCE_EVENT	0x01
#define BC635_SOURCE_PPS	0x08
#define BC635_SOURCE_COUNT	4

#define BC635_REGISTERS_SIZE	0x40
#define BC635_DPRAM_SIZE	0x800

/* What a read gives when no card answers. */
#define BC635_GONE	U32_MAX

struct bc635_card {
	struct pci_dev *pdev;
	void __iomem *registers;
	void __iomem *dpram;
	u32 generation;
	struct bc635_shared *shared;
	struct uio_info uio;
	struct ptp_clock_info ptp_info;
	struct ptp_pin_desc event_pin;
	struct ptp_clock *ptp;

	struct mutex open_lock;		/* orders open, release, enabling and removal */
	bool open;
	bool on_line;			/* the handler is installed */

	struct mutex clock_lock;	/* for the next three */
	struct bc635_scale scale;
	time64_t card_at_boot;		/* by the last good read; 0 if none */
	u32 assembly;

	/* From the handler to the work, which may wait for clock_lock. */
	DECLARE_KFIFO(events, struct bc635_latch, 64);
	struct work_struct event_work;
	struct delayed_work retry_work;	/* while a source of the PTP clock is stuck */

	raw_spinlock_t lock;		/* for the card's one latch, and the rest */
	bool removed;			/* set under open_lock as well */
	u32 served;			/* the sources of the ring */
	u32 ptp_sources;		/* set under open_lock as well */
	u32 stuck;			/* kept masked, until they clear */
	u8 repeats[BC635_SOURCE_COUNT];	/* looks in a row that found it pending */
	u32 event_control;
	u32 earlier_event_control;
	struct bc635_latch last_event;
	u32 head;			/* user space can overwrite the shared copy */
	u32 next_flags;
	u32 declined;			/* interrupts that were not ours */
};

/* device.c */
int bc635_set_on_line(struct bc635_card *card, bool wanted);

/* interrupt.c */
irqreturn_t bc635_interrupt(int irq, void *data);
int bc635_command(struct uio_info *uio, s32 command);
void bc635_unstick(struct bc635_card *card, u32 sources);
void bc635_serve(struct bc635_card *card, u32 sources);
void bc635_latch_for_ptp(struct bc635_card *card, struct bc635_latch *latch,
			 struct ptp_system_timestamp *sts);

/* clock.c */
int bc635_clock_register(struct bc635_card *card);
int bc635_clock_set_scale(struct bc635_card *card);
void bc635_report_events(struct work_struct *work);

/* signals.c */
int bc635_enable(struct ptp_clock_info *info, struct ptp_clock_request *request,
		 int on);
void bc635_set_ptp_sources(struct bc635_card *card, u32 sources);
void bc635_take_event(struct bc635_card *card);
void bc635_retry_stuck(struct work_struct *work);
int bc635_verify_pin(struct ptp_clock_info *info, unsigned int pin,
		     enum ptp_pin_function function, unsigned int channel);

#endif
