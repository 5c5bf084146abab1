/* SPDX-License-Identifier: GPL-2.0 */
#ifndef WEFT_GATE_H
#define WEFT_GATE_H

#include <linux/spinlock.h>
#include <linux/workqueue.h>

#include "gauge.h"
#include "line.h"

/* Contexts whose numbers are this far apart have one share between them. */
#define WEFT_GATE_SHARES	128

struct weft_rail;

/* How bulk should go out on a rail now. In bytes. */
struct weft_pace {
	u32 piece;
	u32 window;		/* of its way */
	u32 gate;		/* of its device */
	bool bursts;		/* a full window is to drain by half before it is filled */
	bool one_lane;		/* so that it takes only one turn among the queue pairs */
};

/* What all the rails of a device pass their bulk through. */
struct weft_gate {
	unsigned long urgent_until;	/* under no lock */
	spinlock_t lock;		/* guards the rest, and every rail's pass */
	struct weft_gauge gauge;
	struct weft_pace pace;
	bool full;
	bool moved;			/* since the keeper last looked */
	struct list_head passes;	/* that have bytes */
	struct delayed_work keeper;
	struct weft_line line;
	struct weft_share shares[WEFT_GATE_SHARES];
};

/* A rail's dealings with its gate. */
struct weft_pass {
	struct list_head node;
	struct weft_ticket ticket;
	struct weft_turn turn;
	u32 bytes;			/* that count against the gate */
	unsigned long moved_at;
	bool stalled;
	/* Under the link's lock. */
	bool asked;			/* since it last stepped back, or still waits */
	bool refused;			/* since it last stepped back */
};

/* Returns whether a window has room, and keeps track of whether it is draining. */
static inline bool weft_window_open(bool *full, u32 bytes, u32 window, const struct weft_pace *pace,
				    bool urgent)
{
	if (urgent)
		return bytes < window + pace->piece;
	*full = bytes >= window || (*full && pace->bursts && bytes > window / 2);
	return !*full;
}

void weft_gate_init(struct weft_gate *gate);
void weft_gate_exit(struct weft_gate *gate);

/* Under the lock of the rail's link. */
bool weft_gate_ask(struct weft_rail *rail, const struct weft_pace *pace,
		   const struct weft_urgency *urgency, u32 context);
void weft_gate_pass(struct weft_rail *rail, u32 len, u64 now);
void weft_gate_return(struct weft_rail *rail, u32 len, u64 now);
void weft_gate_step_back(struct weft_rail *rail);
void weft_gate_leave(struct weft_rail *rail);

#endif
