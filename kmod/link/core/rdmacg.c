// SPDX-License-Identifier: GPL-2.0
/*
 * Charging registrations to the rdma cgroup.
 *
 * Only a task of that cgroup can charge it, and a key is made when a peer asks,
 * by whoever is polling. So a process pays when it offers memory: for the keys
 * of one import, on each device.
 */
#include <linux/cgroup_rdma.h>

#include "device.h"
#include "mem/region.h"
#include "wire/wire.h"

/* Guards every deposit. A process can keep it busy, so no link ever waits for it. */
static DEFINE_MUTEX(weft_deposits_lock);
static LIST_HEAD(weft_deposit_devices);

struct weft_deposit {
	struct hlist_node node;		/* of its holder */
	struct list_head device_node;
	struct rdmacg_device *device;
	struct rdma_cgroup *cgroup;
	u32 count;
};

/* Returns how many it keeps. With none it is freed. */
static u32 weft_deposit_trim(struct weft_deposit *deposit, u32 most)
{
	for (; deposit->count > most; deposit->count--) {
		rdmacg_uncharge(deposit->cgroup, deposit->device, RDMACG_RESOURCE_HCA_OBJECT);
		cond_resched();
	}
	if (deposit->count)
		return deposit->count;
	hlist_del(&deposit->node);
	list_del(&deposit->device_node);
	kfree(deposit);
	return 0;
}

static struct weft_deposit *weft_deposit_open(struct hlist_head *deposits,
					      struct weft_device *device)
{
	struct weft_deposit *deposit = kzalloc(sizeof(*deposit), GFP_KERNEL);

	if (!deposit)
		return NULL;
	deposit->device = &device->ib->cg_device;
	hlist_add_head(&deposit->node, deposits);
	list_add(&deposit->device_node, &device->deposits);
	return deposit;
}

static int weft_deposit_pay(struct hlist_head *deposits, struct weft_device *device, u32 paid,
			    u32 count, struct weft_status *status)
{
	struct weft_deposit *deposit = NULL;
	struct rdma_cgroup *cgroup;
	int err;

	for (; paid < count; paid++) {
		err = rdmacg_try_charge(&cgroup, &device->ib->cg_device,
					RDMACG_RESOURCE_HCA_OBJECT);
		if (err == -ENOMEM)
			return weft_fail(status, WEFT_R_NO_MEMORY);
		if (err)
			return weft_fail(status, WEFT_R_CGROUP, count, paid);
		/* The task can be moved to another at any time. */
		if (!deposit || deposit->cgroup != cgroup)
			deposit = weft_deposit_open(deposits, device);
		if (!deposit) {
			rdmacg_uncharge(cgroup, &device->ib->cg_device, RDMACG_RESOURCE_HCA_OBJECT);
			return weft_fail(status, WEFT_R_NO_MEMORY);
		}
		deposit->cgroup = cgroup;
		deposit->count++;
		cond_resched();
	}
	return 0;
}

static bool weft_in_root_cgroup(void)
{
	bool root;

	rcu_read_lock();
	root = !task_css(current, rdma_cgrp_id)->parent;
	rcu_read_unlock();
	return root;
}

static int weft_deposits_adjust(struct hlist_head *deposits, struct weft_device *device, u64 len,
				struct weft_status *status)
{
	u64 keys = DIV_ROUND_UP_ULL(min(len, WEFT_MAX_REGION), device->key_pages << PAGE_SHIFT);
	u32 count = min_t(u64, keys, WEFT_MAX_KEYS), held = 0;
	struct weft_deposit *deposit;
	struct hlist_node *next;

	hlist_for_each_entry_safe(deposit, next, deposits, node) {
		if (deposit->device == &device->ib->cg_device)
			held += weft_deposit_trim(deposit, count - held);
	}
	return weft_deposit_pay(deposits, device, held, count, status);
}

/* Make them cover keys over @len bytes. After a failure they may cover any length between. */
int weft_deposits_set(struct hlist_head *deposits, u64 len, struct weft_status *status)
{
	struct weft_device *device;
	int err = 0;

	if (hlist_empty(deposits) && weft_in_root_cgroup())
		return 0;
	mutex_lock(&weft_deposits_lock);
	list_for_each_entry(device, &weft_deposit_devices, deposit_node)
		err = err ?: weft_deposits_adjust(deposits, device, len, status);
	mutex_unlock(&weft_deposits_lock);
	return err;
}

void weft_deposits_return(struct hlist_head *deposits)
{
	if (hlist_empty(deposits))
		return;
	mutex_lock(&weft_deposits_lock);
	while (!hlist_empty(deposits))
		weft_deposit_trim(hlist_entry(deposits->first, struct weft_deposit, node), 0);
	mutex_unlock(&weft_deposits_lock);
}

void weft_deposits_add_device(struct weft_device *device)
{
	INIT_LIST_HEAD(&device->deposits);
	mutex_lock(&weft_deposits_lock);
	list_add_tail(&device->deposit_node, &weft_deposit_devices);
	mutex_unlock(&weft_deposits_lock);
}

void weft_deposits_drop_device(struct weft_device *device)
{
	struct weft_deposit *deposit, *next;

	mutex_lock(&weft_deposits_lock);
	list_del(&device->deposit_node);
	list_for_each_entry_safe(deposit, next, &device->deposits, device_node)
		weft_deposit_trim(deposit, 0);
	mutex_unlock(&weft_deposits_lock);
}
