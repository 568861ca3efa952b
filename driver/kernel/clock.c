// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The card as a PTP clock that gives UTC and cannot be set. */
#include <linux/bitfield.h>
#include <linux/io.h>
#include <linux/ktime.h>
#include <linux/module.h>
#include <linux/version.h>

#include "card.h"

#define MINOR_MICROSECONDS	GENMASK(19, 0)
#define MINOR_TICKS		GENMASK(23, 20)
#define MINOR_DAY_HIGH		BIT(28)
#define MAJOR_SECOND		GENMASK(5, 0)
#define MAJOR_MINUTE		GENMASK(13, 8)
#define MAJOR_HOUR		GENMASK(20, 16)
#define MAJOR_DAY_LOW		GENMASK(31, 24)

#define NSEC_PER_TICK		100
#define SECONDS_PER_DAY		86400
/* The year need not turn with the day, so it is doubted this near midnight. */
#define NEW_YEAR_DOUBT_S	5

static time64_t bc635_start_of(unsigned int year)
{
	return mktime64(year, 1, 1, 0, 0, 0);
}

/* Only the decimal format needs it. */
static unsigned int bc635_year(struct bc635_card *card)
{
	void __iomem *year = card->dpram + card->scale.year_offset;

	if (card->scale.format != BC635_FORMAT_DECIMAL)
		return 0;
	return readb(year) << 8 | readb(year + 1);
}

/* Each field is plain binary, and the year is not among them. */
static int bc635_decimal_seconds(struct bc635_card *card,
				 const struct bc635_latch *latch,
				 unsigned int year, time64_t *seconds)
{
	u32 day = FIELD_GET(MINOR_DAY_HIGH, latch->minor) << 8 |
		  FIELD_GET(MAJOR_DAY_LOW, latch->major);
	u32 hour = FIELD_GET(MAJOR_HOUR, latch->major);
	u32 minute = FIELD_GET(MAJOR_MINUTE, latch->major);
	u32 second = FIELD_GET(MAJOR_SECOND, latch->major);
	time64_t of_year, expected;
	unsigned int guess;

	if (year < 1970 || year > 2200 || day < 1 || day > 366 || hour > 23 ||
	    minute > 59 || second > 60)
		return -EIO;

	of_year = (day - 1) * SECONDS_PER_DAY + hour * 3600 + minute * 60 + second;
	*seconds = bc635_start_of(year) + of_year;
	if (of_year >= NEW_YEAR_DOUBT_S &&
	    *seconds < bc635_start_of(year + 1) - NEW_YEAR_DOUBT_S)
		return year == bc635_year(card) ? 0 : -EAGAIN;

	expected = card->card_at_boot + ktime_get_boottime_seconds();
	for (guess = year - 1; card->card_at_boot && guess <= year + 1; guess++) {
		*seconds = bc635_start_of(guess) + of_year;
		if (abs(*seconds - expected) < SECONDS_PER_DAY)
			return 0;
	}
	return -EAGAIN;
}

/* The caller holds clock_lock. */
static int bc635_decode(struct bc635_card *card, const struct bc635_latch *latch,
			unsigned int year, struct timespec64 *ts)
{
	u32 microseconds = FIELD_GET(MINOR_MICROSECONDS, latch->minor);
	u32 ticks = FIELD_GET(MINOR_TICKS, latch->minor);
	time64_t seconds = latch->major;
	int err;

	/* A guess could be hours out, and a PTP clock has no way to say so. */
	if (card->scale.format == BC635_FORMAT_UNKNOWN)
		return -ENODATA;
	if (latch->major == BC635_GONE || microseconds >= USEC_PER_SEC || ticks > 9)
		return -EIO;

	if (card->scale.format == BC635_FORMAT_DECIMAL) {
		err = bc635_decimal_seconds(card, latch, year, &seconds);
		if (err)
			return err;
	}
	card->card_at_boot = seconds - ktime_get_boottime_seconds();
	ts->tv_sec = seconds - card->scale.lead_s;
	ts->tv_nsec = microseconds * NSEC_PER_USEC + ticks * NSEC_PER_TICK;
	return 0;
}

void bc635_report_events(struct work_struct *work)
{
	struct bc635_card *card = container_of(work, struct bc635_card, event_work);
	struct ptp_clock_event event = { .type = PTP_CLOCK_EXTTS };
	struct bc635_latch latch;
	struct timespec64 ts;

	mutex_lock(&card->clock_lock);
	while (kfifo_get(&card->events, &latch)) {
		if (bc635_decode(card, &latch, bc635_year(card), &ts))
			continue;
		event.timestamp = timespec64_to_ns(&ts);
		ptp_clock_event(card->ptp, &event);
	}
	mutex_unlock(&card->clock_lock);
}

static int bc635_gettimex64(struct ptp_clock_info *info, struct timespec64 *ts,
			    struct ptp_system_timestamp *sts)
{
	struct bc635_card *card = container_of(info, struct bc635_card, ptp_info);
	struct bc635_latch latch;
	unsigned int year;
	int err;

	mutex_lock(&card->clock_lock);
	year = bc635_year(card);
	bc635_latch_for_ptp(card, &latch, sts);
	err = bc635_decode(card, &latch, year, ts);
	mutex_unlock(&card->clock_lock);
	return err;
}

/* The PTP core calls these three without asking whether they exist. */
static int bc635_settime64(struct ptp_clock_info *info,
			   const struct timespec64 *ts)
{
	return -EOPNOTSUPP;
}

static int bc635_adjtime(struct ptp_clock_info *info, s64 delta)
{
	return -EOPNOTSUPP;
}

static int bc635_adjfine(struct ptp_clock_info *info, long scaled_ppm)
{
	return -EOPNOTSUPP;
}

static const struct ptp_clock_info bc635_ptp_info = {
	.owner = THIS_MODULE,
	.name = "bc635",
	.pps = 1,
	.n_ext_ts = 1,
	.n_per_out = 1,
	.n_pins = 1,
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 16, 0)
	.supported_extts_flags = PTP_RISING_EDGE | PTP_FALLING_EDGE | PTP_STRICT_FLAGS,
#endif
	.gettimex64 = bc635_gettimex64,
	.settime64 = bc635_settime64,
	.adjtime = bc635_adjtime,
	.adjfine = bc635_adjfine,
	.enable = bc635_enable,
	.verify = bc635_verify_pin,
};

int bc635_clock_set_scale(struct bc635_card *card)
{
	struct bc635_scale scale = {
		.format = READ_ONCE(card->shared->scale.format),
		.lead_s = READ_ONCE(card->shared->scale.lead_s),
		.year_offset = READ_ONCE(card->shared->scale.year_offset),
	};

	if (scale.format > BC635_FORMAT_DECIMAL ||
	    scale.year_offset > BC635_DPRAM_SIZE - 2 ||
	    scale.lead_s < -SECONDS_PER_DAY || scale.lead_s > SECONDS_PER_DAY)
		return -EINVAL;

	mutex_lock(&card->clock_lock);
	card->scale = scale;
	card->assembly = READ_ONCE(card->shared->assembly);
	mutex_unlock(&card->clock_lock);
	return 0;
}

/* A kernel without PTP support leaves card->ptp NULL, which is no error. */
int bc635_clock_register(struct bc635_card *card)
{
	card->ptp_info = bc635_ptp_info;
	card->event_pin = (struct ptp_pin_desc){ .name = "event1", .func = PTP_PF_EXTTS };
	card->ptp_info.pin_config = &card->event_pin;
	card->ptp = ptp_clock_register(&card->ptp_info, &card->pdev->dev);
	return PTR_ERR_OR_ZERO(card->ptp);
}
