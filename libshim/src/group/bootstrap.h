/* SPDX-License-Identifier: MIT */
/*
 * The meeting: rank zero is the host, and the others are its guests. A guest sends
 * its card, and an empty message if it gives up. It gets one answer.
 */
#ifndef WEFT_GROUP_BOOTSTRAP_H
#define WEFT_GROUP_BOOTSTRAP_H

#include "core/call.h"
#include "group/group.h"

/* The answer's tag. All but the table are three little-endian numbers of 64 bits. */
enum answer {
	ANSWER_TABLE = 0x57454601, /* all cards, by rank */
	ANSWER_MISSING, /* the details of WEFT_R_RANKS_MISSING */
	ANSWER_VERSION, /* the host's */
	ANSWER_SIZE, /* the host's */
	ANSWER_TAKEN, /* another guest has that rank */
};

#pragma GCC visibility push(hidden)

/* Each fills @group->cards. */
int weft_meet_as_host(struct weft_group *group, const char *service, const struct weft_buf *key,
		      uint64_t deadline);
int weft_meet_as_guest(struct weft_group *group, const struct weft_address *addresses, int count,
		       const struct weft_buf *key, uint64_t deadline);

#pragma GCC visibility pop

static inline int meet_send(struct weft *ctx, weft_handle endpoint, struct weft_buf buf,
			    uint64_t tag, uint64_t deadline)
{
	struct weft_sqe sqe = { .deadline = deadline };

	weft_prep_send_tag(&sqe, endpoint, buf, tag);
	return weft_call(ctx, &sqe);
}

#endif /* WEFT_GROUP_BOOTSTRAP_H */
