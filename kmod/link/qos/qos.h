/* SPDX-License-Identifier: GPL-2.0 */
/* Quality of service: how much bulk is on the wire, and whose. Under the link's lock. */
#ifndef WEFT_LINK_QOS_H
#define WEFT_LINK_QOS_H

#include "link/core/link.h"

/* Returns whether a window has room, and keeps track of whether it is draining. */
static inline bool weft_window_open(bool *full, u32 bytes, u32 window, const struct weft_pace *pace,
				    bool urgent)
{
	if (urgent)
		return bytes < window + pace->piece;
	*full = bytes >= window || (*full && pace->bursts && bytes > window / 2);
	return !*full;
}

/* arbiter.c; the first two need no lock. */
void weft_gate_init(struct weft_gate *gate);
void weft_gate_exit(struct weft_gate *gate);
bool weft_gate_ask(struct weft_rail *rail, const struct weft_pace *pace,
		   const struct weft_urgency *urgency, u32 context);
void weft_gate_pass(struct weft_rail *rail, u32 len, u64 now);
void weft_gate_return(struct weft_rail *rail, u32 len, u64 now);
void weft_gate_step_back(struct weft_rail *rail);
void weft_gate_leave(struct weft_rail *rail);

/* pacing.c */
struct weft_pace weft_pace(const struct weft_rail *rail);
bool weft_pace_allows(struct weft_rail *rail, const struct weft_pace *pace, bool urgent);
void weft_pace_begin(struct weft_piece *piece);
void weft_pace_end(const struct weft_piece *piece, bool ok);
void weft_pace_tighten(struct weft_link *link);
void weft_link_hurry(struct weft_link *link);

/* pause.c */
void weft_pause_init(struct weft_pause *pause);
void weft_link_pause(struct weft_link *link);
void weft_link_unpause(struct weft_link *link);
bool weft_link_paused(struct weft_link *link);

#endif
