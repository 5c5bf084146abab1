/* SPDX-License-Identifier: GPL-2.0 */
/* One rank's part in a collective, with input from which it can tell the result. */
#ifndef SELFTESTS_JOB_H
#define SELFTESTS_JOB_H

#include "element.h"
#include "ranks.h"

/* Bytes in a block: one that rides with the vote, and one that is too long to */
#define SMALL_BLOCK 40
#define LARGE_BLOCK scaled(136 * KIB, 24 * KIB)

#define EVERY_RANK (~0U)

/* What is left out is that of a sum of float32 in group, between plain pointers. */
struct job {
	struct weft_group *group;
	enum weft_opcode kind;
	enum weft_type type;
	enum weft_reduction reduction;
	unsigned int root;
	/* Of a block; where the counts differ, of the largest */
	uint64_t count;
	/* A bit for each rank that does so */
	unsigned int in_place, in_region;
	/* Sets the input apart from that of other jobs */
	unsigned int seed;

	/* From job_prepare() */
	weft_handle region;
	unsigned int rank, size;
	struct weft_buf in, out;
	uint64_t sends[MAX_RANKS], receives[MAX_RANKS];
	uint8_t *memory, *in_data, *out_data;
	size_t len, in_len, out_len;
};

#define JOB(name, ...) ((struct job){ .kind = WEFT_OP_##name, ##__VA_ARGS__ })

void job_prepare(struct job *job);
/* Make the blocking call, or put request @id on the ring. */
int job_call(const struct job *job);
struct weft_sqe *job_queue(const struct job *job, uint64_t id);

/* Each frees the job. It succeeded with the right result; it wrote nothing; it did whatever. */
void job_verify(struct job *job, const struct weft_cqe *cqe);
void job_verify_untouched(struct job *job);
void job_free(struct job *job);

/* Prepare and submit; wait and verify; all of it with the blocking call. */
void job_start(struct job *job, uint64_t id);
void job_finish(struct job *job, uint64_t id);
void job_run(struct job job);

/* All ranks of @members: a small and a large all-reduce come out right. */
void group_works(struct weft_group *members);

#endif
