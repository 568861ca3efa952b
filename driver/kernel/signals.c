// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The PTP clock's pulse per second, its event input and its output pin. */
#include <linux/io.h>

#include "card.h"

#define CONTROL_LOCKOUT		0x01
#define CONTROL_SENSE		0x04
#define CONTROL_CAPTURE		0x08

/* Only on this assembly does a set sense bit mean the rising edge. */
#define FIRST_ASSEMBLY		12043

static void bc635_write_event_control(struct bc635_card *card, u32 bits)
{
	u32 control = readl(card->registers + BC635_CONTROL);

	if (control == BC635_GONE)
		return;
	/* Changing the sense can look like an edge, so capture comes last. */
	control = (control & ~BC635_EVENT_CONTROL) | bits;
	writel(control & ~CONTROL_CAPTURE, card->registers + BC635_CONTROL);
	writel(control, card->registers + BC635_CONTROL);
	writel(0, card->registers + BC635_UNLOCK);
}

static void bc635_read_event(struct bc635_card *card, struct bc635_latch *event)
{
	event->minor = readl(card->registers + BC635_EVENT0);
	event->major = readl(card->registers + BC635_EVENT1);
}

/* For the handler. The lockout holds the registers still until the end. */
void bc635_take_event(struct bc635_card *card)
{
	struct bc635_latch event = { };

	bc635_read_event(card, &event);
	writel(0, card->registers + BC635_UNLOCK);
	/* An edge during the lockout sets the status, and captures nothing. */
	if (event.minor != card->last_event.minor ||
	    event.major != card->last_event.major)
		kfifo_put(&card->events, event);
	card->last_event = event;
}

/* The PTP clock's users ask for a signal only once. */
void bc635_retry_stuck(struct work_struct *work)
{
	struct bc635_card *card = container_of(work, struct bc635_card, retry_work.work);
	u32 stuck;

	raw_spin_lock_irq(&card->lock);
	stuck = card->stuck & card->ptp_sources;
	if (stuck)
		bc635_unstick(card, stuck);
	/* The lockout would keep an old edge, in place of the next. */
	if (stuck & BC635_SOURCE_EVENT) {
		bc635_read_event(card, &card->last_event);
		writel(0, card->registers + BC635_UNLOCK);
	}
	stuck &= card->stuck;
	raw_spin_unlock_irq(&card->lock);
	if (stuck)
		schedule_delayed_work(&card->retry_work, HZ);
}

/* The pin has only one use, but chrony will not start unless it can choose that. */
int bc635_verify_pin(struct ptp_clock_info *info, unsigned int pin,
		     enum ptp_pin_function function, unsigned int channel)
{
	return function == PTP_PF_NONE || function == PTP_PF_EXTTS ? 0 : -EOPNOTSUPP;
}

/* The caller holds open_lock and card->lock. */
void bc635_set_ptp_sources(struct bc635_card *card, u32 sources)
{
	u32 started = sources & ~card->ptp_sources & ~card->served;

	if (card->ptp_sources & ~sources & BC635_SOURCE_EVENT)
		bc635_write_event_control(card, card->earlier_event_control);
	card->ptp_sources = sources;
	WRITE_ONCE(card->shared->ptp_sources, sources);
	bc635_serve(card, card->served);
	/* An old status is no pulse, and may keep the line from rising. */
	if (started)
		writel(started, card->registers + BC635_INTSTAT);
	if (sources & BC635_SOURCE_EVENT) {
		bc635_read_event(card, &card->last_event);
		bc635_write_event_control(card, card->event_control);
	}
}

/* Chooses the bits of CONTROL for a request. The caller holds open_lock. */
static int bc635_plan_events(struct bc635_card *card, u32 flags)
{
	u32 control = readl(card->registers + BC635_CONTROL);
	bool rising = (flags & PTP_RISING_EDGE) || !(flags & PTP_FALLING_EDGE);
	bool known, set_is_rising;

	if ((flags & ~(PTP_ENABLE_FEATURE | PTP_EXTTS_EDGES | PTP_STRICT_FLAGS)) ||
	    ((flags & PTP_STRICT_FLAGS) && (flags & PTP_EXTTS_EDGES) == PTP_EXTTS_EDGES))
		return -EOPNOTSUPP;
	if (control == BC635_GONE)
		return -EIO;

	mutex_lock(&card->clock_lock);
	known = card->scale.format != BC635_FORMAT_UNKNOWN &&
		(card->generation != 1 || card->assembly);
	set_is_rising = card->generation == 1 && card->assembly == FIRST_ASSEMBLY;
	mutex_unlock(&card->clock_lock);
	if (!known)
		return -ENODATA;

	if (!(card->ptp_sources & BC635_SOURCE_EVENT)) {
		/* The program that has the card is watching the input. */
		if (card->open && (control & CONTROL_CAPTURE))
			return -EBUSY;
		card->earlier_event_control = control & BC635_EVENT_CONTROL;
	}
	card->event_control = CONTROL_LOCKOUT | CONTROL_CAPTURE |
			      (rising == set_is_rising ? CONTROL_SENSE : 0);
	WRITE_ONCE(card->shared->event_control, card->event_control);
	WRITE_ONCE(card->shared->earlier_event_control, card->earlier_event_control);
	return 0;
}

/* The 1PPS pin always pulses, and ts2phc asks for that before it relies on it. */
static int bc635_check_output(const struct ptp_perout_request *output, int on)
{
	bool fits = !output->flags && output->period.sec == 1 &&
		    !output->period.nsec && !output->start.nsec;

	return !on || fits ? 0 : -EOPNOTSUPP;
}

int bc635_enable(struct ptp_clock_info *info, struct ptp_clock_request *request,
		 int on)
{
	struct bc635_card *card = container_of(info, struct bc635_card, ptp_info);
	u32 source;
	int err = 0;

	if (request->type == PTP_CLK_REQ_PEROUT)
		return bc635_check_output(&request->perout, on);
	if (request->type == PTP_CLK_REQ_PPS)
		source = BC635_SOURCE_PPS;
	else if (request->type == PTP_CLK_REQ_EXTTS && !request->extts.index)
		source = BC635_SOURCE_EVENT;
	else
		return -EOPNOTSUPP;

	mutex_lock(&card->open_lock);
	if (card->removed)
		err = -ENODEV;
	else if (on && source == BC635_SOURCE_EVENT)
		err = bc635_plan_events(card, request->extts.flags);
	if (!err && on)
		err = bc635_set_on_line(card, true);
	if (!err) {
		raw_spin_lock_irq(&card->lock);
		bc635_set_ptp_sources(card, on ? card->ptp_sources | source :
						 card->ptp_sources & ~source);
		if (card->stuck & card->ptp_sources)
			schedule_delayed_work(&card->retry_work, HZ);
		raw_spin_unlock_irq(&card->lock);
		bc635_set_on_line(card, card->open || card->ptp_sources);
	}
	mutex_unlock(&card->open_lock);
	return err;
}
