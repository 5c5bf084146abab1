// SPDX-License-Identifier: MIT
/* Making and checking rank addresses. */
#include "group/rank_addr.h"

int weft_rank_addr_make(struct weft *ctx, unsigned int rank, unsigned int size,
			struct rank_addr *addr, weft_handle *listener)
{
	struct weft_blob_arg cmd = { .arg.size = sizeof(cmd), .arg.flags = WEFT_LISTEN_PRIVATE };
	int err = weft_ioctl(ctx, WEFT_IOC_BLOB, &cmd.arg);

	if (err)
		return err;
	*addr = (struct rank_addr){
		.magic = htole32(RANK_ADDR_MAGIC),
		.version = htole32(RANK_ADDR_VERSION),
		.rank = htole32(rank),
		.size = htole32(size),
		.node = htole64(cmd.node),
		.blob = cmd.blob,
	};
	*listener = cmd.handle;
	return 0;
}

uint32_t weft_rank_addr_version(const struct rank_addr *addr, uint64_t len)
{
	if (len < offsetof(struct rank_addr, rank) || le32toh(addr->magic) != RANK_ADDR_MAGIC)
		return 0;
	if (le32toh(addr->version) == RANK_ADDR_VERSION &&
	    (len != sizeof(*addr) || le32toh(addr->rank) >= le32toh(addr->size)))
		return 0;
	return le32toh(addr->version);
}

int weft_fail_version(struct weft *ctx, unsigned int rank, uint32_t version)
{
	return weft_fail_text(ctx, -EPROTONOSUPPORT, WEFT_R_PEER_VERSION,
			      "rank %u forms groups by version %u of the protocol, and this rank "
			      "by version %u (run the same libweft on all ranks)",
			      rank, version, RANK_ADDR_VERSION);
}

int weft_fail_size(struct weft *ctx, unsigned int rank, uint32_t its_size, unsigned int size)
{
	return weft_fail_text(ctx, -EINVAL, WEFT_R_VALUE,
			      "rank %u joins a group of size %u, and this rank one of size %u "
			      "(give all ranks the same size, and each job a service of its own)",
			      rank, its_size, size);
}

static int rank_addr_check(struct weft *ctx, const struct rank_addr *addr, unsigned int rank,
			   unsigned int size)
{
	uint32_t version = weft_rank_addr_version(addr, sizeof(*addr));

	if (!version)
		return weft_fail_text(ctx, -EBADMSG, WEFT_R_BLOB_DAMAGED,
				      "the address of rank %u is damaged "
				      "(an all-gather must pass on every rank's bytes unchanged)",
				      rank);
	if (version != RANK_ADDR_VERSION)
		return weft_fail_version(ctx, rank, version);
	if (le32toh(addr->size) != size)
		return weft_fail_size(ctx, rank, le32toh(addr->size), size);
	if (le32toh(addr->rank) != rank)
		return weft_fail_text(ctx, -EINVAL, WEFT_R_VALUE,
				      "the address in the place of rank %u is that of rank %u "
				      "(give each rank once, and gather in order of rank)",
				      rank, le32toh(addr->rank));
	return 0;
}

int weft_rank_addrs_check(struct weft *ctx, const struct rank_addr *addrs, unsigned int size)
{
	int err = 0;

	for (unsigned int rank = 0; rank < size && !err; rank++)
		err = rank_addr_check(ctx, &addrs[rank], rank, size);
	return err;
}

/* FNV-1a. It distinguishes address tables and jobs, and is not cryptographic. */
uint64_t weft_hash(uint64_t hash, const void *data, size_t len)
{
	const uint8_t *bytes = data;

	hash = hash ?: 0xcbf29ce484222325ULL;
	while (len--)
		hash = (hash ^ *bytes++) * 0x100000001b3ULL;
	return hash;
}
