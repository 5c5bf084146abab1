/* SPDX-License-Identifier: MIT */
/* Whether the ranks that have found each other in a shrink may go on as the job. */
#ifndef WEFT_GROUP_QUORUM_H
#define WEFT_GROUP_QUORUM_H

#include "group/group.h"

/* What is known of a rank: its byte of &weft_group.findings. Ranks pool these by OR. */
enum finding {
	FOUND_EXITED = 0x1, /* before it had begun to shrink, so it is in no later group */
	FOUND_GONE = 0x2, /* it has exited or left, but perhaps from a later group */
	FOUND_APART = 0x4, /* it has been out of reach or in a later group, and not been back */
	FOUND_UNSURE = 0x8, /* an attempt that failed here may have succeeded there */
};

#pragma GCC visibility push(hidden)

/* Note why @old broke, while its handle is still open. */
void weft_quorum_note_failure(struct weft_group *old);
/* A collective of @rest, the ranks in reach. All of them get the same verdict. */
int weft_quorum_decide(struct weft_group *old, struct weft_group *rest, bool insist,
		       uint64_t deadline);

#pragma GCC visibility pop

#endif /* WEFT_GROUP_QUORUM_H */
