/* SPDX-License-Identifier: MIT */
/* What ranks send each other to form a group. All numbers are little-endian. */
#ifndef WEFT_GROUP_RANK_ADDR_H
#define WEFT_GROUP_RANK_ADDR_H

#include <endian.h>

#include "core/context.h"

#define CARD_MAGIC 0x44524357 /* "WCRD" */
#define HELLO_MAGIC 0x4f4c4857 /* "WHLO" */
#define CARD_VERSION 2

/* How to reach a rank. Later versions keep the first two fields. */
struct card {
	__le32 magic;
	__le32 version;
	__le32 rank; /* after a split or a shrink, these two are of the old group */
	__le32 size;
	__le64 node;
	struct weft_blob blob;
};

/* The first message on each connection of a mesh */
struct hello {
	__le32 magic;
	__le32 rank;
	__le64 table; /* a hash of the cards, in order */
};

_Static_assert(sizeof(struct card) == 280 && sizeof(struct hello) == 16, "they have no padding");

#pragma GCC visibility push(hidden)

/* Make a private listener, and the card that leads to it. */
int weft_card_make(struct weft *ctx, unsigned int rank, unsigned int size, struct card *card,
		   weft_handle *listener);
/* Of a message of @len bytes. Zero if it is not a card, or one of ours that is malformed. */
uint32_t weft_card_version(const struct card *card, uint64_t len);
/* Fails unless each of the @size cards is that of its rank. */
int weft_cards_check(struct weft *ctx, const struct card *cards, unsigned int size);
int weft_fail_version(struct weft *ctx, unsigned int rank, uint32_t version);
int weft_fail_size(struct weft *ctx, unsigned int rank, uint32_t its_size, unsigned int size);
/* Start with a @hash of zero. */
uint64_t weft_hash(uint64_t hash, const void *data, size_t len);

#pragma GCC visibility pop

#endif /* WEFT_GROUP_RANK_ADDR_H */
