// SPDX-License-Identifier: GPL-2.0
/* Receiving packets: a connection's buffers and credits, and passing on each frame once. */
#include "link/qos/qos.h"
#include "link/quirks/quirks.h"
#include "queues.h"

#define WEFT_REPOST_BATCH	8

/* Receives complete in order, so the buffers form a ring. */
static int weft_receives_post(struct weft_conn *conn)
{
	struct ib_recv_wr wr[WEFT_REPOST_BATCH];
	struct ib_sge sge[WEFT_REPOST_BATCH];
	const struct ib_recv_wr *bad;

	for (int i = 0; i < WEFT_REPOST_BATCH; i++) {
		u64 dma = conn->rx[conn->rx_posted++ % WEFT_LINK_CREDITS].dma;

		ib_dma_sync_single_for_device(conn->device->ib, dma, WEFT_PACKET_SIZE,
					      DMA_FROM_DEVICE);
		sge[i] = (struct ib_sge){ dma, WEFT_PACKET_SIZE, conn->pd->local_dma_lkey };
		wr[i] = (struct ib_recv_wr){
			.next	 = i + 1 < WEFT_REPOST_BATCH ? &wr[i + 1] : NULL,
			.wr_id	 = WEFT_WR_RECEIVE,
			.sg_list = &sge[i],
			.num_sge = 1,
		};
	}
	return ib_post_recv(conn->qps[WEFT_CTRL_QP].ib, wr, &bad);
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

int weft_receives_init(struct weft_conn *conn)
{
	int err = 0;

	conn->credits = WEFT_LINK_CREDITS;
	for (int i = 0; !err && i < WEFT_LINK_CREDITS; i++)
		err = weft_receive_alloc(conn->device->ib, &conn->rx[i]);
	while (!err && conn->rx_posted < WEFT_LINK_CREDITS)
		err = weft_receives_post(conn);
	return err;
}

void weft_receives_free(struct weft_conn *conn)
{
	for (int i = 0; i < WEFT_LINK_CREDITS && conn->rx[i].data; i++) {
		ib_dma_unmap_single(conn->device->ib, conn->rx[i].dma, WEFT_PACKET_SIZE,
				    DMA_FROM_DEVICE);
		kfree(conn->rx[i].data);
	}
}

/*
 * Deliver a packet's frames, the first of which has @number. Frames that came before, over a
 * connection that has failed since, are skipped.
 */
void weft_frames_take(struct weft_conn *conn, u64 number, const void *at, const void *end)
{
	struct weft_link *link = conn->link;
	const struct weft_frame *frame;
	bool fresh;

	while (at < end && !weft_link_failed(link) && !conn->cq_error) {
		frame = at;
		fresh = number++ == link->frames_received;
		link->frames_received += fresh;
		conn->next_frame = number;
		if (!weft_frame_valid(frame, end - at) ||
		    (fresh && weft_handlers->frame(link, frame)))
			weft_link_fail(link, WEFT_R_PROTOCOL, frame->type);
		else if (weft_conn_should_fail(conn))
			conn->cq_error = true;
		at += weft_frame_size(le16_to_cpu(frame->len));
	}
}

static bool weft_packet_in_order(const struct weft_conn *conn, u64 seq)
{
	return conn->next_frame ? seq == conn->next_frame : seq <= conn->link->frames_received;
}

static bool weft_packet_take_counts(struct weft_conn *conn, const struct weft_packet_header *header)
{
	u16 rx_count = le16_to_cpu(header->rx_count) - conn->peer_rx_count;
	u32 credits = conn->credits + le16_to_cpu(header->credits);
	u64 ack = le64_to_cpu(header->ack);

	if (credits > WEFT_LINK_CREDITS || ack < conn->frames_acked ||
	    ack > conn->link->frames_sent || rx_count > conn->packets_sent - conn->peer_rx_count)
		return false;
	conn->credits = credits;
	conn->frames_acked = ack;
	conn->peer_rx_count += rx_count;
	weft_packets_acked(conn->link, ack);
	weft_chunks_confirm(conn, true);
	return true;
}

static void weft_packet_take_flags(struct weft_conn *conn, u16 flags)
{
	struct weft_link *link = conn->link;

	link->last_rx = jiffies;
	conn->last_rx = jiffies;
	conn->ack_requested = false;
	conn->silent = false;
	if (flags & WEFT_PACKET_ACK_REQ)
		conn->must_ack = true;
	if (flags & WEFT_PACKET_URGENT)
		weft_pacing_low_latency(link);
	if (flags & WEFT_PACKET_LAST) {
		link->peer_left = true;
		weft_link_fail(link, WEFT_R_DISCONNECTED, 0);
	}
}

static bool weft_packet_check(struct weft_conn *conn, const struct ib_wc *wc,
			      const struct weft_packet_header *header)
{
	/* A WRITE with immediate data also uses up a receive, and leaves it unwritten. */
	if (wc->opcode != IB_WC_RECV || !weft_packet_valid(header, wc->byte_len))
		return false;
	if (wc->byte_len > sizeof(*header) && !weft_packet_in_order(conn, le64_to_cpu(header->seq)))
		return false;
	/* A duplicate that came over another connection may have retired the MR already. */
	return !(wc->wc_flags & IB_WC_WITH_INVALIDATE) ||
	       weft_mr_invalidated(conn, wc->ex.invalidate_rkey) ||
	       (wc->byte_len > sizeof(*header) &&
		le64_to_cpu(header->seq) < conn->link->frames_received);
}

void weft_packet_receive(struct weft_conn *conn, const struct ib_wc *wc)
{
	const struct weft_receive *rx = &conn->rx[conn->rx_next++ % WEFT_LINK_CREDITS];
	const struct weft_packet_header *header = rx->data;

	ib_dma_sync_single_for_cpu(conn->device->ib, rx->dma, WEFT_PACKET_SIZE, DMA_FROM_DEVICE);
	if (!weft_packet_check(conn, wc, header) || !weft_packet_take_counts(conn, header)) {
		weft_link_fail(conn->link, WEFT_R_PROTOCOL, 0);
		return;
	}
	weft_frames_take(conn, le64_to_cpu(header->seq), header + 1, rx->data + wc->byte_len);
	weft_packet_take_flags(conn, le16_to_cpu(header->flags));

	if (conn->rx_next % WEFT_REPOST_BATCH)
		return;
	if (weft_receives_post(conn))
		weft_conn_fail(conn, WEFT_R_QP_ERROR);
	conn->credits_owed += WEFT_REPOST_BATCH;
}
