/* SPDX-License-Identifier: GPL-2.0 */
/* A link's data path, for the layers above: frames, MRs and chunks. */
#ifndef WEFT_DATA_H
#define WEFT_DATA_H

#include "link/core/link.h"

/* tx.c */
void *weft_frame_add(struct weft_link *link, u8 type, u32 endpoint, size_t len);
void weft_frame_will_invalidate(struct weft_link *link, u32 conn, u32 rkey, size_t len);

/* Frames that can wait do so while this is false. Replies never wait. */
static inline bool weft_frame_room(const struct weft_link *link)
{
	return link->nr_backlog <= 1;
}

/* mr.c */
u32 weft_rndv_mr_size(const struct weft_link *link);
u32 weft_mr_room(const struct weft_conn *conn);
u32 weft_rndv_mr_limit(const struct weft_link *link);
struct weft_conn *weft_rndv_conn(const struct weft_link *link);
struct weft_mr *weft_mr_reg_grant(struct weft_conn *conn, const struct weft_range *range,
				  u32 rights, struct weft_status *status);
struct weft_mr *weft_mr_reg_rndv(struct weft_conn *conn, const struct weft_range *range,
				 struct weft_status *status);
void weft_mr_retire(struct weft_mr *mr);

/* chunk.c */
bool weft_chunk_place(struct weft_link *link, struct weft_chunk *chunk, unsigned long slots,
		      const struct weft_sched_attr *attr);
int weft_chunk_post(struct weft_chunk *chunk, struct weft_status *status);

/* poll.c; weft_link_poll() takes the link's lock itself. */
void weft_link_post(struct weft_link *link);
void weft_link_poll(struct weft_link *link);

#endif
