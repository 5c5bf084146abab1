// SPDX-License-Identifier: GPL-2.0
#include "job.h"
#include "node.h"

/* Canaries before, between and after the buffers */
#define MARGIN 64
/* A reduction's data repeats after this many elements: a prime, so no cut falls in step. */
#define PERIOD 251
#define PERIOD_SIZE (PERIOD * sizeof(uint64_t))

/* The table in the manual */
static const struct shape {
	const char *name;
	bool many_in, many_out, from_root, to_root, reduces;
} shapes[] = {
	[WEFT_OP_BARRIER] = { .name = "barrier" },
	[WEFT_OP_ALL_REDUCE] = { "all-reduce", .reduces = true },
	[WEFT_OP_ALL_GATHER] = { "all-gather", .many_out = true },
	[WEFT_OP_REDUCE_SCATTER] = { "reduce-scatter", .many_in = true, .reduces = true },
	[WEFT_OP_BROADCAST] = { "broadcast", .from_root = true },
	[WEFT_OP_REDUCE] = { "reduce", .to_root = true, .reduces = true },
	[WEFT_OP_GATHER] = { "gather", .many_out = true, .to_root = true },
	[WEFT_OP_SCATTER] = { "scatter", .many_in = true, .from_root = true },
	[WEFT_OP_ALL_TO_ALL] = { "all-to-all", .many_in = true, .many_out = true },
	[WEFT_OP_ALL_TO_ALL_V] = { "all-to-all with counts", .many_in = true, .many_out = true },
};

static const char *describe(const struct job *job)
{
	static char text[200];

	snprintf(
		text, sizeof(text),
		"rank %u of %u: %s of %zu, type %u, operator %u, root %u, in place %#x, regions %#x",
		job->rank, job->size, shapes[job->kind].name, (size_t)job->count, job->type,
		job->reduction, job->root, job->in_place, job->in_region);
	return text;
}

static size_t width(const struct job *job)
{
	return format_of(job->type)->bits / 8;
}

static unsigned int in_blocks(const struct job *job)
{
	if (shapes[job->kind].from_root && job->rank != job->root)
		return 0;
	return shapes[job->kind].many_in ? job->size : 1;
}

static unsigned int out_blocks(const struct job *job)
{
	if (shapes[job->kind].to_root && job->rank != job->root)
		return 0;
	return shapes[job->kind].many_out ? job->size : 1;
}

/* Unequal counts are none, half and all. They differ both ways, unless a rank works in place. */
static uint64_t pair_count(const struct job *job, unsigned int from, unsigned int to)
{
	if (job->kind != WEFT_OP_ALL_TO_ALL_V)
		return job->count;
	return (job->count * ((from * (job->in_place ? 1 : 2) + to + 2) % 3) + 1) / 2;
}

/* For block number @block of @from's input */
static uint64_t block_seed(const struct job *job, unsigned int from, unsigned int block)
{
	return (job->seed * MAX_RANKS + from) * MAX_RANKS + block;
}

/* The start of this rank's operand for @block, or of the result. Returns its length. */
static size_t one_period(const struct job *job, unsigned int block, bool result, uint8_t *data)
{
	size_t count = job->count < PERIOD ? job->count : PERIOD;
	uint64_t key = block_seed(job, 0, block) * PERIOD, bits;

	for (size_t i = 0; i < count; i++) {
		bits = result ? element_reduced(job->type, job->reduction, key + i, job->size) :
				element_of(job->type, job->reduction, key + i, job->rank);
		memcpy(data + i * width(job), &bits, width(job));
	}
	return count * width(job);
}

static void write_block(const struct job *job, unsigned int block, uint8_t *data, size_t len)
{
	if (!shapes[job->kind].reduces) {
		fill(data, len, block_seed(job, job->rank, block));
		return;
	}
	for (size_t done = one_period(job, block, false, data); done < len; done *= 2)
		memcpy(data + done, data, done < len - done ? done : len - done);
}

static bool repeats_period(const struct job *job, unsigned int block, bool result,
			   const uint8_t *data, size_t len)
{
	uint8_t period[PERIOD_SIZE];
	size_t first = one_period(job, block, result, period);

	return !memcmp(data, period, first) && !memcmp(data, data + first, len - first);
}

static void lay_out(struct job *job)
{
	bool in_place = job->in_place >> job->rank & 1 && job->in_len && job->out_len;
	size_t longer = job->in_len > job->out_len ? job->in_len : job->out_len;
	size_t own = job->rank * job->count * width(job);

	job->len = 3 * MARGIN + width(job) + (in_place ? longer : job->in_len + job->out_len);
	job->memory = malloc(job->len);
	MUST(job->memory);
	memset(job->memory, CANARY, job->len);
	/* Aligned to an element, and no further */
	job->in_data = job->out_data = job->memory + MARGIN + width(job);
	if (!in_place)
		job->out_data += job->in_len + MARGIN;
	else if (job->in_len < longer)
		job->in_data += own;
	else if (job->out_len < longer)
		job->out_data += own;
}

static struct weft_buf buffer(const struct job *job, uint8_t *data, size_t len, bool used)
{
	/* It is to be ignored. */
	if (!used)
		return job->seed % 2 ? weft_ptr((void *)1, 3) : NOTHING;
	return job->region ? weft_in(job->region, data - job->memory, len) : weft_ptr(data, len);
}

static void measure(struct job *job)
{
	job->in_len = job->out_len = 0;
	for (unsigned int block = 0; block < in_blocks(job); block++) {
		job->sends[block] = pair_count(job, job->rank, block);
		job->in_len += job->sends[block] * width(job);
	}
	for (unsigned int block = 0; block < out_blocks(job); block++) {
		job->receives[block] = pair_count(job, block, job->rank);
		job->out_len += job->receives[block] * width(job);
	}
}

void job_prepare(struct job *job)
{
	uint8_t *data;

	job->group = job->group ?: group;
	job->type = job->type ?: WEFT_F32;
	job->reduction = job->reduction ?: WEFT_SUM;
	job->rank = weft_rank(job->group);
	job->size = weft_size(job->group);
	measure(job);
	lay_out(job);
	data = job->in_data;
	for (unsigned int block = 0; block < in_blocks(job); block++) {
		write_block(job, block, data, job->sends[block] * width(job));
		data += job->sends[block] * width(job);
	}
	if (job->in_region >> job->rank & 1)
		OK(weft_register(ctx, job->memory, job->len, WEFT_READ | WEFT_WRITE, &job->region));
	job->in = buffer(job, job->in_data, job->in_len, in_blocks(job));
	job->out = buffer(job, job->out_data, job->out_len, out_blocks(job));
}

/* The blocking calls and their twins take the same arguments after the group. */
#define DISPATCH(job, call)                                                                        \
	switch ((job)->kind) {                                                                     \
	case WEFT_OP_ALL_REDUCE:                                                                   \
		return call(all_reduce, (job)->in, (job)->out, (job)->type, (job)->reduction);     \
	case WEFT_OP_ALL_GATHER:                                                                   \
		return call(all_gather, (job)->in, (job)->out, (job)->type);                       \
	case WEFT_OP_REDUCE_SCATTER:                                                               \
		return call(reduce_scatter, (job)->in, (job)->out, (job)->type, (job)->reduction); \
	case WEFT_OP_BROADCAST:                                                                    \
		return call(broadcast, (job)->in, (job)->out, (job)->type, (job)->root);           \
	case WEFT_OP_REDUCE:                                                                       \
		return call(reduce, (job)->in, (job)->out, (job)->type, (job)->reduction,          \
			    (job)->root);                                                          \
	case WEFT_OP_GATHER:                                                                       \
		return call(gather, (job)->in, (job)->out, (job)->type, (job)->root);              \
	case WEFT_OP_SCATTER:                                                                      \
		return call(scatter, (job)->in, (job)->out, (job)->type, (job)->root);             \
	case WEFT_OP_ALL_TO_ALL:                                                                   \
		return call(all_to_all, (job)->in, (job)->out, (job)->type);                       \
	case WEFT_OP_ALL_TO_ALL_V:                                                                 \
		return call(all_to_all_v, (job)->in, (job)->sends, (job)->out, (job)->receives,    \
			    (job)->type);                                                          \
	default:                                                                                   \
		return call(barrier);                                                              \
	}
#define BLOCKING(name, ...) weft_##name(job->group, ##__VA_ARGS__)
#define QUEUED(name, ...) QUEUE(id, name, weft_group_handle(job->group), ##__VA_ARGS__)

int job_call(const struct job *job)
{
	DISPATCH(job, BLOCKING);
}

struct weft_sqe *job_queue(const struct job *job, uint64_t id)
{
	DISPATCH(job, QUEUED);
}

static void check_input(const struct job *job)
{
	const uint8_t *data = job->in_data;

	for (unsigned int block = 0; block < in_blocks(job); block++) {
		size_t len = pair_count(job, job->rank, block) * width(job);

		if (shapes[job->kind].reduces ?
			    !repeats_period(job, block, false, data, len) :
			    !has_pattern(data, len, block_seed(job, job->rank, block)))
			FAIL("%s: block %u of the input has changed", describe(job), block);
		data += len;
	}
}

static void check_output(const struct job *job)
{
	const struct shape *shape = &shapes[job->kind];
	unsigned int mine = shape->many_in ? job->rank : 0;
	const uint8_t *data = job->out_data;

	for (unsigned int block = 0; block < out_blocks(job); block++) {
		unsigned int from = shape->from_root ? job->root : block;
		size_t len = job->receives[block] * width(job);

		if (shape->reduces ? !repeats_period(job, mine, true, data, len) :
				     !has_pattern(data, len, block_seed(job, from, mine)))
			FAIL("%s: block %u of the result is wrong", describe(job), block);
		data += len;
	}
}

/* Wipes the input and @written bytes of the output: nothing but canaries may be left. */
static void check_the_rest(struct job *job, size_t written)
{
	memset(job->in_data, CANARY, job->in_len);
	memset(job->out_data, CANARY, written);
	if (!all_bytes(job->memory, job->len, CANARY))
		FAIL("%s: it wrote where it should not", describe(job));
}

void job_free(struct job *job)
{
	if (job->region)
		OK(weft_close(ctx, job->region));
	job->region = 0;
	free(job->memory);
}

void job_verify(struct job *job, const struct weft_cqe *cqe)
{
	if (cqe->status.error || cqe->status.reason || cqe->status.outcome)
		check_status(describe(job), &cqe->status, WEFT_OK, WEFT_DONE);
	if (cqe->opcode != job->kind || cqe->source != weft_group_handle(job->group) ||
	    cqe->len != job->out_len)
		FAIL("%s: completed with opcode %u, source %u and %llu bytes", describe(job),
		     cqe->opcode, cqe->source, cqe->len);
	check_output(job);
	if (job->out_data > job->in_data + job->in_len)
		check_input(job);
	check_the_rest(job, job->out_len);
	job_free(job);
}

void job_verify_untouched(struct job *job)
{
	check_input(job);
	check_the_rest(job, 0);
	job_free(job);
}

void job_start(struct job *job, uint64_t id)
{
	job_prepare(job);
	job_queue(job, id);
	OK(weft_submit(ctx));
}

void job_finish(struct job *job, uint64_t id)
{
	struct weft_cqe cqe = finish(id);

	job_verify(job, &cqe);
}

void job_run(struct job job)
{
	job_prepare(&job);
	if (job_call(&job))
		FAIL("%s: %s", describe(&job), weft_error(ctx));
	job_verify(&job, weft_last_cqe(ctx));
}

void group_works(struct weft_group *members)
{
	job_run(JOB(ALL_REDUCE, .group = members, .count = SMALL_BLOCK / sizeof(float)));
	job_run(JOB(ALL_REDUCE, .group = members, .count = LARGE_BLOCK / sizeof(float)));
}
