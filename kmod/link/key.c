// SPDX-License-Identifier: GPL-2.0
/*
 * Keys: fast registrations in a link's protection domain.
 *
 * A retired key is destroyed, unless it was a loan that the
 * device has already invalidated. Those are kept, since making one takes a
 * firmware command on most hardware. Drivers read the ib_mr when REG_MR
 * executes, so no key goes before that has completed; its owner is then told.
 */
#include "internal.h"

#define WEFT_SPARE_KEYS		(2 * WEFT_MAX_PULLS)
#define WEFT_LOOP_KEY_SIZE	SZ_1G

static struct weft_key *weft_key_alloc(struct weft_link *link, u32 pages)
{
	struct weft_key *key = kzalloc(sizeof(*key), GFP_KERNEL);
	struct ib_mr *mr;

	if (!key)
		return ERR_PTR(-ENOMEM);
	mr = ib_alloc_mr(link->pd, IB_MR_TYPE_MEM_REG, pages);
	if (IS_ERR(mr)) {
		kfree(key);
		return ERR_CAST(mr);
	}
	INIT_LIST_HEAD(&key->node);
	key->mr = mr;
	return key;
}

static void weft_key_destroy(struct weft_key *key)
{
	if (key->mr)
		ib_dereg_mr(key->mr);
	kfree(key);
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
	*wr = (struct ib_reg_wr){
		.wr.opcode	= IB_WR_REG_MR,
		.mr		= key->mr,
		.key		= key->mr->rkey,
		.access		= access,
	};
	return key;
}

static u32 weft_loan_pages(const struct weft_link *link)
{
	return min_t(u32, link->device->key_pages, PFN_UP(WEFT_MAX_PULL) + 1);
}

/* The most that a loan covers, at any alignment. It is no less than a piece. */
u32 weft_loan_size(const struct weft_link *link)
{
	return link->loop ? WEFT_MAX_PULL : (weft_loan_pages(link) - 1) << PAGE_SHIFT;
}

/* A key through which the peer fills one piece or loan. The caller posts @wr. */
struct weft_key *weft_key_prepare_sink(struct weft_link *link, const struct weft_span *span,
				       struct ib_reg_wr *wr)
{
	struct weft_key *key = list_first_entry_or_null(&link->spare_keys, struct weft_key, node);

	if (key) {
		list_del_init(&key->node);
		link->nr_spare_keys--;
	} else {
		key = weft_key_alloc(link, weft_loan_pages(link));
	}
	return weft_key_prepare(key, span, IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE, wr);
}

static void weft_key_registered(struct weft_link *link, struct weft_work *work, bool ok)
{
	container_of(work, struct weft_key, registration)->registering = false;
}

/* On lane 0, so that it is valid before the frame that carries it arrives. */
static void weft_key_register(struct weft_link *link, struct weft_key *key, struct ib_reg_wr *wr)
{
	/* It changes nothing, but waits until all before it is safe from a retransmit. */
	struct ib_send_wr barrier = {
		.next			= &wr->wr,
		.opcode			= IB_WR_LOCAL_INV,
		.ex.invalidate_rkey	= key->old_rkey,
	};

	key->registering = true;
	key->registration.done = weft_key_registered;
	wr->wr.send_flags = IB_SEND_SIGNALED;
	weft_lane_post(link, link->lanes, link->device->driver->replays_reg ? &barrier : &wr->wr,
		       &key->registration);
}

/* How many keys can be granted or lent now. */
u32 weft_key_room(const struct weft_link *link)
{
	return link->loop ? U32_MAX : weft_lane_room(link, link->lanes) / 2;
}

/* The most that a key covers, counted from the start of its first page. */
u32 weft_key_size(const struct weft_link *link)
{
	return link->loop ? WEFT_LOOP_KEY_SIZE : link->device->key_pages << PAGE_SHIFT;
}

static struct weft_key *weft_key_prepare_grant(struct weft_link *link, const struct weft_span *span,
					       u32 rights, struct ib_reg_wr *wr)
{
	int access = 0;

	if (rights & WEFT_READ)
		access |= IB_ACCESS_REMOTE_READ;
	if (rights & WEFT_WRITE)
		access |= IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE;
	return weft_key_prepare(weft_key_alloc(link, weft_span_pages(span)), span, access, wr);
}

static struct weft_key *weft_key_make(struct weft_link *link, const struct weft_extent *extent,
				      u32 rights, bool loan, struct weft_status *status)
{
	struct weft_span span;
	struct ib_reg_wr wr;
	struct weft_key *key;

	if (link->loop && extent->region->no_cpu) {
		weft_fail(status, WEFT_R_NO_CPU);
		return NULL;
	}
	if (link->loop) {
		key = weft_loop_key(link);
	} else {
		if (weft_extent_span(extent, link->device->ib, &span, status))
			return NULL;
		key = loan ? weft_key_prepare_sink(link, &span, &wr) :
			     weft_key_prepare_grant(link, &span, rights, &wr);
		if (!IS_ERR(key))
			weft_key_register(link, key, &wr);
	}
	if (IS_ERR(key)) {
		weft_fail_errno(status, PTR_ERR(key));
		return NULL;
	}
	key->extent = *extent;
	return key;
}

/* The caller may keep the key on a list by its node. */
struct weft_key *weft_key_grant(struct weft_link *link, const struct weft_extent *extent,
				u32 rights, struct weft_status *status)
{
	return weft_key_make(link, extent, rights, false, status);
}

/* Let the peer fill an extent, once. The key is on link->loans until it is retired. */
struct weft_key *weft_key_lend(struct weft_link *link, const struct weft_extent *extent,
			       struct weft_status *status)
{
	struct weft_key *key = weft_key_make(link, extent, WEFT_WRITE, true, status);

	if (key)
		list_add_tail(&key->node, &link->loans);
	return key;
}

struct weft_key *weft_key_find_loan(struct weft_link *link, u32 rkey)
{
	struct weft_key *key;

	list_for_each_entry(key, &link->loans, node) {
		if (key->rkey == rkey)
			return key;
	}
	return NULL;
}

/* The peer has invalidated a key. Returns whether it was free to. */
bool weft_key_invalidated(struct weft_link *link, u32 rkey)
{
	struct weft_key *key = weft_key_find_loan(link, rkey);

	if (key)
		key->valid = false;
	return key;
}

void weft_key_retire(struct weft_link *link, struct weft_key *key)
{
	list_move_tail(&key->node, &link->retired_keys);
}

/* One that the driver cannot destroy is harmless only once the queue pairs are gone. */
static bool weft_key_kill(struct weft_link *link, struct weft_key *key)
{
	int err = ib_dereg_mr(key->mr);
	struct weft_status status;

	if (err && link->lanes->qp) {
		weft_fail_errno(&status, err);
		weft_link_fail_with(link, &status);
		return false;
	}
	key->mr = NULL;
	return true;
}

void weft_keys_reap(struct weft_link *link)
{
	struct weft_key *key, *next;
	bool destroyed = false;
	LIST_HEAD(dead);

	list_for_each_entry_safe(key, next, &link->retired_keys, node) {
		if (key->registering)
			continue;
		if (link->loop) {
			xa_erase(&link->keys, key->rkey);
		} else if (key->valid) {
			if (!weft_key_kill(link, key))
				continue;
			destroyed = true;
			cond_resched();
		}
		list_move_tail(&key->node, &dead);
	}
	if (destroyed && link->device->driver->lazy_dereg)
		synchronize_rcu_expedited();

	list_for_each_entry_safe(key, next, &dead, node) {
		if (key->gone)
			key->gone(key);
		if (!key->mr || link->nr_spare_keys == WEFT_SPARE_KEYS) {
			weft_key_destroy(key);
		} else {
			list_add(&key->node, &link->spare_keys);
			link->nr_spare_keys++;
		}
	}
}

/* The queue pairs are gone, and the upper layer has retired all its keys. */
void weft_keys_free(struct weft_link *link)
{
	struct weft_key *key, *next;

	weft_keys_reap(link);
	list_for_each_entry_safe(key, next, &link->spare_keys, node)
		weft_key_destroy(key);
	INIT_LIST_HEAD(&link->spare_keys);
	link->nr_spare_keys = 0;
}
