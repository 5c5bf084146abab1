// SPDX-License-Identifier: GPL-2.0
/*
 * Packets: packing frames into SENDs, unpacking them, and the link's credits.
 *
 * Frames gather in the last packet of the backlog until the lock is released.
 * So those that are ready together share a packet, and none waits for company.
 */
#include "internal.h"

/* Only a peer that asks without reading the answers gets us this far. */
#define WEFT_MAX_BACKLOG	1024
#define WEFT_SPARE_PACKETS	(2 * WEFT_SIGNAL_EVERY)
#define WEFT_REPOST_BATCH	8

struct weft_packet {
	struct weft_work work;		/* its node serves for all our lists */
	void *data;
	u64 dma;
	u32 len;
	u32 frames;
	u32 rkey;
	bool invalidates;
};

/* Takes the frames of a link that has failed, so that no caller has to check. */
static u8 weft_frame_sink[WEFT_PACKET_SIZE] __aligned(8);

static void *weft_buffer_alloc(struct weft_link *link, u64 *dma, enum dma_data_direction direction)
{
	void *data = kmalloc(WEFT_PACKET_SIZE, GFP_KERNEL);

	if (!data || link->loop)
		return data;
	*dma = ib_dma_map_single(link->device->ib, data, WEFT_PACKET_SIZE, direction);
	if (!ib_dma_mapping_error(link->device->ib, *dma))
		return data;
	kfree(data);
	return NULL;
}

static void weft_buffer_free(struct weft_link *link, void *data, u64 dma,
			     enum dma_data_direction direction)
{
	if (!link->loop)
		ib_dma_unmap_single(link->device->ib, dma, WEFT_PACKET_SIZE, direction);
	kfree(data);
}

static void weft_packet_free(struct weft_link *link, struct weft_packet *packet)
{
	weft_buffer_free(link, packet->data, packet->dma, DMA_TO_DEVICE);
	kfree(packet);
}

static void weft_packet_sent(struct weft_link *link, struct weft_work *work, bool ok)
{
	if (link->nr_spare_packets == WEFT_SPARE_PACKETS) {
		weft_packet_free(link, container_of(work, struct weft_packet, work));
		return;
	}
	list_add(&work->node, &link->spare_packets);
	link->nr_spare_packets++;
}

static struct weft_packet *weft_packet_get(struct weft_link *link)
{
	struct weft_packet *packet;

	packet = list_first_entry_or_null(&link->spare_packets, struct weft_packet, work.node);
	if (packet) {
		list_del(&packet->work.node);
		link->nr_spare_packets--;
	} else {
		packet = kmalloc(sizeof(*packet), GFP_KERNEL);
		if (!packet)
			return NULL;
		packet->data = weft_buffer_alloc(link, &packet->dma, DMA_TO_DEVICE);
		if (!packet->data) {
			kfree(packet);
			return NULL;
		}
		packet->work.done = weft_packet_sent;
	}
	if (!link->loop)
		ib_dma_sync_single_for_cpu(link->device->ib, packet->dma, WEFT_PACKET_SIZE,
					   DMA_TO_DEVICE);
	return packet;
}

/* Put an empty packet at the end of the backlog, or fail the link. */
static struct weft_packet *weft_packet_open(struct weft_link *link)
{
	struct weft_packet *packet;
	struct weft_status status;

	if (link->nr_backlog == WEFT_MAX_BACKLOG) {
		weft_link_fail(link, WEFT_R_PROTOCOL, 0);
		return NULL;
	}
	packet = weft_packet_get(link);
	if (!packet) {
		weft_fail(&status, WEFT_R_NO_MEMORY);
		weft_link_fail_with(link, &status);
		return NULL;
	}
	packet->len = sizeof(struct weft_packet_header);
	packet->frames = 0;
	packet->invalidates = false;
	list_add_tail(&packet->work.node, &link->backlog);
	link->nr_backlog++;
	weft_packets_send(link, false);
	return packet;
}

static size_t weft_frame_size(size_t body)
{
	return sizeof(struct weft_frame) + ALIGN(body, 8);
}

static struct weft_packet *weft_packet_with_room(struct weft_link *link, size_t body)
{
	struct weft_packet *last = list_last_entry(&link->backlog, struct weft_packet, work.node);

	if (!weft_link_usable(link))
		return NULL;
	if (link->nr_backlog && last->len + weft_frame_size(body) <= WEFT_PACKET_SIZE)
		return last;
	return weft_packet_open(link);
}

/* Returns the body, all of which the caller fills before it adds another. It cannot fail. */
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

	/* The padding, which would otherwise show what the buffer held before. */
	*(u64 *)(packet->data + packet->len - sizeof(u64)) = 0;
	frame->type = type;
	frame->reserved = 0;
	frame->len = cpu_to_le16(len);
	frame->endpoint = cpu_to_le32(endpoint);
	return frame->body;
}

/* Have the packet of the next frame, whose body has @len bytes, invalidate a key. */
void weft_frame_will_invalidate(struct weft_link *link, u32 rkey, size_t len)
{
	struct weft_packet *packet = weft_packet_with_room(link, len);

	if (packet && packet->invalidates)
		packet = weft_packet_open(link);
	if (packet) {
		packet->invalidates = true;
		packet->rkey = rkey;
	}
}

static void weft_packet_post(struct weft_link *link, struct weft_packet *packet)
{
	struct weft_packet_header *header = packet->data;
	struct weft_lane *lane = link->lanes;
	struct ib_sge sge = { packet->dma, packet->len, link->pd->local_dma_lkey };
	struct ib_send_wr wr = { .opcode = IB_WR_SEND, .sg_list = &sge, .num_sge = 1 };

	*header = (struct weft_packet_header){
		.seq		= cpu_to_le64(link->frames_sent),
		.ack		= cpu_to_le64(link->frames_received),
		.credits	= cpu_to_le16(link->credits_owed),
		.version	= cpu_to_le16(WEFT_WIRE_VERSION),
	};
	link->frames_sent += packet->frames;
	link->credits_owed = 0;
	link->ack_owed = false;
	link->credits--;
	link->last_sent = jiffies;

	if (packet->invalidates) {
		wr.opcode = IB_WR_SEND_WITH_INV;
		wr.ex.invalidate_rkey = packet->rkey;
	}
	/* Nobody waits for a packet's completion: it only frees buffers. */
	if (lane->posted - lane->signalled >= WEFT_SIGNAL_EVERY - 1)
		wr.send_flags |= IB_SEND_SIGNALED;
	if (packet->len <= link->device->max_inline) {
		wr.send_flags |= IB_SEND_INLINE;
		sge.addr = (uintptr_t)packet->data;
	}
	ib_dma_sync_single_for_device(link->device->ib, packet->dma, packet->len, DMA_TO_DEVICE);
	list_del(&packet->work.node);
	link->nr_backlog--;
	weft_lane_post(link, lane, &wr, &packet->work);
}

static bool weft_packet_may_go(const struct weft_link *link)
{
	const struct weft_lane *lane = link->lanes;
	/* The last credit is kept for returning the peer's, or both sides could run dry. */
	u32 kept = link->credits_owed ? 0 : 1;

	return link->credits > kept && lane->posted - lane->completed < lane->depth;
}

/* Post the backlog as far as credits allow. Unless @all, keep the last for more frames. */
void weft_packets_send(struct weft_link *link, bool all)
{
	if (all && (link->ack_owed || link->credits_owed >= WEFT_LINK_CREDITS / 2))
		weft_packet_heartbeat(link);
	while (link->nr_backlog > (all ? 0 : 1) && weft_packet_may_go(link))
		weft_packet_post(link, list_first_entry(&link->backlog, struct weft_packet,
							work.node));
}

/* See to it that some packet leaves, if only an empty one. */
void weft_packet_heartbeat(struct weft_link *link)
{
	if (!link->nr_backlog)
		weft_packet_open(link);
}

/* Receives complete in order, so the buffers form a ring. */
static int weft_receives_post(struct weft_link *link)
{
	struct ib_recv_wr wr[WEFT_REPOST_BATCH];
	struct ib_sge sge[WEFT_REPOST_BATCH];
	const struct ib_recv_wr *bad;

	for (int i = 0; i < WEFT_REPOST_BATCH; i++) {
		u64 dma = link->rx[link->rx_posted++ % WEFT_LINK_CREDITS].dma;

		ib_dma_sync_single_for_device(link->device->ib, dma, WEFT_PACKET_SIZE,
					      DMA_FROM_DEVICE);
		sge[i] = (struct ib_sge){ dma, WEFT_PACKET_SIZE, link->pd->local_dma_lkey };
		wr[i] = (struct ib_recv_wr){
			.next	 = i + 1 < WEFT_REPOST_BATCH ? &wr[i + 1] : NULL,
			.wr_id	 = WEFT_WR_RECEIVE,
			.sg_list = &sge[i],
			.num_sge = 1,
		};
	}
	return ib_post_recv(link->lanes->qp, wr, &bad);
}

static bool weft_packet_take_header(struct weft_link *link, const struct weft_packet_header *header)
{
	u32 credits = link->credits + le16_to_cpu(header->credits);
	u64 ack = le64_to_cpu(header->ack);

	if (le16_to_cpu(header->version) != WEFT_WIRE_VERSION ||
	    le64_to_cpu(header->seq) != link->frames_received || credits > WEFT_LINK_CREDITS ||
	    ack < link->frames_acked || ack > link->frames_sent)
		return false;
	link->credits = credits;
	link->frames_acked = ack;
	weft_pieces_confirm(link, true);
	return true;
}

static void weft_packet_take_frames(struct weft_link *link, const void *at, const void *end)
{
	const struct weft_frame *frame;

	while (at < end && !weft_link_failed(link)) {
		frame = at;
		at += weft_frame_size(le16_to_cpu(frame->len));
		link->frames_received++;
		if (frame->type == WEFT_FRAME_FLUSH && !frame->len && !frame->endpoint)
			link->ack_owed = true;
		else if (at > end || !weft_handlers->frame(link, frame))
			weft_link_fail(link, WEFT_R_PROTOCOL, frame->type);
	}
}

/* A loop has no credits, so its packets stay in the backlog for this. False if there is none. */
bool weft_packet_loop_back(struct weft_link *link)
{
	struct weft_packet *packet;

	packet = list_first_entry_or_null(&link->backlog, struct weft_packet, work.node);
	if (!packet)
		return false;
	list_del(&packet->work.node);
	link->nr_backlog--;
	weft_packet_take_frames(link, packet->data + sizeof(struct weft_packet_header),
				packet->data + packet->len);
	weft_packet_sent(link, &packet->work, true);
	return true;
}

void weft_packet_receive(struct weft_link *link, const struct ib_wc *wc)
{
	const struct weft_receive *rx = &link->rx[link->rx_next++ % WEFT_LINK_CREDITS];
	const struct weft_packet_header *header = rx->data;

	ib_dma_sync_single_for_cpu(link->device->ib, rx->dma, WEFT_PACKET_SIZE, DMA_FROM_DEVICE);
	/* A WRITE with immediate data also uses up a receive, and leaves it unwritten. */
	if (wc->opcode != IB_WC_RECV || wc->byte_len < sizeof(*header) ||
	    wc->byte_len > WEFT_PACKET_SIZE || !IS_ALIGNED(wc->byte_len, 8) ||
	    !weft_packet_take_header(link, header) ||
	    ((wc->wc_flags & IB_WC_WITH_INVALIDATE) &&
	     !weft_key_invalidated(link, wc->ex.invalidate_rkey))) {
		weft_link_fail(link, WEFT_R_PROTOCOL, 0);
		return;
	}
	link->last_heard = jiffies;
	weft_packet_take_frames(link, header + 1, rx->data + wc->byte_len);

	if (link->rx_next % WEFT_REPOST_BATCH)
		return;
	if (weft_receives_post(link))
		weft_link_fail(link, WEFT_R_QP_ERROR, IB_EVENT_QP_FATAL);
	link->credits_owed += WEFT_REPOST_BATCH;
}

int weft_packets_init(struct weft_link *link)
{
	int err = 0;

	for (struct weft_receive *rx = link->rx; rx < link->rx + WEFT_LINK_CREDITS; rx++) {
		rx->data = weft_buffer_alloc(link, &rx->dma, DMA_FROM_DEVICE);
		if (!rx->data)
			return -ENOMEM;
	}
	link->credits = WEFT_LINK_CREDITS;
	link->rx_posted = 0;
	while (!err && link->rx_posted < WEFT_LINK_CREDITS)
		err = weft_receives_post(link);
	return err;
}

void weft_packets_free(struct weft_link *link)
{
	struct weft_packet *packet, *next;

	list_splice_init(&link->backlog, &link->spare_packets);
	list_for_each_entry_safe(packet, next, &link->spare_packets, work.node)
		weft_packet_free(link, packet);
	INIT_LIST_HEAD(&link->spare_packets);
	link->nr_backlog = 0;
	link->nr_spare_packets = 0;

	for (struct weft_receive *rx = link->rx; rx < link->rx + WEFT_LINK_CREDITS; rx++) {
		if (rx->data)
			weft_buffer_free(link, rx->data, rx->dma, DMA_FROM_DEVICE);
		rx->data = NULL;
	}
}
