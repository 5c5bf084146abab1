/* SPDX-License-Identifier: MIT */
/*
 * The meeting: rank zero is the host, and the others are its guests. A guest sends
 * its card, and an empty message if it gives up. It gets one answer.
 */
#ifndef WEFT_MEET_H
#define WEFT_MEET_H

#include "group.h"

/* The answer's tag. All but the table are three little-endian numbers of 64 bits. */
enum answer {
	ANSWER_TABLE = 0x57454601, /* all cards, by rank */
	ANSWER_MISSING, /* the details of WEFT_R_RANKS_MISSING */
	ANSWER_VERSION, /* the host's */
	ANSWER_SIZE, /* the host's */
	ANSWER_TAKEN, /* another guest has that rank */
};

static inline int meet_send(struct weft *ctx, weft_handle endpoint, struct weft_buf buf,
			    uint64_t tag, uint64_t deadline)
{
	struct weft_sqe sqe = { .deadline = deadline };

	weft_prep_send_tag(&sqe, endpoint, buf, tag);
	return weft_call(ctx, &sqe);
}

#endif /* WEFT_MEET_H */
