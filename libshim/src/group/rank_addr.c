// SPDX-License-Identifier: MIT
/* Making and checking cards. */
#include "group/rank_addr.h"

int weft_card_make(struct weft *ctx, unsigned int rank, unsigned int size, struct card *card,
		   weft_handle *listener)
{
	struct weft_blob_arg cmd = { .arg.size = sizeof(cmd), .arg.flags = WEFT_LISTEN_PRIVATE };
	int err = weft_ioctl(ctx, WEFT_IOC_BLOB, &cmd.arg);

	if (err)
		return err;
	*card = (struct card){
		.magic = htole32(CARD_MAGIC),
		.version = htole32(CARD_VERSION),
		.rank = htole32(rank),
		.size = htole32(size),
		.node = htole64(cmd.node),
		.blob = cmd.blob,
	};
	*listener = cmd.handle;
	return 0;
}

uint32_t weft_card_version(const struct card *card, uint64_t len)
{
	if (len < offsetof(struct card, rank) || le32toh(card->magic) != CARD_MAGIC)
		return 0;
	if (le32toh(card->version) == CARD_VERSION &&
	    (len != sizeof(*card) || le32toh(card->rank) >= le32toh(card->size)))
		return 0;
	return le32toh(card->version);
}

int weft_fail_version(struct weft *ctx, unsigned int rank, uint32_t version)
{
	return weft_fail_text(ctx, -EPROTONOSUPPORT, WEFT_R_PEER_VERSION,
			      "rank %u forms groups by version %u of the protocol, and this rank "
			      "by version %u (run the same libweft on all ranks)",
			      rank, version, CARD_VERSION);
}

int weft_fail_size(struct weft *ctx, unsigned int rank, uint32_t its_size, unsigned int size)
{
	return weft_fail_text(ctx, -EINVAL, WEFT_R_VALUE,
			      "rank %u joins a group of size %u, and this rank one of size %u "
			      "(give all ranks the same size, and each job a service of its own)",
			      rank, its_size, size);
}

static int card_check(struct weft *ctx, const struct card *card, unsigned int rank,
		      unsigned int size)
{
	uint32_t version = weft_card_version(card, sizeof(*card));

	if (!version)
		return weft_fail_text(ctx, -EBADMSG, WEFT_R_BLOB_DAMAGED,
				      "the address of rank %u is damaged "
				      "(an all-gather must pass on every rank's bytes unchanged)",
				      rank);
	if (version != CARD_VERSION)
		return weft_fail_version(ctx, rank, version);
	if (le32toh(card->size) != size)
		return weft_fail_size(ctx, rank, le32toh(card->size), size);
	if (le32toh(card->rank) != rank)
		return weft_fail_text(ctx, -EINVAL, WEFT_R_VALUE,
				      "the address in the place of rank %u is that of rank %u "
				      "(give each rank once, and gather in order of rank)",
				      rank, le32toh(card->rank));
	return 0;
}

int weft_cards_check(struct weft *ctx, const struct card *cards, unsigned int size)
{
	int err = 0;

	for (unsigned int rank = 0; rank < size && !err; rank++)
		err = card_check(ctx, &cards[rank], rank, size);
	return err;
}

/* FNV-1a. It tells tables and jobs apart, and keeps no secret. */
uint64_t weft_hash(uint64_t hash, const void *data, size_t len)
{
	const uint8_t *bytes = data;

	hash = hash ?: 0xcbf29ce484222325ULL;
	while (len--)
		hash = (hash ^ *bytes++) * 0x100000001b3ULL;
	return hash;
}
