// SPDX-License-Identifier: GPL-2.0
/*
 * MRs: fast registrations in a connection's protection domain.
 *
 * A retired MR is destroyed, unless it is a rendezvous MR or READ sink that the device has
 * already invalidated. Those are kept for reuse, since creating an MR takes a firmware command
 * on most hardware. Drivers read the ib_mr when REG_MR executes, so no MR is freed before its
 * REG_MR has completed. mr->gone() then tells the owner.
 */
#include "link/quirks/quirks.h"
#include "queues.h"

#define WEFT_SPARE_MRS		(2 * WEFT_MAX_CTS)
#define WEFT_SPEED_TTL		(4 * HZ)

/* Returns whether the driver has destroyed the registration. */
static bool weft_mr_deregister(struct weft_mr *mr)
{
	if (mr->conn->device->driver->invalidates_any)
		weft_rxe_untrack_mr(mr);
	return !ib_dereg_mr(mr->ib);
}

static void weft_mr_destroy(struct weft_mr *mr)
{
	if (mr->ib)
		weft_mr_deregister(mr);
	kvfree(mr);
}

static struct weft_mr *weft_mr_alloc(struct weft_conn *conn, u32 pages,
				     struct weft_context *memcg_ctx)
{
	struct weft_mr *mr = weft_context_zalloc(memcg_ctx, sizeof(*mr));
	struct ib_mr *ib_mr;

	if (!mr)
		return ERR_PTR(-ENOMEM);
	ib_mr = ib_alloc_mr(conn->pd, IB_MR_TYPE_MEM_REG, pages);
	if (IS_ERR(ib_mr)) {
		kvfree(mr);
		return ERR_CAST(ib_mr);
	}
	INIT_LIST_HEAD(&mr->node);
	mr->conn = conn;
	mr->ib = ib_mr;
	if (conn->device->driver->invalidates_any && weft_rxe_track_mr(mr)) {
		weft_mr_destroy(mr);
		return ERR_PTR(-ENOMEM);
	}
	return mr;
}

static int weft_mr_map(struct weft_mr *mr, const struct weft_dma_range *dma_range)
{
	u32 pages = weft_dma_range_pages(dma_range);
	struct ib_mr *ib_mr = mr->ib;
	struct scatterlist *list;
	int mapped;
	u64 dma;

	list = kvmalloc_array(pages, sizeof(*list), GFP_KERNEL);
	if (!list)
		return -ENOMEM;
	sg_init_table(list, pages);
	for (u32 i = 0; i < pages; i++) {
		sg_dma_len(&list[i]) = weft_dma_range_page(dma_range, i, &dma);
		sg_dma_address(&list[i]) = dma;
	}
	mapped = ib_map_mr_sg(ib_mr, list, pages, NULL, PAGE_SIZE);
	kvfree(list);
	if (mapped != pages || ib_mr->length != dma_range->len)
		return mapped < 0 ? mapped : -EINVAL;

	/* The default iova is a DMA address, which on rxe and siw is a kernel address. */
	ib_mr->iova = (get_random_u64() & GENMASK_ULL(61, PAGE_SHIFT)) | dma_range->head;
	mr->old_rkey = ib_mr->rkey;
	ib_update_fast_reg_key(ib_mr, ib_inc_rkey(ib_mr->rkey));
	return 0;
}

/*
 * Returns @mr, which becomes valid once @wr is posted. On failure, frees @mr and returns an
 * error.
 */
static struct weft_mr *weft_mr_prepare(struct weft_mr *mr, const struct weft_dma_range *dma_range,
				       int access, struct ib_reg_wr *wr)
{
	int err;

	if (IS_ERR(mr))
		return mr;
	err = weft_mr_map(mr, dma_range);
	if (err) {
		weft_mr_destroy(mr);
		return ERR_PTR(err);
	}

	mr->valid = true;
	mr->rkey = mr->ib->rkey;
	mr->iova = mr->ib->iova;
	mr->gone = NULL;
	mr->rndv = false;
	*wr = (struct ib_reg_wr){
		.wr.opcode	= IB_WR_REG_MR,
		.mr		= mr->ib,
		.key		= mr->ib->rkey,
		.access		= access,
	};
	return mr;
}

static u32 weft_rndv_mr_pages(u32 mr_pages)
{
	return min_t(u32, mr_pages, PFN_UP(WEFT_MAX_CTS_LEN) + 1);
}

/* The most that a rendezvous MR covers, at any alignment. Any device can register one chunk. */
u32 weft_rndv_mr_size(const struct weft_link *link)
{
	if (link->nr_rails > 1)
		return WEFT_MAX_CHUNK;
	return (weft_rndv_mr_pages(link->mr_size >> PAGE_SHIFT) - 1) << PAGE_SHIFT;
}

/* An MR through which the peer fills one READ chunk or rendezvous buffer. The caller posts @wr. */
struct weft_mr *weft_mr_prepare_sink(struct weft_conn *conn, const struct weft_dma_range *dma_range,
				     struct ib_reg_wr *wr)
{
	struct weft_mr *mr = list_first_entry_or_null(&conn->spare_mrs, struct weft_mr, node);

	if (mr) {
		list_del_init(&mr->node);
		conn->nr_spare_mrs--;
	} else {
		mr = weft_mr_alloc(conn, weft_rndv_mr_pages(conn->device->mr_pages), NULL);
	}
	return weft_mr_prepare(mr, dma_range, IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE, wr);
}

static void weft_mr_registered(struct weft_conn *conn, struct weft_send_req *send_req, bool ok)
{
	struct weft_mr *mr = container_of(send_req, struct weft_mr, registration);

	mr->registering = false;
	weft_packet_unblock(mr->blocked_packet);
}

/*
 * The MR must be valid before the frame with its rkey arrives. On the primary connection the
 * control QP's ordering ensures that. On any other, the packet is blocked until REG_MR
 * completes.
 */
static void weft_mr_post_reg(struct weft_mr *mr, struct ib_reg_wr *wr)
{
	struct weft_conn *conn = mr->conn;
	struct ib_send_wr *first = &wr->wr, barrier;

	mr->blocked_packet = conn == conn->link->primary ? NULL : weft_packet_block(conn->link);
	mr->registering = true;
	mr->registration.done = weft_mr_registered;
	wr->wr.send_flags = IB_SEND_SIGNALED;
	if (conn->device->driver->replays_reg)
		first = weft_rxe_guard_reg(mr, &barrier, wr);
	weft_qp_post(conn, &conn->qps[WEFT_CTRL_QP], first, &mr->registration);
}

/* How many MRs can be registered now. */
u32 weft_mr_room(const struct weft_conn *conn)
{
	return conn->link->loopback ? U32_MAX : weft_qp_room(conn, &conn->qps[WEFT_CTRL_QP]) / 2;
}

static bool weft_conn_speed_known(const struct weft_conn *conn)
{
	return conn->peer_speed && time_before(jiffies, conn->peer_speed_at + WEFT_SPEED_TTL);
}

/*
 * The most rendezvous MRs that one endpoint should have. An MR stays on its connection, so few
 * are registered while any connection's speed is unknown.
 */
u32 weft_rndv_mr_limit(const struct weft_link *link)
{
	u32 conns = hweight_long(link->conns_up);
	const struct weft_conn *conn;

	weft_for_each_conn(conn, link, conns > 1 ? link->conns_up : 0) {
		if (!weft_conn_speed_known(conn))
			return 2 * conns;
	}
	return WEFT_MAX_CTS;
}

/*
 * How soon a further rendezvous MR would be filled. A connection of unknown speed is tried
 * with one MR at a time.
 */
static u64 weft_rndv_wait(const struct weft_conn *conn)
{
	u64 bytes = (u64)conn->rndv_bytes + WEFT_MAX_CHUNK;

	if (weft_conn_speed_known(conn))
		return div_u64(bytes << 16, conn->peer_speed);
	return conn->rndv_bytes ? BIT_ULL(62) + bytes : 0;
}

/* The best connection for the next rendezvous MR, or NULL if that connection has no room. */
struct weft_conn *weft_rndv_conn(const struct weft_link *link)
{
	struct weft_conn *conn, *best = weft_conn_prefer(link, weft_conns_usable(link));

	weft_for_each_conn(conn, link, best ? weft_conns_usable(link) & ~BIT(best->slot) : 0) {
		if (weft_rndv_wait(conn) < weft_rndv_wait(best))
			best = conn;
	}
	return best && weft_mr_room(best) ? best : NULL;
}

static struct weft_mr *weft_mr_prepare_grant(struct weft_conn *conn,
					     const struct weft_dma_range *dma_range,
					     struct weft_context *owner, u32 rights,
					     struct ib_reg_wr *wr)
{
	struct weft_mr *mr = weft_mr_alloc(conn, weft_dma_range_pages(dma_range), owner);
	int access = 0;

	if (rights & WEFT_READ)
		access |= IB_ACCESS_REMOTE_READ;
	if (rights & WEFT_WRITE)
		access |= IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE;
	return weft_mr_prepare(mr, dma_range, access, wr);
}

static struct weft_mr *weft_mr_reg(struct weft_conn *conn, const struct weft_range *range,
				   u32 rights, bool rndv, struct weft_status *status)
{
	struct weft_context *owner = range->region->object.ctx;
	struct weft_dma_range dma_range;
	struct ib_reg_wr wr;
	struct weft_mr *mr;

	if (conn->link->loopback && range->region->no_cpu) {
		weft_fail(status, WEFT_R_NO_CPU);
		return NULL;
	}
	if (conn->link->loopback) {
		mr = weft_loopback_mr(conn->link, owner);
	} else {
		if (weft_range_dma_map(range, conn->device->ib, rights & WEFT_WRITE, &dma_range,
				       status))
			return NULL;
		mr = rndv ? weft_mr_prepare_sink(conn, &dma_range, &wr) :
			    weft_mr_prepare_grant(conn, &dma_range, owner, rights, &wr);
		if (!IS_ERR(mr))
			weft_mr_post_reg(mr, &wr);
	}
	if (IS_ERR(mr)) {
		weft_fail_errno(status, PTR_ERR(mr));
		return NULL;
	}
	mr->range = *range;
	return mr;
}

/* The caller may keep the MR on a list by mr->node. */
struct weft_mr *weft_mr_reg_grant(struct weft_conn *conn, const struct weft_range *range,
				  u32 rights, struct weft_status *status)
{
	return weft_mr_reg(conn, range, rights, false, status);
}

/* Let the peer fill a range, once. The MR is on conn->rndv_mrs until it is retired. */
struct weft_mr *weft_mr_reg_rndv(struct weft_conn *conn, const struct weft_range *range,
				 struct weft_status *status)
{
	struct weft_mr *mr = weft_mr_reg(conn, range, WEFT_WRITE, true, status);

	if (mr) {
		mr->rndv = true;
		list_add_tail(&mr->node, &conn->rndv_mrs);
		conn->rndv_bytes += range->len;
		conn->link->spent += range->len;
	}
	return mr;
}

/* The peer has invalidated @rkey. Returns whether that is a rendezvous MR, as it must be. */
bool weft_mr_invalidated(struct weft_conn *conn, u32 rkey)
{
	struct weft_mr *mr;

	list_for_each_entry(mr, &conn->rndv_mrs, node) {
		if (mr->rkey == rkey) {
			mr->valid = false;
			return true;
		}
	}
	return false;
}

void weft_mr_retire(struct weft_mr *mr)
{
	if (mr->rndv)
		mr->conn->rndv_bytes -= mr->range.len;
	list_move_tail(&mr->node, &mr->conn->retired_mrs);
}

/* An MR that the driver cannot destroy is harmless only once the QPs are gone. */
static bool weft_mr_kill(struct weft_mr *mr)
{
	if (!weft_mr_deregister(mr) && weft_conn_is_up(mr->conn)) {
		weft_conn_fail(mr->conn, WEFT_R_DEVICE);
		return false;
	}
	mr->ib = NULL;
	return true;
}

void weft_mrs_reap(struct weft_conn *conn)
{
	struct weft_mr *mr, *next;
	bool destroyed = false;
	LIST_HEAD(dead);

	list_for_each_entry_safe(mr, next, &conn->retired_mrs, node) {
		if (mr->registering)
			continue;
		if (conn->link->loopback) {
			xa_erase(&conn->link->mrs, mr->rkey);
		} else if (mr->valid) {
			if (!weft_mr_kill(mr))
				continue;
			destroyed = true;
			cond_resched();
		}
		list_move_tail(&mr->node, &dead);
	}
	if (destroyed && conn->device->driver->lazy_dereg)
		synchronize_rcu_expedited();

	list_for_each_entry_safe(mr, next, &dead, node) {
		if (mr->gone)
			mr->gone(mr);
		if (!mr->ib || conn->nr_spare_mrs == WEFT_SPARE_MRS) {
			weft_mr_destroy(mr);
		} else {
			list_add(&mr->node, &conn->spare_mrs);
			conn->nr_spare_mrs++;
		}
	}
}

/* The QPs are gone, and the upper layer has retired all its MRs. */
void weft_mrs_free(struct weft_conn *conn)
{
	struct weft_mr *mr, *next;

	weft_mrs_reap(conn);
	list_for_each_entry_safe(mr, next, &conn->spare_mrs, node)
		weft_mr_destroy(mr);
}
