/* SPDX-License-Identifier: GPL-2.0 */
/* An RDMA device as weft uses it: its limits, its driver's quirks and its arbiter. */
#ifndef WEFT_DEVICE_H
#define WEFT_DEVICE_H

#include <linux/weft.h>
#include <rdma/ib_verbs.h>

#include "sched/rate_est.h"
#include "sched/runqueue.h"

/* What weft does differently for a driver. */
struct weft_driver {
	enum rdma_driver_id id;
	u32 max_inline;
	u32 max_mr_pages;	/* if the driver advertises more than works */
	u8 ack_timeout;		/* 4.096 us times two to this power; zero for the default */
	bool software;
	bool unsupported;
	bool replays_reg;	/* a retransmit runs REG_MR again, which then fails */
	bool needs_read_qps;	/* a late ACK amid a READ's packets completes the READ early */
	bool needs_read_canary;	/* so does a response that the peer's stack refused */
	bool reads_block_sq;	/* a READ beyond the depth also stalls our READ responses */
	bool invalidates_any;	/* a peer can invalidate the MRs of other PDs */
	bool drop_ends_cm;	/* one packet that the netdev drops ends rdma_cm on the device */
	bool lazy_dereg;	/* a copy may outlast ib_dereg_mr(), within an RCU section */
};

/* Contexts whose numbers are equal modulo this share one scheduling entity. */
#define WEFT_ARBITER_ENTITIES	128

/* How bulk should be sent on a connection at present. Sizes are in bytes. */
struct weft_pacing {
	u32 chunk;
	u32 window;		/* the most in flight on the rail */
	u32 arbiter;		/* the most in flight on the device */
	bool bursts;		/* a full window must drain by half before it is refilled */
	bool one_qp;		/* use one QP, so bulk gets one turn in the device's round robin */
};

/* Limits and orders the bulk of all connections on one device. See qos/arbiter.c. */
struct weft_arbiter {
	unsigned long urgent_until;	/* under no lock */
	spinlock_t lock;		/* guards the rest, and every conn->client */
	struct weft_rate_est est;
	struct weft_pacing pacing;
	bool full;
	bool moved;			/* a chunk was posted since the last stall check */
	struct list_head clients;	/* those with bytes in flight */
	struct delayed_work stall_work;
	struct weft_runqueue rq;
	struct weft_sched_entity entities[WEFT_ARBITER_ENTITIES];
};

/* A device, and the limits within which weft uses it. */
struct weft_device {
	struct list_head node;
	struct ib_device *ib;
	const struct weft_driver *driver;
	atomic_t users;
	bool strict;
	bool iwarp;
	u32 send_sge;
	u32 read_sge;
	u32 max_inline;
	u32 mr_pages;		/* a power of two */
	u8 read_depth;
	unsigned int refs_before_walk;	/* see quirks/siw.c */
	ktime_t walk_deadline;
	struct ib_event_handler events;
	struct weft_arbiter arbiter;
	struct xarray mrs;		/* rkey index to connection, if driver->invalidates_any */
	struct list_head rdmacg_node;
	struct list_head rdmacg;
};

static inline const char *weft_device_name(const struct weft_device *device)
{
	return dev_name(&device->ib->dev);
}

void weft_device_publish(struct weft_device *device);
void weft_device_unpublish(struct weft_device *device);
struct weft_device *weft_device_get(struct ib_device *ib);
void weft_device_put(struct weft_device *device);
bool weft_device_exists(const char *name);
u32 weft_devices_count(void);
bool weft_several_ports(void);
int weft_devices_describe(struct weft_device_arg *info);

#ifdef CONFIG_CGROUP_RDMA
int weft_rdmacg_set(struct hlist_head *rdmacg, u64 len, struct weft_status *status);
void weft_rdmacg_release(struct hlist_head *rdmacg);
void weft_rdmacg_add_device(struct weft_device *device);
void weft_rdmacg_drop_device(struct weft_device *device);
#else
static inline int weft_rdmacg_set(struct hlist_head *rdmacg, u64 len,
				  struct weft_status *status)
{
	return 0;
}

static inline void weft_rdmacg_release(struct hlist_head *rdmacg) {}
static inline void weft_rdmacg_add_device(struct weft_device *device) {}
static inline void weft_rdmacg_drop_device(struct weft_device *device) {}
#endif

#endif
