// SPDX-License-Identifier: GPL-2.0 OR MIT
/* uio_bc635: finds the Datum bc635PCI timer card, and lends it to one opener. */
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/vmalloc.h>

#include "card.h"

#define BC635_VENDOR	0x12e2
#define BC635_DEVICE	0x4013

/*
 * The handler is installed only while the device is open or the PTP clock has a
 * source on. An idle card then costs its neighbours nothing, and a measurement
 * comes after the handlers that were already on the line, whatever the order at
 * boot. The caller holds open_lock.
 */
int bc635_set_on_line(struct bc635_card *card, bool wanted)
{
	int err = 0;

	/* IRQF_NO_THREAD would bar us from a shared line on PREEMPT_RT. */
	if (wanted && !card->on_line)
		err = request_irq(card->pdev->irq, bc635_interrupt, IRQF_SHARED,
				  KBUILD_MODNAME, card);
	else if (!wanted && card->on_line)
		free_irq(card->pdev->irq, card);
	card->on_line = wanted && !err;
	/* EBUSY is kept for a second user. */
	return err == -EBUSY ? -EADDRINUSE : err;
}

static int bc635_start(struct bc635_card *card)
{
	struct bc635_shared *shared = card->shared;
	int err;

	memset(shared, 0, card->uio.mem[BC635_MAP_SHARED].size);
	shared->layout_version = BC635_LAYOUT_VERSION;
	shared->generation = card->generation;
	shared->registers_offset = card->uio.mem[BC635_MAP_REGISTERS].offs;
	shared->dpram_offset = card->uio.mem[BC635_MAP_DPRAM].offs;
	shared->dpram_size = BC635_DPRAM_SIZE;
	shared->ptp_index = card->ptp ? ptp_clock_index(card->ptp) : -1;
	shared->ptp_sources = card->ptp_sources;
	shared->event_control = card->event_control;
	shared->earlier_event_control = card->earlier_event_control;
	shared->assembly = card->assembly;

	raw_spin_lock_irq(&card->lock);
	if (card->stuck)
		bc635_serve(card, 0);
	shared->stuck = card->stuck;
	card->head = 0;
	card->next_flags = 0;
	card->declined = 0;
	raw_spin_unlock_irq(&card->lock);

	err = bc635_set_on_line(card, true);
	card->open = !err;
	return err;
}

static void bc635_stop(struct bc635_card *card, bool for_good)
{
	mutex_lock(&card->open_lock);
	if (!card->removed) {
		raw_spin_lock_irq(&card->lock);
		card->removed = for_good;
		WRITE_ONCE(card->shared->removed, for_good);
		if (for_good)
			bc635_set_ptp_sources(card, 0);
		bc635_serve(card, 0);
		raw_spin_unlock_irq(&card->lock);
	}
	bc635_set_on_line(card, card->ptp_sources);
	card->open = false;
	mutex_unlock(&card->open_lock);
}

static int bc635_open(struct uio_info *uio, struct inode *inode)
{
	struct bc635_card *card = uio->priv;
	int err;

	mutex_lock(&card->open_lock);
	if (card->removed)
		err = -ENODEV;
	else if (card->open)
		err = -EBUSY;
	else
		err = bc635_start(card);
	mutex_unlock(&card->open_lock);
	return err;
}

static int bc635_release(struct uio_info *uio, struct inode *inode)
{
	bc635_stop(uio->priv, false);
	return 0;
}

static bool bc635_is_memory(struct pci_dev *pdev, int bar, size_t size)
{
	return (pci_resource_flags(pdev, bar) & IORESOURCE_MEM) &&
	       pci_resource_len(pdev, bar) >= size;
}

/* A BAR may be smaller than a page, and start anywhere in one. */
static void bc635_offer_bar(struct bc635_card *card, int map, int bar,
			    const char *name, size_t size)
{
	resource_size_t start = pci_resource_start(card->pdev, bar);
	struct uio_mem *mem = &card->uio.mem[map];

	mem->name = name;
	mem->memtype = UIO_MEM_PHYS;
	mem->offs = offset_in_page(start);
	mem->addr = start - mem->offs;
	mem->size = PAGE_ALIGN(mem->offs + size);
}

/* The first cards have registers and RAM in BARs 0 and 1; the V2 in 2 and 3. */
static int bc635_registers_bar(struct pci_dev *pdev)
{
	return bc635_is_memory(pdev, 2, 1) && bc635_is_memory(pdev, 3, 1) ? 2 : 0;
}

/*
 * An earlier owner may have left an alarm pending behind DisINTx. Enabling the
 * device clears that bit, and the kernel would end the line for every sharer.
 */
static void bc635_mask_early(struct pci_dev *pdev)
{
	int bar = bc635_registers_bar(pdev);
	void __iomem *registers;
	u16 command;

	if (pci_read_config_word(pdev, PCI_COMMAND, &command) ||
	    !(command & PCI_COMMAND_MEMORY) ||
	    !bc635_is_memory(pdev, bar, BC635_REGISTERS_SIZE))
		return;

	registers = pci_iomap(pdev, bar, BC635_REGISTERS_SIZE);
	if (!registers)
		return;
	writel(0, registers + BC635_MASK);
	readl(registers + BC635_MASK);
	pci_iounmap(pdev, registers);
}

/* pcim_iomap_region() does the same, but older kernels lack it. */
static void __iomem *bc635_claim_bar(struct pci_dev *pdev, int bar)
{
	if (!devm_request_mem_region(&pdev->dev, pci_resource_start(pdev, bar),
				     pci_resource_len(pdev, bar), KBUILD_MODNAME))
		return IOMEM_ERR_PTR(-EBUSY);
	return pcim_iomap(pdev, bar, 0) ?: IOMEM_ERR_PTR(-ENOMEM);
}

static int bc635_map_bars(struct bc635_card *card)
{
	struct pci_dev *pdev = card->pdev;
	int bar = bc635_registers_bar(pdev);
	int err;

	if (!bc635_is_memory(pdev, bar, BC635_REGISTERS_SIZE) ||
	    !bc635_is_memory(pdev, bar + 1, BC635_DPRAM_SIZE))
		return dev_err_probe(&pdev->dev, -ENXIO, "unknown BAR layout\n");

	card->registers = bc635_claim_bar(pdev, bar);
	card->dpram = bc635_claim_bar(pdev, bar + 1);
	err = PTR_ERR_OR_ZERO(card->registers) ?: PTR_ERR_OR_ZERO(card->dpram);
	if (err)
		return dev_err_probe(&pdev->dev, err, "cannot claim the BARs\n");

	card->generation = bar ? 2 : 1;
	bc635_offer_bar(card, BC635_MAP_REGISTERS, bar, "registers",
			BC635_REGISTERS_SIZE);
	bc635_offer_bar(card, BC635_MAP_DPRAM, bar + 1, "dpram",
			BC635_DPRAM_SIZE);
	return 0;
}

static void bc635_free_shared(void *shared)
{
	vfree(shared);
}

/* Pages that user space has touched outlive the card, by their own count. */
static int bc635_offer_shared(struct bc635_card *card)
{
	struct uio_mem *mem = &card->uio.mem[BC635_MAP_SHARED];

	mem->size = PAGE_ALIGN(sizeof(*card->shared));
	card->shared = vmalloc_user(mem->size);
	if (!card->shared)
		return -ENOMEM;

	mem->name = "shared";
	mem->memtype = UIO_MEM_VIRTUAL;
	mem->addr = (uintptr_t)card->shared;
	return devm_add_action_or_reset(&card->pdev->dev, bc635_free_shared,
					card->shared);
}

static int bc635_register(struct bc635_card *card)
{
	int err;

	card->uio.name = KBUILD_MODNAME;
	card->uio.version = __stringify(BC635_LAYOUT_VERSION);
	card->uio.priv = card;
	/* UIO's own handler would put a thread before the wake-up in 6.12. */
	card->uio.irq = UIO_IRQ_CUSTOM;
	card->uio.open = bc635_open;
	card->uio.release = bc635_release;
	card->uio.irqcontrol = bc635_command;

	/* Each device node appears before its core is ready for an event. */
	mutex_lock(&card->open_lock);
	err = bc635_clock_register(card);
	if (!err)
		err = uio_register_device(&card->pdev->dev, &card->uio);
	card->removed = err;
	mutex_unlock(&card->open_lock);
	if (err && !IS_ERR_OR_NULL(card->ptp))
		ptp_clock_unregister(card->ptp);
	return err;
}

static int bc635_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct bc635_card *card;
	int err;

	card = devm_kzalloc(&pdev->dev, sizeof(*card), GFP_KERNEL);
	if (!card)
		return -ENOMEM;
	card->pdev = pdev;
	mutex_init(&card->open_lock);
	mutex_init(&card->clock_lock);
	raw_spin_lock_init(&card->lock);
	INIT_KFIFO(card->events);
	INIT_WORK(&card->event_work, bc635_report_events);
	INIT_DELAYED_WORK(&card->retry_work, bc635_retry_stuck);
	pci_set_drvdata(pdev, card);

	bc635_mask_early(pdev);
	err = pcim_enable_device(pdev);
	if (err)
		return err;
	if (!pdev->irq || pdev->irq == IRQ_NOTCONNECTED)
		return dev_err_probe(&pdev->dev, -ENXIO, "no interrupt line\n");

	err = bc635_map_bars(card);
	if (err)
		return err;
	bc635_serve(card, 0);
	/* A device that was already enabled, through sysfs, keeps its DisINTx. */
	pci_intx(pdev, 1);

	err = bc635_offer_shared(card);
	if (err)
		return err;
	return bc635_register(card);
}

/* UIO calls nothing of ours after this, not even release for an open file. */
static void bc635_remove(struct pci_dev *pdev)
{
	struct bc635_card *card = pci_get_drvdata(pdev);

	bc635_stop(card, true);
	cancel_work_sync(&card->event_work);
	cancel_delayed_work_sync(&card->retry_work);
	uio_unregister_device(&card->uio);
	if (card->ptp)
		ptp_clock_unregister(card->ptp);
}

static void bc635_shutdown(struct pci_dev *pdev)
{
	bc635_stop(pci_get_drvdata(pdev), true);
}

/* No MODULE_DEVICE_TABLE: installing the module must not take a card. */
static const struct pci_device_id bc635_ids[] = {
	{ PCI_DEVICE(BC635_VENDOR, BC635_DEVICE) },
	{ }
};

static struct pci_driver bc635_driver = {
	.name = KBUILD_MODNAME,
	.id_table = bc635_ids,
	.probe = bc635_probe,
	.remove = bc635_remove,
	.shutdown = bc635_shutdown,
};
module_pci_driver(bc635_driver);

MODULE_DESCRIPTION("Interrupt handler and PTP clock for the Datum bc635PCI timer card");
MODULE_LICENSE("Dual MIT/GPL");
