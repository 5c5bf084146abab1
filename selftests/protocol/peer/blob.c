// SPDX-License-Identifier: GPL-2.0
/* Address blobs, and both ends of a JOIN. */
#include <inttypes.h>

#include "peer.h"

static uint64_t rotate(uint64_t word, int bits)
{
	return word << bits | word >> (64 - bits);
}

static void half_round(uint64_t *a, uint64_t *b, uint64_t *c, uint64_t *d, int b_bits, int d_bits)
{
	*a += *b;
	*c += *d;
	*b = rotate(*b, b_bits) ^ *a;
	*d = rotate(*d, d_bits) ^ *c;
	*a = rotate(*a, 32);
}

static void sip_rounds(uint64_t v[4], int rounds)
{
	while (rounds--) {
		half_round(&v[0], &v[1], &v[2], &v[3], 13, 16);
		half_round(&v[2], &v[1], &v[0], &v[3], 17, 21);
	}
}

/* SipHash-2-4, for the one length that the protocol hashes */
uint64_t siphash_of(const uint8_t message[16], const uint8_t key[16])
{
	uint64_t v[4] = { 0x736f6d6570736575, 0x646f72616e646f6d, 0x6c7967656e657261,
			  0x7465646279746573 };
	uint64_t halves[2], words[3] = { [2] = 16ULL << 56 };

	memcpy(halves, key, sizeof(halves));
	memcpy(words, message, 16);
	for (int i = 0; i < 4; i++)
		v[i] ^= halves[i % 2];
	for (int i = 0; i < 3; i++) {
		v[3] ^= words[i];
		sip_rounds(v, 2);
		v[0] ^= words[i];
	}
	v[2] ^= 0xff;
	sip_rounds(v, 4);
	return v[0] ^ v[1] ^ v[2] ^ v[3];
}

static uint64_t pair_of(const struct blob *one, const struct blob *other)
{
	return siphash_of(one->secret, other->secret) + siphash_of(other->secret, one->secret);
}

void map_address(uint8_t address[16], const char *ip)
{
	struct in_addr ipv4 = peer_address(ip, 0).sin_addr;

	memset(address, 0, 10);
	memset(address + 10, 0xff, 2);
	memcpy(address + 12, &ipv4, sizeof(ipv4));
}

static uint32_t blob_crc(const struct blob *blob)
{
	return crc32_of(blob, offsetof(struct blob, crc));
}

struct blob blob_create(const struct peer *peer, const char *ip, const uint8_t secret[16])
{
	struct blob blob = {
		.magic = BLOB_MAGIC,
		.version = BLOB_VERSION,
		.count = 1,
		.incarnation = peer->ours.incarnation,
	};

	memcpy(blob.secret, secret, sizeof(blob.secret));
	map_address(blob.address[0], ip);
	blob.crc = blob_crc(&blob);
	return blob;
}

/* The blob must be well formed, and list @ip. */
void blob_check(const struct blob *blob, const char *ip)
{
	uint8_t address[16];
	bool listed = false;

	CHECK(blob->magic == BLOB_MAGIC && blob->version == BLOB_VERSION,
	      "a blob has magic %#x and version %u", blob->magic, blob->version);
	CHECK(blob->crc == blob_crc(blob), "a blob has the wrong CRC");
	CHECK(blob->count <= BLOB_ADDRESSES, "a blob has %u addresses", blob->count);
	CHECK(!all_zero(blob->secret, sizeof(blob->secret)), "a blob has no secret");
	CHECK(all_zero(blob->reserved, sizeof(blob->reserved)), "a blob's reserved field is set");
	map_address(address, ip);
	for (unsigned int i = 0; i < blob->count; i++)
		listed |= memcmp(blob->address[i], address, sizeof(address)) == 0;
	CHECK(listed, "a blob lacks the address %s", ip);
}

/* Sends JOIN, and leaves the answer to the caller. */
struct endpoint *blob_join(struct peer *peer, const struct blob *ours, const struct blob *theirs)
{
	struct endpoint *endpoint = endpoint_create(peer);
	struct frame *frame =
		FRAME(JOIN, 0,
		      .join = { .source = endpoint->local, .pair = pair_of(ours, theirs) });

	memcpy(frame->join.secret, theirs->secret, sizeof(theirs->secret));
	peer_put(peer, frame);
	return endpoint;
}

/* Takes a JOIN, and leaves the answer to the caller. */
struct endpoint *blob_await(struct peer *peer, const struct blob *ours, const struct blob *theirs)
{
	const struct frame *frame = peer_next(peer);
	struct endpoint *endpoint = endpoint_called(peer, frame, FRAME_JOIN);

	CHECK(memcmp(frame->join.secret, ours->secret, sizeof(ours->secret)) == 0,
	      "JOIN has another secret than the blob");
	CHECK(frame->join.pair == pair_of(ours, theirs),
	      "JOIN has pair %#" PRIx64 ", not %#" PRIx64, frame->join.pair, pair_of(ours, theirs));
	return endpoint;
}
