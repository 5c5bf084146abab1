// SPDX-License-Identifier: GPL-2.0
/* The list of RDMA devices that weft can use. */
#include <linux/wait_bit.h>

#include "base/status.h"
#include "device.h"

static DEFINE_MUTEX(weft_devices_lock);
static LIST_HEAD(weft_devices);
static atomic_t weft_nr_ports;

void weft_device_publish(struct weft_device *device)
{
	atomic_add(device->ib->phys_port_cnt, &weft_nr_ports);
	mutex_lock(&weft_devices_lock);
	list_add_tail(&device->node, &weft_devices);
	mutex_unlock(&weft_devices_lock);
}

/* Nobody gets a new reference after this. */
void weft_device_unpublish(struct weft_device *device)
{
	mutex_lock(&weft_devices_lock);
	list_del(&device->node);
	mutex_unlock(&weft_devices_lock);
	atomic_sub(device->ib->phys_port_cnt, &weft_nr_ports);
}

struct weft_device *weft_device_get(struct ib_device *ib)
{
	struct weft_device *device, *found = NULL;

	mutex_lock(&weft_devices_lock);
	list_for_each_entry(device, &weft_devices, node) {
		if (device->ib == ib) {
			atomic_inc(&device->users);
			found = device;
		}
	}
	mutex_unlock(&weft_devices_lock);
	return found;
}

void weft_device_put(struct weft_device *device)
{
	if (atomic_dec_and_test(&device->users))
		wake_up_var(&device->users);
}

/* @name need not be terminated within WEFT_NAME_SIZE bytes. */
bool weft_device_exists(const char *name)
{
	struct weft_device *device;
	bool found = false;

	mutex_lock(&weft_devices_lock);
	list_for_each_entry(device, &weft_devices, node)
		found |= !strncmp(weft_device_name(device), name, WEFT_NAME_SIZE);
	mutex_unlock(&weft_devices_lock);
	return found;
}

u32 weft_devices_count(void)
{
	struct list_head *node;
	u32 count = 0;

	mutex_lock(&weft_devices_lock);
	list_for_each(node, &weft_devices)
		count++;
	mutex_unlock(&weft_devices_lock);
	return count;
}

bool weft_several_ports(void)
{
	return atomic_read(&weft_nr_ports) > 1;
}

static enum weft_protocol weft_port_protocol(const struct ib_device *ib, u32 port)
{
	if (rdma_protocol_iwarp(ib, port))
		return WEFT_PROTO_IWARP;
	if (rdma_protocol_roce_udp_encap(ib, port))
		return WEFT_PROTO_ROCE_V2;
	return rdma_protocol_roce(ib, port) ? WEFT_PROTO_ROCE_V1 : WEFT_PROTO_INFINIBAND;
}

static void weft_port_describe(const struct weft_device *device, u32 port,
			       struct weft_device_arg *info)
{
	struct ib_port_attr attr;

	info->port = port;
	info->protocol = weft_port_protocol(device->ib, port);
	info->state = (device->driver->software ? WEFT_DEVICE_SOFTWARE : 0) |
		      (device->strict ? WEFT_DEVICE_STRICT : 0);
	info->mtu = 0;
	info->key_size = device->mr_pages << PAGE_SHIFT;
	strscpy_pad(info->name, weft_device_name(device), sizeof(info->name));
	info->max_qp = device->ib->attrs.max_qp;
	info->max_mr = device->ib->attrs.max_mr;
	info->max_sge = device->send_sge;
	info->max_reads = device->read_depth;

	if (ib_query_port(device->ib, port, &attr))
		return;
	info->mtu = ib_mtu_enum_to_int(attr.active_mtu);
	if (attr.state == IB_PORT_ACTIVE)
		info->state |= WEFT_DEVICE_ACTIVE;
}

int weft_devices_describe(struct weft_device_arg *info)
{
	struct weft_device *device, *found = NULL;
	u32 index = info->index;

	mutex_lock(&weft_devices_lock);
	list_for_each_entry(device, &weft_devices, node) {
		if (index < device->ib->phys_port_cnt) {
			atomic_inc(&device->users);
			found = device;
			break;
		}
		index -= device->ib->phys_port_cnt;
	}
	mutex_unlock(&weft_devices_lock);
	if (!found)
		return weft_fail(&info->arg.status, WEFT_R_NOT_FOUND, info->index);

	/* Outside the lock, since querying a port can take the RTNL. */
	weft_port_describe(found, rdma_start_port(found->ib) + index, info);
	weft_device_put(found);
	return 0;
}
