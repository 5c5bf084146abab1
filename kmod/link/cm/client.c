// SPDX-License-Identifier: GPL-2.0
/* weft as a client of the RDMA core: devices that come and go, and their ports' events. */
#include <linux/wait_bit.h>

#include "link/qos/qos.h"
#include "link/quirks/quirks.h"
#include "upkeep.h"

#define WEFT_MAX_SGE		32
/* mlx5 keeps an MR's page list in one contiguous allocation. */
#define WEFT_MAX_MR_PAGES	4096U
#define WEFT_MAX_READ_DEPTH	128

static struct ib_client weft_client;

static void weft_device_set_limits(struct weft_device *device)
{
	const struct ib_device_attr *attr = &device->ib->attrs;
	u32 mr_pages = device->driver->max_mr_pages ?: WEFT_MAX_MR_PAGES;

	device->send_sge = min_t(u32, attr->max_send_sge, WEFT_MAX_SGE);
	/* The SGEs for the caller's memory. A read canary takes one more. */
	device->read_sge = clamp_t(u32, attr->max_sge_rd, 1, device->send_sge) -
			   device->driver->needs_read_canary;
	device->max_inline = device->driver->max_inline;
	device->mr_pages = rounddown_pow_of_two(min(attr->max_fast_reg_page_list_len, mr_pages));
	device->read_depth = min3(attr->max_qp_rd_atom, attr->max_qp_init_rd_atom,
				  WEFT_MAX_READ_DEPTH);

	device->strict = weft_strict;
	if (weft_strict)
		weft_strict_set_limits(device);
}

static void weft_conn_lose_port(struct weft_conn *conn)
{
	/* A READ response may have been cut off, and must not resume when the port is back. */
	if (conn->device->driver->needs_read_canary && weft_conn_is_up(conn))
		weft_conn_fail(conn, WEFT_R_QP_ERROR);
	else
		weft_conn_suspect(conn);
}

/* The RDMA core calls this from a worker. */
static void weft_device_event(struct ib_event_handler *handler, struct ib_event *event)
{
	if (event->event == IB_EVENT_PORT_ERR)
		weft_conns_on_device(container_of(handler, struct weft_device, events),
				     event->element.port_num, weft_conn_lose_port);
}

static int weft_device_add(struct ib_device *ib)
{
	const struct weft_driver *driver = weft_driver_find(ib);
	struct weft_device *device;

	if (driver->unsupported || !(ib->attrs.device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS) ||
	    ib->attrs.max_fast_reg_page_list_len < roundup_pow_of_two(WEFT_CHUNK_PAGES) ||
	    (ib->attrs.page_size_cap && !(ib->attrs.page_size_cap & PAGE_SIZE)))
		return -EOPNOTSUPP;
	device = kzalloc(sizeof(*device), GFP_KERNEL);
	if (!device)
		return -ENOMEM;

	device->ib = ib;
	device->driver = driver;
	device->iwarp = rdma_protocol_iwarp(ib, rdma_start_port(ib));
	weft_device_set_limits(device);
	weft_arbiter_init(&device->arbiter);
	xa_init(&device->mrs);
	weft_rdmacg_add_device(device);
	INIT_IB_EVENT_HANDLER(&device->events, ib, weft_device_event);
	ib_register_event_handler(&device->events);
	ib_set_client_data(ib, &weft_client, device);
	weft_device_publish(device);
	return 0;
}

static void weft_conn_lose_device(struct weft_conn *conn)
{
	weft_conn_fail(conn, WEFT_R_DEVICE_REMOVED);
}

/* Waits for our own workers only: never for a process, never for a peer. */
static void weft_device_remove(struct ib_device *ib, void *data)
{
	struct weft_device *device = data;

	weft_device_unpublish(device);
	ib_unregister_event_handler(&device->events);
	weft_conns_on_device(device, 0, weft_conn_lose_device);
	wait_var_event(&device->users, !atomic_read(&device->users));
	weft_arbiter_exit(&device->arbiter);
	weft_dma_maps_drop_device(ib);
	weft_rdmacg_drop_device(device);
	kfree(device);
}

static struct ib_client weft_client = {
	.name	= "weft",
	.add	= weft_device_add,
	.remove	= weft_device_remove,
};

int weft_devices_init(void)
{
	int err = weft_siw_init();

	if (err)
		return err;
	err = ib_register_client(&weft_client);
	if (err)
		weft_siw_exit();
	return err;
}

void weft_devices_exit(void)
{
	ib_unregister_client(&weft_client);
	weft_siw_exit();
}
