/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Links: what joins this kernel to another node. This layer moves frames and chunks of reads
 * and writes, and knows nothing of what they mean. Frames arrive once and in order, whatever
 * happens to the connections that carry them. MRs and chunks belong to one connection, and are
 * lost with it. A loopback link leads to this node itself: it holds both ends, and has one
 * connection with no device.
 *
 * Everything runs in process context under the link's mutex, unless a comment says otherwise.
 * Of the calls that the upper layer makes, only weft_link_post() and weft_link_poll() run its
 * callbacks.
 */
#ifndef WEFT_LINK_H
#define WEFT_LINK_H

#include "conn.h"

#define WEFT_CHUNK_PAGES	(DIV_ROUND_UP(WEFT_MAX_CHUNK, PAGE_SIZE) + 1)
#define WEFT_POLL_BATCH		16
#define WEFT_MAX_RAILS		8

struct weft_addr_adv;

/* Most of this work blocks, so each kind has a workqueue and cannot starve another of workers. */
enum weft_wq {
	WEFT_WQ_TEARDOWN,
	WEFT_WQ_CONN,
	WEFT_WQ_CONNECT,
	WEFT_WQ_ACCEPT,
	WEFT_WQ_RECONNECT,
	WEFT_WQ_REACCEPT,
	WEFT_WQ_COPY,
	WEFT_WQ_POLL,
	WEFT_NR_WQS,
};

/* A waiting thread that has offered to poll. */
struct weft_poller {
	struct list_head node;
	struct task_struct *task;
};

/* A pause of the link's bulk; see qos/pause.c. Times are in nanoseconds. */
struct weft_pause {
	struct hrtimer timer;
	u64 began;
	u64 end;			/* zero unless paused */
	u64 next;			/* no pause begins before this */
};

/* weft_link_set_state() knows the legal changes. */
enum weft_link_state {
	WEFT_LINK_CONNECTING,
	WEFT_LINK_UP,			/* from its first connection on, even while it has none */
	WEFT_LINK_DOWN,
};

struct weft_link {
	struct kref ref;
	struct weft_node_address address;
	char bound_dev[WEFT_NAME_SIZE];	/* the device that it has to use, if any */
	bool loopback;
	struct weft_context *memcg_ctx;	/* loopback: the owner, held until teardown */
	kuid_t uid;			/* the user who started the connect, if any */
	u32 number;
	u32 timeout_ms;
	atomic_t holds_port;

	/* Under weft_links_lock. The first six are fixed once the link is established. */
	bool established;
	bool initiator;
	bool connecting;		/* as the initiator, with no QP accepted yet */
	u8 secret[WEFT_SECRET_SIZE];
	u64 peer_incarnation;
	u32 features;			/* WEFT_WIRE_*, that both ends have */
	bool moved;			/* its address no longer leads to its peer */
	struct list_head node;
	/* Connections in any state. Removing one also needs the link's lock. */
	struct weft_conn *conns[WEFT_MAX_CONNS];

	/* Guards what interrupts and rdma_cm report, here and in the connections. */
	spinlock_t event_lock;
	struct weft_status failure;
	bool scheduled;			/* there is something for a poller to do */
	struct list_head pollers;	/* the latest first */
	wait_queue_head_t event_wait;

	struct work_struct poll_work;
	struct delayed_work poll_timeout;
	struct work_struct teardown_work;
	struct delayed_work tick;

	/* Guards the rest, and the upper layer's state. */
	struct mutex lock;
	enum weft_link_state state;
	bool worth_reconnect;		/* if this link fails, a new link may well work */
	bool peer_left;			/* the peer has sent WEFT_PACKET_LAST */
	kuid_t connect_uid;		/* the user charged for the pending connect, if any */
	enum weft_stage stage;
	u32 peer_timeout_ms;		/* the peer's timeout, but no longer than ours */
	unsigned int nr_endpoints;
	unsigned int nr_contexts;	/* that own those endpoints */
	unsigned long idle_since;
	unsigned long last_rx;
	unsigned long urgent_until;
	unsigned long urgent_sent_at;
	struct weft_pause pause;
	struct list_head watchdogs;
	u64 cpu_time;
	u32 spent;			/* bytes of frames, chunks and rendezvous MRs; wraps */

	unsigned long conns_up;		/* a mask of slots */
	struct weft_conn *primary;	/* carries our frames, until it is closed */
	u32 connects;
	u32 mr_size;			/* the largest MR that every connection can register */
	u8 nr_rails;
	struct weft_rail rails[WEFT_MAX_RAILS];
	struct weft_addr_adv *peer_adv;
	u32 adv_sent;			/* the generation of our addresses that the peer has */
	bool unpaired;			/* either side's addresses changed since the last pairing */
	unsigned long paired_at;
	enum rdma_driver_id driver;	/* of the first connection */

	struct list_head backlog;	/* packets not posted yet */
	struct list_head unacked;
	struct list_head spare_packets;
	u32 nr_backlog;
	u32 nr_unacked;
	u32 nr_spare_packets;
	u64 frames_queued;
	u64 frames_sent;
	u64 frames_acked;
	u64 frames_received;

	/* Only on a loopback link. */
	struct xarray mrs;
	u32 next_mr;
	struct list_head to_copy;	/* chunks */
	struct list_head copied;
	u32 copiers;			/* threads that are copying, without the lock */

	/* Too large for the stack. */
	struct ib_wc wc[WEFT_POLL_BATCH];
	struct ib_sge sge[WEFT_CHUNK_PAGES + 1];	/* one more for the read canary */
	struct ib_rdma_wr wr[WEFT_CHUNK_PAGES];
};

/* The upper layer. Its own structure starts with the link, and has @size bytes. */
struct weft_link_handlers {
	size_t size;
	void (*init)(struct weft_link *link);
	/* The frame is valid. Returns -EPROTO if it breaks the protocol. */
	int (*frame)(struct weft_link *link, const struct weft_frame *frame);
	/* There may be room for more frames, MRs or chunks. */
	void (*tx_run)(struct weft_link *link);
	/* A connection has come up; or it has gone down, and all its MRs must be retired. */
	void (*conn)(struct weft_conn *conn);
	/* No frame will come or go again. Chunks and MRs still get their callbacks. */
	void (*down)(struct weft_link *link);
};

extern u64 weft_incarnation;
extern const struct weft_link_handlers *weft_handlers;
extern struct workqueue_struct *weft_wqs[WEFT_NR_WQS];
extern struct mutex weft_links_lock;
extern struct list_head weft_links;

#define weft_for_each_conn(conn, link, slots)					\
	for (unsigned long left_ = (slots);					\
	     left_ && ((conn) = (link)->conns[__ffs(left_)]); left_ &= left_ - 1)

/* state.c */
void weft_link_set_state(struct weft_link *link, enum weft_link_state state);
void weft_conn_set_state(struct weft_conn *conn, enum weft_conn_state state);
void weft_link_trace(const struct weft_link *link, const char *event);
void weft_conn_trace(const struct weft_conn *conn, const char *event);
void weft_link_put(struct weft_link *link);
void weft_link_fail_with(struct weft_link *link, const struct weft_status *status);
void weft_link_fail(struct weft_link *link, u16 reason, u64 detail);
void weft_conn_fail(struct weft_conn *conn, u16 reason);
struct weft_conn *weft_conn_find(const struct weft_link *link, u32 id);
unsigned long weft_conns_responsive(const struct weft_link *link);

/* schedule.c */
void weft_link_schedule(struct weft_link *link);
void weft_link_poll_begin(struct weft_link *link, struct weft_poller *poller);
void weft_link_poll_end(struct weft_link *link, struct weft_poller *poller);
void weft_link_tick_now(struct weft_link *link);
void weft_links_tick(void);

static inline void weft_link_lock(struct weft_link *link)
{
	mutex_lock(&link->lock);
}

static inline void weft_link_unlock(struct weft_link *link)
{
	mutex_unlock(&link->lock);
}

/* Needs no lock. */
static inline bool weft_link_is_up(const struct weft_link *link)
{
	return READ_ONCE(link->state) == WEFT_LINK_UP;
}

static inline struct weft_link *weft_link_get(struct weft_link *link)
{
	if (link)
		kref_get(&link->ref);
	return link;
}

static inline bool weft_link_failed(const struct weft_link *link)
{
	return READ_ONCE(link->failure.reason);
}

static inline bool weft_link_usable(const struct weft_link *link)
{
	return weft_link_is_up(link) && !weft_link_failed(link);
}

/* Whether weft_link_poll() has something to do. Needs no lock. */
static inline bool weft_link_scheduled(const struct weft_link *link)
{
	return READ_ONCE(link->scheduled) && weft_link_usable(link);
}

static inline void weft_watchdog_init(struct weft_watchdog *watchdog)
{
	INIT_LIST_HEAD(&watchdog->node);
}

/* Start the watchdog, or restart it. */
static inline void weft_watchdog_arm(struct weft_link *link, struct weft_watchdog *watchdog)
{
	watchdog->since = jiffies;
	list_move_tail(&watchdog->node, &link->watchdogs);
}

static inline void weft_watchdog_disarm(struct weft_watchdog *watchdog)
{
	if (!list_empty(&watchdog->node))
		list_del_init(&watchdog->node);
}

/* The slots of the connections that accept new MRs and chunks. */
static inline unsigned long weft_conns_usable(const struct weft_link *link)
{
	const struct weft_conn *conn;
	unsigned long slots = 0;

	weft_for_each_conn(conn, link, link->conns_up)
		slots |= weft_conn_failed(conn) ? 0 : BIT(conn->slot);
	return slots;
}

/* The primary connection if it is in @slots, otherwise the first in @slots, or NULL. */
static inline struct weft_conn *weft_conn_prefer(const struct weft_link *link, unsigned long slots)
{
	if (link->primary && slots & BIT(link->primary->slot))
		return link->primary;
	return slots ? link->conns[__ffs(slots)] : NULL;
}

#endif
