/* SPDX-License-Identifier: GPL-2.0 */
/* Rails, and what is on them. All is under the link's lock, unless it says otherwise. */
#ifndef WEFT_CONN_H
#define WEFT_CONN_H

#include <rdma/rdma_cm.h>

#include "address.h"
#include "device.h"
#include "mem/region.h"
#include "wire/wire.h"

#define WEFT_NR_CLASSES		(WEFT_CLASS_REAL_TIME + 1)

/* Among a connection's queue pairs: the one for packets, and the one for urgent bulk. */
#define WEFT_CTRL_QP		0
#define WEFT_URGENT_QP		1

struct weft_link;
struct weft_packet;
struct weft_conn;

/* Something on a send queue. @done runs when it has completed, or the queue is gone. */
struct weft_send_req {
	struct list_head node;
	u32 end;			/* the lane's count of work requests with it */
	u16 count;			/* how many of those are its own */
	bool signalled;
	u8 error;			/* enum ib_wc_status, if the fault was its own */
	void (*done)(struct weft_conn *conn, struct weft_send_req *send_req, bool ok);
};

/* Something that the peer must do within the timeout. */
struct weft_watchdog {
	struct list_head node;
	unsigned long since;
};

/* One queue pair. Lane 0 carries the packets, and is kept clear of bulk. */
struct weft_qp {
	struct rdma_cm_id *id;
	struct ib_qp *ib;
	struct list_head sq;
	u32 depth;
	u32 posted;
	u32 signalled;
	u32 completed;
	u32 bytes;			/* of pieces in flight */
	u32 reads;			/* how many of those are READs */
	u8 read_depth;
	struct weft_watchdog watchdog;	/* that the next of them completes */
};

/* A registration that lets the peer reach an extent. */
struct weft_mr {
	struct list_head node;
	struct weft_conn *conn;
	struct ib_mr *ib;
	struct weft_send_req registration;
	struct weft_packet *blocked_packet;	/* that waits for it on another rail */
	bool registering;
	bool valid;
	bool rndv;
	u32 old_rkey;
	u32 rkey;
	u64 iova;
	struct weft_range range;
	void *priv;
	void (*gone)(struct weft_mr *mr);
};

/* Where the last byte of a READ lands first. */
struct weft_canary {
	u8 *dest;
	u8 byte;
	u8 poison;
};

/* Part of a read or a write: one key, and WEFT_MAX_CHUNK bytes at most. */
struct weft_chunk {
	struct weft_send_req send_req;
	struct weft_conn *conn;
	struct weft_qp *qp;
	struct weft_mr *sink;
	u64 write_ack;			/* on iWARP, packets heard once a write has landed */
	u64 began;			/* if it had the way to itself */
	u64 iova;
	u32 rkey;
	struct weft_range local;
	struct weft_dma_range dma_range;	/* of that, as the device sees it */
	struct weft_canary canary;
	struct weft_range far;		/* on a loop, what the key leads to */
	u64 cpu_time;			/* that copying it took */
	bool read;
	bool bulk;
	bool urgent;
	const struct weft_context *ctx;
	void *priv;
	u64 at;				/* for the owner: where in its transfer */
	/* Unless @ok it is lost, wholly or in part, and none of it can land any more. */
	void (*done)(struct weft_chunk *chunk, bool ok);
};

struct weft_receive {
	void *data;
	u64 dma;
};

/* A connect request that waits for the rail's worker. */
struct weft_conn_req {
	struct rdma_cm_id *id;
	struct weft_cm_data cm_data;
	u8 read_depth;
};

/* What rdma_cm last said of the lane that is being connected. */
struct weft_cm_result {
	enum rdma_cm_event_type reached;
	int code;
	struct weft_cm_data reply;
};

/* A pair of addresses, on which one rail follows another. Users know it as the rail. */
struct weft_rail {
	struct weft_node_address source;
	struct weft_node_address peer;
	char device[WEFT_NAME_SIZE];
	bool used;
	bool was_connected;		/* it has had a rail */
	bool full;			/* its window is draining */
	u8 failures;			/* in a row: dials, and rails that did nothing */
	u8 no_listener_count;		/* and of those, the last that found nobody listening */
	int max_mtu;
	unsigned long due;		/* when it may be dialled */
	struct weft_rate_est est;
	u64 bytes;
	u64 faults;
};

/* A rail's dealings with its gate. */
struct weft_arb_client {
	struct list_head node;
	struct weft_rq_node rq_node;
	struct weft_rq_choice pick;
	u32 bytes;			/* that count against the gate */
	unsigned long moved_at;
	bool stalled;
	/* Under the link's lock. */
	bool asked;			/* since it last stepped back, or still waits */
	bool refused;			/* since it last stepped back */
};

/* weft_conn_set_state() knows the legal changes. */
enum weft_conn_state {
	WEFT_CONN_CONNECTING,
	WEFT_CONN_UP,
	WEFT_CONN_STOPPED,		/* nobody posts on it or polls it */
	WEFT_CONN_CLOSED,		/* our queue pairs are gone */
};

/*
 * One connection over a way. Its queues belong to setup_work until it is up,
 * and to teardown_work once it is down.
 */
struct weft_conn {
	struct weft_link *link;
	struct weft_rail *rail;
	u8 slot;
	u8 nr_qps;
	u8 first_read_qp;		/* the first of those for READs alone, or nr_qps */
	bool active;
	struct work_struct setup_work;
	struct work_struct teardown_work;

	/* Under weft_links_lock. */
	u32 id;
	struct weft_device *device;
	u32 port;
	u8 next_qp;			/* that the dialler may offer */
	struct weft_conn_req conn_req;

	/* Under the link's event_lock. */
	u16 fault;
	struct weft_cm_result result;

	/* Under no lock. */
	bool notified;			/* its completion queue is not armed */
	bool cq_unarmed;		/* if strict: the driver may not have armed it */
	bool suspect;			/* its port has gone down */

	/* The handshake's. */
	struct weft_cm_data cm_data;	/* the dialler's */
	enum weft_stage stage;
	int max_mtu;
	int error;
	u32 peer_timeout_ms;

	enum weft_conn_state state;
	bool was_up;
	bool useful;			/* it has delivered something */
	bool dropped;			/* the peer's queue pairs are gone */
	bool cq_error;			/* a completion is missing, so later ones do not count */
	unsigned long since;		/* when it was created, and then when it came up */
	struct weft_watchdog watchdog;	/* that the peer drops it too */
	struct weft_arb_client client;	/* under the gate's lock */

	struct ib_pd *pd;
	struct ib_cq *cq;
	struct weft_qp qps[WEFT_MAX_QPS];
	u16 class_qps[WEFT_NR_CLASSES];		/* bits */
	struct list_head unconfirmed;	/* writes that may or may not have landed */

	u32 credits;
	u32 credits_owed;
	bool must_request_ack;
	bool must_ack;
	bool ack_requested;
	bool silent;
	unsigned long ack_requested_at;	/* or when a piece last completed */
	unsigned long last_rx;
	u64 packets_sent;
	u64 peer_rx_count;		/* of those, by the peer */
	u64 frames_acked;
	u64 next_frame;			/* that the peer must send here, once it has sent any */
	u32 rx_next;
	u32 rx_posted;
	struct weft_receive rx[WEFT_LINK_CREDITS];

	struct list_head rndv_mrs;
	struct list_head retired_mrs;
	struct list_head spare_mrs;
	u32 nr_spare_mrs;
	u32 rndv_bytes;			/* bytes */
	u32 peer_speed;			/* in KiB/s, as the peer measures it */
	unsigned long peer_speed_at;
};

/* Needs no lock. */
static inline bool weft_conn_failed(const struct weft_conn *conn)
{
	return READ_ONCE(conn->fault);
}

/* Needs no lock. */
static inline bool weft_conn_is_up(const struct weft_conn *conn)
{
	return READ_ONCE(conn->state) == WEFT_CONN_UP;
}

static inline bool weft_conn_is_down(const struct weft_conn *conn)
{
	return conn->state >= WEFT_CONN_STOPPED;
}

#endif
