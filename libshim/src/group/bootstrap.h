/* SPDX-License-Identifier: MIT */
/*
 * The bootstrap gives every rank the addresses of all. Rank zero is the root and listens
 * on a known service. Each other member connects, sends its rank address, and gets one
 * reply. A member that times out sends an empty message, to ask which ranks are missing.
 */
#ifndef WEFT_GROUP_BOOTSTRAP_H
#define WEFT_GROUP_BOOTSTRAP_H

#include "core/call.h"
#include "group/group.h"

/* The tag of the reply. Every reply but the table is three little-endian 64-bit numbers. */
enum bootstrap_reply {
	REPLY_TABLE = 0x57454601, /* all rank addresses, by rank */
	REPLY_MISSING, /* the details of WEFT_R_RANKS_MISSING */
	REPLY_VERSION, /* the root's version, which differs */
	REPLY_SIZE, /* the root's group size, which differs */
	REPLY_TAKEN, /* another member has that rank */
};

#pragma GCC visibility push(hidden)

/* Each fills @group->addrs. */
int weft_bootstrap_root(struct weft_group *group, const char *service, const struct weft_buf *key,
			uint64_t deadline);
int weft_bootstrap_member(struct weft_group *group, const struct weft_address *addresses, int count,
			  const struct weft_buf *key, uint64_t deadline);

#pragma GCC visibility pop

static inline int bootstrap_send(struct weft *ctx, weft_handle endpoint, struct weft_buf buf,
				 uint64_t tag, uint64_t deadline)
{
	struct weft_sqe sqe = { .deadline = deadline };

	weft_prep_send_tag(&sqe, endpoint, buf, tag);
	return weft_call(ctx, &sqe);
}

#endif /* WEFT_GROUP_BOOTSTRAP_H */
