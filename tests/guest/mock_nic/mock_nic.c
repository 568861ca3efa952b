// SPDX-License-Identifier: MIT OR GPL-2.0
/*
 * A network card that stamps in hardware, for Linux 6.1. Each IPv4 packet that mock0 sends comes back with its
 * addresses swapped, and with a stamp from exactly delay_us before the kernel's. Its clock is on TAI and runs fast.
 */
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/ip.h>
#include <linux/module.h>
#include <linux/net_tstamp.h>
#include <linux/ptp_clock_kernel.h>

#define FAST_PPM 80

static unsigned int delay_us;
module_param(delay_us, uint, 0644);
MODULE_PARM_DESC(delay_us, "From the wire to the kernel's stamp");

static int ahead_ms = 37000;
module_param(ahead_ms, int, 0644);
MODULE_PARM_DESC(ahead_ms, "How far its clock led the host's at first; a change is a step");

static bool only_ptp;
module_param(only_ptp, bool, 0644);
MODULE_PARM_DESC(only_ptp, "It cannot stamp every packet");

static bool hides_mode;
module_param(hides_mode, bool, 0644);
MODULE_PARM_DESC(hides_mode, "It has no SIOCGHWTSTAMP");

static unsigned int settings;
module_param(settings, uint, 0644);
MODULE_PARM_DESC(settings, "Counts the calls of SIOCSHWTSTAMP");

static struct net_device *mock;
static struct ptp_clock *clock;
static struct hwtstamp_config mode;
static ktime_t born, born_real;

static s64 clock_at(ktime_t monotonic)
{
	s64 age = monotonic - born;

	return born_real + age + age * FAST_PPM / 1000000 + READ_ONCE(ahead_ms) * NSEC_PER_MSEC;
}

static int read_clock(struct ptp_clock_info *info, struct timespec64 *time, struct ptp_system_timestamp *around)
{
	ktime_t now;

	ptp_read_system_prets(around);
	now = ktime_get();
	ptp_read_system_postts(around);
	*time = ns_to_timespec64(clock_at(now));
	return 0;
}

static netdev_tx_t reflect(struct sk_buff *sent, struct net_device *device)
{
	struct sk_buff *skb = sent->protocol == htons(ETH_P_IP) ? netdev_alloc_skb(device, sent->len) : NULL;

	if (skb) {
		struct iphdr *ip = (struct iphdr *)(skb->data + ETH_HLEN);
		ktime_t now = ktime_get();

		skb_copy_bits(sent, 0, skb_put(skb, sent->len), sent->len);
		swap(ip->saddr, ip->daddr);
		skb->protocol = eth_type_trans(skb, device);
		skb->tstamp = ktime_mono_to_real(now);
		if (mode.rx_filter == HWTSTAMP_FILTER_ALL)
			skb_hwtstamps(skb)->hwtstamp = clock_at(ktime_sub_us(now, delay_us));
		netif_rx(skb);
	}
	dev_kfree_skb(sent);
	return NETDEV_TX_OK;
}

static int stamping_mode(struct net_device *device, struct ifreq *request, int command)
{
	struct hwtstamp_config wanted;

	if (command == SIOCSHWTSTAMP) {
		if (copy_from_user(&wanted, request->ifr_data, sizeof(wanted)))
			return -EFAULT;
		settings++;
		if (only_ptp && wanted.rx_filter == HWTSTAMP_FILTER_ALL)
			return -ERANGE;
		mode = wanted;
	} else if (command != SIOCGHWTSTAMP || hides_mode) {
		return -EOPNOTSUPP;
	}
	return copy_to_user(request->ifr_data, &mode, sizeof(mode)) ? -EFAULT : 0;
}

static int abilities(struct net_device *device, struct ethtool_ts_info *info)
{
	info->so_timestamping = SOF_TIMESTAMPING_RX_SOFTWARE | SOF_TIMESTAMPING_SOFTWARE |
				SOF_TIMESTAMPING_RX_HARDWARE | SOF_TIMESTAMPING_RAW_HARDWARE;
	info->phc_index = ptp_clock_index(clock);
	info->rx_filters = BIT(HWTSTAMP_FILTER_NONE) | BIT(HWTSTAMP_FILTER_PTP_V2_EVENT) |
			   (only_ptp ? 0 : BIT(HWTSTAMP_FILTER_ALL));
	return 0;
}

static struct ptp_clock_info clock_info = { .owner = THIS_MODULE, .name = "mock_nic", .gettimex64 = read_clock };
static const struct net_device_ops device_ops = { .ndo_start_xmit = reflect, .ndo_eth_ioctl = stamping_mode };
static const struct ethtool_ops ethtool_ops = { .get_ts_info = abilities };

static int __init mock_nic_init(void)
{
	int fault;

	born = ktime_get();
	born_real = ktime_mono_to_real(born);
	clock = ptp_clock_register(&clock_info, NULL);
	if (IS_ERR(clock))
		return PTR_ERR(clock);
	mock = alloc_netdev(0, "mock%d", NET_NAME_ENUM, ether_setup);
	if (!mock) {
		ptp_clock_unregister(clock);
		return -ENOMEM;
	}
	mock->netdev_ops = &device_ops;
	mock->ethtool_ops = &ethtool_ops;
	mock->flags |= IFF_NOARP;
	mock->priv_flags |= IFF_NO_QUEUE;
	eth_hw_addr_random(mock);
	fault = register_netdev(mock);
	if (fault) {
		free_netdev(mock);
		ptp_clock_unregister(clock);
	}
	return fault;
}

static void __exit mock_nic_exit(void)
{
	unregister_netdev(mock);
	free_netdev(mock);
	ptp_clock_unregister(clock);
}

module_init(mock_nic_init);
module_exit(mock_nic_exit);
MODULE_DESCRIPTION("A network card that stamps in hardware, with a planted delay");
MODULE_LICENSE("Dual MIT/GPL");
