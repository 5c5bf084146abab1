/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Ballots: how ranks find out whether they were asked to do the same. One is at
 * the start of each message of a vote, so it may hold anything that a peer sent.
 */
#ifndef WEFT_BALLOT_H
#define WEFT_BALLOT_H

#include <linux/types.h>
#include <linux/weft.h>

#define WEFT_BALLOT_SIZE	64

/* What a kind does not use is zero, as is the count of WEFT_OP_ALL_TO_ALL_V. */
struct weft_signature {
	u8 kind;		/* the opcode; zero if the rank withdrew */
	u8 type;
	u8 reduction;
	u32 root;
	u64 count;
};

/* A signature, and who voted for it. With no votes it is not there. */
struct weft_choice {
	__le64 count;
	__le32 root;
	__le32 votes;
	__le16 rank;		/* the lowest */
	u8 kind;
	u8 type;
	u8 reduction;
	u8 reserved[11];
};

struct weft_ballot {
	struct weft_choice choices[2];
};

void weft_ballot_cast(struct weft_ballot *ballot, const struct weft_signature *signature, u32 rank);
void weft_ballot_merge(struct weft_ballot *to, const struct weft_ballot *other);
bool weft_ballot_unanimous(const struct weft_ballot *ballot, const struct weft_signature *mine);
u16 weft_ballot_verdict(const struct weft_ballot *ballot, u64 detail[3]);

#endif
