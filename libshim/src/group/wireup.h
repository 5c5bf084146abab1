/* SPDX-License-Identifier: MIT */
/*
 * A roll call: connections are made and taken until every rank is accounted for.
 * The meeting, the mesh and a shrink each are one, and differ in their callbacks.
 */
#ifndef WEFT_GROUP_WIREUP_H
#define WEFT_GROUP_WIREUP_H

#include "group/batch.h"
#include "group/group.h"

enum presence {
	RANK_AWAITED,
	RANK_GAVE_UP, /* awaited again, but not to blame while another has never come */
	RANK_PRESENT,
	RANK_GONE,
};

struct roll;
struct line;

/* Takes the completion of a line's request. A negative errno ends the roll call. */
typedef int line_fn(struct roll *roll, struct line *line, const struct weft_cqe *cqe);

/* A connection, with at most one request at a time. */
struct line {
	struct task task;
	LIST_ENTRY(line) node;
	line_fn *then;
	weft_handle endpoint;
	unsigned int rank;
	union {
		struct card card;
		struct hello hello;
	} heard;
};

struct seat {
	enum presence presence;
	bool dialling; /* our greeting has yet to be sent */
	struct line *line; /* over which it is present */
};

struct roll {
	/* Set by the caller */
	struct weft_group *group;
	uint64_t deadline;
	struct weft_buf greeting; /* is sent on each line that we dial */
	line_fn *dialled; /* the greeting is sent, or that has failed */
	line_fn *called; /* a line that we accepted has brought its first message, or failed */

	struct batch batch;
	LIST_HEAD(, line) lines;
	struct seat *seats; /* one for each rank of @group */
	unsigned int unsettled;
};

#pragma GCC visibility push(hidden)

/* If it fails there is nothing to close. */
int weft_roll_open(struct roll *roll, weft_handle listener);
/* At the deadline it fails with WEFT_R_RANKS_MISSING. It leaves no request in flight. */
int weft_roll_call(struct roll *roll);
/* Closes the lines. */
void weft_roll_close(struct roll *roll);

void weft_roll_mark(struct roll *roll, unsigned int rank, enum presence presence,
		    struct line *line);
/* As the details of WEFT_R_RANKS_MISSING */
void weft_roll_missing(const struct roll *roll, __u64 detail[3]);
int weft_roll_dial(struct roll *roll, unsigned int rank);
/* Connect to another listener of @rank, and send nothing. */
int weft_roll_probe(struct roll *roll, unsigned int rank, const struct weft_blob *blob,
		    line_fn *then);

/* These return zero, so that a callback can end with one. */
int weft_line_listen(struct roll *roll, struct line *line, line_fn *then);
int weft_line_watch(struct roll *roll, struct line *line, line_fn *then);
int weft_line_drop(struct roll *roll, struct line *line);
/* Whether it has ended, even if no request has said so yet. */
bool weft_line_ended(struct roll *roll, const struct line *line);

#pragma GCC visibility pop

#endif /* WEFT_GROUP_WIREUP_H */
