// SPDX-License-Identifier: GPL-2.0
/* Tokens, and both ends of a series of KEYS. */
#include <inttypes.h>

#include "peer.h"

struct token grant_token(const struct peer *peer)
{
	struct token token = {
		.magic = TOKEN_MAGIC,
		.version = TOKEN_VERSION,
		.incarnation = peer->ours.incarnation,
		.context = 1,
		.grant = 1,
	};

	draw_random(token.secret, sizeof(token.secret));
	token_seal(&token);
	return token;
}

/* The offset in the grant at which a key starts; past the last key, the grant's length. */
uint64_t keyring_start(const struct keyring *ring, unsigned int index)
{
	if (index == ring->count)
		return ring->length;
	return index ? (uint64_t)index * ring->key_size - ring->head : 0;
}

static void count_keys(struct keyring *ring)
{
	uint64_t count;

	CHECK(ring->key_size >= MIN_KEY_SIZE && is_power_of_two(ring->key_size), "key_size is %u",
	      ring->key_size);
	CHECK(ring->length && ring->head < ring->key_size, "head is %u and length %" PRIu64,
	      ring->head, ring->length);
	count = (ring->head + ring->length + ring->key_size - 1) / ring->key_size;
	CHECK(count <= sizeof(ring->key) / sizeof(ring->key[0]), "no room for %" PRIu64 " keys",
	      count);
	ring->count = count;
}

/* Returns how many keys there are now. */
static unsigned int take_keys(const struct rail *rail, struct keyring *ring, unsigned int taken,
			      const struct frame *frame)
{
	CHECK(frame->keys.rail == rail->number, "KEYS for rail %u, not %u", frame->keys.rail,
	      rail->number);
	CHECK(frame->keys.id == ring->id, "KEYS for import %u", frame->keys.id);
	CHECK(frame->keys.rights == ring->rights && frame->keys.length == ring->length &&
		      frame->keys.head == ring->head && frame->keys.key_size == ring->key_size,
	      "KEYS disagree about their grant");
	CHECK(taken + frame_extra(frame) < ring->count, "more than %u keys", ring->count);
	for (size_t i = 0; i <= frame_extra(frame); i++)
		ring->key[taken++] = frame->keys.key[i];
	return taken;
}

/* Takes the KEYS that answer an IMPORT, a LOOKUP or an ALLOC, or that follow a new rail. */
void grant_take(struct endpoint *endpoint, uint32_t id, struct keyring *ring)
{
	const struct frame *frame = endpoint_expect(endpoint, FRAME_KEYS);
	const struct rail *rail = endpoint->peer->rail;
	unsigned int taken;

	*ring = (struct keyring){
		.id = id,
		.rights = frame->keys.rights,
		.length = frame->keys.length,
		.head = frame->keys.head,
		.key_size = frame->keys.key_size,
	};
	count_keys(ring);
	taken = take_keys(rail, ring, 0, frame);
	while (taken < ring->count)
		taken = take_keys(rail, ring, taken, endpoint_expect(endpoint, FRAME_KEYS));
}

void grant_import(struct endpoint *endpoint, uint32_t id, const struct token *token,
		  struct keyring *ring)
{
	PUT(endpoint, IMPORT, .import = { .id = id, .token = *token });
	grant_take(endpoint, id, ring);
}

static void put_keys(struct endpoint *endpoint, const struct keyring *ring, unsigned int first)
{
	struct frame *frame = FRAME(KEYS, endpoint->remote,
				    .keys = { ring->id, ring->rights, ring->length, ring->head,
					      .key_size = ring->key_size });
	unsigned int count = 0;

	frame->keys.rail = endpoint->peer->rail->number;
	for (; count < KEYS_PER_FRAME && first + count < ring->count; count++)
		frame->keys.key[count] = ring->key[first + count];
	frame->length += (count - 1) * sizeof(struct key);
	peer_put(endpoint->peer, frame);
}

/* Makes keys on the present rail. The caller sets id, rights, length and key_size in @ring. */
void grant_expose(struct peer *peer, uint8_t *start, struct keyring *ring)
{
	ring->head = (uintptr_t)start % MIN_KEY_SIZE;
	count_keys(ring);
	for (unsigned int i = 0; i < ring->count; i++) {
		uint64_t from = keyring_start(ring, i), to = keyring_start(ring, i + 1);

		ring->key[i] = memory_expose(peer, start + from, to - from);
	}
}

void grant_put(struct endpoint *endpoint, const struct keyring *ring)
{
	for (unsigned int first = 0; first < ring->count; first += KEYS_PER_FRAME)
		put_keys(endpoint, ring, first);
	peer_flush(endpoint->peer);
}
