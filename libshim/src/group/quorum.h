/* SPDX-License-Identifier: MIT */
/* Whether the ranks that found each other in a shrink may continue as the job. */
#ifndef WEFT_GROUP_QUORUM_H
#define WEFT_GROUP_QUORUM_H

#include "group/group.h"

/* What is known of a rank: its byte of &weft_group.findings. Ranks merge these with OR. */
enum finding {
	FOUND_EXITED = 0x1, /* before it had begun to shrink, so it is in no later group */
	FOUND_GONE = 0x2, /* it has exited or left, but perhaps from a later group */
	FOUND_UNREACHABLE = 0x4, /* it was unreachable or in a later group, and is not back */
	FOUND_IN_DOUBT = 0x8, /* an attempt that failed here may have succeeded there */
};

#pragma GCC visibility push(hidden)

/* Note why @old broke, while its handle is still open. */
void weft_quorum_note_failure(struct weft_group *old);
/* A collective of @rest, the reachable ranks. All of them get the same result. */
int weft_quorum_decide(struct weft_group *old, struct weft_group *rest, bool allow_minority,
		       uint64_t deadline);

#pragma GCC visibility pop

#endif /* WEFT_GROUP_QUORUM_H */
