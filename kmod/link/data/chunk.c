// SPDX-License-Identifier: GPL-2.0
/* Chunks: choosing a connection and a QP for part of a read or a write, and posting it there. */
#include "link/qos/qos.h"
#include "link/quirks/quirks.h"
#include "queues.h"

/*
 * On iWARP a WRITE completes when TCP has the data. The proof that the data has landed is the
 * peer's ack of a packet behind it, so the WRITE goes on the control QP. An empty READ would
 * be proof on any QP, but siw answers a queued empty READ from a stale request.
 */
static bool weft_chunk_needs_ack(const struct weft_chunk *chunk)
{
	return chunk->conn->device->iwarp && !chunk->read;
}

/* The least loaded QP in the mask @qps, or the @first. The control QP if the mask is empty. */
static struct weft_qp *weft_qp_choose(struct weft_conn *conn, unsigned long qps, bool first)
{
	struct weft_qp *best = &conn->qps[WEFT_CTRL_QP];
	unsigned int i;

	for_each_set_bit(i, &qps, WEFT_MAX_QPS) {
		if (best == &conn->qps[WEFT_CTRL_QP] ||
		    (!first && conn->qps[i].bytes < best->bytes))
			best = &conn->qps[i];
	}
	return best;
}

/* A mask of the QPs that the chunk may use. */
static unsigned long weft_chunk_qps(const struct weft_chunk *chunk)
{
	const struct weft_conn *conn = chunk->conn;
	unsigned long qps;

	if (weft_chunk_needs_read_qp(chunk))
		return weft_rxe_read_qps(chunk);
	if (!chunk->bulk || conn->link->loopback || weft_chunk_needs_ack(chunk))
		return 0;
	qps = conn->class_qps[chunk->ctx->service_class] ?: BIT(conn->first_read_qp) - 2;
	return qps & (chunk->urgent ? BIT(WEFT_URGENT_QP) : ~BIT(WEFT_URGENT_QP)) ?: qps;
}

static bool weft_qp_has_room(const struct weft_chunk *chunk, u32 len)
{
	const struct weft_device *device = chunk->conn->device;
	const struct weft_qp *qp = chunk->qp;
	u32 sge = chunk->read ? device->read_sge : device->send_sge;

	if (chunk->read && device->driver->reads_block_sq && qp->reads >= (qp->read_depth ?: 1))
		return false;
	/* At worst no two pages are adjacent. An iWARP READ takes two requests. */
	return weft_qp_room(chunk->conn, qp) >=
	       max_t(u32, DIV_ROUND_UP(PFN_UP(len) + 1, sge), 2);
}

/* Short transfers bypass the arbiter, but need a bound since frames wait behind them. */
static bool weft_qp_crowded(const struct weft_chunk *chunk)
{
	return chunk->qp->bytes >= SZ_64K &&
	       chunk->qp->bytes >= weft_pacing(chunk->conn).window;
}

static bool weft_chunk_try(struct weft_chunk *chunk, struct weft_conn *conn,
			   const struct weft_sched_attr *attr)
{
	bool urgent = attr->priority >= WEFT_PRIORITY_HIGH;
	u32 len = chunk->local.len;
	struct weft_pacing pacing;

	chunk->conn = conn;
	if (!chunk->bulk) {
		chunk->qp = weft_qp_choose(conn, weft_chunk_qps(chunk), true);
		return conn->link->loopback ||
		       (weft_qp_has_room(chunk, len) && (urgent || !weft_qp_crowded(chunk)));
	}

	pacing = weft_pacing(conn);
	len = min(len, pacing.chunk);
	chunk->qp = weft_qp_choose(conn, weft_chunk_qps(chunk), pacing.one_qp);
	if (!weft_pacing_allows(conn, &pacing, urgent))
		return false;
	if (!conn->link->loopback &&
	    (!weft_qp_has_room(chunk, len) ||
	     !weft_arbiter_request(conn, &pacing, attr, chunk->ctx->number)))
		return false;
	chunk->local.len = len;
	return true;
}

/* The connection in @slots that would complete a further chunk first. */
static struct weft_conn *weft_conn_soonest(const struct weft_link *link, unsigned long slots)
{
	struct weft_conn *conn, *best = weft_conn_prefer(link, slots);

	weft_for_each_conn(conn, link, slots & ~BIT(best->slot)) {
		if (weft_rate_est_wait(&conn->rail->est) < weft_rate_est_wait(&best->rail->est))
			best = conn;
	}
	return best;
}

/*
 * Choose a connection in the usable @slots for a chunk of up to local.len bytes, and cut
 * local.len to that connection's chunk size. Returns false if no connection has room; the
 * tx_run handler is called when one has.
 */
bool weft_chunk_place(struct weft_link *link, struct weft_chunk *chunk, unsigned long slots,
		      const struct weft_sched_attr *attr)
{
	struct weft_conn *conn;

	if (!chunk->bulk)
		return weft_chunk_try(chunk, weft_conn_prefer(link, slots), attr);
	for (; slots; slots &= ~BIT(conn->slot)) {
		conn = weft_conn_soonest(link, slots);
		if (weft_chunk_try(chunk, conn, attr))
			return true;
	}
	return false;
}

void weft_chunk_begin(struct weft_chunk *chunk)
{
	struct weft_conn *conn = chunk->conn;

	if (!chunk->qp->bytes)
		weft_watchdog_arm(conn->link, &chunk->qp->watchdog);
	chunk->qp->bytes += chunk->local.len;
	chunk->qp->reads += chunk->read;
	conn->link->spent += chunk->local.len;
	if (chunk->bulk)
		weft_pacing_begin(chunk);
}

void weft_chunk_end(struct weft_chunk *chunk, bool ok)
{
	struct weft_conn *conn = chunk->conn;

	chunk->qp->bytes -= chunk->local.len;
	chunk->qp->reads -= chunk->read;
	if (chunk->bulk)
		weft_pacing_end(chunk, ok);
	/* Restart the watchdog: a slow QP is not a dead one, however much waits on it. */
	if (chunk->qp->bytes)
		weft_watchdog_arm(conn->link, &chunk->qp->watchdog);
	else
		weft_watchdog_disarm(&chunk->qp->watchdog);
	if (ok) {
		conn->rail->bytes += chunk->local.len;
		conn->ack_requested_at = jiffies;
		conn->useful = true;
	}
	if (chunk->sink) {
		/* The READ has invalidated the sink, or there is no QP left to use it. */
		chunk->sink->valid = !ok;
		weft_mr_retire(chunk->sink);
	}
	chunk->done(chunk, ok);
}

static bool weft_chunk_acked(const struct weft_chunk *chunk)
{
	return chunk->conn->peer_rx_count >= chunk->write_ack;
}

/* End the writes that are known to have landed, or unless @ok all that are left. */
void weft_chunks_confirm(struct weft_conn *conn, bool ok)
{
	struct weft_chunk *chunk, *next;

	list_for_each_entry_safe(chunk, next, &conn->unconfirmed, send_req.node) {
		if (ok && !weft_chunk_acked(chunk))
			break;
		list_del(&chunk->send_req.node);
		weft_chunk_end(chunk, ok);
	}
}

/* Fill link->sge from a DMA range, joining adjacent pages. Returns the number of SGEs. */
static u32 weft_chunk_gather(struct weft_conn *conn, const struct weft_dma_range *dma_range)
{
	struct ib_sge *sge = conn->link->sge;
	u32 count = 0, len;
	u64 dma;

	for (u32 i = 0; i < weft_dma_range_pages(dma_range); i++) {
		len = weft_dma_range_page(dma_range, i, &dma);
		if (count && sge[count - 1].addr + sge[count - 1].length == dma)
			sge[count - 1].length += len;
		else
			sge[count++] = (struct ib_sge){ dma, len, conn->pd->local_dma_lkey };
	}
	return count;
}

static void weft_wr_init(struct ib_rdma_wr *wr, enum ib_wr_opcode opcode, struct ib_sge *sge,
			 int num_sge, u64 iova, u32 rkey)
{
	*wr = (struct ib_rdma_wr){
		.wr = { .next = &wr[1].wr, .opcode = opcode, .sg_list = sge, .num_sge = num_sge },
		.remote_addr = iova,
		.rkey = rkey,
	};
}

static void weft_wr_end(struct ib_rdma_wr *wr)
{
	wr->wr.next = NULL;
	wr->wr.send_flags = IB_SEND_SIGNALED;
}

/* Build a chain in link->wr, and return its first work request. */
static struct ib_send_wr *weft_chunk_build(struct weft_chunk *chunk)
{
	struct weft_conn *conn = chunk->conn;
	u32 limit = chunk->read ? conn->device->read_sge : conn->device->send_sge;
	u32 left = weft_chunk_gather(conn, &chunk->dma_range);
	struct ib_rdma_wr *wr = conn->link->wr;
	struct ib_sge *sge = conn->link->sge;
	struct ib_send_wr *first = &wr->wr;
	u64 iova = chunk->iova;

	for (u32 count; left; left -= count) {
		count = min(left, limit);
		weft_wr_init(wr++, chunk->read ? IB_WR_RDMA_READ : IB_WR_RDMA_WRITE, sge, count,
			     iova, chunk->rkey);
		for (u32 i = 0; i < count; i++)
			iova += sge++->length;
	}
	weft_wr_end(--wr);
	if (weft_chunk_needs_canary(chunk)) {
		weft_rxe_canary_add(chunk, &wr->wr);
		if (unlikely(atomic_read(&weft_hollow_reads) > 0))
			weft_inject_empty_reads(first);
	}
	return first;
}

/* The retry takes the send queue entries that the first attempt has just freed. */
static void weft_chunk_read_again(struct weft_chunk *chunk)
{
	weft_watchdog_arm(chunk->conn->link, &chunk->qp->watchdog);
	weft_qp_post(chunk->conn, chunk->qp, weft_chunk_build(chunk), &chunk->send_req);
}

/* A lost write may yet land, for as long as the peer has its end of the connection. */
static void weft_chunk_done(struct weft_conn *conn, struct weft_send_req *send_req, bool ok)
{
	struct weft_chunk *chunk = container_of(send_req, struct weft_chunk, send_req);

	if (ok && weft_chunk_needs_canary(chunk) && !weft_rxe_canary_check(chunk))
		weft_chunk_read_again(chunk);
	else if (chunk->read || (ok && weft_chunk_acked(chunk)))
		weft_chunk_end(chunk, ok);
	else
		list_add_tail(&send_req->node, &conn->unconfirmed);
}

static int weft_chunk_post_dma_range(struct weft_chunk *chunk)
{
	struct weft_conn *conn = chunk->conn;
	struct ib_rdma_wr *read = conn->link->wr;
	struct ib_sge *sge = conn->link->sge;
	struct weft_mr *sink = NULL;
	struct ib_send_wr *first;
	struct ib_reg_wr reg;

	/* An iWARP READ response is placed like a write, so its buffer needs an MR. */
	if (chunk->read && conn->device->iwarp) {
		sink = weft_mr_prepare_sink(conn, &chunk->dma_range, &reg);
		if (IS_ERR(sink))
			return PTR_ERR(sink);
		*sge = (struct ib_sge){ sink->ib->iova, chunk->dma_range.len, sink->ib->lkey };
		weft_wr_init(read, IB_WR_RDMA_READ_WITH_INV, sge, 1, chunk->iova, chunk->rkey);
		weft_wr_end(read);
		reg.wr.next = &read->wr;
		first = &reg.wr;
	} else {
		first = weft_chunk_build(chunk);
	}

	chunk->sink = sink;
	weft_chunk_begin(chunk);
	chunk->send_req.done = weft_chunk_done;
	weft_qp_post(conn, chunk->qp, first, &chunk->send_req);

	if (weft_chunk_needs_ack(chunk)) {
		chunk->write_ack = conn->packets_sent + 1;
		conn->must_request_ack = true;
	}
	return 0;
}

/* Post a chunk right after weft_chunk_place(). Unless this fails, chunk->done() will run. */
int weft_chunk_post(struct weft_chunk *chunk, struct weft_status *status)
{
	struct weft_link *link = chunk->conn->link;
	int err;

	if (!link->loopback &&
	    weft_range_dma_map(&chunk->local, chunk->conn->device->ib, chunk->read,
			       &chunk->dma_range, status))
		return status->error;
	err = link->loopback ? weft_loopback_post(link, chunk) : weft_chunk_post_dma_range(chunk);
	return err ? weft_fail_errno(status, err) : 0;
}
