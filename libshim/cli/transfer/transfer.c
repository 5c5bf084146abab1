// SPDX-License-Identifier: MIT
/* What the sender and the receiver of a file both do. */
#include <inttypes.h>
#include <stdio.h>

#include "transfer/transfer.h"

/* The largest slots that RLIMIT_MEMLOCK allows. */
void transfer_alloc(struct transfer *transfer)
{
	struct session *session = &transfer->session;

	transfer->chunk = MAX_CHUNK;
	while (buffer_try_alloc(session, &transfer->slots, SLOTS * transfer->chunk)) {
		if (weft_last_status(session->ctx)->reason != WEFT_R_MEMLOCK ||
		    transfer->chunk == MIN_CHUNK)
			session_broken(session, NULL);
		transfer->chunk /= 2;
	}
	transfer->hash = XXH3_createState();
	if (!transfer->hash)
		session_fail(session, "out of memory");
}

void transfer_start(struct transfer *transfer, uint32_t peer_chunk, uint64_t size)
{
	if (peer_chunk < MIN_CHUNK)
		session_fail(&transfer->session, "chunks of %u bytes are too small", peer_chunk);
	transfer->chunk = peer_chunk < slot_size(transfer) ? peer_chunk : slot_size(transfer);
	transfer->size = 0;
	XXH3_128bits_reset(transfer->hash);
	transfer->started = now_ns();
	progress_start(size);
}

void transfer_count(struct transfer *transfer, const void *data, size_t len)
{
	XXH3_128bits_update(transfer->hash, data, len);
	transfer->size += len;
	progress_update(transfer->size);
}

struct file_end transfer_total(const struct transfer *transfer)
{
	struct file_end total = { .size = htole64(transfer->size) };

	XXH128_canonicalFromHash(&total.checksum, XXH3_128bits_digest(transfer->hash));
	return total;
}

void transfer_finish(struct transfer *transfer, const char *verb, const char *name)
{
	XXH128_hash_t checksum = XXH3_128bits_digest(transfer->hash);
	uint64_t ns = now_ns() - transfer->started;

	progress_clear();
	print_line(stdout,
		   "%s %s: %" PRIu64 " bytes, xxh128 %016" PRIx64 "%016" PRIx64
		   ", %.2f s, %.1f MiB/s",
		   verb, name, transfer->size, checksum.high64, checksum.low64,
		   (double)ns / NSEC_PER_SEC, mib_per_second(transfer->size, ns));
	XXH3_freeState(transfer->hash);
	session_end(&transfer->session);
}
