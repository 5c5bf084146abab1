// SPDX-License-Identifier: MIT
/*
 * Finding out who is left. Each rank sends a new card to the old listener of every
 * other. A card counts while the line that brought it is open, so one from an
 * attempt that was given up does not. Ranks that come to different views find out
 * in the mesh. Those that agree then decide whether they have a quorum.
 */
#include "core/call.h"
#include "group/mesh.h"
#include "group/quorum.h"
#include "group/wireup.h"

struct shrink {
	struct roll roll; /* of the old group */
	struct weft_group *rest; /* its cards are by old rank, until the roll call is over */
};

static struct weft_group *rest_of(struct roll *roll)
{
	return ((struct shrink *)((char *)roll - offsetof(struct shrink, roll)))->rest;
}

static int leave_out(struct roll *roll, struct line *line, enum finding finding)
{
	roll->group->findings[line->rank] |= finding;
	weft_roll_mark(roll, line->rank, RANK_GONE, NULL);
	return weft_line_drop(roll, line);
}

/* What it says of a rank that a line to it has ended, or that its liveness listener is closed */
static enum finding finding_of(const struct weft_group *old, const struct weft_status *status)
{
	switch (status->reason) {
	case WEFT_R_NO_SERVICE:
	case WEFT_R_PEER_CLOSED:
	case WEFT_R_PEER_EXITED:
	case WEFT_R_PEER_RESTARTED:
		return FOUND_GONE;
	case WEFT_R_NO_LISTENER:
		/*
		 * A node closes its port after its last listener. But on iWARP a lost device
		 * or a firewall looks the same, so this counts only if the network was whole.
		 */
		return old->broke_by_departure ? FOUND_GONE : FOUND_APART;
	default:
		return FOUND_APART;
	}
}

static int on_liveness_known(struct roll *roll, struct line *line, const struct weft_cqe *cqe)
{
	const struct weft_status *status = &cqe->status;
	bool alive = status->reason == WEFT_R_DEADLINE || status->reason == WEFT_R_BACKLOG;

	if (!alive && !weft_peer_lost(status))
		return weft_fail_status(roll->group->ctx, status);
	return leave_out(roll, line, finding_of(roll->group, status));
}

static int on_liveness_dialled(struct roll *roll, struct line *line, const struct weft_cqe *cqe)
{
	if (cqe->status.error)
		return on_liveness_known(roll, line, cqe);
	/* It has gone on, unless it is exiting and has yet to close this listener. */
	weft_line_watch(roll, line, on_liveness_known);
	line->task.sqe.deadline = weft_deadline(GRACE_MS);
	return 0;
}

/* Of a line that we dialled */
static int on_lost(struct roll *roll, struct line *line, const struct weft_cqe *cqe)
{
	const struct weft_status *status = &cqe->status;
	struct weft_group *old = roll->group;
	unsigned int rank = line->rank;

	if (!weft_peer_lost(status))
		return weft_fail_status(old->ctx, status);
	if (status->reason != WEFT_R_PEER_CLOSED && status->reason != WEFT_R_NO_SERVICE)
		return leave_out(roll, line, finding_of(old, status));
	weft_line_drop(roll, line);
	/* It has left, or only given up an attempt. Its listener tells which. */
	if (status->reason == WEFT_R_PEER_CLOSED)
		return weft_roll_dial(roll, rank);
	/* It has left the job, or only the old group. Its liveness listener tells which. */
	weft_roll_mark(roll, rank, RANK_AWAITED, NULL);
	return weft_roll_probe(roll, rank, &old->liveness_blobs[rank], on_liveness_dialled);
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

static int call_roll(struct roll *roll)
{
	struct weft_group *old = roll->group;
	int err = 0;

	for (unsigned int i = 1; i < old->size && !err; i++) {
		unsigned int rank = (old->rank + i) % old->size;

		if (old->findings[rank] & FOUND_EXITED)
			weft_roll_mark(roll, rank, RANK_GONE, NULL);
		else
			err = weft_roll_dial(roll, rank);
	}
	if (!err)
		err = weft_roll_call(roll);
	/* A dial that was given up may have been to the far side of a partition. */
	for (unsigned int rank = 0; rank < old->size; rank++)
		if (roll->seats[rank].dialling)
			old->findings[rank] |= FOUND_APART;
	return err;
}

static int regroup(struct weft_group *old, struct weft_group *rest, bool insist)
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

	if (old->handle)
		weft_quorum_note_failure(old);
	/* This also ends the collectives of ranks that have yet to notice anything. */
	weft_discard(old->ctx, &old->handle);
	err = weft_roll_open(roll, old->listener);
	if (err)
		return err;
	err = call_roll(roll);
	if (!err) {
		close_ranks(rest, roll);
		err = weft_mesh(rest, roll->deadline) ?:
			      weft_quorum_decide(old, rest, insist, roll->deadline);
	}
	/* Only now: a slower rank would take a closed line for an attempt given up. */
	weft_roll_close(roll);
	return err;
}

static int shrink(struct weft_group *old, bool insist, struct weft_group **result)
{
	struct weft *ctx = old->ctx;
	struct weft_group *rest = NULL;
	int err;

	if (old->listener)
		rest = weft_group_begin_rest(old);
	else
		weft_fail_text(ctx, -EINVAL, WEFT_R_VALUE,
			       "the group has already been shrunk (shrink the new group instead)");
	err = rest ? regroup(old, rest, insist) : ctx->status.error;
	if (rest && !err) {
		rest->liveness = old->liveness;
		old->liveness = 0;
		/* Ranks that were left out now learn at once that this one will not come. */
		weft_discard(ctx, &old->listener);
	}
	return weft_group_finish(ctx, rest, err, result);
}

int weft_shrink(struct weft_group *group, struct weft_group **rest)
{
	return shrink(group, false, rest);
}

int weft_shrink_minority(struct weft_group *group, struct weft_group **rest)
{
	return shrink(group, true, rest);
}
