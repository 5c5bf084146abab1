// SPDX-License-Identifier: GPL-2.0
/* Makes a frame that would be in order, and then changes a word or two of it. */
#include <linux/weft.h>

#include "mutate.h"

#define PICK(array) ((array)[below(sizeof(array) / sizeof((array)[0]))])

/* These often or always end the link, and a new one is dear. So they are drawn less often. */
static const uint64_t touchy = FRAME_BIT(CONNECT) | FRAME_BIT(CREDIT) | FRAME_BIT(CTS) |
			       FRAME_BIT(FIN) | FRAME_BIT(RKEYS) | FRAME_BIT(ATOMIC) |
			       FRAME_BIT(RPC_REPLY) | FRAME_BIT(TRUNCATE) | FRAME_BIT(LOOKUP) |
			       FRAME_BIT(ALLOC) | FRAME_BIT(STREAM_CREDIT) | FRAME_BIT(SHUTDOWN) |
			       FRAME_BIT(AUTH_INIT) | FRAME_BIT(PROOF);
static const uint64_t fatal = FRAME_BIT(ACCEPT) | FRAME_BIT(REFUSE) | FRAME_BIT(CLOSE) |
			      FRAME_BIT(ABORTED) | FRAME_BIT(CHALLENGE) | FRAME_BIT(ADMIT) |
			      FRAME_BIT(DATA);

static uint64_t state;

void mutate_seed(uint32_t seed, uint32_t round)
{
	state = (uint64_t)seed << 32 | round;
}

/* SplitMix64 */
static uint32_t draw(void)
{
	uint64_t mixed = state += 0x9e3779b97f4a7c15;

	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
	return mixed ^ mixed >> 31;
}

static uint32_t below(uint32_t limit)
{
	return draw() % limit;
}

static enum frame_type draw_type(void)
{
	for (;;) {
		enum frame_type type = 1 + below(FRAME_TYPES - 1);

		if (!below(fatal >> type & 1 ? 8 : 1 + (touchy >> type & 1)))
			return type;
	}
}

/* Every body that names something starts with its number. */
static uint32_t subject(enum frame_type type, const struct scene *scene)
{
	const uint32_t ours[] = { scene->import, scene->lease };
	const uint32_t theirs[] = { scene->their_import, scene->their_lookup, scene->their_alloc };

	switch (type) {
	case FRAME_CTS:
	case FRAME_TRUNCATE:
	case FRAME_STOP:
	case FRAME_ABORTED:
	case FRAME_FETCH:
		return scene->their_message;
	case FRAME_FIN:
	case FRAME_ABORT:
	case FRAME_FIRST_BURST:
	case FRAME_DATA:
		return scene->message;
	case FRAME_RELEASE:
	case FRAME_ATOMIC:
		return PICK(ours);
	case FRAME_RENEW:
	case FRAME_RETURN:
		return scene->lease;
	case FRAME_RKEYS:
	case FRAME_REVOKE:
		return PICK(theirs);
	case FRAME_DENY:
		return scene->their_alloc;
	case FRAME_CREDIT:
	case FRAME_STREAM_CREDIT:
	case FRAME_RPC_REPLY:
		return below(2);
	default:
		return draw();
	}
}

static void fill_message(struct frame *frame, const struct scene *scene)
{
	if (frame->type == FRAME_MESSAGE || frame->type == FRAME_STREAM ||
	    frame->type == FRAME_FIRST_BURST)
		frame->length += below(MAX_EAGER);
	if (frame->type == FRAME_RTS)
		frame->rts.length = scene->message_length;
	if (frame->type == FRAME_DEFER)
		frame->rts.length = below(MAX_EAGER);
	if (frame->type == FRAME_TRUNCATE)
		frame->truncate.length = below(scene->message_length);
	if (frame->type == FRAME_CTS) {
		frame->cts.rkey = scene->cts_rkey.rkey;
		frame->cts.iova = scene->cts_rkey.iova;
		frame->cts.length = scene->message_length;
		frame->cts.conn = scene->conn;
	}
}

static void fill_grant(struct frame *frame, const struct scene *scene)
{
	if (frame->type == FRAME_IMPORT)
		frame->import.token = scene->token;
	if (frame->type == FRAME_LOOKUP)
		snprintf(frame->lookup.name, sizeof(frame->lookup.name), "%s", scene->service);
	if (frame->type == FRAME_ALLOC) {
		frame->alloc.length = MIN_MR_SIZE;
		frame->alloc.alignment = MIN_MR_SIZE;
	}
	if (frame->type == FRAME_ATOMIC) {
		frame->atomic.operation = ATOMIC_FETCH_ADD + below(3);
		frame->atomic.width = 4 << below(2);
		frame->atomic.value = draw();
	}
	if (frame->type == FRAME_RKEYS) {
		frame->rkeys.rights = WEFT_READ | WEFT_WRITE | WEFT_ATOMIC;
		frame->rkeys.length = MIN_MR_SIZE;
		frame->rkeys.mr_size = MIN_MR_SIZE;
		frame->rkeys.conn = scene->conn;
		frame->rkeys.rkey[0] = scene->grant_rkey;
	}
}

static void fill_call(struct frame *frame, const struct scene *scene)
{
	bool keyed = frame->type == FRAME_AUTH_INIT || frame->type == FRAME_PROOF;

	if (keyed || frame->type == FRAME_CONNECT)
		snprintf(frame->connect.service, sizeof(frame->connect.service), "%s",
			 keyed ? scene->keyed_service : scene->service);
	if (frame->type == FRAME_PROOF)
		memcpy(frame->proof.address, scene->their_address, sizeof(frame->proof.address));
}

static void fill_frame(struct frame *frame, enum frame_type type, const struct scene *scene)
{
	bool for_link = frame_is_call(type) || type == FRAME_DROPPED || type == FRAME_ADDRESSES;
	uint32_t id = subject(type, scene);

	memset(frame, 0, sizeof(*frame));
	frame->type = type;
	frame->length = frame_length(type);
	frame->endpoint = for_link ? 0 : scene->endpoint;
	memcpy(frame->body, &id, sizeof(id));
	fill_call(frame, scene);
	fill_message(frame, scene);
	fill_grant(frame, scene);
}

static uint32_t mutant(uint32_t word, const struct scene *scene)
{
	const uint32_t edges[] = { 0, 1, 8, MIN_MR_SIZE, MAX_CTS_LEN, 1U << 31, ~7U, ~0U };
	const uint32_t ids[] = { scene->import,	      scene->lease,	  scene->message,
				 scene->their_import, scene->their_alloc, scene->their_message,
				 scene->conn };

	switch (below(6)) {
	case 0:
		return word ^ 1U << below(32);
	case 1:
		return word + 1;
	case 2:
		return word - 1;
	case 3:
		return PICK(edges);
	case 4:
		return PICK(ids);
	default:
		return draw();
	}
}

static void mutate_word(struct frame *frame, const struct scene *scene)
{
	/* Data has nothing in it to get wrong. */
	size_t words = frame_length(frame->type) / sizeof(uint32_t);
	uint8_t *place = frame->body + (words ? below(words) : 0) * sizeof(uint32_t);
	uint32_t word;

	memcpy(&word, place, sizeof(word));
	word = mutant(word, scene);
	memcpy(place, &word, sizeof(word));
}

void mutate_draw(struct frame *frame, const struct scene *scene)
{
	/* Some go unchanged, to move the endpoint on to other states. */
	static const unsigned int changes[] = { 0, 1, 1, 1, 2 };

	fill_frame(frame, draw_type(), scene);
	for (unsigned int left = PICK(changes); left; left--)
		mutate_word(frame, scene);
	if (!below(64))
		frame->endpoint = mutant(frame->endpoint, scene);
	/* Or the checksum would be all that is tried. */
	if (frame->type == FRAME_IMPORT && below(4))
		token_seal(&frame->import.token);
}
