/* SPDX-License-Identifier: MIT */
/*
 * Moving a file, once the sender has its turn:
 *
 *	MSG_FILE_OFFER	->
 *			<- MSG_FILE_ACCEPT
 *	TAG_DATA ...	->			the file, from zero bytes to a chunk in each
 *	MSG_FILE_END	->
 *			<- MSG_FILE_STORED	once it is verified and on disk
 *
 * Each side takes turns through SLOTS buffers of one chunk. It reads or writes
 * the file in one while the kernel moves the others, and the receives that are
 * posted pace the sender. A slot's request has the slot's number as its user_data.
 */
#ifndef WEFT_CLI_TRANSFER_H
#define WEFT_CLI_TRANSFER_H

#include <limits.h>
#include <xxhash.h>

#include "session/session.h"

#define SLOTS 8
#define MAX_CHUNK (256 * KIB)
#define MIN_CHUNK KIB /* MSG_FILE_END and MSG_ERROR arrive in a slot too */

struct file_offer {
	__le64 size; /* for the progress bar; zero if unknown */
	__le32 chunk; /* the most that the sender can send at once */
	__le32 mode;
	char name[NAME_MAX + 1];
};

struct file_accept {
	__le32 chunk; /* the most that it may */
	__le32 reserved;
};

struct file_end {
	__le64 size;
	XXH128_canonical_t checksum; /* XXH3, big-endian as xxh128sum prints it */
};

struct transfer {
	struct session session;
	struct buffer slots;
	uint32_t chunk;
	uint64_t size; /* so far */
	uint64_t started;
	XXH3_state_t *hash;
};

static inline uint32_t slot_size(const struct transfer *transfer)
{
	return transfer->slots.size / SLOTS;
}

static inline uint8_t *slot_data(const struct transfer *transfer, unsigned int slot)
{
	return transfer->slots.data + (size_t)slot_size(transfer) * slot;
}

static inline struct weft_buf slot_buf(const struct transfer *transfer, unsigned int slot,
				       size_t len)
{
	return weft_in(transfer->slots.region, (size_t)slot_size(transfer) * slot, len);
}

void transfer_alloc(struct transfer *transfer);
void transfer_start(struct transfer *transfer, uint32_t peer_chunk, uint64_t size);
void transfer_count(struct transfer *transfer, const void *data, size_t len);
struct file_end transfer_total(const struct transfer *transfer);
void transfer_finish(struct transfer *transfer, const char *verb, const char *name);

#endif /* WEFT_CLI_TRANSFER_H */
