// SPDX-License-Identifier: GPL-2.0
/* The data of a round. Nothing is wiped unchecked, so a byte that lands late is found. */
#include <sys/param.h>

#include "talk.h"

#define MAX_LEN scaled(LONG_LEN, 72 * KIB)
#define MARGIN 64
#define SLOT (MAX_LEN + PAGE)

struct area parcels_area(void)
{
	struct area area = new_area(PAGE + MAX_PARCELS * SLOT);

	memset(area.data + PAGE, CANARY, area.len - PAGE);
	return area;
}

void parcels_check_area(const struct talk *talk)
{
	if (!all_bytes(talk->area.data + PAGE, talk->area.len - PAGE, CANARY))
		FAIL("rank %u: bytes of rank %u have landed outside their round", my_rank,
		     talk->peer);
}

static size_t any_length(struct dice *dice)
{
	const size_t most[] = { 16, 256, 256, 2 * KIB, 2 * KIB, 9 * KIB, MAX_LEN / 3, MAX_LEN };

	return between(dice, 1, most[roll(dice) % ARRAY_SIZE(most)]);
}

static void plan(struct talk *talk, unsigned int index)
{
	struct parcel *parcel = &talk->parcels[index];
	struct dice *dice = &talk->dice;

	parcel->index = index;
	parcel->label = (uint64_t)talk->round * MAX_PARCELS + index;
	/* Mostly the same, since only messages of one priority have an order to keep */
	parcel->priority = one_in(dice, 3) ? any_priority(dice) : talk->priority;
	parcel->offset = PAGE + index * SLOT + between(dice, MARGIN, PAGE - MARGIN);
	parcel->len = any_length(dice);
	parcel->seed = roll(dice);
	parcel->pointer = roll(dice) >> talk->hosting & 1;
	parcel->here = WEFT_NO_EFFECT;
	talk->longest = MAX(talk->longest, parcel->len);
}

void parcels_plan(struct talk *talk, unsigned int count)
{
	talk->count = count;
	talk->longest = 0;
	for (unsigned int index = 0; index < count; index++)
		plan(talk, index);
	for_each_parcel(parcel, talk)
		if (!all_bytes(talk->area.data + parcel->offset, talk->longest, CANARY))
			WRONG("bytes of an earlier round have landed late, from %zu on",
			      parcel->offset);
}

void parcels_pack(struct talk *talk)
{
	for_each_parcel(parcel, talk) {
		fill(talk->area.data + parcel->offset, parcel->len, parcel->seed);
		parcel->here = WEFT_DONE;
	}
}

static bool has_part_of_pattern(const uint8_t *data, size_t len, uint32_t seed)
{
	uint8_t *pattern = malloc(len);
	size_t at = 0;

	MUST(pattern);
	fill(pattern, len, seed);
	while (at < len && (data[at] == CANARY || data[at] == pattern[at]))
		at++;
	free(pattern);
	return at == len;
}

void parcel_check(const struct talk *talk, const struct parcel *parcel)
{
	const uint8_t *data = talk->area.data + parcel->offset;
	const char *problem = NULL;

	if (parcel->here == WEFT_DONE && !has_landed(data, parcel->len, parcel->seed))
		problem = "is damaged";
	if (parcel->here == WEFT_NO_EFFECT && !all_bytes(data, parcel->len, CANARY))
		problem = "has landed, and should not have";
	if (parcel->here == WEFT_MAYBE_EFFECT &&
	    !has_part_of_pattern(data, parcel->len, parcel->seed))
		problem = "holds bytes that are not its own";
	if (problem)
		WRONG("on the %s, parcel %u (%zu bytes at %zu, %s) %s",
		      talk->hosting ? "host" : "guest", parcel->index, parcel->len, parcel->offset,
		      parcel->pointer ? "pointer" : "region", problem);
}

void parcel_clear(const struct talk *talk, struct parcel *parcel)
{
	parcel_check(talk, parcel);
	memset(talk->area.data + parcel->offset, CANARY, parcel->len);
	parcel->here = WEFT_NO_EFFECT;
}

struct weft_buf parcel_buf(const struct talk *talk, const struct parcel *parcel)
{
	return area_part(&talk->area, parcel->offset, parcel->len, parcel->pointer);
}

static struct weft_sqe *queue(const struct talk *talk, const struct parcel *parcel,
			      enum weft_opcode opcode)
{
	struct weft_buf buf = parcel_buf(talk, parcel);

	switch (opcode) {
	case WEFT_OP_READ:
		return QUEUE(0, read, talk->area.remote, parcel->offset, buf);
	case WEFT_OP_WRITE:
		return QUEUE(0, write, talk->area.remote, parcel->offset, buf);
	case WEFT_OP_WRITE_IMM:
		return QUEUE(0, write_imm, talk->area.remote, parcel->offset, buf, parcel->label);
	case WEFT_OP_SEND:
		return QUEUE(0, send_tag, talk->endpoint, buf, parcel->label);
	case WEFT_OP_RECV:
		return QUEUE(0, recv_tag, talk->endpoint, buf, parcel->label, EXACT);
	case WEFT_OP_STREAM_SEND:
		return QUEUE(0, stream_send, talk->endpoint, buf);
	case WEFT_OP_STREAM_RECV:
		return QUEUE(0, stream_recv, talk->endpoint, buf);
	default:
		FAIL("opcode %u moves no parcel", opcode);
	}
}

struct weft_sqe *parcel_issue(struct talk *talk, struct parcel *parcel, enum weft_opcode opcode)
{
	struct weft_sqe *sqe = queue(talk, parcel, opcode);

	if (opcode == WEFT_OP_STREAM_RECV)
		sqe->flags |= WEFT_SQE_WAITALL;
	/* It changes the order of service, but is too far off to be reached. */
	if (one_in(&talk->dice, 4))
		sqe->deadline = weft_deadline(2 * patience_ms() + between(&talk->dice, 0, 1000));
	return request_track(&parcel->request, sqe, parcel->priority);
}

void parcel_moves(struct parcel *parcel)
{
	moves(&parcel->request, parcel->len);
	parcel->here = WEFT_DONE;
}

void parcels_move(struct talk *talk, enum weft_opcode opcode)
{
	for_each_parcel(parcel, talk)
		parcel_issue(talk, parcel, opcode);
	for_each_parcel(parcel, talk)
		parcel_moves(parcel);
}
