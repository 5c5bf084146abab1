/* SPDX-License-Identifier: GPL-2.0 */
/* A link's data path, for the layers above: frames, keys and pieces. */
#ifndef WEFT_LINK_DATA_H
#define WEFT_LINK_DATA_H

#include "link/core/link.h"

/* tx.c */
void *weft_frame_add(struct weft_link *link, u8 type, u32 endpoint, size_t len);
void weft_frame_will_invalidate(struct weft_link *link, u32 rail, u32 rkey, size_t len);

/* Frames that can wait do so while this is false. Answers never wait. */
static inline bool weft_frame_room(const struct weft_link *link)
{
	return link->nr_backlog <= 1;
}

/* mr.c */
u32 weft_loan_size(const struct weft_link *link);
u32 weft_key_room(const struct weft_rail *rail);
u32 weft_loans_advised(const struct weft_link *link);
struct weft_rail *weft_loan_rail(const struct weft_link *link);
struct weft_key *weft_key_grant(struct weft_rail *rail, const struct weft_extent *extent,
				u32 rights, struct weft_status *status);
struct weft_key *weft_key_lend(struct weft_rail *rail, const struct weft_extent *extent,
			       struct weft_status *status);
void weft_key_retire(struct weft_key *key);

/* chunk.c */
bool weft_piece_place(struct weft_link *link, struct weft_piece *piece, unsigned long slots,
		      const struct weft_urgency *urgency);
int weft_piece_post(struct weft_piece *piece, struct weft_status *status);

/* poll.c; weft_link_poll() takes the lock. */
void weft_link_post(struct weft_link *link);
void weft_link_poll(struct weft_link *link);

#endif
