/* SPDX-License-Identifier: GPL-2.0 */
/* Quality of service: how much bulk is on the wire, and whose. Under the link's lock. */
#ifndef WEFT_QOS_H
#define WEFT_QOS_H

#include "link/core/link.h"

/* Returns whether @window has room. *@full tracks whether the window is draining. */
static inline bool weft_window_open(bool *full, u32 bytes, u32 window,
				    const struct weft_pacing *pacing, bool urgent)
{
	if (urgent)
		return bytes < window + pacing->chunk;
	*full = bytes >= window || (*full && pacing->bursts && bytes > window / 2);
	return !*full;
}

/* arbiter.c; the first two need no lock. */
void weft_arbiter_init(struct weft_arbiter *arbiter);
void weft_arbiter_exit(struct weft_arbiter *arbiter);
bool weft_arbiter_request(struct weft_conn *conn, const struct weft_pacing *pacing,
			  const struct weft_sched_attr *attr, u32 context);
void weft_arbiter_posted(struct weft_conn *conn, u32 len, u64 now);
void weft_arbiter_completed(struct weft_conn *conn, u32 len, u64 now);
void weft_arbiter_yield(struct weft_conn *conn);
void weft_arbiter_leave(struct weft_conn *conn);

/* pacing.c */
struct weft_pacing weft_pacing(const struct weft_conn *conn);
bool weft_pacing_allows(struct weft_conn *conn, const struct weft_pacing *pacing, bool urgent);
void weft_pacing_begin(struct weft_chunk *chunk);
void weft_pacing_end(const struct weft_chunk *chunk, bool ok);
void weft_pacing_low_latency(struct weft_link *link);
void weft_link_note_urgent(struct weft_link *link);

/* pause.c */
void weft_pause_init(struct weft_pause *pause);
void weft_link_pause(struct weft_link *link);
void weft_link_unpause(struct weft_link *link);
bool weft_link_paused(struct weft_link *link);

#endif
