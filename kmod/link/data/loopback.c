// SPDX-License-Identifier: GPL-2.0
/*
 * Loops: links within this node. Frames come straight back, a key is an entry
 * in a table, and the CPU copies a piece from page to page. Each context that
 * connects has its own, so unrelated processes share no lock.
 *
 * Bulk is copied without the lock, by all who wait on the loop at once, or by a
 * worker. The keys stay meanwhile, for the same reason as under a NIC: none is
 * retired before its pieces have ended, or the link has been torn down.
 */
#include <linux/sched/clock.h>

#include "queues.h"

#define WEFT_LOOP_TURNS		64

struct weft_key *weft_loop_key(struct weft_link *link, struct weft_context *owner)
{
	struct weft_key *key = weft_context_zalloc(owner, sizeof(*key));

	if (!key || weft_context_xa_alloc(owner, &link->keys, &key->rkey, key, &link->next_key)) {
		kvfree(key);
		return ERR_PTR(-ENOMEM);
	}
	INIT_LIST_HEAD(&key->node);
	key->rail = link->lead;
	return key;
}

static void weft_piece_copy(struct weft_piece *piece)
{
	if (piece->read)
		weft_extent_copy(&piece->local, &piece->far);
	else
		weft_extent_copy(&piece->far, &piece->local);
}

static struct weft_piece *weft_piece_pop(struct list_head *pieces)
{
	struct weft_piece *piece = list_first_entry_or_null(pieces, struct weft_piece, work.node);

	if (piece)
		list_del(&piece->work.node);
	return piece;
}

int weft_loop_post(struct weft_link *link, struct weft_piece *piece)
{
	const struct weft_key *key = xa_load(&link->keys, piece->rkey);

	if (WARN_ON_ONCE(!key || !weft_range_fits(piece->iova, piece->local.len, key->extent.len)))
		return -EINVAL;
	piece->far = (struct weft_extent){
		key->extent.region, key->extent.offset + piece->iova, piece->local.len,
	};
	weft_piece_begin(piece);

	/* At once, so that it has landed before the frames behind it. */
	if (!piece->bulk)
		weft_piece_copy(piece);
	list_add_tail(&piece->work.node, piece->bulk ? &link->to_copy : &link->copied);
	return 0;
}

/* Returns whether there was anything to deliver. */
static bool weft_loop_deliver(struct weft_link *link)
{
	bool any = !list_empty(&link->copied) || !list_empty(&link->lead->retired_keys);
	struct weft_piece *piece;

	while ((piece = weft_piece_pop(&link->copied)))
		weft_piece_end(piece, true);
	weft_keys_reap(link->lead);
	return weft_packet_loop_back(link) || any;
}

/* Both ends take turns. A stream can go on for very long, so the pollers do the rest. */
void weft_loop_flush(struct weft_link *link)
{
	int turns = WEFT_LOOP_TURNS;

	do {
		cond_resched();
		weft_handlers->pump(link);
	} while (!weft_link_failed(link) && weft_loop_deliver(link) && --turns);

	if ((!turns || !list_empty(&link->to_copy)) && !link->fired)
		weft_link_fire(link);
	/* A new one costs next to nothing, so it does not linger. */
	if (!link->users)
		weft_link_fail(link, WEFT_R_DISCONNECTED, 0);
}

/* Copy one piece, if there is one, and take the next turns. */
void weft_loop_poll(struct weft_link *link)
{
	struct weft_piece *piece;
	u64 began;

	if (!weft_link_fired(link)) {
		cpu_relax();
		return;
	}
	weft_link_lock(link);
	piece = weft_link_usable(link) ? weft_piece_pop(&link->to_copy) : NULL;
	WRITE_ONCE(link->fired, !list_empty(&link->to_copy));
	if (!piece) {
		weft_link_post(link);
		weft_link_unlock(link);
		return;
	}
	link->copiers++;
	weft_link_unlock(link);

	began = local_clock();
	weft_piece_copy(piece);
	piece->cpu_time = local_clock() - began;

	weft_link_lock(link);
	weft_piece_end(piece, true);
	WRITE_ONCE(link->copiers, link->copiers - 1);
	if (link->state == WEFT_LINK_DOWN)
		wake_up(&link->event_wait);
	weft_link_post(link);
	weft_link_unlock(link);
}

void weft_loop_free(struct weft_link *link)
{
	struct weft_piece *piece;

	wait_event(link->event_wait, !READ_ONCE(link->copiers));
	weft_link_lock(link);
	list_splice_init(&link->copied, &link->to_copy);
	while ((piece = weft_piece_pop(&link->to_copy)))
		weft_piece_end(piece, false);
	weft_keys_free(link->lead);
	link->rails_up = 0;
	link->lead = NULL;
	kvfree(link->rails[0]);
	link->rails[0] = NULL;
	weft_link_unlock(link);
}
