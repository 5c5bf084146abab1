// SPDX-License-Identifier: GPL-2.0
/* Receiving packets: a rail's buffers and credits, and passing each frame on exactly once. */
#include "link/qos/qos.h"
#include "link/quirks/quirks.h"
#include "queues.h"

#define WEFT_REPOST_BATCH	8

/* Receives complete in order, so the buffers form a ring. */
static int weft_receives_post(struct weft_rail *rail)
{
	struct ib_recv_wr wr[WEFT_REPOST_BATCH];
	struct ib_sge sge[WEFT_REPOST_BATCH];
	const struct ib_recv_wr *bad;

	for (int i = 0; i < WEFT_REPOST_BATCH; i++) {
		u64 dma = rail->rx[rail->rx_posted++ % WEFT_LINK_CREDITS].dma;

		ib_dma_sync_single_for_device(rail->device->ib, dma, WEFT_PACKET_SIZE,
					      DMA_FROM_DEVICE);
		sge[i] = (struct ib_sge){ dma, WEFT_PACKET_SIZE, rail->pd->local_dma_lkey };
		wr[i] = (struct ib_recv_wr){
			.next	 = i + 1 < WEFT_REPOST_BATCH ? &wr[i + 1] : NULL,
			.wr_id	 = WEFT_WR_RECEIVE,
			.sg_list = &sge[i],
			.num_sge = 1,
		};
	}
	return ib_post_recv(rail->lanes[WEFT_CTRL_QP].qp, wr, &bad);
}

static int weft_receive_alloc(struct ib_device *ib, struct weft_receive *rx)
{
	void *data = kmalloc(WEFT_PACKET_SIZE, GFP_KERNEL);

	if (!data)
		return -ENOMEM;
	rx->dma = ib_dma_map_single(ib, data, WEFT_PACKET_SIZE, DMA_FROM_DEVICE);
	if (ib_dma_mapping_error(ib, rx->dma)) {
		kfree(data);
		return -ENOMEM;
	}
	rx->data = data;
	return 0;
}

int weft_receives_init(struct weft_rail *rail)
{
	int err = 0;

	rail->credits = WEFT_LINK_CREDITS;
	for (int i = 0; !err && i < WEFT_LINK_CREDITS; i++)
		err = weft_receive_alloc(rail->device->ib, &rail->rx[i]);
	while (!err && rail->rx_posted < WEFT_LINK_CREDITS)
		err = weft_receives_post(rail);
	return err;
}

void weft_receives_free(struct weft_rail *rail)
{
	for (int i = 0; i < WEFT_LINK_CREDITS && rail->rx[i].data; i++) {
		ib_dma_unmap_single(rail->device->ib, rail->rx[i].dma, WEFT_PACKET_SIZE,
				    DMA_FROM_DEVICE);
		kfree(rail->rx[i].data);
	}
}

/* The first has this @number. Some may have come before, over a rail that has failed since. */
void weft_frames_take(struct weft_rail *rail, u64 number, const void *at, const void *end)
{
	struct weft_link *link = rail->link;
	const struct weft_frame *frame;
	bool fresh;

	while (at < end && !weft_link_failed(link) && !rail->deaf) {
		frame = at;
		fresh = number++ == link->frames_received;
		link->frames_received += fresh;
		rail->next_frame = number;
		if (!weft_frame_valid(frame, end - at) || (fresh && weft_handlers->frame(link, frame)))
			weft_link_fail(link, WEFT_R_PROTOCOL, frame->type);
		else if (weft_rail_trips(rail))
			rail->deaf = true;
		at += weft_frame_size(le16_to_cpu(frame->len));
	}
}

static bool weft_packet_in_turn(const struct weft_rail *rail, u64 seq)
{
	return rail->next_frame ? seq == rail->next_frame : seq <= rail->link->frames_received;
}

static bool weft_packet_take_counts(struct weft_rail *rail, const struct weft_packet_header *header)
{
	u16 heard = le16_to_cpu(header->heard) - rail->packets_heard;
	u32 credits = rail->credits + le16_to_cpu(header->credits);
	u64 ack = le64_to_cpu(header->ack);

	if (credits > WEFT_LINK_CREDITS || ack < rail->frames_acked ||
	    ack > rail->link->frames_sent || heard > rail->packets_sent - rail->packets_heard)
		return false;
	rail->credits = credits;
	rail->frames_acked = ack;
	rail->packets_heard += heard;
	weft_packets_acked(rail->link, ack);
	weft_pieces_confirm(rail, true);
	return true;
}

static void weft_packet_take_flags(struct weft_rail *rail, u16 flags)
{
	struct weft_link *link = rail->link;

	link->last_heard = jiffies;
	rail->last_heard = jiffies;
	rail->asking = false;
	rail->silent = false;
	if (flags & WEFT_PACKET_ASK)
		rail->must_answer = true;
	if (flags & WEFT_PACKET_URGENT)
		weft_pace_tighten(link);
	if (flags & WEFT_PACKET_LAST) {
		link->dismissed = true;
		weft_link_fail(link, WEFT_R_DISCONNECTED, 0);
	}
}

static bool weft_packet_check(struct weft_rail *rail, const struct ib_wc *wc,
			      const struct weft_packet_header *header)
{
	/* A WRITE with immediate data also uses up a receive, and leaves it unwritten. */
	if (wc->opcode != IB_WC_RECV || !weft_packet_valid(header, wc->byte_len))
		return false;
	if (wc->byte_len > sizeof(*header) && !weft_packet_in_turn(rail, le64_to_cpu(header->seq)))
		return false;
	/* A copy that came by another rail may have ended the loan already. */
	return !(wc->wc_flags & IB_WC_WITH_INVALIDATE) ||
	       weft_key_invalidated(rail, wc->ex.invalidate_rkey) ||
	       (wc->byte_len > sizeof(*header) &&
		le64_to_cpu(header->seq) < rail->link->frames_received);
}

void weft_packet_receive(struct weft_rail *rail, const struct ib_wc *wc)
{
	const struct weft_receive *rx = &rail->rx[rail->rx_next++ % WEFT_LINK_CREDITS];
	const struct weft_packet_header *header = rx->data;

	ib_dma_sync_single_for_cpu(rail->device->ib, rx->dma, WEFT_PACKET_SIZE, DMA_FROM_DEVICE);
	if (!weft_packet_check(rail, wc, header) || !weft_packet_take_counts(rail, header)) {
		weft_link_fail(rail->link, WEFT_R_PROTOCOL, 0);
		return;
	}
	weft_frames_take(rail, le64_to_cpu(header->seq), header + 1, rx->data + wc->byte_len);
	weft_packet_take_flags(rail, le16_to_cpu(header->flags));

	if (rail->rx_next % WEFT_REPOST_BATCH)
		return;
	if (weft_receives_post(rail))
		weft_rail_fail(rail, WEFT_R_QP_ERROR);
	rail->credits_owed += WEFT_REPOST_BATCH;
}
