// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The interrupt handler, and everything else that uses the latch or MASK. */
#include <linux/io.h>
#include <linux/ktime.h>

#include "card.h"

/* A line that raises again at once gets a fresh interrupt instead. */
#define BC635_MAX_PASSES	4
/* Well below the 99,900 unclaimed interrupts at which the kernel ends a line. */
#define BC635_STORM		8192

static u32 bc635_pending(struct bc635_card *card)
{
	u32 status;

	if (!card->served)
		return 0;
	status = readl(card->registers + BC635_INTSTAT);
	return status == BC635_GONE ? 0 : status & card->served;
}

/*
 * An alarm between the latch and the acknowledgment is cleared unseen, so the
 * two writes go back to back. They are posted: only the first read shows that
 * they have arrived.
 */
static void bc635_latch(struct bc635_card *card, struct bc635_latch *latch,
			u32 acknowledge, struct ptp_system_timestamp *sts)
{
	latch->raw_before_ns = ktime_get_raw_ns();
	ptp_read_system_prets(sts);
	writel(0, card->registers + BC635_TIMEREQ);
	if (acknowledge)
		writel(acknowledge, card->registers + BC635_INTSTAT);
	latch->minor = readl(card->registers + BC635_TIME0);
	ptp_read_system_postts(sts);
	latch->raw_after_ns = ktime_get_raw_ns();
	latch->major = readl(card->registers + BC635_TIME1);
}

/* A full ring keeps its oldest records, which tell how long the stall was. */
static void bc635_record(struct bc635_card *card, u32 sources)
{
	struct bc635_shared *shared = card->shared;
	struct bc635_record record = {
		.sources = sources,
		.flags = card->next_flags,
	};

	/* Pairs with the release by which user space gives records back. */
	if (card->head - smp_load_acquire(&shared->tail) >= BC635_RING_RECORDS) {
		writel(sources, card->registers + BC635_INTSTAT);
		card->next_flags = BC635_AFTER_OVERRUN;
		return;
	}

	/* writel() keeps this ahead of the acknowledgment. */
	WRITE_ONCE(shared->claimed, card->head + 1);
	bc635_latch(card, &record.latch, sources, NULL);
	shared->ring[card->head++ % BC635_RING_RECORDS] = record;
	card->next_flags = 0;
	/* User space must see the record before its number. */
	smp_store_release(&shared->head, card->head);
}

/*
 * User space maps the registers, so it can unmask a source that nobody will
 * acknowledge. The kernel would then disable the line for every sharer.
 */
static bool bc635_repair_mask(struct bc635_card *card)
{
	u32 mask = readl(card->registers + BC635_MASK);

	if (mask == BC635_GONE || !(mask & ~card->served & 0x7f))
		return false;
	bc635_serve(card, card->served);
	WRITE_ONCE(card->shared->mask_repairs, card->shared->mask_repairs + 1);
	return true;
}

irqreturn_t bc635_interrupt(int irq, void *data)
{
	struct bc635_card *card = data;
	bool repaired = false;
	unsigned long flags;
	int passes;

	raw_spin_lock_irqsave(&card->lock, flags);
	for (passes = 0; passes < BC635_MAX_PASSES; passes++) {
		u32 sources = bc635_pending(card);

		if (!sources)
			break;
		bc635_record(card, sources);
	}
	if (!passes && ++card->declined % BC635_STORM == 0)
		repaired = bc635_repair_mask(card);
	raw_spin_unlock_irqrestore(&card->lock, flags);

	/* The wait queue's lock may sleep on PREEMPT_RT. */
	if (passes)
		uio_event_notify(&card->uio);
	return IRQ_RETVAL(passes || repaired);
}

/* The caller holds card->lock, unless the card has no other user yet. */
void bc635_serve(struct bc635_card *card, u32 sources)
{
	card->served = sources;
	writel(sources, card->registers + BC635_MASK);
	readl(card->registers + BC635_MASK);
}

void bc635_latch_for_ptp(struct bc635_card *card, struct bc635_latch *latch,
			 struct ptp_system_timestamp *sts)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&card->lock, flags);
	bc635_latch(card, latch, 0, sts);
	if (bc635_pending(card))
		card->next_flags |= BC635_AFTER_PTP_READ;
	raw_spin_unlock_irqrestore(&card->lock, flags);
}

int bc635_command(struct uio_info *uio, s32 command)
{
	struct bc635_card *card = uio->priv;
	u32 sources = command & BC635_SOURCES;
	unsigned long flags;
	int err = 0;

	if (command == BC635_DO_SCALE)
		return bc635_clock_set_scale(card);

	raw_spin_lock_irqsave(&card->lock, flags);
	if (card->removed) {
		err = -ENODEV;
	} else if (command == BC635_DO_LATCH) {
		bc635_latch(card, &card->shared->latch, 0, NULL);
	} else if (command == (BC635_DO_SERVE | sources)) {
		bc635_serve(card, sources);
	} else if (command == (BC635_DO_DISCARD | sources)) {
		writel(sources, card->registers + BC635_INTSTAT);
		if (!bc635_pending(card))
			card->next_flags = 0;
	} else {
		err = -EINVAL;
	}
	raw_spin_unlock_irqrestore(&card->lock, flags);
	return err;
}
