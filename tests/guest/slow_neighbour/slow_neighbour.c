// SPDX-License-Identifier: MIT OR GPL-2.0
/* A planted delay: a handler that shares the line of the device in a slot, and spins in every interrupt. */
#include <linux/interrupt.h>
#include <linux/ktime.h>
#include <linux/module.h>
#include <linux/pci.h>

static unsigned int slot;
module_param(slot, uint, 0444);
MODULE_PARM_DESC(slot, "The slot on bus 0 whose interrupt line to share");

static unsigned int delay_us;
module_param(delay_us, uint, 0644);
MODULE_PARM_DESC(delay_us, "How long to spin in each interrupt");

static int turn_interrupts_off(const char *text, const struct kernel_param *unused)
{
	unsigned int ms;
	ktime_t end;

	if (kstrtouint(text, 10, &ms) || ms > MSEC_PER_SEC)
		return -EINVAL;
	local_irq_disable();
	for (end = ktime_add_ms(ktime_get(), ms); ktime_before(ktime_get(), end);)
		cpu_relax();
	local_irq_enable();
	return 0;
}
module_param_call(interrupts_off_ms, turn_interrupts_off, NULL, NULL, 0200);
MODULE_PARM_DESC(interrupts_off_ms, "Whoever writes this spins so long with interrupts off, also on PREEMPT_RT");

static struct pci_dev *device;

static irqreturn_t slow_neighbour_interrupt(int irq, void *unused)
{
	/* Not udelay(), which depends on a calibration that a busy host upsets. */
	ktime_t end = ktime_add_us(ktime_get(), READ_ONCE(delay_us));

	while (ktime_before(ktime_get(), end))
		cpu_relax();
	return IRQ_NONE;
}

static int __init slow_neighbour_init(void)
{
	int error;

	device = pci_get_domain_bus_and_slot(0, 0, PCI_DEVFN(slot, 0));
	if (!device)
		return -ENODEV;
	/* A device's IRQ number is the firmware's until it is enabled. */
	error = pci_enable_device(device);
	if (error)
		goto put;
	error = request_irq(device->irq, slow_neighbour_interrupt, IRQF_SHARED, KBUILD_MODNAME, &device);
	if (!error)
		return 0;
	pci_disable_device(device);
put:
	pci_dev_put(device);
	return error;
}
module_init(slow_neighbour_init);

static void __exit slow_neighbour_exit(void)
{
	free_irq(device->irq, &device);
	pci_disable_device(device);
	pci_dev_put(device);
}
module_exit(slow_neighbour_exit);

MODULE_DESCRIPTION("A slow handler on a shared interrupt line, for tests");
MODULE_LICENSE("Dual MIT/GPL");
