/* SPDX-License-Identifier: MIT */
/*
 * One benchmark between a client and a server, once the client has its turn:
 *
 *	MSG_BENCH_START	 ->
 *			 <- MSG_BENCH_READY
 *	the work	 ->			these three are a round: first
 *	an empty message ->			the warm-up, then the measurement
 *			 <- MSG_BENCH_COUNT
 *
 * MSG_BENCH_QUIT follows the last one.
 */
#ifndef WEFT_CLI_BENCH_H
#define WEFT_CLI_BENCH_H

#include "session/session.h"

#define BENCH_ROUNDS 2
#define BENCH_MIN_SIZE 8 /* holds a sequence number */
#define BENCH_MAX_SIZE GIB
#define BENCH_MAX_DEPTH 1024 /* the default completion ring */
#define BENCH_MAX_MEMORY (2 * GIB)

struct bench_start {
	char name[16];
	__le64 size;
	__le32 depth;
	__le32 reserved;
};

struct bench_ready {
	struct weft_token token; /* for the server's whole buffer, unless that is plain */
	char service[WEFT_NAME_SIZE]; /* for a benchmark that connects */
};

struct bench_count {
	__le64 ops; /* as the server counted them; zero for reads and writes */
};

enum bench_unit {
	UNIT_BANDWIDTH,
	UNIT_RATE,
	UNIT_LATENCY
};

/* One side's state in one benchmark */
struct run {
	struct session *session;
	const struct bench *bench;
	uint64_t size;
	unsigned int depth;
	struct buffer buffer; /* slots of @size bytes */
	weft_handle grant; /* the server's */
	weft_handle remote; /* the client's */
	weft_handle listener; /* the server's, in a benchmark that connects */
	char service[WEFT_NAME_SIZE]; /* its name */

	/* The current round */
	uint64_t ops;
	uint64_t max_ops;
	uint64_t started;
	uint64_t max_ns;
	uint64_t elapsed;
	uint64_t *samples; /* a latency for each operation */
	size_t max_samples;
};

struct bench {
	const char *name;
	enum bench_unit unit;
	uint64_t size;
	bool fixed_size;
	unsigned int depth; /* zero: one at a time */
	unsigned int slots; /* zero: one for each request in flight */
	bool plain; /* the buffer is not registered */
	bool same_node; /* only on that path */
	void (*prepare_server)(struct run *run); /* optional */
	/* Each does one round, with its empty message. */
	void (*client)(struct run *run);
	void (*server)(struct run *run);
};

extern const struct bench write_bw, read_bw, read_lat, msg_lat, msg_rate, atomic_lat, atomic_rate,
	connect_lat, plain_bw, local_bw;

static inline uint8_t *run_data(const struct run *run, unsigned int slot)
{
	return run->buffer.data + slot * run->size;
}

static inline struct weft_buf run_buf(const struct run *run, unsigned int slot)
{
	if (run->bench->plain)
		return weft_ptr(run_data(run, slot), run->size);
	return weft_in(run->buffer.region, slot * run->size, run->size);
}

/* Prepares operation number @run->ops, whose @slot is free. */
typedef void pipeline_prep(struct run *run, struct weft_sqe *sqe, unsigned int slot);

/* run.c */
void run_alloc(struct run *run);
void run_free(struct run *run);
void run_fill(struct run *run);
void run_verify(struct run *run);
void run_start_clock(struct run *run);
bool run_sample(struct run *run, uint64_t ns);
uint64_t run_pipeline(struct run *run, pipeline_prep *prep);
unsigned int run_wait(struct run *run, struct weft_cqe *cqes, unsigned int min, unsigned int max);
void run_cancel(struct run *run, unsigned int in_flight);
void run_send_end(struct run *run);
void run_end_round(struct run *run, uint64_t ops);
void run_await_end(struct run *run);
double run_result(struct run *run);

#endif /* WEFT_CLI_BENCH_H */
