// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The interrupt handler, and everything else that uses the latch or MASK. */
#include <linux/io.h>
#include <linux/ktime.h>

#include "card.h"

/* A line that raises again at once gets a fresh interrupt instead. */
#define BC635_MAX_PASSES	4
/* More than any alarm that can be served at all is found pending in a row. */
#define BC635_MAX_REPEATS	64
/* Well below the 99,900 unclaimed interrupts at which the kernel ends a line. */
#define BC635_STORM		8192

/* What MASK should hold. */
static u32 bc635_unmasked(struct bc635_card *card)
{
	return (card->served | card->ptp_sources) & ~card->stuck;
}

static void bc635_write_mask(struct bc635_card *card)
{
	writel(bc635_unmasked(card), card->registers + BC635_MASK);
	readl(card->registers + BC635_MASK);
}

static u32 bc635_pending(struct bc635_card *card, u32 sources)
{
	u32 status;

	if (!sources)
		return 0;
	status = readl(card->registers + BC635_INTSTAT);
	return status == BC635_GONE ? 0 : status & sources;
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

	if (mask == BC635_GONE || !(mask & ~bc635_unmasked(card) & 0x7f))
		return false;
	bc635_write_mask(card);
	WRITE_ONCE(card->shared->mask_repairs, card->shared->mask_repairs + 1);
	return true;
}

/*
 * A source that is never found clear would hold this CPU for ever, and the
 * kernel does not end a line whose interrupts are claimed. Returns those of the
 * pending sources that were clear at the last look.
 */
static u32 bc635_count_repeats(struct bc635_card *card, u32 pending)
{
	u32 fresh = 0;
	int i;

	for (i = 0; i < BC635_SOURCE_COUNT; i++) {
		card->repeats[i] = pending & BIT(i) ? card->repeats[i] + 1 : 0;
		if (card->repeats[i] == 1)
			fresh |= BIT(i);
		if (card->repeats[i] < BC635_MAX_REPEATS)
			continue;
		card->stuck |= BIT(i);
		WRITE_ONCE(card->shared->stuck, card->shared->stuck | BIT(i));
		bc635_write_mask(card);
	}
	return fresh;
}

irqreturn_t bc635_interrupt(int irq, void *data)
{
	struct bc635_card *card = data;
	struct ptp_clock_event pulse = { .type = PTP_CLOCK_PPSUSR };
	bool recorded = false, pulsed = false, repaired = false;
	u32 stuck, for_ptp = 0;
	unsigned long flags;
	int passes;

	raw_spin_lock_irqsave(&card->lock, flags);
	stuck = card->stuck;
	for (passes = 0; passes < BC635_MAX_PASSES; passes++) {
		u32 pending = bc635_pending(card, bc635_unmasked(card));
		u32 fresh = bc635_count_repeats(card, pending);

		if (!pending)
			break;
		/* The host's time in the handler, as with PTP_CLOCK_PPS. */
		if (fresh & card->ptp_sources & BC635_SOURCE_PPS) {
			pps_get_ts(&pulse.pps_times);
			pulsed = true;
		}
		if (pending & card->served) {
			bc635_record(card, pending & card->served);
			recorded = true;
		}
		if (pending & ~card->served)
			writel(pending & ~card->served, card->registers + BC635_INTSTAT);
		if (pending & card->ptp_sources & BC635_SOURCE_EVENT)
			bc635_take_event(card);
		for_ptp |= pending & card->ptp_sources;
	}
	if (!passes && ++card->declined % BC635_STORM == 0)
		repaired = bc635_repair_mask(card);
	stuck = card->stuck & ~stuck;
	raw_spin_unlock_irqrestore(&card->lock, flags);

	/* These take locks that may sleep on PREEMPT_RT. */
	if (recorded)
		uio_event_notify(&card->uio);
	if (pulsed)
		ptp_clock_event(card->ptp, &pulse);
	if (for_ptp & BC635_SOURCE_EVENT)
		schedule_work(&card->event_work);
	if (stuck & for_ptp)
		schedule_delayed_work(&card->retry_work, HZ);
	if (stuck)
		dev_warn_ratelimited(&card->pdev->dev,
				     "interrupt status %#x will not clear, or sets too fast; masked it\n",
				     stuck);
	return IRQ_RETVAL(passes || repaired);
}

/* Those that are stuck are unmasked, if they clear now. The caller holds card->lock. */
void bc635_unstick(struct bc635_card *card, u32 sources)
{
	u32 stuck = card->stuck & sources;

	if (stuck) {
		writel(stuck, card->registers + BC635_INTSTAT);
		card->stuck &= ~stuck | bc635_pending(card, stuck);
	}
	memset(card->repeats, 0, sizeof(card->repeats));
	bc635_write_mask(card);
}

/* The caller holds card->lock, unless the card has no other user yet. */
void bc635_serve(struct bc635_card *card, u32 sources)
{
	card->served = sources;
	/* The clock's event input is left to its retry, which also lifts the lockout. */
	bc635_unstick(card, BC635_SOURCES & ~(card->ptp_sources & BC635_SOURCE_EVENT));
}

void bc635_latch_for_ptp(struct bc635_card *card, struct bc635_latch *latch,
			 struct ptp_system_timestamp *sts)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&card->lock, flags);
	bc635_latch(card, latch, 0, sts);
	if (bc635_pending(card, card->served))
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
		if (!bc635_pending(card, card->served))
			card->next_flags = 0;
	} else {
		err = -EINVAL;
	}
	raw_spin_unlock_irqrestore(&card->lock, flags);
	return err;
}
