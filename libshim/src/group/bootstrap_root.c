// SPDX-License-Identifier: MIT
/* Rank zero's side of the meeting. */
#include "connect/connect.h"
#include "core/call.h"
#include "group/bootstrap.h"
#include "group/wireup.h"

/* A guest that cannot be told is no concern of the others, so only a signal is a failure. */
static int tell(struct weft *ctx, const struct line *line, enum answer answer,
		const __u64 numbers[3])
{
	__le64 body[3] = { htole64(numbers[0]), htole64(numbers[1]), htole64(numbers[2]) };
	int err = meet_send(ctx, line->endpoint, weft_ptr(body, sizeof(body)), answer,
			    weft_deadline(GRACE_MS));

	return err == -EINTR ? err : 0;
}

static int turn_away(struct roll *roll, struct line *line, enum answer answer, uint64_t number)
{
	return tell(roll->group->ctx, line, answer, (__u64[3]){ number }) ?:
		       weft_line_drop(roll, line);
}

/* It has given up and asks who is missing, or it has died. Either way it may come again. */
static int on_guest_leaves(struct roll *roll, struct line *line, const struct weft_cqe *cqe)
{
	__u64 missing[3];

	if (roll->seats[line->rank].line == line)
		weft_roll_mark(roll, line->rank, cqe->status.error ? RANK_AWAITED : RANK_GAVE_UP,
			       NULL);
	weft_roll_missing(roll, missing);
	return tell(roll->group->ctx, line, ANSWER_MISSING, missing) ?: weft_line_drop(roll, line);
}

static bool seat_taken(struct roll *roll, unsigned int rank)
{
	const struct line *holder = roll->seats[rank].line;

	return !rank || (holder && !weft_line_ended(roll, holder));
}

static int on_card(struct roll *roll, struct line *line, const struct weft_cqe *cqe)
{
	const struct card *card = &line->heard.card;
	uint32_t version = weft_card_version(card, message_len(cqe));
	struct weft_group *group = roll->group;

	/* A card outlasts its sender. */
	if (!version || weft_line_ended(roll, line))
		return weft_line_drop(roll, line);
	if (version != CARD_VERSION)
		return turn_away(roll, line, ANSWER_VERSION, CARD_VERSION);
	if (le32toh(card->size) != group->size)
		return turn_away(roll, line, ANSWER_SIZE, group->size);
	line->rank = le32toh(card->rank);
	if (seat_taken(roll, line->rank))
		return turn_away(roll, line, ANSWER_TAKEN, 0);
	group->cards[line->rank] = *card;
	weft_roll_mark(roll, line->rank, RANK_PRESENT, line);
	return weft_line_listen(roll, line, on_guest_leaves);
}

static void tell_all_who_is_missing(struct roll *roll)
{
	struct weft *ctx = roll->group->ctx, before = *ctx;
	struct line *line = LIST_FIRST(&roll->lines);

	for (; line; line = LIST_NEXT(line, node))
		if (line->endpoint && tell(ctx, line, ANSWER_MISSING, before.status.detail))
			break;
	weft_restore_failure(ctx, &before);
}

/* A guest that has died meanwhile is left to the mesh, where the others too can name it. */
static int deal_table(struct roll *roll)
{
	struct weft_group *group = roll->group;
	struct weft_buf table = weft_ptr(group->cards, group->size * sizeof(*group->cards));

	for (unsigned int rank = 1; rank < group->size; rank++) {
		int err = meet_send(group->ctx, roll->seats[rank].line->endpoint, table,
				    ANSWER_TABLE, roll->deadline);

		if (group->ctx->cqe.status.reason == WEFT_R_DEADLINE)
			return weft_fail(group->ctx, err, WEFT_R_RANKS_MISSING, 1, rank, 0);
		if (err && !weft_peer_lost(&group->ctx->status))
			return err;
	}
	return 0;
}

static int open_door(struct weft *ctx, const char *service, const struct weft_buf *key,
		     weft_handle *listener)
{
	struct weft_listen_arg cmd = {
		.arg.flags = WEFT_LISTEN_PRIVATE,
		.backlog = WEFT_MAX_RANKS,
	};
	int err = weft_listen_with(ctx, &cmd, service, key, listener);

	if (cmd.arg.status.reason == WEFT_R_SERVICE_IN_USE)
		return weft_fail_text(ctx, err, WEFT_R_SERVICE_IN_USE,
				      "rank 0 cannot listen on %s: another listener has that name "
				      "(start rank 0 once, and give each job its own service or "
				      "MASTER_PORT)",
				      service);
	return err;
}

int weft_meet_as_host(struct weft_group *group, const char *service, const struct weft_buf *key,
		      uint64_t deadline)
{
	struct roll roll = { .group = group, .deadline = deadline, .called = on_card };
	weft_handle listener = 0;
	int err = open_door(group->ctx, service, key, &listener) ?: weft_roll_open(&roll, listener);

	if (err) {
		weft_discard(group->ctx, &listener);
		return err;
	}
	err = weft_roll_call(&roll);
	/* Before anyone has an answer, so that no rank's next join finds this meeting. */
	weft_discard(group->ctx, &listener);
	if (!err)
		err = deal_table(&roll);
	else if (group->ctx->status.reason == WEFT_R_RANKS_MISSING)
		tell_all_who_is_missing(&roll);
	weft_roll_close(&roll);
	return err;
}
