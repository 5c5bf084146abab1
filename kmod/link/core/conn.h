/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rails, their connections, and the QPs, MRs and chunks of a connection. Everything is under
 * the link's lock, unless a comment says otherwise.
 */
#ifndef WEFT_CONN_H
#define WEFT_CONN_H

#include <rdma/rdma_cm.h>

#include "address.h"
#include "device.h"
#include "mem/region.h"
#include "wire/wire.h"

#define WEFT_NR_CLASSES		(WEFT_CLASS_REAL_TIME + 1)

/* Indexes into conn->qps: the control QP for packets, and the QP for urgent bulk. */
#define WEFT_CTRL_QP		0
#define WEFT_URGENT_QP		1

struct weft_link;
struct weft_packet;
struct weft_conn;

/* A chain of work requests. @done runs when the chain has completed, or its QP is gone. */
struct weft_send_req {
	struct list_head node;
	u32 end;			/* qp->posted after the chain's last work request */
	u16 count;			/* work requests in the chain */
	bool signalled;
	u8 error;			/* enum ib_wc_status, if this chain caused the error */
	void (*done)(struct weft_conn *conn, struct weft_send_req *send_req, bool ok);
};

/* A timer on something that the peer must do within the link's timeout. */
struct weft_watchdog {
	struct list_head node;
	unsigned long since;
};

/* One queue pair. The control QP carries the packets, and bulk avoids it where possible. */
struct weft_qp {
	struct rdma_cm_id *id;
	struct ib_qp *ib;
	struct list_head sq;
	u32 depth;
	u32 posted;
	u32 signalled;
	u32 completed;
	u32 bytes;			/* of the chunks in flight */
	u32 reads;			/* READ chunks in flight */
	u8 read_depth;
	struct weft_watchdog watchdog;	/* for the next chunk to complete */
};

/* A memory registration that lets the peer access a range. */
struct weft_mr {
	struct list_head node;
	struct weft_conn *conn;
	struct ib_mr *ib;
	struct weft_send_req registration;
	struct weft_packet *blocked_packet; /* waits for REG_MR, on another connection */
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

/* The read canary: the last byte of a READ lands here first. See quirks/rxe.c. */
struct weft_canary {
	u8 *dest;
	u8 byte;
	u8 poison;
};

/* Part of a read or a write: within one rkey, and WEFT_MAX_CHUNK bytes at most. */
struct weft_chunk {
	struct weft_send_req send_req;
	struct weft_conn *conn;
	struct weft_qp *qp;
	struct weft_mr *sink;
	u64 write_ack;			/* iWARP: the peer_rx_count that proves a write landed */
	u64 began;			/* the start time if the rail was idle, otherwise zero */
	u64 iova;
	u32 rkey;
	struct weft_range local;
	struct weft_dma_range dma_range; /* @local, as the device sees it */
	struct weft_canary canary;
	struct weft_range far;		/* loopback: the memory behind the rkey */
	u64 cpu_time;			/* loopback: how long the copy took */
	bool read;
	bool bulk;
	bool urgent;
	const struct weft_context *ctx;
	void *priv;
	u64 at;				/* for the caller: the offset in its transfer */
	/* Unless @ok the chunk is lost, wholly or in part, and no more of it can land. */
	void (*done)(struct weft_chunk *chunk, bool ok);
};

struct weft_receive {
	void *data;
	u64 dma;
};

/* A connect request that waits for the connection's setup_work. */
struct weft_conn_req {
	struct rdma_cm_id *id;
	struct weft_cm_data cm_data;
	u8 read_depth;
};

/* The last rdma_cm event of the QP that is being connected. */
struct weft_cm_result {
	enum rdma_cm_event_type reached;
	int code;
	struct weft_cm_data reply;
};

/* A pair of addresses. When a rail's connection fails, a new connection replaces it. */
struct weft_rail {
	struct weft_node_address source;
	struct weft_node_address peer;
	char device[WEFT_NAME_SIZE];
	bool used;
	bool was_connected;		/* a connection has come up on it */
	bool full;			/* the window is draining */
	u8 failures;			/* in a row: failed connects, and useless connections */
	u8 no_listener_count;		/* connects in a row that found no listener */
	int max_mtu;
	unsigned long due;		/* the earliest time for the next connect */
	struct weft_rate_est est;
	u64 bytes;
	u64 faults;
};

/* A connection's state in its device's arbiter. */
struct weft_arb_client {
	struct list_head node;
	struct weft_rq_node rq_node;
	struct weft_rq_choice pick;
	u32 bytes;			/* in flight, as counted by the arbiter */
	unsigned long moved_at;
	bool stalled;
	/* Under the link's lock. */
	bool asked;			/* since the last weft_arbiter_yield(), or still queued */
	bool refused;			/* since the last weft_arbiter_yield() */
};

/* weft_conn_set_state() knows the legal changes. */
enum weft_conn_state {
	WEFT_CONN_CONNECTING,
	WEFT_CONN_UP,
	WEFT_CONN_STOPPED,		/* nobody posts on it or polls it */
	WEFT_CONN_CLOSED,		/* our QPs are gone */
};

/*
 * One connection on a rail. Its queues belong to setup_work until the connection is up, and to
 * teardown_work once it is down.
 */
struct weft_conn {
	struct weft_link *link;
	struct weft_rail *rail;
	u8 slot;
	u8 nr_qps;
	u8 first_read_qp;		/* the first READ-only QP, or nr_qps if there is none */
	bool active;
	struct work_struct setup_work;
	struct work_struct teardown_work;

	/* Under weft_links_lock. */
	u32 id;
	struct weft_device *device;
	u32 port;
	u8 next_qp;			/* the QP that the active side may connect next */
	struct weft_conn_req conn_req;

	/* Under the link's event_lock. */
	u16 fault;
	struct weft_cm_result result;

	/* Under no lock. */
	bool notified;			/* the CQ is not armed */
	bool cq_unarmed;		/* strict mode: treat the CQ as not armed */
	bool suspect;			/* the device's port has gone down */

	/* Owned by the handshake. */
	struct weft_cm_data cm_data;	/* the active side's */
	enum weft_stage stage;
	int max_mtu;
	int error;
	u32 peer_timeout_ms;

	enum weft_conn_state state;
	bool was_up;
	bool useful;			/* it has delivered something */
	bool dropped;			/* the peer's QPs are gone */
	bool cq_error;			/* a completion is missing, so later ones do not count */
	unsigned long since;		/* when it was created, and then when it came up */
	struct weft_watchdog watchdog;	/* for the peer's DROPPED */
	struct weft_arb_client client;	/* under the arbiter's lock */

	struct ib_pd *pd;
	struct ib_cq *cq;
	struct weft_qp qps[WEFT_MAX_QPS];
	u16 class_qps[WEFT_NR_CLASSES];	/* a mask of QPs for each service class */
	struct list_head unconfirmed;	/* writes that may or may not have landed */

	u32 credits;
	u32 credits_owed;
	bool must_request_ack;
	bool must_ack;
	bool ack_requested;
	bool silent;
	unsigned long ack_requested_at;	/* or when a chunk last completed */
	unsigned long last_rx;
	u64 packets_sent;
	u64 peer_rx_count;		/* how many of those the peer has received */
	u64 frames_acked;
	u64 next_frame;			/* the number expected here; zero before the first frame */
	u32 rx_next;
	u32 rx_posted;
	struct weft_receive rx[WEFT_LINK_CREDITS];

	struct list_head rndv_mrs;
	struct list_head retired_mrs;
	struct list_head spare_mrs;
	u32 nr_spare_mrs;
	u32 rndv_bytes;			/* that rndv_mrs cover */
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
