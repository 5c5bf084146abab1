/* SPDX-License-Identifier: MIT */
/*
 * Wire-up: an event loop that connects and accepts until every rank is present or gone.
 * The bootstrap's root, the mesh and a shrink each run one, with their own callbacks.
 */
#ifndef WEFT_GROUP_WIREUP_H
#define WEFT_GROUP_WIREUP_H

#include "group/batch.h"
#include "group/group.h"

enum presence {
	RANK_AWAITED,
	RANK_GAVE_UP, /* still awaited, but reported as missing only if no other rank is */
	RANK_PRESENT,
	RANK_GONE,
};

struct wireup;
struct conn;

/* Handles the completion of a connection's request. A negative errno ends the wire-up. */
typedef int conn_fn(struct wireup *wireup, struct conn *conn, const struct weft_cqe *cqe);

/* A connection, with at most one request at a time. */
struct conn {
	struct batch_req req;
	LIST_ENTRY(conn) node;
	conn_fn *done;
	weft_handle endpoint;
	unsigned int rank;
	union {
		struct rank_addr addr;
		struct hello hello;
	} rx;
};

struct rank_state {
	enum presence presence;
	bool connecting; /* our first message to it has not been sent yet */
	struct conn *conn; /* the connection that made it present */
};

struct wireup {
	/* Set by the caller */
	struct weft_group *group;
	uint64_t deadline;
	struct weft_buf first_msg; /* sent on each connection that we make */
	conn_fn *sent; /* @first_msg has been sent, or the connect or the send failed */
	conn_fn *received; /* the first receive on an accepted connection has completed */

	struct batch batch;
	LIST_HEAD(, conn) conns;
	struct rank_state *ranks; /* one for each rank of @group */
	unsigned int pending; /* ranks that are awaited, or being connected to */
};

#pragma GCC visibility push(hidden)

/* If it fails there is nothing to close. */
int weft_wireup_open(struct wireup *wireup, weft_handle listener);
/* At the deadline it fails with WEFT_R_RANKS_MISSING. It leaves no request in flight. */
int weft_wireup_run(struct wireup *wireup);
/* Closes the connections. */
void weft_wireup_close(struct wireup *wireup);

void weft_wireup_mark(struct wireup *wireup, unsigned int rank, enum presence presence,
		      struct conn *conn);
/* List the missing ranks, in the format of the details of WEFT_R_RANKS_MISSING. */
void weft_wireup_missing(const struct wireup *wireup, __u64 detail[3]);
/* Connect to @rank, and send it @wireup->first_msg. */
int weft_wireup_connect(struct wireup *wireup, unsigned int rank);
/* Connect to another listener of @rank, and send nothing. */
int weft_wireup_probe(struct wireup *wireup, unsigned int rank, const struct weft_blob *blob,
		      conn_fn *done);

/* These return zero, so that a callback can end with one. */
int weft_conn_recv(struct wireup *wireup, struct conn *conn, conn_fn *done);
int weft_conn_watch(struct wireup *wireup, struct conn *conn, conn_fn *done);
int weft_conn_close(struct wireup *wireup, struct conn *conn);
/* Whether the connection has ended, even if no completion has said so yet. */
bool weft_conn_ended(struct wireup *wireup, const struct conn *conn);

#pragma GCC visibility pop

#endif /* WEFT_GROUP_WIREUP_H */
