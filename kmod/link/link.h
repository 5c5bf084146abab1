/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Links: the kernel's connections to other nodes. This layer moves frames and
 * pieces of reads and writes, and knows nothing of what they mean. A loop is a
 * link to this node itself, which has no device and holds both ends.
 *
 * Everything runs in process context under the link's mutex, unless it says
 * otherwise. Callbacks are never made from inside a call that the upper layer
 * makes, except from weft_link_unlock() and weft_link_poll().
 */
#ifndef WEFT_LINK_H
#define WEFT_LINK_H

#include <linux/in6.h>
#include <rdma/rdma_cm.h>

#include "device.h"
#include "mem/region.h"
#include "wire.h"

#define WEFT_PIECE_PAGES	(DIV_ROUND_UP(WEFT_MAX_PIECE, PAGE_SIZE) + 1)
#define WEFT_POLL_BATCH		16

struct weft_link;

struct weft_node_address {
	struct in6_addr ip;
	u32 scope_id;
};

/* Which link is wanted. */
struct weft_route {
	struct weft_node_address address;
	const char *device;		/* empty for any */
	u32 loop;			/* if not zero, the loop of that number instead */
};

/* A waiting thread that has offered to poll. */
struct weft_poller {
	struct list_head node;
	struct task_struct *task;
};

/* Something on a send queue. @done runs when it has completed, or the queue is gone. */
struct weft_work {
	struct list_head node;
	u32 end;			/* the lane's count of work requests with it */
	u16 count;			/* how many of those are its own */
	bool signalled;
	void (*done)(struct weft_link *link, struct weft_work *work, bool ok);
};

/* Something that the peer must do within the timeout. */
struct weft_promise {
	struct list_head node;
	unsigned long since;
};

/* One queue pair. Lane 0 carries the frames, and is kept clear of bulk. */
struct weft_lane {
	struct rdma_cm_id *id;
	struct ib_qp *qp;
	struct list_head work;
	u32 depth;
	u32 posted;
	u32 signalled;
	u32 completed;
	u32 bytes;			/* of pieces in flight */
	u32 reads;			/* how many of those are READs */
	u8 read_depth;
	struct weft_promise promise;	/* that the next of them completes */
};

/* A registration that lets the peer reach an extent. */
struct weft_key {
	struct list_head node;
	struct ib_mr *mr;
	struct weft_work registration;
	bool registering;
	bool valid;
	u32 old_rkey;
	u32 rkey;
	u64 iova;
	struct weft_extent extent;
	void *owner;
	void (*gone)(struct weft_key *key);
};

/* Part of a read or a write: one key, and WEFT_MAX_PIECE bytes at most. */
struct weft_piece {
	struct weft_work work;
	struct weft_lane *lane;
	struct weft_key *sink;
	u64 ack_needed;			/* on iWARP, for a write to have landed */
	u64 iova;
	u32 rkey;
	struct weft_extent local;
	struct weft_extent far;		/* on a loop, what the key leads to */
	u64 cpu_time;			/* that copying it took */
	bool read;
	bool bulk;
	void *owner;
	void (*done)(struct weft_piece *piece, bool ok);
};

struct weft_receive {
	void *data;
	u64 dma;
};

/* A connect request that waits for the link's worker. */
struct weft_offer {
	struct rdma_cm_id *id;
	struct weft_greeting greeting;
	u8 read_depth;
};

/* How the current attempt to connect is going. */
struct weft_attempt {
	enum rdma_cm_event_type reached;
	bool failed;
	int code;
	struct weft_greeting reply;
};

struct weft_link {
	struct kref ref;
	struct weft_node_address address;
	char wish[WEFT_NAME_SIZE];	/* the device that it has to use, if any */
	u32 loop;
	u32 number;
	u32 timeout_ms;

	/* Under weft_links_lock. */
	struct list_head node;
	struct weft_device *device;
	bool dialling;			/* and no lane has been accepted yet */
	bool answering;
	u8 next_lane;			/* that the dialler may offer */
	struct weft_offer offer;
	struct weft_greeting caller;

	/* Guards what interrupts and rdma_cm tell us. */
	spinlock_t event_lock;
	struct weft_status failure;
	struct weft_attempt attempt;
	bool established;
	bool fired;			/* the queue is not armed; a loop has work left */
	struct list_head pollers;	/* the latest first */
	wait_queue_head_t event_wait;

	struct work_struct setup_work;
	struct work_struct poll_work;
	struct delayed_work rescue_work;
	struct work_struct teardown_work;
	struct delayed_work tick;

	/*
	 * Guards the rest, and the upper layer's state. Until the link is up
	 * its queues belong to setup_work, and once it is down to teardown_work.
	 */
	struct mutex lock;
	bool up;
	bool down;
	bool worth_redial;		/* should it fail, a new one might well work */
	enum weft_stage stage;
	u32 peer_timeout_ms;
	unsigned int users;
	unsigned long idle_since;
	unsigned long last_heard;
	unsigned long last_sent;
	struct list_head promises;
	u64 cpu_time;
	u32 redials;

	struct ib_pd *pd;
	struct ib_cq *cq;
	u8 nr_lanes;
	struct weft_lane lanes[WEFT_MAX_LANES];
	u32 bulk_bytes;
	bool window_full;
	struct list_head unconfirmed;	/* pieces that wait only for their ack */

	struct list_head backlog;	/* packets not posted yet */
	struct list_head spare_packets;
	u32 nr_backlog;
	u32 nr_spare_packets;
	u32 credits;
	u32 credits_owed;
	bool ack_owed;
	u64 frames_queued;
	u64 frames_sent;
	u64 frames_acked;
	u64 frames_received;
	u32 rx_next;
	u32 rx_posted;
	struct weft_receive rx[WEFT_LINK_CREDITS];

	struct list_head loans;
	struct list_head retired_keys;
	struct list_head spare_keys;
	u32 nr_spare_keys;

	/* Only on a loop. */
	struct xarray keys;
	u32 next_key;
	struct list_head to_copy;	/* pieces */
	struct list_head copied;
	u32 copiers;			/* at work, without the lock */

	/* Too large for the stack. */
	struct ib_wc wc[WEFT_POLL_BATCH];
	struct ib_sge sge[WEFT_PIECE_PAGES];
	struct ib_rdma_wr wr[WEFT_PIECE_PAGES];
};

/* The upper layer. Its own structure starts with the link, and has @size bytes. */
struct weft_link_handlers {
	size_t size;
	void (*init)(struct weft_link *link);
	/* The frame lies within its packet. Returns false if it breaks the protocol. */
	bool (*frame)(struct weft_link *link, const struct weft_frame *frame);
	/* There may be room for more frames, keys or pieces. */
	void (*pump)(struct weft_link *link);
	/* No frame will come or go again. Pieces and keys still get their callbacks. */
	void (*down)(struct weft_link *link);
};

extern u64 weft_incarnation;
extern unsigned short weft_port;

/* link.c */
int weft_links_init(const struct weft_link_handlers *handlers);
void weft_links_exit(void);
u32 weft_peer_timeout_ms(void);
struct weft_link *weft_link_find_or_dial(const struct weft_route *route,
					 struct weft_status *status);
struct weft_link *weft_link_by_number(u64 first, u64 last);
void weft_link_put(struct weft_link *link);
int weft_address_status(const struct weft_node_address *address, struct weft_status *status,
			u16 reason, u64 detail);
void weft_link_fail(struct weft_link *link, u16 reason, u64 detail);
void weft_link_fail_with(struct weft_link *link, const struct weft_status *status);
void weft_link_drop_user(struct weft_link *link);

static inline void weft_link_add_user(struct weft_link *link)
{
	link->users++;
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

static inline void weft_promise_init(struct weft_promise *promise)
{
	INIT_LIST_HEAD(&promise->node);
}

/* Start the clock, or start it again. */
static inline void weft_promise_expect(struct weft_link *link, struct weft_promise *promise)
{
	promise->since = jiffies;
	list_move_tail(&promise->node, &link->promises);
}

static inline void weft_promise_kept(struct weft_promise *promise)
{
	list_del_init(&promise->node);
}

/* address.c; these take no lock of a link. */
bool weft_address_is_local(const struct weft_node_address *address);
int weft_addresses_list(const char *device, struct in6_addr *list, int room);
void weft_addresses_sort(struct in6_addr *list, int count);

/* port.c */
int weft_port_get(struct weft_status *status);
void weft_port_put(void);

/* poll.c; only weft_link_unlock() is called with the lock held. */
void weft_link_unlock(struct weft_link *link);
void weft_link_poll(struct weft_link *link);
void weft_link_adopt(struct weft_link *link, struct weft_poller *poller);
void weft_link_leave(struct weft_link *link, struct weft_poller *poller);

static inline void weft_link_lock(struct weft_link *link)
{
	mutex_lock(&link->lock);
}

/* For a caller that will soon lock and unlock again, and so post what it queued. */
static inline void weft_link_unlock_lazily(struct weft_link *link)
{
	mutex_unlock(&link->lock);
}

static inline bool weft_link_usable(const struct weft_link *link)
{
	return READ_ONCE(link->up) && !weft_link_failed(link);
}

/* Whether weft_link_poll() has something to do. Needs no lock. */
static inline bool weft_link_fired(const struct weft_link *link)
{
	return READ_ONCE(link->fired) && weft_link_usable(link);
}

/* packet.c */
void *weft_frame_add(struct weft_link *link, u8 type, u32 endpoint, size_t len);
void weft_frame_will_invalidate(struct weft_link *link, u32 rkey, size_t len);

/* Frames that can wait do so while this is false. Answers never wait. */
static inline bool weft_frame_room(const struct weft_link *link)
{
	return link->nr_backlog <= 1;
}

/* key.c */
u32 weft_key_room(const struct weft_link *link);
u32 weft_loan_size(const struct weft_link *link);
u32 weft_key_size(const struct weft_link *link);
struct weft_key *weft_key_grant(struct weft_link *link, const struct weft_extent *extent,
				u32 rights, struct weft_status *status);
struct weft_key *weft_key_lend(struct weft_link *link, const struct weft_extent *extent,
			       struct weft_status *status);
struct weft_key *weft_key_find_loan(struct weft_link *link, u32 rkey);
void weft_key_retire(struct weft_link *link, struct weft_key *key);

/* piece.c */
bool weft_piece_room(struct weft_link *link, const struct weft_piece *piece);
int weft_piece_post(struct weft_link *link, struct weft_piece *piece, struct weft_status *status);

#endif
