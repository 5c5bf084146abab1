// SPDX-License-Identifier: GPL-2.0
/*
 * Windows: the part of a plain pointer that is moving, pinned for that long.
 *
 * An address space's windows share what its regions leave of RLIMIT_MEMLOCK.
 * One that is lent to a peer goes only when the peer's sender has had a window
 * of its own. Were they to compete, two processes that send to each other could
 * each lend all they have. So lent windows get one half, and the rest the other.
 */
#include <linux/slab.h>

#include "pin.h"

#define WEFT_WINDOW_PAGES	(PFN_UP(SZ_1M) + 1)
#define WEFT_MAX_PASSED		8

/* Found by its notifier, which hears nothing. */
struct weft_space {
	struct mmu_notifier notifier;
	spinlock_t lock;		/* guards the rest, which is indexed by "lent" */
	unsigned long pages[2];
	struct list_head claims[2];
};

static struct weft_space *to_space(struct mmu_notifier *notifier)
{
	return container_of(notifier, struct weft_space, notifier);
}

static struct mmu_notifier *weft_space_alloc(struct mm_struct *mm)
{
	struct weft_space *space = kzalloc(sizeof(*space), GFP_KERNEL_ACCOUNT);

	if (!space)
		return ERR_PTR(-ENOMEM);
	spin_lock_init(&space->lock);
	INIT_LIST_HEAD(&space->claims[false]);
	INIT_LIST_HEAD(&space->claims[true]);
	return &space->notifier;
}

static void weft_space_free(struct mmu_notifier *notifier)
{
	kfree(to_space(notifier));
}

static const struct mmu_notifier_ops weft_space_ops = {
	.alloc_notifier	= weft_space_alloc,
	.free_notifier	= weft_space_free,
};

int weft_space_get(struct weft_context *ctx)
{
	struct mmu_notifier *notifier = mmu_notifier_get(&weft_space_ops, ctx->mm);

	if (!IS_ERR(notifier))
		ctx->space = to_space(notifier);
	return PTR_ERR_OR_ZERO(notifier);
}

void weft_space_put(struct weft_space *space)
{
	if (space)
		mmu_notifier_put(&space->notifier);
}

/* Returns false if it has to wait. */
static bool weft_claim_serve(struct weft_space *space, struct weft_claim *claim)
{
	atomic64_t *pinned = &claim->ctx->mm->pinned_vm;
	s64 fixed = atomic64_read(pinned) - space->pages[false] - space->pages[true];
	s64 half = max_t(s64, READ_ONCE(claim->ctx->memlock) - fixed, 0) / 2;
	u32 head = offset_in_page(claim->addr);
	/* Room for two, so that one is pinned while the other moves. */
	u32 most = min_t(s64, DIV_ROUND_UP_ULL(half, 2), WEFT_WINDOW_PAGES);
	u64 len = most ? min3(claim->len, (u64)SZ_1M, (u64)most * PAGE_SIZE - head) : 0;

	claim->pages = len ? PFN_UP(head + len) : 0;
	if (len && space->pages[claim->lent] + claim->pages > half)
		return false;
	claim->len = len;
	space->pages[claim->lent] += claim->pages;
	atomic64_add(claim->pages, pinned);
	return true;
}

static void weft_claims_serve(struct weft_space *space, bool lent)
{
	struct weft_claim *claim, *next;

	lockdep_assert_held(&space->lock);

	list_for_each_entry_safe(claim, next, &space->claims[lent], node) {
		if (!weft_claim_serve(space, claim))
			break;
		list_del_init(&claim->node);
		weft_chore_add(claim->ctx, claim->chore);
	}
}

/* It goes ahead of lower priorities, but none is passed for ever. */
void weft_claim_enter(struct weft_claim *claim)
{
	struct weft_space *space = claim->ctx->space;
	struct list_head *behind = &space->claims[claim->lent];
	struct weft_claim *ahead;

	spin_lock(&space->lock);
	list_for_each_entry_reverse(ahead, &space->claims[claim->lent], node) {
		if (ahead->priority >= claim->priority || ahead->passed == WEFT_MAX_PASSED)
			break;
		ahead->passed++;
		behind = &ahead->node;
	}
	list_add_tail(&claim->node, behind);
	weft_claims_serve(space, claim->lent);
	spin_unlock(&space->lock);
}

/* Returns false if it is too late, and the chore will run. */
bool weft_claim_withdraw(struct weft_claim *claim)
{
	struct weft_space *space = claim->ctx->space;
	bool waiting;

	spin_lock(&space->lock);
	waiting = !list_empty(&claim->node);
	list_del_init(&claim->node);
	weft_claims_serve(space, claim->lent);
	spin_unlock(&space->lock);
	return waiting;
}

static void weft_space_refund(struct weft_context *ctx, bool lent, unsigned long pages)
{
	struct weft_space *space = ctx->space;

	spin_lock(&space->lock);
	space->pages[lent] -= pages;
	atomic64_sub(pages, &ctx->mm->pinned_vm);
	weft_claims_serve(space, lent);
	spin_unlock(&space->lock);
}

static void weft_window_free(struct weft_object *object)
{
	struct weft_region *window = to_region(object);

	weft_region_unpin(window);
	weft_space_refund(object->ctx, window->lent, window->nr_pages);
	weft_region_free(window);
}

static const struct weft_object_type weft_window_type = { .free = weft_window_free };

/* For the claim's chore. */
struct weft_region *weft_claim_pin(struct weft_claim *claim, u32 rights, struct weft_status *status)
{
	struct weft_context *ctx = claim->ctx;
	struct weft_region *window;

	if (!claim->pages) {
		weft_fail(status, WEFT_R_MEMLOCK, 2 * PAGE_SIZE,
			  (u64)READ_ONCE(ctx->memlock) << PAGE_SHIFT,
			  atomic64_read(&ctx->mm->pinned_vm) << PAGE_SHIFT);
		return NULL;
	}
	window = weft_pointer_pin(ctx, claim->addr, claim->len, rights, status);
	if (!window) {
		weft_space_refund(ctx, claim->lent, claim->pages);
		return NULL;
	}
	window->window = true;
	window->lent = claim->lent;
	weft_object_init(&window->object, &weft_window_type, ctx);
	weft_region_count(window);
	return window;
}
