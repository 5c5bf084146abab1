// SPDX-License-Identifier: GPL-2.0
/*
 * Sending packets: packing frames into them, and keeping them until they are acked.
 *
 * Frames gather in the last packet of the backlog until weft_link_post(). So frames that are
 * ready together share a packet, and no frame waits for later ones.
 */
#include "queues.h"

/* Only a peer that sends requests without reading the replies makes the backlog this long. */
#define WEFT_BACKLOG_BASE	1024
/* For each further context: enough to close, revoke and release all that it may have. */
#define WEFT_BACKLOG_EACH	384
#define WEFT_MAX_UNACKED	(2 * WEFT_LINK_CREDITS)
#define WEFT_SPARE_PACKETS	WEFT_LINK_CREDITS

struct weft_packet {
	struct list_head node;		/* in the backlog, unacknowledged, or spare */
	struct weft_send_req send_req;
	struct weft_conn *conn;		/* whose device it is mapped for */
	void *data;
	u64 dma;
	u64 seq;
	u32 len;
	u32 frames;
	u32 blockers;			/* MRs that must be valid before it is sent */
	u32 mr_conn;
	u32 rkey;
	bool invalidates;
	bool posted;
	bool needed;			/* it has frames that the peer may lack */
};

/* Takes the frames of a link that has failed, so that no caller has to check. */
static u8 weft_frame_sink[WEFT_PACKET_SIZE] __aligned(8);

static void weft_packet_unmap(struct weft_packet *packet)
{
	if (packet->conn)
		ib_dma_unmap_single(packet->conn->device->ib, packet->dma, WEFT_PACKET_SIZE,
				    DMA_TO_DEVICE);
	packet->conn = NULL;
}

/* Give the packet's buffer to the connection's device. */
static bool weft_packet_map(struct weft_packet *packet, struct weft_conn *conn)
{
	struct ib_device *ib = conn->device->ib;

	if (packet->conn == conn) {
		ib_dma_sync_single_for_device(ib, packet->dma, packet->len, DMA_TO_DEVICE);
		return true;
	}
	weft_packet_unmap(packet);
	packet->dma = ib_dma_map_single(ib, packet->data, WEFT_PACKET_SIZE, DMA_TO_DEVICE);
	if (!ib_dma_mapping_error(ib, packet->dma))
		packet->conn = conn;
	return packet->conn;
}

static void weft_packet_free(struct weft_packet *packet)
{
	weft_packet_unmap(packet);
	kfree(packet->data);
	kfree(packet);
}

static void weft_packet_put(struct weft_link *link, struct weft_packet *packet)
{
	if (packet->posted || packet->needed)
		return;
	if (link->nr_spare_packets == WEFT_SPARE_PACKETS) {
		weft_packet_free(packet);
		return;
	}
	list_add(&packet->node, &link->spare_packets);
	link->nr_spare_packets++;
}

static void weft_packet_sent(struct weft_conn *conn, struct weft_send_req *send_req, bool ok)
{
	struct weft_packet *packet = container_of(send_req, struct weft_packet, send_req);

	packet->posted = false;
	weft_packet_put(conn->link, packet);
}

/* This must not fail: the packet may carry a message whose send has already completed. */
static struct weft_packet *weft_packet_alloc(const struct weft_link *link)
{
	struct weft_packet *packet = kzalloc(sizeof(*packet), GFP_KERNEL | __GFP_NOFAIL);

	packet->send_req.done = weft_packet_sent;
	if (link->memcg_ctx)
		packet->data = weft_charged_to(link->memcg_ctx,
					       kzalloc(WEFT_PACKET_SIZE, WEFT_GFP_OVERDRAW));
	else
		packet->data = kzalloc(WEFT_PACKET_SIZE, GFP_KERNEL | __GFP_NOFAIL);
	return packet;
}

/* Returns an empty packet that is on no list. */
static struct weft_packet *weft_packet_get(struct weft_link *link)
{
	struct weft_packet *packet;

	packet = list_first_entry_or_null(&link->spare_packets, struct weft_packet, node);
	if (packet) {
		list_del(&packet->node);
		link->nr_spare_packets--;
	} else {
		packet = weft_packet_alloc(link);
	}
	if (packet->conn)
		ib_dma_sync_single_for_cpu(packet->conn->device->ib, packet->dma, WEFT_PACKET_SIZE,
					   DMA_TO_DEVICE);
	packet->seq = link->frames_queued;
	packet->len = sizeof(struct weft_packet_header);
	packet->frames = 0;
	packet->invalidates = false;
	return packet;
}

/* Put an empty packet at the end of the backlog, or fail the link. */
static struct weft_packet *weft_packet_open(struct weft_link *link)
{
	u32 most = WEFT_BACKLOG_BASE + WEFT_BACKLOG_EACH * ((link->nr_contexts ?: 1) - 1);
	struct weft_packet *packet;

	if (link->nr_backlog >= most) {
		weft_link_fail(link, WEFT_R_PROTOCOL, 0);
		return NULL;
	}
	packet = weft_packet_get(link);
	packet->needed = true;
	list_add_tail(&packet->node, &link->backlog);
	link->nr_backlog++;
	weft_packets_send(link, false);
	return packet;
}

static struct weft_packet *weft_packet_with_room(struct weft_link *link, size_t body)
{
	struct weft_packet *last = list_last_entry(&link->backlog, struct weft_packet, node);

	if (!weft_link_usable(link))
		return NULL;
	if (link->nr_backlog && last->len + weft_frame_size(body) <= WEFT_PACKET_SIZE)
		return last;
	return weft_packet_open(link);
}

/* Returns the body, which the caller must fill wholly before it adds another frame. Never fails. */
void *weft_frame_add(struct weft_link *link, u8 type, u32 endpoint, size_t len)
{
	struct weft_packet *packet = weft_packet_with_room(link, len);
	struct weft_frame *frame;

	lockdep_assert_held(&link->lock);

	if (!packet)
		return weft_frame_sink;
	frame = packet->data + packet->len;
	packet->len += weft_frame_size(len);
	packet->frames++;
	link->frames_queued++;
	link->spent += weft_frame_size(len);

	/* Clear the padding, which would otherwise leak what the buffer held before. */
	*(u64 *)(packet->data + packet->len - sizeof(u64)) = 0;
	frame->type = type;
	frame->reserved = 0;
	frame->len = cpu_to_le16(len);
	frame->endpoint = cpu_to_le32(endpoint);
	return frame->body;
}

/* Have the packet of the next frame, whose body has @len bytes, invalidate @rkey if it can. */
void weft_frame_will_invalidate(struct weft_link *link, u32 conn, u32 rkey, size_t len)
{
	struct weft_packet *packet;

	if (link->loopback || !link->primary || link->primary->id != conn)
		return;
	packet = weft_packet_with_room(link, len);
	if (packet && packet->invalidates)
		packet = weft_packet_open(link);
	if (packet) {
		packet->invalidates = true;
		packet->mr_conn = conn;
		packet->rkey = rkey;
	}
}

/* No frame that is added from now on is sent until the returned packet is unblocked. */
struct weft_packet *weft_packet_block(struct weft_link *link)
{
	struct weft_packet *packet = weft_packet_with_room(link, 0);

	if (packet)
		packet->blockers++;
	return packet;
}

void weft_packet_unblock(struct weft_packet *packet)
{
	if (packet)
		packet->blockers--;
}

static void weft_packet_fill_header(struct weft_conn *conn, struct weft_packet *packet, u16 flags)
{
	struct weft_link *link = conn->link;

	if (conn->must_request_ack)
		flags |= WEFT_PACKET_ACK_REQ;
	if (time_before(jiffies, link->urgent_until)) {
		flags |= WEFT_PACKET_URGENT;
		link->urgent_sent_at = jiffies;
	}
	*(struct weft_packet_header *)packet->data = (struct weft_packet_header){
		.seq		= cpu_to_le64(packet->seq),
		.ack		= cpu_to_le64(link->frames_received),
		.credits	= cpu_to_le16(conn->credits_owed),
		.version	= cpu_to_le16(WEFT_WIRE_VERSION),
		.rx_count	= cpu_to_le16(conn->rx_next),
		.flags		= cpu_to_le16(flags),
	};
	conn->packets_sent++;
	conn->credits--;
	conn->credits_owed = 0;
	conn->must_request_ack = false;
	conn->must_ack = false;
}

static void weft_packet_post(struct weft_conn *conn, struct weft_packet *packet, u16 flags)
{
	struct weft_qp *qp = &conn->qps[WEFT_CTRL_QP];
	struct ib_sge sge = { .length = packet->len, .lkey = conn->pd->local_dma_lkey };
	struct ib_send_wr wr = { .opcode = IB_WR_SEND, .sg_list = &sge, .num_sge = 1 };

	weft_packet_fill_header(conn, packet, flags);
	if (!weft_packet_map(packet, conn))
		weft_conn_fail(conn, WEFT_R_DMA);
	sge.addr = packet->dma;

	if (packet->invalidates && packet->mr_conn == conn->id) {
		wr.opcode = IB_WR_SEND_WITH_INV;
		wr.ex.invalidate_rkey = packet->rkey;
	}
	/* Nobody waits for a packet's completion: it only frees buffers. */
	if (qp->posted - qp->signalled >= WEFT_SIGNAL_EVERY - 1)
		wr.send_flags |= IB_SEND_SIGNALED;
	if (packet->len <= conn->device->max_inline) {
		wr.send_flags |= IB_SEND_INLINE;
		sge.addr = (uintptr_t)packet->data;
	}
	packet->posted = true;
	weft_qp_post(conn, qp, &wr, &packet->send_req);
}

static bool weft_packet_may_go(const struct weft_conn *conn)
{
	const struct weft_qp *qp = &conn->qps[WEFT_CTRL_QP];
	/* The last credit is kept for returning the peer's, or both sides could run dry. */
	u32 kept = conn->credits_owed ? 0 : 1;

	return !weft_conn_failed(conn) && conn->credits > kept &&
	       qp->posted - qp->completed < qp->depth;
}

/* Post the backlog as far as credits allow. Unless @all, keep the last packet for more frames. */
void weft_packets_send(struct weft_link *link, bool all)
{
	struct weft_packet *packet;

	while (link->nr_backlog > (all ? 0 : 1) && link->nr_unacked < WEFT_MAX_UNACKED &&
	       link->primary && weft_packet_may_go(link->primary)) {
		packet = list_first_entry(&link->backlog, struct weft_packet, node);
		if (packet->blockers)
			break;
		list_move_tail(&packet->node, &link->unacked);
		link->nr_backlog--;
		link->nr_unacked++;
		link->frames_sent = max(link->frames_sent, packet->seq + packet->frames);
		weft_packet_post(link->primary, packet, 0);
	}
}

/* Send a packet that has only a header, if the connection has a credit and room. */
void weft_packet_send_empty(struct weft_conn *conn, u16 flags)
{
	if (weft_packet_may_go(conn))
		weft_packet_post(conn, weft_packet_get(conn->link), flags);
}

/* Acked packets that are back in the backlog are resent all the same, so as to leave no gap. */
void weft_packets_acked(struct weft_link *link, u64 ack)
{
	struct weft_packet *packet, *next;

	link->frames_acked = max(link->frames_acked, ack);
	list_for_each_entry_safe(packet, next, &link->unacked, node) {
		if (packet->seq + packet->frames > link->frames_acked)
			break;
		list_del(&packet->node);
		link->nr_unacked--;
		link->primary->useful = true;
		packet->needed = false;
		weft_packet_put(link, packet);
	}
}

static void weft_packets_unmap(struct list_head *packets, const struct weft_conn *conn)
{
	struct weft_packet *packet;

	list_for_each_entry(packet, packets, node) {
		if (packet->conn == conn)
			weft_packet_unmap(packet);
	}
}

/*
 * The connection's QPs are flushed. If it was the primary connection, the next primary starts
 * by resending the unacked packets.
 */
void weft_packets_requeue(struct weft_conn *conn)
{
	struct weft_link *link = conn->link;

	if (link->primary == conn) {
		list_splice_init(&link->unacked, &link->backlog);
		link->nr_backlog += link->nr_unacked;
		link->nr_unacked = 0;
		link->primary = NULL;
		link->primary = weft_conn_prefer(link,
						 weft_conns_responsive(link) ?: link->conns_up);
	}
	weft_packets_unmap(&link->backlog, conn);
	weft_packets_unmap(&link->spare_packets, conn);
}

/*
 * Deliver the first packet of the backlog, or return false if there is none. A loopback link
 * has no credits, so weft_packets_send() leaves its packets there.
 */
bool weft_packet_loopback(struct weft_link *link)
{
	struct weft_packet *packet;

	packet = list_first_entry_or_null(&link->backlog, struct weft_packet, node);
	if (!packet)
		return false;
	list_del(&packet->node);
	link->nr_backlog--;
	weft_frames_take(link->primary, packet->seq,
			 packet->data + sizeof(struct weft_packet_header),
			 packet->data + packet->len);
	packet->needed = false;
	weft_packet_put(link, packet);
	return true;
}

/* The link is down and has no connections, so nothing else touches the packets. */
void weft_packets_free(struct weft_link *link)
{
	struct weft_packet *packet, *next;

	list_splice_init(&link->backlog, &link->spare_packets);
	list_for_each_entry_safe(packet, next, &link->spare_packets, node)
		weft_packet_free(packet);
}
