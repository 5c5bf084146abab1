// SPDX-License-Identifier: GPL-2.0
/*
 * A workaround for siw. As its netdev goes down, the siw of Linux 6.1 fails each QP from a
 * worker that walks the list of QPs with no lock. The first QP fails a connection, and closing
 * that connection would free the next QP under the walk. So QPs are kept until the walk is
 * over.
 *
 * The only sign of the walk is its reference to the device, one among many. We count the
 * references just before the walk starts, and wait for the count to come back. If another
 * holder drops a reference meanwhile, the wait ends early: docs/internals/drivers.md says
 * when.
 */
#include <linux/delay.h>
#include <linux/netdevice.h>

#include "quirks.h"

/* The count never comes back if an RDMA client is loaded meanwhile. */
#define WEFT_WALK_MAX_MS	5000

static int weft_siw_netdev_event(struct notifier_block *nb, unsigned long event, void *info)
{
	struct weft_device *device;
	struct ib_device *ib;

	if (event != NETDEV_GOING_DOWN)
		return NOTIFY_DONE;
	ib = ib_device_get_by_netdev(netdev_notifier_info_to_dev(info), RDMA_DRIVER_SIW);
	if (!ib)
		return NOTIFY_DONE;

	device = weft_device_get(ib);
	ib_device_put(ib);
	if (device) {
		WRITE_ONCE(device->refs_before_walk, refcount_read(&ib->refcount));
		WRITE_ONCE(device->walk_deadline, ktime_add_ms(ktime_get(), WEFT_WALK_MAX_MS));
		weft_device_put(device);
	}
	return NOTIFY_OK;
}

static struct notifier_block weft_siw_notifier = {
	.notifier_call	= weft_siw_netdev_event,
	.priority	= 1,	/* ahead of siw's */
};

/* Returns at once unless the netdev has just gone down. */
void weft_siw_await_qp_walk(const struct weft_device *device)
{
	while (ktime_before(ktime_get(), READ_ONCE(device->walk_deadline)) &&
	       refcount_read(&device->ib->refcount) > READ_ONCE(device->refs_before_walk))
		msleep(20);
}

int weft_siw_init(void)
{
	return register_netdevice_notifier(&weft_siw_notifier);
}

void weft_siw_exit(void)
{
	unregister_netdevice_notifier(&weft_siw_notifier);
}
