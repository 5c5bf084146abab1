// SPDX-License-Identifier: GPL-2.0
/* The rules that a frame or a token can break all by itself. */
#include <assert.h>
#include <sys/random.h>

#include "format.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the structures are the wire's bytes");
static_assert(sizeof(struct cm_data) == 48, "cm_data");
static_assert(sizeof(struct packet_header) == 24, "packet header");
static_assert(sizeof(struct token) == 64, "token");
static_assert(sizeof(struct blob) == 256, "blob");
static_assert(sizeof(struct candidate) == 32, "choice");
static_assert(sizeof(struct transcript) == 192, "transcript");
static_assert(FRAME_HEADER == 8, "frame header");

/* A body is @length bytes, then up to @more items of @step bytes. */
static const struct layout {
	const char *name;
	uint16_t length, step, more;
	uint8_t reserved_at, reserved_size;
} layouts[FRAME_TYPES] = {
	[FRAME_CONNECT] = { "CONNECT", 80, 1, 0, 12, 4 },
	[FRAME_ACCEPT] = { "ACCEPT", 8, 1, 0, 0, 0 },
	[FRAME_REFUSE] = { "REFUSE", 16, 1, 0, 0, 0 },
	[FRAME_CLOSE] = { "CLOSE", 8, 1, 0, 4, 4 },
	[FRAME_CREDIT] = { "CREDIT", 16, 1, 0, 12, 4 },
	[FRAME_MESSAGE] = { "MESSAGE", 8, 1, MAX_EAGER, 0, 0 },
	[FRAME_IMMEDIATE] = { "IMMEDIATE", 16, 1, 0, 0, 0 },
	[FRAME_RTS] = { "RTS", 24, 1, 0, 0, 0 },
	[FRAME_CTS] = { "CTS", 32, 1, 0, 0, 0 },
	[FRAME_FIN] = { "FIN", 16, 1, 0, 0, 0 },
	[FRAME_STOP] = { "STOP", 8, 1, 0, 4, 4 },
	[FRAME_ABORT] = { "ABORT", 8, 1, 0, 4, 4 },
	[FRAME_ABORTED] = { "ABORTED", 8, 1, 0, 0, 0 },
	[FRAME_IMPORT] = { "IMPORT", 72, 1, 0, 4, 4 },
	[FRAME_RKEYS] = { "RKEYS", 48, sizeof(struct rkey), RKEYS_PER_FRAME - 1, 28, 4 },
	[FRAME_REVOKE] = { "REVOKE", 8, 1, 0, 0, 0 },
	[FRAME_RELEASE] = { "RELEASE", 8, 1, 0, 4, 4 },
	[FRAME_ATOMIC] = { "ATOMIC", 32, 1, 0, 6, 2 },
	[FRAME_RPC_REPLY] = { "RPC_REPLY", 16, 1, 0, 4, 4 },
	[FRAME_DROPPED] = { "DROPPED", 8, 1, 0, 0, 0 },
	[FRAME_JOIN] = { "JOIN", 32, 1, 0, 0, 0 },
	[FRAME_TRUNCATE] = { "TRUNCATE", 16, 1, 0, 4, 4 },
	[FRAME_LOOKUP] = { "LOOKUP", 72, 1, 0, 4, 4 },
	[FRAME_ALLOC] = { "ALLOC", 24, 1, 0, 0, 0 },
	[FRAME_DENY] = { "DENY", 16, 1, 0, 0, 0 },
	[FRAME_RENEW] = { "RENEW", 8, 1, 0, 0, 0 },
	[FRAME_RETURN] = { "RETURN", 16, 1, 0, 4, 4 },
	[FRAME_STREAM] = { "STREAM", 1, 1, MAX_EAGER - 1, 0, 0 },
	[FRAME_STREAM_CREDIT] = { "STREAM_CREDIT", 8, 1, 0, 4, 4 },
	[FRAME_SHUTDOWN] = { "SHUTDOWN", 0, 1, 0, 0, 0 },
	[FRAME_PROGRESS_QUERY] = { "PROGRESS_QUERY", 0, 1, 0, 0, 0 },
	[FRAME_PROGRESS] = { "PROGRESS", 16, 1, 0, 0, 8 },
	[FRAME_LEAVE] = { "LEAVE", 40, 1, 0, 12, 4 },
	[FRAME_ADDRESSES] = { "ADDRESSES", 0, sizeof(struct port_address), MAX_ADDRESSES, 0, 0 },
	[FRAME_AUTH_INIT] = { "AUTH_INIT", 96, 1, 0, 12, 4 },
	[FRAME_CHALLENGE] = { "CHALLENGE", 16, 1, 0, 0, 0 },
	[FRAME_PROOF] = { "PROOF", 144, 1, 0, 12, 4 },
	[FRAME_ADMIT] = { "ADMIT", 40, 1, 0, 0, 0 },
	[FRAME_FIRST_BURST] = { "FIRST_BURST", 9, 1, MAX_EAGER - 1, 0, 0 },
	[FRAME_DEFER] = { "DEFER", 24, 1, 0, 0, 0 },
	[FRAME_FETCH] = { "FETCH", 8, 1, 0, 4, 4 },
	[FRAME_DATA] = { "DATA", 8, 1, MAX_EAGER, 0, 0 },
};

static bool type_is_known(unsigned int type)
{
	return type < FRAME_TYPES && layouts[type].name;
}

const char *frame_name(unsigned int type)
{
	return type_is_known(type) ? layouts[type].name : "unknown";
}

/* These ask for an endpoint, and so name none. */
bool frame_is_call(enum frame_type type)
{
	return type == FRAME_CONNECT || type == FRAME_JOIN || type == FRAME_AUTH_INIT ||
	       type == FRAME_PROOF;
}

uint16_t frame_length(enum frame_type type)
{
	return layouts[type].length;
}

/* With header and padding */
size_t frame_size(const struct frame *frame)
{
	return FRAME_HEADER + ((frame->length + 7UL) & ~7UL);
}

/* The bytes of a MESSAGE's data, the rkeys of an RKEYS after the first, or the ADDRESSES */
size_t frame_extra(const struct frame *frame)
{
	const struct layout *layout = &layouts[frame->type];

	return (frame->length - layout->length) / layout->step;
}

static bool length_is_legal(const struct frame *frame)
{
	const struct layout *layout = &layouts[frame->type];

	return frame->length >= layout->length && frame_extra(frame) <= layout->more &&
	       (frame->length - layout->length) % layout->step == 0;
}

void frame_store(uint8_t *place, const struct frame *frame)
{
	memset(place, 0, frame_size(frame));
	memcpy(place, frame, FRAME_HEADER + frame->length);
}

/* The kernel's half starts so with four levels of page tables, and with five. */
static void check_iova(const struct frame *frame, uint64_t iova)
{
	CHECK(iova >> 56 != 0xff, "%s has a kernel address", frame_name(frame->type));
}

static void check_name(const struct frame *frame, const char *name, size_t size)
{
	size_t length = strnlen(name, size);

	CHECK(length < size && all_zero(name + length, size - length),
	      "the name in %s is not padded with NULs", frame_name(frame->type));
}

/* What the layouts cannot express */
static void check_body(const struct frame *frame)
{
	switch (frame->type) {
	case FRAME_CONNECT:
	case FRAME_AUTH_INIT:
	case FRAME_PROOF:
		check_name(frame, frame->connect.service, sizeof(frame->connect.service));
		break;
	case FRAME_LOOKUP:
		check_name(frame, frame->lookup.name, sizeof(frame->lookup.name));
		break;
	case FRAME_CTS:
		check_iova(frame, frame->cts.iova);
		break;
	case FRAME_RKEYS:
		for (size_t i = 0; i <= frame_extra(frame); i++) {
			CHECK(!frame->rkeys.rkey[i].reserved, "an rkey has its reserved field set");
			check_iova(frame, frame->rkeys.rkey[i].iova);
		}
		break;
	case FRAME_ADDRESSES:
		CHECK(!frame->endpoint, "ADDRESSES names endpoint %u", frame->endpoint);
		for (size_t i = 0; i < frame_extra(frame); i++)
			CHECK(!frame->addresses[i].reserved,
			      "an address has its reserved field set");
		break;
	default:
		break;
	}
}

/* Takes the first frame out of the @size bytes that are left of a packet. */
void frame_parse(struct frame *frame, const uint8_t *bytes, size_t size)
{
	const struct layout *layout;

	CHECK(size >= FRAME_HEADER, "%zu stray bytes end a packet", size);
	memcpy(frame, bytes, FRAME_HEADER);
	CHECK(type_is_known(frame->type), "unknown frame type %u", frame->type);
	layout = &layouts[frame->type];
	CHECK(length_is_legal(frame), "%s has length %u", layout->name, frame->length);
	CHECK(frame_size(frame) <= size, "%s runs past its packet", layout->name);
	memcpy(frame, bytes, frame_size(frame));
	CHECK(!frame->reserved &&
		      all_zero(frame->body + layout->reserved_at, layout->reserved_size),
	      "%s has a reserved field set", layout->name);
	/* Anything else there would be a leak of kernel memory. */
	CHECK(all_zero(frame->body + frame->length,
		       frame_size(frame) - FRAME_HEADER - frame->length),
	      "the padding of %s is not zero", layout->name);
	check_body(frame);
}

bool all_zero(const void *bytes, size_t size)
{
	const uint8_t *byte = bytes;

	for (size_t i = 0; i < size; i++)
		if (byte[i])
			return false;
	return true;
}

bool is_power_of_two(uint64_t number)
{
	return number && !(number & (number - 1));
}

void draw_random(void *bytes, size_t size)
{
	CHECK(getrandom(bytes, size, GRND_INSECURE) == (ssize_t)size, "getrandom: %m");
}

uint32_t crc32_of(const void *bytes, size_t size)
{
	const uint8_t *byte = bytes;
	uint32_t crc = ~0U;

	for (size_t i = 0; i < size; i++) {
		crc ^= byte[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return ~crc;
}

void token_seal(struct token *token)
{
	token->crc = crc32_of(token, offsetof(struct token, crc));
}
