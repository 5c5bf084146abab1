/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The agreement header, by which ranks find out whether they were given the same collective. It
 * starts each message of an agreement, so its contents come from a peer and are untrusted.
 */
#ifndef WEFT_AGREE_HDR_H
#define WEFT_AGREE_HDR_H

#include <linux/types.h>
#include <linux/weft.h>

#define WEFT_AGREE_HDR_SIZE	64

/* Fields that a kind does not use are zero, as is the count of WEFT_OP_ALL_TO_ALL_V. */
struct weft_signature {
	u8 kind;		/* the opcode; zero if the rank withdrew */
	u8 type;
	u8 reduction;
	u32 root;
	u64 count;
};

/* A signature, and how many ranks have it. A candidate with no votes is an empty slot. */
struct weft_candidate {
	__le64 count;
	__le32 root;
	__le32 votes;
	__le16 rank;		/* the lowest of those ranks */
	u8 kind;
	u8 type;
	u8 reduction;
	u8 reserved[11];
};

struct weft_agree_hdr {
	struct weft_candidate candidates[2];
};

void weft_agree_hdr_init(struct weft_agree_hdr *hdr, const struct weft_signature *signature,
			 u32 rank);
void weft_agree_hdr_merge(struct weft_agree_hdr *to, const struct weft_agree_hdr *other);
bool weft_agree_hdr_unanimous(const struct weft_agree_hdr *hdr, const struct weft_signature *mine);
u16 weft_agree_hdr_verdict(const struct weft_agree_hdr *hdr, u64 detail[3]);

#endif
