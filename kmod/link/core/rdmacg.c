// SPDX-License-Identifier: GPL-2.0
/*
 * Charging MRs to the rdma cgroup.
 *
 * Only a task in a cgroup can charge that cgroup, but an MR is created when a peer asks for
 * it, by whichever task is polling. So a process pays in advance, when it offers memory: for
 * the MRs of one import, on each device.
 */
#include <linux/cgroup_rdma.h>

#include "device.h"
#include "mem/region.h"
#include "wire/wire.h"

/* Guards every charge. A process can keep this lock busy, so no link ever waits for it. */
static DEFINE_MUTEX(weft_rdmacg_lock);
static LIST_HEAD(weft_rdmacg_devices);

struct weft_rdmacg_charge {
	struct hlist_node node;		/* on the list of the charge's holder */
	struct list_head device_node;
	struct rdmacg_device *device;
	struct rdma_cgroup *cgroup;
	u32 count;
};

/* Uncharge down to @most, and return what is left. A charge with nothing left is freed. */
static u32 weft_rdmacg_charge_trim(struct weft_rdmacg_charge *charge, u32 most)
{
	for (; charge->count > most; charge->count--) {
		rdmacg_uncharge(charge->cgroup, charge->device, RDMACG_RESOURCE_HCA_OBJECT);
		cond_resched();
	}
	if (charge->count)
		return charge->count;
	hlist_del(&charge->node);
	list_del(&charge->device_node);
	kfree(charge);
	return 0;
}

static struct weft_rdmacg_charge *weft_rdmacg_charge_open(struct hlist_head *rdmacg,
							  struct weft_device *device)
{
	struct weft_rdmacg_charge *charge = kzalloc(sizeof(*charge), GFP_KERNEL);

	if (!charge)
		return NULL;
	charge->device = &device->ib->cg_device;
	hlist_add_head(&charge->node, rdmacg);
	list_add(&charge->device_node, &device->rdmacg);
	return charge;
}

static int weft_rdmacg_pay(struct hlist_head *rdmacg, struct weft_device *device, u32 paid,
			   u32 count, struct weft_status *status)
{
	struct weft_rdmacg_charge *charge = NULL;
	struct rdma_cgroup *cgroup;
	int err;

	for (; paid < count; paid++) {
		err = rdmacg_try_charge(&cgroup, &device->ib->cg_device,
					RDMACG_RESOURCE_HCA_OBJECT);
		if (err == -ENOMEM)
			return weft_fail(status, WEFT_R_NO_MEMORY);
		if (err)
			return weft_fail(status, WEFT_R_CGROUP, count, paid);
		/* The task can be moved to another cgroup at any time. */
		if (!charge || charge->cgroup != cgroup)
			charge = weft_rdmacg_charge_open(rdmacg, device);
		if (!charge) {
			rdmacg_uncharge(cgroup, &device->ib->cg_device, RDMACG_RESOURCE_HCA_OBJECT);
			return weft_fail(status, WEFT_R_NO_MEMORY);
		}
		charge->cgroup = cgroup;
		charge->count++;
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

static int weft_rdmacg_adjust(struct hlist_head *rdmacg, struct weft_device *device, u64 len,
			      struct weft_status *status)
{
	u64 mrs = DIV_ROUND_UP_ULL(min(len, WEFT_MAX_REGION), device->mr_pages << PAGE_SHIFT);
	u32 count = min_t(u64, mrs, WEFT_MAX_MRS), held = 0;
	struct weft_rdmacg_charge *charge;
	struct hlist_node *next;

	hlist_for_each_entry_safe(charge, next, rdmacg, node) {
		if (charge->device == &device->ib->cg_device)
			held += weft_rdmacg_charge_trim(charge, count - held);
	}
	return weft_rdmacg_pay(rdmacg, device, held, count, status);
}

/*
 * Adjust the charges in @rdmacg to cover the MRs for @len bytes. After a failure they may
 * cover any length between the old and the new.
 */
int weft_rdmacg_set(struct hlist_head *rdmacg, u64 len, struct weft_status *status)
{
	struct weft_device *device;
	int err = 0;

	if (hlist_empty(rdmacg) && weft_in_root_cgroup())
		return 0;
	mutex_lock(&weft_rdmacg_lock);
	list_for_each_entry(device, &weft_rdmacg_devices, rdmacg_node)
		err = err ?: weft_rdmacg_adjust(rdmacg, device, len, status);
	mutex_unlock(&weft_rdmacg_lock);
	return err;
}

void weft_rdmacg_release(struct hlist_head *rdmacg)
{
	if (hlist_empty(rdmacg))
		return;
	mutex_lock(&weft_rdmacg_lock);
	while (!hlist_empty(rdmacg))
		weft_rdmacg_charge_trim(hlist_entry(rdmacg->first, struct weft_rdmacg_charge,
						    node), 0);
	mutex_unlock(&weft_rdmacg_lock);
}

void weft_rdmacg_add_device(struct weft_device *device)
{
	INIT_LIST_HEAD(&device->rdmacg);
	mutex_lock(&weft_rdmacg_lock);
	list_add_tail(&device->rdmacg_node, &weft_rdmacg_devices);
	mutex_unlock(&weft_rdmacg_lock);
}

void weft_rdmacg_drop_device(struct weft_device *device)
{
	struct weft_rdmacg_charge *charge, *next;

	mutex_lock(&weft_rdmacg_lock);
	list_del(&device->rdmacg_node);
	list_for_each_entry_safe(charge, next, &device->rdmacg, device_node)
		weft_rdmacg_charge_trim(charge, 0);
	mutex_unlock(&weft_rdmacg_lock);
}
