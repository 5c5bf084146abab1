/* SPDX-License-Identifier: MIT */
/*
 * Our side of the two rings.
 *
 * We store sq_tail and cq_head with release, and load sq_head and cq_tail with
 * acquire. The kernel looks at unread completions only to fail fences. It looks
 * at the submission ring inside WEFT_IOC_ENTER, and with a polling thread at any
 * time: then an entry that we have published cannot be changed or taken back.
 *
 * All indices start at zero and each request gets one completion, so they can be
 * compared across the rings: cq_head <= cq_tail <= sq_tail.
 */
#ifndef WEFT_CORE_RING_H
#define WEFT_CORE_RING_H

#include <weft.h>

/* A pre-shared key. @len is zero if there is none. */
struct key {
	uint8_t bytes[WEFT_MAX_KEY_SIZE];
	uint32_t len;
};

/* This has a page to itself, with MADV_WIPEONFORK, so a forked child finds it zeroed. */
struct ring {
	struct weft_rings *shared;
	struct weft_sqe *sqes;
	struct weft_cqe *cqes;
	uint32_t sq_entries;
	uint32_t cq_entries;
	uint32_t sq_tail; /* runs ahead of the shared one until we publish it */
	uint32_t cq_head;
	size_t map_size;
	struct key key; /* from the key file */
};

#pragma GCC visibility push(hidden)

int weft_fail_ring_full(struct weft *ctx, uint32_t entries);
/* Submit, and wait until @min_complete completions are unread. A zero @deadline is none. */
int weft_enter(struct weft *ctx, uint32_t min_complete, uint64_t deadline);

#pragma GCC visibility pop

static inline uint32_t ring_sq_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->shared->sq_head, __ATOMIC_ACQUIRE);
}

static inline uint32_t ring_cq_tail(const struct ring *ring)
{
	return __atomic_load_n(&ring->shared->cq_tail, __ATOMIC_ACQUIRE);
}

static inline struct weft_sqe *ring_sqe(const struct ring *ring, uint32_t index)
{
	return &ring->sqes[index & (ring->sq_entries - 1)];
}

static inline struct weft_cqe *ring_cqe(const struct ring *ring, uint32_t index)
{
	return &ring->cqes[index & (ring->cq_entries - 1)];
}

/*
 * Count the entries that the kernel has not taken yet. A polling thread may post a
 * completion before it moves sq_head. A caller who has seen that completion expects a free
 * entry, so completed entries count as taken.
 */
static inline uint32_t ring_prepared(const struct ring *ring)
{
	uint32_t untaken = ring->sq_tail - ring_sq_head(ring);
	uint32_t unfinished = ring->sq_tail - ring_cq_tail(ring);

	return untaken < unfinished ? untaken : unfinished;
}

static inline uint32_t ring_unread(const struct ring *ring)
{
	return ring_cq_tail(ring) - ring->cq_head;
}

/* Requests that are prepared, in flight, or completed and unread */
static inline uint32_t ring_outstanding(const struct ring *ring)
{
	return ring->sq_tail - ring->cq_head;
}

/*
 * Give the context's key to each new connect that has none. weft_prep_connect() cannot,
 * since it has no context. The comparison is signed because sq_tail may just have moved
 * back.
 */
static inline void ring_attach_key(struct ring *ring)
{
	for (uint32_t i = ring->shared->sq_tail; (int32_t)(ring->sq_tail - i) > 0; i++) {
		struct weft_sqe *sqe = ring_sqe(ring, i);

		if (sqe->opcode != WEFT_OP_CONNECT || sqe->out_addr || sqe->out_len)
			continue;
		sqe->out_addr = (uintptr_t)ring->key.bytes;
		sqe->out_len = ring->key.len;
	}
}

/* Returns how many entries the kernel had not been shown before. */
static inline uint32_t ring_publish(struct ring *ring)
{
	uint32_t count = ring->sq_tail - ring->shared->sq_tail;

	if (ring->key.len)
		ring_attach_key(ring);
	__atomic_store_n(&ring->shared->sq_tail, ring->sq_tail, __ATOMIC_RELEASE);
	return count;
}

static inline void ring_consume(struct ring *ring, uint32_t count)
{
	ring->cq_head += count;
	__atomic_store_n(&ring->shared->cq_head, ring->cq_head, __ATOMIC_RELEASE);
}

/*
 * Consume the completions at @indices, which ascend, by moving the earlier ones up. Those
 * stay on the ring in order, so the descriptor still polls as readable. Blocking calls,
 * batches and weft_wait_for() all take their completions with this.
 */
static inline void ring_remove(struct ring *ring, const uint32_t *indices, uint32_t count)
{
	uint32_t from = indices[count - 1], gap = 1;

	while (from-- != ring->cq_head) {
		if (gap < count && from == indices[count - 1 - gap])
			gap++;
		else
			*ring_cqe(ring, from + gap) = *ring_cqe(ring, from);
	}
	ring_consume(ring, count);
}

#endif /* WEFT_CORE_RING_H */
