// SPDX-License-Identifier: GPL-2.0
/* The RDMA devices that weft can use, their limits, and their removal. */
#include <linux/wait_bit.h>

#include "internal.h"

/* No more than the least that any driver offers to a kernel queue pair. */
#define WEFT_STRICT_SGE		2U
#define WEFT_STRICT_KEY_PAGES	128U
#define WEFT_STRICT_READ_DEPTH	4

#define WEFT_MAX_SGE		32
/* mlx5 keeps a key's page list in one piece of memory. */
#define WEFT_MAX_KEY_PAGES	4096U
#define WEFT_MAX_READ_DEPTH	128

/* Every difference between drivers. The last row is for all the others. */
static const struct weft_driver weft_drivers[] = {
	/* A shorter timeout lets busy queue pairs start a storm of retransmits. */
	{ .id = RDMA_DRIVER_RXE, .software = true, .max_inline = 512, .ack_timeout = 18,
	  .replays_reg = true, .reads_apart = true, .reads_lie = true, .invalidates_any = true,
	  .frail_cm = true },
	{ .id = RDMA_DRIVER_SIW, .software = true, .reads_block = true, .lazy_dereg = true },
	{ .id = RDMA_DRIVER_MLX5, .max_inline = 128 },
	/* A longer page list may get two levels, and REG_MR would post it as one. */
	{ .id = RDMA_DRIVER_IRDMA, .max_key_pages = 512 },
	/* It takes a key's offset from its iova, which here is random. */
	{ .id = RDMA_DRIVER_OCRDMA, .unfit = true },
	{ .id = RDMA_DRIVER_UNKNOWN },
};

static DEFINE_MUTEX(weft_devices_lock);
static LIST_HEAD(weft_devices);
static struct ib_client weft_client;
static atomic_t weft_nr_ports;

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

/* @name need not end within WEFT_NAME_SIZE. */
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
	info->key_size = device->key_pages << PAGE_SHIFT;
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

static void weft_device_set_limits(struct weft_device *device)
{
	const struct ib_device_attr *attr = &device->ib->attrs;
	u32 key_pages = device->driver->max_key_pages ?: WEFT_MAX_KEY_PAGES;

	device->send_sge = min_t(u32, attr->max_send_sge, WEFT_MAX_SGE);
	/* Of the caller's memory. A witness takes one more. */
	device->read_sge = clamp_t(u32, attr->max_sge_rd, 1, device->send_sge) -
			   device->driver->reads_lie;
	device->max_inline = device->driver->max_inline;
	device->key_pages = rounddown_pow_of_two(min(attr->max_fast_reg_page_list_len, key_pages));
	device->read_depth = min3(attr->max_qp_rd_atom, attr->max_qp_init_rd_atom,
				  WEFT_MAX_READ_DEPTH);

	device->strict = weft_strict;
	if (weft_strict) {
		device->send_sge = min(device->send_sge, WEFT_STRICT_SGE);
		device->read_sge = 1;
		device->max_inline = 0;
		device->key_pages = min(device->key_pages, WEFT_STRICT_KEY_PAGES);
		device->read_depth = min_t(u8, device->read_depth, WEFT_STRICT_READ_DEPTH);
	}
}

static void weft_rail_lose_port(struct weft_rail *rail)
{
	/* An answer to a READ may have been cut off, and must not go on when the port is back. */
	if (rail->device->driver->reads_lie && READ_ONCE(rail->up))
		weft_rail_fail(rail, WEFT_R_QP_ERROR);
	else
		weft_rail_doubt(rail);
}

/* The RDMA core calls this from a worker. */
static void weft_device_event(struct ib_event_handler *handler, struct ib_event *event)
{
	if (event->event == IB_EVENT_PORT_ERR)
		weft_rails_on_device(container_of(handler, struct weft_device, events),
				     event->element.port_num, weft_rail_lose_port);
}

static int weft_device_add(struct ib_device *ib)
{
	const struct weft_driver *driver = weft_drivers;
	struct weft_device *device;

	while (driver->id != ib->ops.driver_id && driver->id != RDMA_DRIVER_UNKNOWN)
		driver++;
	if (driver->unfit || !(ib->attrs.device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS) ||
	    ib->attrs.max_fast_reg_page_list_len < roundup_pow_of_two(WEFT_PIECE_PAGES) ||
	    (ib->attrs.page_size_cap && !(ib->attrs.page_size_cap & PAGE_SIZE)))
		return -EOPNOTSUPP;
	device = kzalloc(sizeof(*device), GFP_KERNEL);
	if (!device)
		return -ENOMEM;

	device->ib = ib;
	device->driver = driver;
	device->iwarp = rdma_protocol_iwarp(ib, rdma_start_port(ib));
	weft_device_set_limits(device);
	weft_gate_init(&device->gate);
	xa_init(&device->keys);
	weft_deposits_add_device(device);
	INIT_IB_EVENT_HANDLER(&device->events, ib, weft_device_event);
	ib_register_event_handler(&device->events);
	ib_set_client_data(ib, &weft_client, device);
	atomic_add(ib->phys_port_cnt, &weft_nr_ports);

	mutex_lock(&weft_devices_lock);
	list_add_tail(&device->node, &weft_devices);
	mutex_unlock(&weft_devices_lock);
	return 0;
}

static void weft_rail_lose_device(struct weft_rail *rail)
{
	weft_rail_fail(rail, WEFT_R_DEVICE_REMOVED);
}

/* Waits for our own workers only: never for a process, never for a peer. */
static void weft_device_remove(struct ib_device *ib, void *data)
{
	struct weft_device *device = data;

	mutex_lock(&weft_devices_lock);
	list_del(&device->node);
	mutex_unlock(&weft_devices_lock);

	atomic_sub(ib->phys_port_cnt, &weft_nr_ports);
	ib_unregister_event_handler(&device->events);
	weft_rails_on_device(device, 0, weft_rail_lose_device);
	wait_var_event(&device->users, !atomic_read(&device->users));
	weft_gate_exit(&device->gate);
	weft_maps_drop_device(ib);
	weft_deposits_drop_device(device);
	kfree(device);
}

static struct ib_client weft_client = {
	.name	= "weft",
	.add	= weft_device_add,
	.remove	= weft_device_remove,
};

int weft_devices_init(void)
{
	int err = weft_walk_init();

	if (err)
		return err;
	err = ib_register_client(&weft_client);
	if (err)
		weft_walk_exit();
	return err;
}

void weft_devices_exit(void)
{
	ib_unregister_client(&weft_client);
	weft_walk_exit();
}
