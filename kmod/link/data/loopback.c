// SPDX-License-Identifier: GPL-2.0
/*
 * Loopback links: links within this node. Frames come straight back, an MR is an entry in a
 * table, and the CPU copies a chunk from page to page. Each context that connects has its own
 * loopback link, so unrelated processes share no lock.
 *
 * Bulk is copied without the lock, by all threads that wait on the link at once, or by a
 * worker. The MRs stay meanwhile, for the same reason as with a NIC: no MR is retired before
 * its chunks have ended, or the link has been torn down.
 */
#include <linux/sched/clock.h>

#include "queues.h"

#define WEFT_LOOPBACK_TURNS	64

struct weft_mr *weft_loopback_mr(struct weft_link *link, struct weft_context *owner)
{
	struct weft_mr *mr = weft_context_zalloc(owner, sizeof(*mr));

	if (!mr || weft_context_xa_alloc(owner, &link->mrs, &mr->rkey, mr, &link->next_mr)) {
		kvfree(mr);
		return ERR_PTR(-ENOMEM);
	}
	INIT_LIST_HEAD(&mr->node);
	mr->conn = link->primary;
	return mr;
}

static void weft_chunk_copy(struct weft_chunk *chunk)
{
	if (chunk->read)
		weft_range_copy(&chunk->local, &chunk->far);
	else
		weft_range_copy(&chunk->far, &chunk->local);
}

static struct weft_chunk *weft_chunk_pop(struct list_head *chunks)
{
	struct weft_chunk *chunk = list_first_entry_or_null(chunks, struct weft_chunk,
							    send_req.node);

	if (chunk)
		list_del(&chunk->send_req.node);
	return chunk;
}

int weft_loopback_post(struct weft_link *link, struct weft_chunk *chunk)
{
	const struct weft_mr *mr = xa_load(&link->mrs, chunk->rkey);

	if (WARN_ON_ONCE(!mr || !weft_range_fits(chunk->iova, chunk->local.len, mr->range.len)))
		return -EINVAL;
	chunk->far = (struct weft_range){
		mr->range.region, mr->range.offset + chunk->iova, chunk->local.len,
	};
	weft_chunk_begin(chunk);

	/* Copy a short chunk at once, so that it has landed before the frames behind it. */
	if (!chunk->bulk)
		weft_chunk_copy(chunk);
	list_add_tail(&chunk->send_req.node, chunk->bulk ? &link->to_copy : &link->copied);
	return 0;
}

/* Returns whether there was anything to deliver. */
static bool weft_loopback_deliver(struct weft_link *link)
{
	bool any = !list_empty(&link->copied) || !list_empty(&link->primary->retired_mrs);
	struct weft_chunk *chunk;

	while ((chunk = weft_chunk_pop(&link->copied)))
		weft_chunk_end(chunk, true);
	weft_mrs_reap(link->primary);
	return weft_packet_loopback(link) || any;
}

/* Send and deliver in turn. A stream can go on for very long, so the pollers do the rest. */
void weft_loopback_run(struct weft_link *link)
{
	int turns = WEFT_LOOPBACK_TURNS;

	do {
		cond_resched();
		weft_handlers->tx_run(link);
	} while (!weft_link_failed(link) && weft_loopback_deliver(link) && --turns);

	if ((!turns || !list_empty(&link->to_copy)) && !link->scheduled)
		weft_link_schedule(link);
	/* A new loopback link costs next to nothing, so an unused one does not linger. */
	if (!link->nr_endpoints)
		weft_link_fail(link, WEFT_R_DISCONNECTED, 0);
}

/* Copy one chunk, if any is queued, and then send and deliver. */
void weft_loopback_poll(struct weft_link *link)
{
	struct weft_chunk *chunk;
	u64 began;

	if (!weft_link_scheduled(link)) {
		cpu_relax();
		return;
	}
	weft_link_lock(link);
	chunk = weft_link_usable(link) ? weft_chunk_pop(&link->to_copy) : NULL;
	WRITE_ONCE(link->scheduled, !list_empty(&link->to_copy));
	if (!chunk) {
		weft_link_post(link);
		weft_link_unlock(link);
		return;
	}
	link->copiers++;
	weft_link_unlock(link);

	began = local_clock();
	weft_chunk_copy(chunk);
	chunk->cpu_time = local_clock() - began;

	weft_link_lock(link);
	weft_chunk_end(chunk, true);
	WRITE_ONCE(link->copiers, link->copiers - 1);
	if (link->state == WEFT_LINK_DOWN)
		wake_up(&link->event_wait);
	weft_link_post(link);
	weft_link_unlock(link);
}

void weft_loopback_free(struct weft_link *link)
{
	struct weft_chunk *chunk;

	wait_event(link->event_wait, !READ_ONCE(link->copiers));
	weft_link_lock(link);
	list_splice_init(&link->copied, &link->to_copy);
	while ((chunk = weft_chunk_pop(&link->to_copy)))
		weft_chunk_end(chunk, false);
	weft_mrs_free(link->primary);
	link->conns_up = 0;
	link->primary = NULL;
	kvfree(link->conns[0]);
	link->conns[0] = NULL;
	weft_link_unlock(link);
}
