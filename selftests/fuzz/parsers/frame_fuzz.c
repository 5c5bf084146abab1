// SPDX-License-Identifier: MIT
/*
 * Packets and their frames: the module takes just those that docs/internals/protocol.md allows.
 * The numbers are from that page, and not from the module's header.
 */
#include "fuzz.h"
#include "wire/wire.h"

#define PACKET 8192
#define HEADER 24
#define VERSION 2
#define VERSION_AT 18
#define FRAME 8

static bool has_source(const uint8_t *body)
{
	return get(body, 4);
}

static bool has_name(const uint8_t *body)
{
	return is_plain_name(body + 8);
}

static bool has_source_and_name(const uint8_t *body)
{
	return has_source(body) && is_plain_name(body + 16);
}

static bool is_allocation(const uint8_t *body)
{
	uint64_t len = get(body + 8, 8), alignment = get(body + 16, 8);

	return len >= 1 && len <= 1ULL << 39 && alignment && (1ULL << 30) % alignment == 0;
}

static bool is_short(const uint8_t *body)
{
	return get(body + 16, 8) <= 8000;
}

#define READ_AS(type) .read = sizeof(struct weft_wire_##type)

/* A body is @head bytes, and then @least to @most items. */
static const struct form {
	size_t type;
	size_t head;
	size_t read; /* by the handler, whatever the length */
	size_t item, least, most;
	bool no_endpoint;
	bool (*allows)(const uint8_t *body);
} forms[] = {
	{ WEFT_FRAME_CONNECT, 80, READ_AS(connect), .no_endpoint = true, has_source_and_name },
	{ WEFT_FRAME_ACCEPT, 8, READ_AS(pair) },
	{ WEFT_FRAME_REFUSE, 16, READ_AS(refuse) },
	{ WEFT_FRAME_CLOSE, 8, READ_AS(pair) },
	{ WEFT_FRAME_CREDIT, 16, READ_AS(credit) },
	{ WEFT_FRAME_MESSAGE, 8, READ_AS(message), .item = 1, .most = 8000 },
	{ WEFT_FRAME_IMMEDIATE, 16, READ_AS(immediate) },
	{ WEFT_FRAME_RTS, 24, READ_AS(rts) },
	{ WEFT_FRAME_CTS, 32, READ_AS(cts) },
	{ WEFT_FRAME_FIN, 16, READ_AS(note) },
	{ WEFT_FRAME_STOP, 8, READ_AS(pair) },
	{ WEFT_FRAME_ABORT, 8, READ_AS(pair) },
	{ WEFT_FRAME_ABORTED, 8, READ_AS(pair) },
	{ WEFT_FRAME_IMPORT, 72, READ_AS(import) },
	{ WEFT_FRAME_RKEYS, 32, READ_AS(rkeys), .item = 16, .least = 1, .most = 32 },
	{ WEFT_FRAME_REVOKE, 8, READ_AS(pair) },
	{ WEFT_FRAME_RELEASE, 8, READ_AS(pair) },
	{ WEFT_FRAME_ATOMIC, 32, READ_AS(atomic) },
	{ WEFT_FRAME_RPC_REPLY, 16, READ_AS(rpc_reply) },
	{ WEFT_FRAME_DROPPED, 8, READ_AS(pair), .no_endpoint = true },
	{ WEFT_FRAME_JOIN, 32, READ_AS(join), .no_endpoint = true, has_source },
	{ WEFT_FRAME_TRUNCATE, 16, READ_AS(note) },
	{ WEFT_FRAME_LOOKUP, 72, READ_AS(lookup), .allows = has_name },
	{ WEFT_FRAME_ALLOC, 24, READ_AS(alloc), .allows = is_allocation },
	{ WEFT_FRAME_DENY, 16, READ_AS(note) },
	{ WEFT_FRAME_RENEW, 8, READ_AS(pair) },
	{ WEFT_FRAME_RETURN, 16, READ_AS(note) },
	{ WEFT_FRAME_STREAM, .item = 1, .least = 1, .most = 8000 },
	{ WEFT_FRAME_STREAM_CREDIT, 8, READ_AS(pair) },
	{ WEFT_FRAME_SHUTDOWN },
	{ WEFT_FRAME_PROGRESS_QUERY },
	{ WEFT_FRAME_PROGRESS, 16, READ_AS(note) },
	{ WEFT_FRAME_LEAVE, 40, READ_AS(leave) },
	{ WEFT_FRAME_ADDRESSES, .item = 24, .most = 32, .no_endpoint = true },
	{ WEFT_FRAME_AUTH_INIT, 96, READ_AS(auth_init), .no_endpoint = true, has_source_and_name },
	{ WEFT_FRAME_CHALLENGE, 16, READ_AS(challenge) },
	{ WEFT_FRAME_PROOF, 144, READ_AS(proof), .no_endpoint = true, has_source_and_name },
	{ WEFT_FRAME_ADMIT, 40, READ_AS(admit), .allows = has_source },
	{ WEFT_FRAME_FIRST_BURST, 8, READ_AS(first_burst), .item = 1, .least = 1, .most = 8000 },
	{ WEFT_FRAME_DEFER, 24, READ_AS(rts), .allows = is_short },
	{ WEFT_FRAME_FETCH, 8, READ_AS(pair) },
	{ WEFT_FRAME_DATA, 8, READ_AS(data), .item = 1, .most = 8000 },
};

_Static_assert(COUNT(forms) == WEFT_NR_FRAME_TYPES - 1, "each frame type needs a row in forms[]");

static size_t padded(size_t len)
{
	return (len + 7) & ~7UL;
}

static bool length_allowed(const struct form *form, size_t len)
{
	if (len < form->head + form->least * form->item ||
	    len > form->head + form->most * form->item)
		return false;
	return !form->item || (len - form->head) % form->item == 0;
}

static bool frame_allowed(const uint8_t *frame, size_t room)
{
	size_t type = frame[0], len = get(frame + 2, 2);
	const struct form *form;

	if (type < 1 || type > COUNT(forms) || FRAME + padded(len) > room)
		return false;
	form = &forms[type - 1];
	REQUIRE(form->type == type);
	if (!length_allowed(form, len) || (get(frame + 4, 4) == 0) != form->no_endpoint)
		return false;
	REQUIRE(form->read <= len);
	return !form->allows || form->allows(frame + FRAME);
}

/* As weft_frames_take() walks them */
static bool try_frames(const uint8_t *at, const uint8_t *end)
{
	while (at < end) {
		const struct weft_frame *frame = (const void *)at;
		bool valid = weft_frame_valid(frame, end - at);
		size_t len = get(at + 2, 2);

		if (valid != frame_allowed(at, end - at))
			broken("a frame of type %u and length %zu is wrongly %s", at[0], len,
			       valid ? "accepted" : "refused");
		if (!valid)
			return false;
		REQUIRE(weft_frame_size(len) == FRAME + padded(len));
		at += weft_frame_size(len);
	}
	REQUIRE(at == end);
	return true;
}

bool try_input(const uint8_t *data, size_t len)
{
	bool allowed = len >= HEADER && len <= PACKET && len == padded(len) &&
		       get(data + VERSION_AT, 2) == VERSION;

	REQUIRE(weft_packet_valid((const void *)data, len) == allowed);
	return allowed && try_frames(data + HEADER, data + len);
}

/* The words of the body are 1, and then these two in turn. */
static void seed_frame(const struct form *form, size_t len, const uint64_t words[2])
{
	uint8_t packet[2 * PACKET] = { [VERSION_AT] = VERSION }, *frame = packet + HEADER;

	frame[0] = form->type;
	put(frame + 2, 2, len);
	put(frame + 4, 4, !form->no_endpoint);
	for (size_t at = 0; at < len; at += 8)
		put(frame + FRAME + at, 8, at ? words[(at / 8 - 1) % 2] : 1);
	seed(packet, HEADER + FRAME + padded(len));
}

/* A packet of PROGRESS_QUERY frames, the shortest frames */
static void seed_packet(size_t len)
{
	uint8_t packet[2 * PACKET] = { [VERSION_AT] = VERSION };

	for (size_t at = HEADER; at < len; at += FRAME)
		put(packet + at, 8, WEFT_FRAME_PROGRESS_QUERY | 1ULL << 32);
	seed(packet, len);
}

/* On both sides of each bound, where chance would seldom land */
void make_seeds(void)
{
	static const uint64_t words[][2] = {
		{ 'a', 1 },
		{ 0x6161616161616161, 0x6161616161616161 }, /* a name with no end */
		{ 1ULL << 39, 1ULL << 30 }, /* the largest ALLOC */
		{ (1ULL << 39) + 1, 1 },
		{ 1, 1ULL << 31 },
	};

	for (const struct form *form = forms; form < forms + COUNT(forms); form++) {
		size_t least = form->head + form->least * form->item;
		size_t most = form->head + form->most * form->item, step = form->item ?: 1;

		for (size_t i = 0; i < (form->allows ? COUNT(words) : 1); i++)
			seed_frame(form, least, words[i]);
		seed_frame(form, least + 1, words[0]);
		seed_frame(form, most, words[0]);
		seed_frame(form, most + step, words[0]);
		if (least)
			seed_frame(form, least - step, words[0]);
	}
	seed_frame(&(struct form){ .type = COUNT(forms) + 1 }, 0, words[0]);
	seed_packet(HEADER);
	seed_packet(PACKET);
	seed_packet(PACKET + FRAME);
}
