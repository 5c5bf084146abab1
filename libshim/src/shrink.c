// SPDX-License-Identifier: MIT
/*
 * Finding out who is left. Each rank sends a new card to the old listener of every
 * other. A card counts while the line that brought it is open, so one from an
 * attempt that was given up does not. Ranks that come to different views find out
 * in the mesh.
 */
#include "roll.h"

struct shrink {
	struct roll roll; /* of the old group */
	struct weft_group *rest; /* its cards are by old rank, until the roll call is over */
};

static struct weft_group *rest_of(struct roll *roll)
{
	return ((struct shrink *)((char *)roll - offsetof(struct shrink, roll)))->rest;
}

/* Of a line that we dialled */
static int on_lost(struct roll *roll, struct line *line, const struct weft_cqe *cqe)
{
	unsigned int rank = line->rank;

	if (!weft_peer_lost(&cqe->status))
		return weft_fail_status(roll->group->ctx, &cqe->status);
	weft_line_drop(roll, line);
	/* It has left, or only given up an attempt. Its listener tells which. */
	if (cqe->status.reason == WEFT_R_PEER_CLOSED)
		return weft_roll_dial(roll, rank);
	weft_roll_mark(roll, rank, RANK_GONE, NULL);
	return 0;
}

static int on_dialled(struct roll *roll, struct line *line, const struct weft_cqe *cqe)
{
	return cqe->status.error ? on_lost(roll, line, cqe) : weft_line_watch(roll, line, on_lost);
}

static int on_card_void(struct roll *roll, struct line *line, const struct weft_cqe *cqe)
{
	bool gave_up = cqe->status.reason == WEFT_R_PEER_CLOSED;

	if (roll->seats[line->rank].line == line)
		weft_roll_mark(roll, line->rank, gave_up ? RANK_GAVE_UP : RANK_AWAITED, NULL);
	return weft_line_drop(roll, line);
}

static int on_card(struct roll *roll, struct line *line, const struct weft_cqe *cqe)
{
	const struct card *card = &line->heard.card;

	line->rank = le32toh(card->rank);
	if (weft_card_version(card, message_len(cqe)) != CARD_VERSION ||
	    le32toh(card->size) != roll->group->size || line->rank == roll->group->rank ||
	    weft_line_ended(roll, line))
		return weft_line_drop(roll, line);
	/* It can reach us, but the mesh may need us to reach it. */
	if (roll->seats[line->rank].presence == RANK_GONE)
		return 0;
	rest_of(roll)->cards[line->rank] = *card;
	weft_roll_mark(roll, line->rank, RANK_PRESENT, line);
	return weft_line_watch(roll, line, on_card_void);
}

static void close_ranks(struct weft_group *rest, const struct roll *roll)
{
	rest->size = 0;
	for (unsigned int rank = 0; rank < roll->group->size; rank++) {
		if (rank == roll->group->rank)
			rest->rank = rest->size;
		if (roll->seats[rank].presence == RANK_PRESENT)
			rest->cards[rest->size++] = rest->cards[rank];
	}
}

static int regroup(struct weft_group *old, struct weft_group *rest)
{
	struct shrink shrink = {
		.roll.group = old,
		.roll.deadline = weft_group_deadline(old->ctx),
		.roll.greeting = weft_ptr(&rest->card, sizeof(rest->card)),
		.roll.dialled = on_dialled,
		.roll.called = on_card,
		.rest = rest,
	};
	struct roll *roll = &shrink.roll;
	int err;

	/* This also ends the collectives of ranks that have yet to notice anything. */
	weft_discard(old->ctx, &old->handle);
	err = weft_roll_open(roll, old->listener);
	if (err)
		return err;
	for (unsigned int i = 1; i < old->size && !err; i++)
		err = weft_roll_dial(roll, (old->rank + i) % old->size);
	if (!err)
		err = weft_roll_call(roll);
	if (!err) {
		close_ranks(rest, roll);
		err = weft_mesh(rest, roll->deadline);
	}
	/* Only now: a slower rank would take a closed line for an attempt given up. */
	weft_roll_close(roll);
	return err;
}

int weft_shrink(struct weft_group *group, struct weft_group **rest)
{
	struct weft *ctx = group->ctx;
	struct weft_group *new = weft_group_begin(ctx, group->rank, group->size);

	return weft_group_finish(ctx, new, new ? regroup(group, new) : ctx->status.error, rest);
}
