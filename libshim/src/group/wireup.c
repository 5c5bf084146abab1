// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "group/wireup.h"

static struct line *to_line(struct task *task)
{
	return (struct line *)((char *)task - offsetof(struct line, task));
}

static struct line *line_new(struct roll *roll)
{
	struct line *line = weft_zalloc(roll->group->ctx, 1, sizeof(*line));

	if (line)
		LIST_INSERT_HEAD(&roll->lines, line, node);
	return line;
}

/* Queue a request, which the caller then fills. */
static struct weft_sqe *line_request(struct roll *roll, struct line *line, unsigned int flags,
				     line_fn *then)
{
	line->then = then;
	line->task.sqe = (struct weft_sqe){ .flags = flags };
	weft_batch_add(&roll->batch, &line->task);
	return &line->task.sqe;
}

int weft_line_listen(struct roll *roll, struct line *line, line_fn *then)
{
	/* With its pages present a receive ends in one step, so a cancel cannot lose a message. */
	memset(&line->heard, 0, sizeof(line->heard));
	weft_prep_recv(line_request(roll, line, WEFT_SQE_TRUNCATE, then), line->endpoint,
		       weft_ptr(&line->heard, sizeof(line->heard)));
	return 0;
}

int weft_line_watch(struct roll *roll, struct line *line, line_fn *then)
{
	weft_prep_watch(line_request(roll, line, 0, then), line->endpoint);
	return 0;
}

int weft_line_drop(struct roll *roll, struct line *line)
{
	weft_discard(roll->group->ctx, &line->endpoint);
	LIST_REMOVE(line, node);
	free(line);
	return 0;
}

bool weft_line_ended(struct roll *roll, const struct line *line)
{
	struct weft_endpoint_arg info;

	return weft_query_endpoint(roll->group->ctx, line->endpoint, &info) || info.ended.error;
}

/* A new endpoint is the line's, even if the request was being cancelled. */
static void line_adopt(struct line *line, const struct weft_cqe *cqe)
{
	if (!cqe->status.error &&
	    (cqe->opcode == WEFT_OP_ACCEPT || cqe->opcode == WEFT_OP_CONNECT_BLOB))
		line->endpoint = cqe->value;
}

static bool seat_unsettled(const struct seat *seat)
{
	return seat->presence < RANK_PRESENT || seat->dialling;
}

static void seat_update(struct roll *roll, unsigned int rank, struct seat seat)
{
	roll->unsettled += seat_unsettled(&seat) - seat_unsettled(&roll->seats[rank]);
	roll->seats[rank] = seat;
}

void weft_roll_mark(struct roll *roll, unsigned int rank, enum presence presence, struct line *line)
{
	seat_update(roll, rank, (struct seat){ presence, roll->seats[rank].dialling, line });
}

static void mark_dialling(struct roll *roll, unsigned int rank, bool dialling)
{
	struct seat seat = roll->seats[rank];

	seat.dialling = dialling;
	seat_update(roll, rank, seat);
}

static void list_unsettled(const struct roll *roll, bool gave_up, __u64 detail[3])
{
	for (uint64_t rank = 0; rank < roll->group->size; rank++) {
		const struct seat *seat = &roll->seats[rank];

		if (!seat_unsettled(seat) || (seat->presence == RANK_GAVE_UP) != gave_up)
			continue;
		if (detail[0] < RANKS_NAMED)
			detail[1 + detail[0] / 4] |= rank << detail[0] % 4 * 16;
		detail[0]++;
	}
}

void weft_roll_missing(const struct roll *roll, __u64 detail[3])
{
	memset(detail, 0, 3 * sizeof(*detail));
	list_unsettled(roll, false, detail);
	if (!detail[0])
		list_unsettled(roll, true, detail);
}

static int on_dialled(struct roll *roll, struct line *line, const struct weft_cqe *cqe)
{
	mark_dialling(roll, line->rank, false);
	return roll->dialled(roll, line, cqe);
}

static int on_connected(struct roll *roll, struct line *line, const struct weft_cqe *cqe)
{
	if (cqe->status.error)
		return on_dialled(roll, line, cqe);
	weft_prep_send(line_request(roll, line, 0, on_dialled), line->endpoint, roll->greeting);
	return 0;
}

int weft_roll_probe(struct roll *roll, unsigned int rank, const struct weft_blob *blob,
		    line_fn *then)
{
	struct line *line = line_new(roll);

	if (!line)
		return -ENOMEM;
	line->rank = rank;
	weft_prep_connect_blob(line_request(roll, line, WEFT_SQE_PRIVATE, then), blob);
	return 0;
}

int weft_roll_dial(struct roll *roll, unsigned int rank)
{
	mark_dialling(roll, rank, true);
	return weft_roll_probe(roll, rank, &roll->group->cards[rank].blob, on_connected);
}

static int roll_accept(struct roll *roll, weft_handle listener);

static int on_accepted(struct roll *roll, struct line *line, const struct weft_cqe *cqe)
{
	weft_handle listener = line->task.sqe.handle;

	if (cqe->status.error)
		return weft_fail_status(roll->group->ctx, &cqe->status);
	weft_line_listen(roll, line, roll->called);
	return roll_accept(roll, listener);
}

static int roll_accept(struct roll *roll, weft_handle listener)
{
	struct line *line = line_new(roll);

	if (!line)
		return -ENOMEM;
	weft_prep_accept(line_request(roll, line, 0, on_accepted), listener);
	return 0;
}

int weft_roll_open(struct roll *roll, weft_handle listener)
{
	struct weft_group *group = roll->group;
	int err = weft_batch_init(&roll->batch, group->ctx);

	if (err)
		return err;
	LIST_INIT(&roll->lines);
	roll->seats = weft_zalloc(group->ctx, group->size, sizeof(*roll->seats));
	if (!roll->seats || roll_accept(roll, listener)) {
		free(roll->seats);
		return -ENOMEM;
	}
	roll->unsettled = group->size;
	weft_roll_mark(roll, group->rank, RANK_PRESENT, NULL);
	return 0;
}

static int roll_step(struct roll *roll)
{
	struct weft *ctx = roll->group->ctx;
	struct weft_cqe cqe;
	struct task *task = weft_batch_next(&roll->batch, roll->deadline, &cqe);
	__u64 missing[3];

	if (task) {
		line_adopt(to_line(task), &cqe);
		return to_line(task)->then(roll, to_line(task), &cqe);
	}
	if (ctx->status.reason != WEFT_R_DEADLINE)
		return ctx->status.error;
	weft_roll_missing(roll, missing);
	return weft_fail(ctx, -ETIMEDOUT, WEFT_R_RANKS_MISSING, missing[0], missing[1], missing[2]);
}

static void roll_stop(struct roll *roll)
{
	struct weft before = *roll->group->ctx;
	struct weft_cqe cqe;
	struct task *task;

	weft_batch_cancel(&roll->batch);
	while ((task = weft_batch_drain(&roll->batch, &cqe)))
		line_adopt(to_line(task), &cqe);
	weft_restore_failure(roll->group->ctx, &before);
}

int weft_roll_call(struct roll *roll)
{
	int err = 0;

	while (!err && roll->unsettled)
		err = roll_step(roll);
	roll_stop(roll);
	return err;
}

void weft_roll_close(struct roll *roll)
{
	for (struct line *line = LIST_FIRST(&roll->lines), *next; line; line = next) {
		next = LIST_NEXT(line, node);
		weft_line_drop(roll, line);
	}
	free(roll->seats);
}
