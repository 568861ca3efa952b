// SPDX-License-Identifier: MIT OR GPL-2.0
/* A PTP clock on TAI that claims a pulse and never gives one, and has only the oldest way to be read. */
#include <linux/module.h>
#include <linux/ptp_clock_kernel.h>

static int plain_gettime(struct ptp_clock_info *info, struct timespec64 *ts)
{
	ktime_get_real_ts64(ts);
	ts->tv_sec += 37;
	return 0;
}

static int plain_settime(struct ptp_clock_info *info, const struct timespec64 *ts)
{
	return -EOPNOTSUPP;
}

/* The PTP core calls these without asking whether they exist. */
static int plain_adjtime(struct ptp_clock_info *info, s64 delta)
{
	return -EOPNOTSUPP;
}

static int plain_adjfine(struct ptp_clock_info *info, long scaled_ppm)
{
	return -EOPNOTSUPP;
}

static int plain_enable(struct ptp_clock_info *info, struct ptp_clock_request *request, int on)
{
	return 0;
}

static struct ptp_clock_info plain_info = {
	.owner = THIS_MODULE,
	.name = "plain",
	.pps = 1,
	.gettime64 = plain_gettime,
	.settime64 = plain_settime,
	.adjtime = plain_adjtime,
	.adjfine = plain_adjfine,
	.enable = plain_enable,
};
static struct ptp_clock *plain;

static int __init plain_init(void)
{
	plain = ptp_clock_register(&plain_info, NULL);
	return PTR_ERR_OR_ZERO(plain);
}
module_init(plain_init);

static void __exit plain_exit(void)
{
	ptp_clock_unregister(plain);
}
module_exit(plain_exit);

MODULE_DESCRIPTION("A PTP clock without a usable pulse, for tests");
MODULE_LICENSE("Dual MIT/GPL");
