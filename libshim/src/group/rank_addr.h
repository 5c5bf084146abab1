/* SPDX-License-Identifier: MIT */
/* What ranks send each other to form a group. All numbers are little-endian. */
#ifndef WEFT_GROUP_RANK_ADDR_H
#define WEFT_GROUP_RANK_ADDR_H

#include <endian.h>

#include "core/context.h"

#define RANK_ADDR_MAGIC 0x44524357 /* "WCRD" */
#define HELLO_MAGIC 0x4f4c4857 /* "WHLO" */
#define RANK_ADDR_VERSION 2

/* A rank address: how to connect to a rank. Later versions keep the first two fields. */
struct rank_addr {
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
	__le64 table; /* a hash of all rank addresses, in order of rank */
};

_Static_assert(sizeof(struct rank_addr) == 280 && sizeof(struct hello) == 16,
	       "they have no padding");

#pragma GCC visibility push(hidden)

/* Make a private listener, and the rank address that leads to it. */
int weft_rank_addr_make(struct weft *ctx, unsigned int rank, unsigned int size,
			struct rank_addr *addr, weft_handle *listener);
/*
 * The version of a rank address received as @len bytes. Zero if the message is no rank
 * address, or is a malformed one of our version.
 */
uint32_t weft_rank_addr_version(const struct rank_addr *addr, uint64_t len);
/* Check a table of @size addresses: each must be valid, and at the index of its rank. */
int weft_rank_addrs_check(struct weft *ctx, const struct rank_addr *addrs, unsigned int size);
int weft_fail_version(struct weft *ctx, unsigned int rank, uint32_t version);
int weft_fail_size(struct weft *ctx, unsigned int rank, uint32_t its_size, unsigned int size);
/* Start with a @hash of zero. */
uint64_t weft_hash(uint64_t hash, const void *data, size_t len);

#pragma GCC visibility pop

#endif /* WEFT_GROUP_RANK_ADDR_H */
