/* SPDX-License-Identifier: GPL-2.0 */
/* What exists only for one driver, or for tests. */
#ifndef WEFT_LINK_QUIRKS_H
#define WEFT_LINK_QUIRKS_H

#include "link/core/link.h"

/* table.c */
const struct weft_driver *weft_driver_find(const struct ib_device *ib);

/* rxe.c */
void weft_witness_add(struct weft_piece *piece, struct ib_send_wr *last);
bool weft_witness_confirm(const struct weft_piece *piece);
void weft_rxe_plan_read_lanes(struct weft_rail *rail);
unsigned long weft_rxe_read_lanes(const struct weft_piece *piece);
struct ib_send_wr *weft_rxe_guard_reg(const struct weft_key *key, struct ib_send_wr *barrier,
				      struct ib_reg_wr *wr);
int weft_rxe_track_key(struct weft_key *key);
void weft_rxe_untrack_key(struct weft_key *key);
bool weft_key_trespassed(struct weft_rail *rail, u32 rkey);
void weft_await_linkwatch(void);

static inline bool weft_piece_needs_witness(const struct weft_piece *piece)
{
	return piece->read && piece->rail->device->driver->reads_lie;
}

/* Whether it is a READ that the driver must not mix with other work. One packet is safe. */
static inline bool weft_piece_apart(const struct weft_piece *piece)
{
	const struct weft_rail *rail = piece->rail;

	return piece->read && rail->read_lanes < rail->nr_lanes &&
	       piece->local.len > le16_to_cpu(rail->greeting.mtu);
}

/* siw.c */
void weft_walk_await(const struct weft_device *device);
int weft_walk_init(void);
void weft_walk_exit(void);

/* strict.c */
void weft_strict_set_limits(struct weft_device *device);
bool weft_strict_refuses(const struct weft_device *device, const struct weft_lane *lane,
			 const struct ib_send_wr *wr);

/* fault_inject.c */
extern atomic_t weft_break_after;
extern atomic_t weft_hollow_reads;

bool weft_rail_trip(struct weft_rail *rail);
void weft_reads_hollow(struct ib_send_wr *first);
void weft_trip_init(void);
void weft_trip_exit(void);

/* One step of a rail, which a test may have asked to break. */
static inline bool weft_rail_trips(struct weft_rail *rail)
{
	return unlikely(atomic_read(&weft_break_after) > 0) && weft_rail_trip(rail);
}

#endif
