/* SPDX-License-Identifier: MIT */
/* What the parts of the simulator share. */
#ifndef SIM_WORLD_H
#define SIM_WORLD_H

#include <linux/minmax.h>
#include <string.h>

#include "sim.h"

/* An element, of any width. An average has real bits for values, and a wide sum takes several. */
struct cell {
	u64 value; /* combined exactly, so that it shows who is in it */
	u32 bits; /* combined so that any other order gives other bits */
	u16 segment; /* one more than the number of the segment that has used it */
	u16 ranks : 15; /* whose input is in it */
	u16 written : 1;
};

struct buffer {
	struct cell *cells; /* NULL in a dry job */
	u64 len; /* in bytes */
};

struct rank {
	struct weft_plan plan;
	struct weft_signature signature;
	u64 key; /* a factor of all its input */
	struct buffer in, out;
};

struct channel {
	struct rank *rank;
	u64 segment;
	u32 at;
	struct weft_step step;
	bool sending, receiving, done;
	u32 began, clock; /* in steps: a message takes one, once both sides have begun */
};

/* The agreement, or the segments. */
struct stage {
	u32 channels;
	bool (*next)(struct channel *channel); /* fills in a step, if there is one more */
	void (*deliver)(struct channel *from, struct channel *to);
	void (*reduce)(struct channel *channel);
};

/* In bytes, but for the steps of the longest chain and the messages. */
struct traffic {
	u32 steps;
	u64 messages, total, across;
	u64 *sent; /* by each rank */
	u64 *exports, *imports; /* of each node */
};

extern struct world {
	const struct sim_job *job;
	struct sim_result *result;
	struct weft_layout layout;
	struct rank *ranks;
	u32 width, shift, widen;
	u32 nodes, crowd; /* the most ranks on one node */
	u32 *node; /* of each rank, known apart from the layout */
} world;

#define REQUIRE(condition, rule) ((condition) ? (void)0 : sim_fault(rule, #condition))

_Noreturn void sim_fault(const char *rule, const char *condition);
/* Zeros, which last until the next job. */
void *sim_alloc(u64 count, size_t size);

void sim_place(void);
void sim_make_ranks(void);
struct traffic sim_network(const struct stage *stage);
void sim_agree(void);
void sim_segments(void);
void sim_check_results(void);
/* One element. The result may be an operand, and @right is NULL if it has no weight. */
void sim_combine(struct cell *to, const struct cell *left, const struct cell *right,
		 struct weft_weights weights);
u64 sim_average_input(u32 rank, u64 index);
void sim_check_average(u64 index, u64 result);
void sim_check_agree_bounds(const struct traffic *traffic);
void sim_check_bounds(const struct traffic *traffic);

static inline struct cell *sim_locate(const struct buffer *buffer, u64 offset, u64 len)
{
	REQUIRE(offset <= buffer->len && len <= buffer->len - offset, "outside a buffer");
	REQUIRE(!((offset | len) & (world.width - 1)), "part of an element");
	return buffer->cells ? buffer->cells + (offset >> world.shift) : NULL;
}

static inline bool sim_averages(void)
{
	return world.job->call.reduction == WEFT_AVERAGE;
}

static inline struct cell sim_input(const struct rank *rank, u64 index)
{
	u64 value = sim_averages() ? sim_average_input(rank->plan.rank, index) :
				     rank->key * (sim_mix(index + 1) | 1);

	return (struct cell){ .value = value, .bits = value >> 32, .ranks = 1, .written = true };
}

static inline bool sim_reduces(u8 kind)
{
	return kind == WEFT_OP_ALL_REDUCE || kind == WEFT_OP_REDUCE_SCATTER ||
	       kind == WEFT_OP_REDUCE;
}

#endif /* SIM_WORLD_H */
