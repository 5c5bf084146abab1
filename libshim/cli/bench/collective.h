/* SPDX-License-Identifier: MIT */
/* The benchmarks of collectives. These functions end the program when they fail. */
#ifndef WEFT_CLI_COLLECTIVE_H
#define WEFT_CLI_COLLECTIVE_H

#include "session/session.h"

struct collective {
	const char *name;
	enum weft_opcode opcode;
	bool wide_in; /* a block for each rank */
	bool wide_out;
	bool reduces;
	bool from_root;
	bool to_root;
};

struct element {
	const char *name;
	enum weft_type type;
	unsigned int size;
	bool is_signed;
	bool is_float;
};

/* What was asked for, and one rank's state in doing it */
struct trial {
	const struct collective *collective;
	const struct element *element;
	enum weft_reduction reduction;
	unsigned int root;
	uint64_t iters;
	int timeout_ms;
	bool in_place;
	bool regions;
	bool overlap;

	struct session session;
	struct weft_group *group;
	unsigned int rank;
	unsigned int ranks;

	/* At the current size */
	uint64_t count; /* of elements in a block */
	struct buffer buffer;
	uint64_t in_offset;
	uint64_t out_offset;
};

/* The times are of one collective on the slowest rank. */
struct measurement {
	double ns;
	double alone_ns; /* with no sleep between starting and waiting */
	uint64_t wrong; /* elements, on all ranks */
};

static inline uint64_t block_bytes(const struct trial *trial)
{
	return trial->count * trial->element->size;
}

static inline unsigned int in_blocks(const struct trial *trial)
{
	return trial->collective->wide_in ? trial->ranks : 1;
}

static inline unsigned int out_blocks(const struct trial *trial)
{
	return trial->collective->wide_out ? trial->ranks : 1;
}

/* Of the larger buffer */
static inline unsigned int most_blocks(const struct trial *trial)
{
	return trial->collective->wide_in ? trial->ranks : out_blocks(trial);
}

/* collective.c */
const struct collective *find_collective(const char *name);
int collective_main(const struct collective *collective, int argc, char **argv);

/* collective_run.c */
struct measurement trial_measure(struct trial *trial);

/* collective_data.c */
void trial_fill(const struct trial *trial);
uint64_t trial_count_wrong(const struct trial *trial);

/* collective_print.c */
void trial_print_row(const struct trial *trial, const struct measurement *measurement, bool first);
void trial_print_json(const struct trial *trial, const struct measurement *measurement, bool first);

#endif /* WEFT_CLI_COLLECTIVE_H */
