/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BC635_CARD_H
#define BC635_CARD_H

#include <linux/interrupt.h>
#include <linux/mutex.h>
#include <linux/pci.h>
#include <linux/ptp_clock_kernel.h>
#include <linux/spinlock.h>
#include <linux/uio_driver.h>

#include "abi.h"

#define BC635_TIMEREQ	0x00
#define BC635_MASK	0x18
#define BC635_INTSTAT	0x1c
#define BC635_TIME0	0x30
#define BC635_TIME1	0x34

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
	struct ptp_clock *ptp;

	struct mutex open_lock;		/* orders open, release and removal */
	bool open;			/* the handler is installed */

	struct mutex clock_lock;	/* for the next two */
	struct bc635_scale scale;
	time64_t card_at_boot;		/* by the last good read; 0 if none */

	raw_spinlock_t lock;		/* for the card's one latch, and the rest */
	bool removed;			/* set under open_lock as well */
	u32 served;			/* what MASK should hold */
	u32 head;			/* user space can overwrite the shared copy */
	u32 next_flags;
	u32 declined;			/* interrupts that were not ours */
};

/* interrupt.c */
irqreturn_t bc635_interrupt(int irq, void *data);
int bc635_command(struct uio_info *uio, s32 command);
void bc635_serve(struct bc635_card *card, u32 sources);
void bc635_latch_for_ptp(struct bc635_card *card, struct bc635_latch *latch,
			 struct ptp_system_timestamp *sts);

/* clock.c */
int bc635_clock_register(struct bc635_card *card);
int bc635_clock_set_scale(struct bc635_card *card);

#endif
