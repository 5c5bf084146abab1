// SPDX-License-Identifier: GPL-2.0
/*
 * Keys: fast registrations in a rail's protection domain.
 *
 * A retired key is destroyed, unless it was a loan that the
 * device has already invalidated. Those are kept, since making one takes a
 * firmware command on most hardware. Drivers read the ib_mr when REG_MR
 * executes, so no key goes before that has completed; its owner is then told.
 */
#include "link/quirks/quirks.h"
#include "queues.h"

#define WEFT_SPARE_KEYS		(2 * WEFT_MAX_PULLS)
#define WEFT_SPEED_LASTS	(4 * HZ)

/* Returns whether the driver has destroyed the registration. */
static bool weft_key_deregister(struct weft_key *key)
{
	if (key->rail->device->driver->invalidates_any)
		weft_rxe_untrack_key(key);
	return !ib_dereg_mr(key->mr);
}

static void weft_key_destroy(struct weft_key *key)
{
	if (key->mr)
		weft_key_deregister(key);
	kvfree(key);
}

static struct weft_key *weft_key_alloc(struct weft_rail *rail, u32 pages,
				       struct weft_context *payer)
{
	struct weft_key *key = weft_context_zalloc(payer, sizeof(*key));
	struct ib_mr *mr;

	if (!key)
		return ERR_PTR(-ENOMEM);
	mr = ib_alloc_mr(rail->pd, IB_MR_TYPE_MEM_REG, pages);
	if (IS_ERR(mr)) {
		kvfree(key);
		return ERR_CAST(mr);
	}
	INIT_LIST_HEAD(&key->node);
	key->rail = rail;
	key->mr = mr;
	if (rail->device->driver->invalidates_any && weft_rxe_track_key(key)) {
		weft_key_destroy(key);
		return ERR_PTR(-ENOMEM);
	}
	return key;
}

static int weft_key_map(struct weft_key *key, const struct weft_span *span)
{
	u32 pages = weft_span_pages(span);
	struct ib_mr *mr = key->mr;
	struct scatterlist *list;
	int mapped;
	u64 dma;

	list = kvmalloc_array(pages, sizeof(*list), GFP_KERNEL);
	if (!list)
		return -ENOMEM;
	sg_init_table(list, pages);
	for (u32 i = 0; i < pages; i++) {
		sg_dma_len(&list[i]) = weft_span_page(span, i, &dma);
		sg_dma_address(&list[i]) = dma;
	}
	mapped = ib_map_mr_sg(mr, list, pages, NULL, PAGE_SIZE);
	kvfree(list);
	if (mapped != pages || mr->length != span->len)
		return mapped < 0 ? mapped : -EINVAL;

	/* By default it is a DMA address, which on rxe and siw is a kernel address. */
	mr->iova = (get_random_u64() & GENMASK_ULL(61, PAGE_SHIFT)) | span->head;
	key->old_rkey = mr->rkey;
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	return 0;
}

/* Returns @key, which @wr makes valid once it is posted, or an error having freed it. */
static struct weft_key *weft_key_prepare(struct weft_key *key, const struct weft_span *span,
					 int access, struct ib_reg_wr *wr)
{
	int err;

	if (IS_ERR(key))
		return key;
	err = weft_key_map(key, span);
	if (err) {
		weft_key_destroy(key);
		return ERR_PTR(err);
	}

	key->valid = true;
	key->rkey = key->mr->rkey;
	key->iova = key->mr->iova;
	key->gone = NULL;
	key->loan = false;
	*wr = (struct ib_reg_wr){
		.wr.opcode	= IB_WR_REG_MR,
		.mr		= key->mr,
		.key		= key->mr->rkey,
		.access		= access,
	};
	return key;
}

static u32 weft_loan_pages(u32 key_pages)
{
	return min_t(u32, key_pages, PFN_UP(WEFT_MAX_PULL) + 1);
}

/* The most that a loan covers, at any alignment. Any device can register a piece. */
u32 weft_loan_size(const struct weft_link *link)
{
	if (link->nr_ways > 1)
		return WEFT_MAX_PIECE;
	return (weft_loan_pages(link->key_size >> PAGE_SHIFT) - 1) << PAGE_SHIFT;
}

/* A key through which the peer fills one piece or loan. The caller posts @wr. */
struct weft_key *weft_key_prepare_sink(struct weft_rail *rail, const struct weft_span *span,
				       struct ib_reg_wr *wr)
{
	struct weft_key *key = list_first_entry_or_null(&rail->spare_keys, struct weft_key, node);

	if (key) {
		list_del_init(&key->node);
		rail->nr_spare_keys--;
	} else {
		key = weft_key_alloc(rail, weft_loan_pages(rail->device->key_pages), NULL);
	}
	return weft_key_prepare(key, span, IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE, wr);
}

static void weft_key_registered(struct weft_rail *rail, struct weft_work *work, bool ok)
{
	struct weft_key *key = container_of(work, struct weft_key, registration);

	key->registering = false;
	weft_packet_let_go(key->herald);
}

/* It must be valid before the frame that carries it arrives. On the lead, lane 0 sees to that. */
static void weft_key_register(struct weft_key *key, struct ib_reg_wr *wr)
{
	struct weft_rail *rail = key->rail;
	struct ib_send_wr *first = &wr->wr, barrier;

	key->herald = rail == rail->link->lead ? NULL : weft_packet_hold(rail->link);
	key->registering = true;
	key->registration.done = weft_key_registered;
	wr->wr.send_flags = IB_SEND_SIGNALED;
	if (rail->device->driver->replays_reg)
		first = weft_rxe_guard_reg(key, &barrier, wr);
	weft_lane_post(rail, &rail->lanes[WEFT_CTRL_QP], first, &key->registration);
}

/* How many keys can be granted or lent now. */
u32 weft_key_room(const struct weft_rail *rail)
{
	return rail->link->loop ? U32_MAX : weft_lane_room(rail, &rail->lanes[WEFT_CTRL_QP]) / 2;
}

static bool weft_rail_speed_known(const struct weft_rail *rail)
{
	return rail->peer_speed && time_before(jiffies, rail->peer_speed_at + WEFT_SPEED_LASTS);
}

/* The most that one endpoint should have. A loan stays on its rail, so a guess must stay small. */
u32 weft_loans_advised(const struct weft_link *link)
{
	u32 rails = hweight_long(link->rails_up);
	const struct weft_rail *rail;

	weft_for_each_rail(rail, link, rails > 1 ? link->rails_up : 0) {
		if (!weft_rail_speed_known(rail))
			return 2 * rails;
	}
	return WEFT_MAX_PULLS;
}

/* When a further loan would be filled. A rail of unknown speed is tried with one at a time. */
static u64 weft_loan_wait(const struct weft_rail *rail)
{
	u64 bytes = (u64)rail->lent + WEFT_MAX_PIECE;

	if (weft_rail_speed_known(rail))
		return div_u64(bytes << 16, rail->peer_speed);
	return rail->lent ? BIT_ULL(62) + bytes : 0;
}

/* NULL if none has room. */
struct weft_rail *weft_loan_rail(const struct weft_link *link)
{
	struct weft_rail *rail, *best = weft_rail_prefer(link, weft_rails_usable(link));

	weft_for_each_rail(rail, link, best ? weft_rails_usable(link) & ~BIT(best->slot) : 0) {
		if (weft_loan_wait(rail) < weft_loan_wait(best))
			best = rail;
	}
	return best && weft_key_room(best) ? best : NULL;
}

static struct weft_key *weft_key_prepare_grant(struct weft_rail *rail, const struct weft_span *span,
					       struct weft_context *owner, u32 rights,
					       struct ib_reg_wr *wr)
{
	struct weft_key *key = weft_key_alloc(rail, weft_span_pages(span), owner);
	int access = 0;

	if (rights & WEFT_READ)
		access |= IB_ACCESS_REMOTE_READ;
	if (rights & WEFT_WRITE)
		access |= IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE;
	return weft_key_prepare(key, span, access, wr);
}

static struct weft_key *weft_key_make(struct weft_rail *rail, const struct weft_extent *extent,
				      u32 rights, bool loan, struct weft_status *status)
{
	struct weft_context *owner = extent->region->object.ctx;
	struct weft_span span;
	struct ib_reg_wr wr;
	struct weft_key *key;

	if (rail->link->loop && extent->region->no_cpu) {
		weft_fail(status, WEFT_R_NO_CPU);
		return NULL;
	}
	if (rail->link->loop) {
		key = weft_loop_key(rail->link, owner);
	} else {
		if (weft_extent_span(extent, rail->device->ib, rights & WEFT_WRITE, &span, status))
			return NULL;
		key = loan ? weft_key_prepare_sink(rail, &span, &wr) :
			     weft_key_prepare_grant(rail, &span, owner, rights, &wr);
		if (!IS_ERR(key))
			weft_key_register(key, &wr);
	}
	if (IS_ERR(key)) {
		weft_fail_errno(status, PTR_ERR(key));
		return NULL;
	}
	key->extent = *extent;
	return key;
}

/* The caller may keep the key on a list by its node. */
struct weft_key *weft_key_grant(struct weft_rail *rail, const struct weft_extent *extent,
				u32 rights, struct weft_status *status)
{
	return weft_key_make(rail, extent, rights, false, status);
}

/* Let the peer fill an extent, once. The key is on rail->loans until it is retired. */
struct weft_key *weft_key_lend(struct weft_rail *rail, const struct weft_extent *extent,
			       struct weft_status *status)
{
	struct weft_key *key = weft_key_make(rail, extent, WEFT_WRITE, true, status);

	if (key) {
		key->loan = true;
		list_add_tail(&key->node, &rail->loans);
		rail->lent += extent->len;
		rail->link->spent += extent->len;
	}
	return key;
}

/* The peer has invalidated a key. Returns whether it was free to. */
bool weft_key_invalidated(struct weft_rail *rail, u32 rkey)
{
	struct weft_key *key;

	list_for_each_entry(key, &rail->loans, node) {
		if (key->rkey == rkey) {
			key->valid = false;
			return true;
		}
	}
	return false;
}

void weft_key_retire(struct weft_key *key)
{
	if (key->loan)
		key->rail->lent -= key->extent.len;
	list_move_tail(&key->node, &key->rail->retired_keys);
}

/* One that the driver cannot destroy is harmless only once the queue pairs are gone. */
static bool weft_key_kill(struct weft_key *key)
{
	if (!weft_key_deregister(key) && weft_rail_is_up(key->rail)) {
		weft_rail_fail(key->rail, WEFT_R_DEVICE);
		return false;
	}
	key->mr = NULL;
	return true;
}

void weft_keys_reap(struct weft_rail *rail)
{
	struct weft_key *key, *next;
	bool destroyed = false;
	LIST_HEAD(dead);

	list_for_each_entry_safe(key, next, &rail->retired_keys, node) {
		if (key->registering)
			continue;
		if (rail->link->loop) {
			xa_erase(&rail->link->keys, key->rkey);
		} else if (key->valid) {
			if (!weft_key_kill(key))
				continue;
			destroyed = true;
			cond_resched();
		}
		list_move_tail(&key->node, &dead);
	}
	if (destroyed && rail->device->driver->lazy_dereg)
		synchronize_rcu_expedited();

	list_for_each_entry_safe(key, next, &dead, node) {
		if (key->gone)
			key->gone(key);
		if (!key->mr || rail->nr_spare_keys == WEFT_SPARE_KEYS) {
			weft_key_destroy(key);
		} else {
			list_add(&key->node, &rail->spare_keys);
			rail->nr_spare_keys++;
		}
	}
}

/* The queue pairs are gone, and the upper layer has retired all its keys. */
void weft_keys_free(struct weft_rail *rail)
{
	struct weft_key *key, *next;

	weft_keys_reap(rail);
	list_for_each_entry_safe(key, next, &rail->spare_keys, node)
		weft_key_destroy(key);
}
