// SPDX-License-Identifier: GPL-2.0
/* Collectives give the right result, on any number of nodes. */
#include <xmmintrin.h>

#include "lib/fixture.h"
#include "lib/job.h"
#include "lib/steps.h"

/* Where kmod/coll/plan/plan.c changes its pattern */
#define SMALL_RIDE 7680
#define LARGE_RIDE (128 * KIB)
#define LEAST_BLOCK 2048
#define LEAST_CHUNK (64 * KIB)
#define CHUNK (512 * KIB)

#define BALLOT_SIZE 64
#define TENSOR_LEN (16 * MIB)
#define DEFAULT_MEMLOCK (8 * MIB)
#define EVEN_RANKS 0x55
#define ODD_RANKS 0xaa
/* Fills some vectors, and leaves a tail */
#define FEW 67

static bool is_prime(uint64_t number)
{
	for (uint64_t factor = 2; factor * factor <= number; factor++)
		if (number % factor == 0)
			return false;
	return true;
}

/* The greatest prime count of @job's elements within @len bytes, or the least beyond */
static uint64_t prime_count(const struct job *job, size_t len, bool beyond)
{
	uint64_t count = len / (format_of(job->type)->bits / 8) + beyond;

	while (!is_prime(count))
		count += beyond ? 1 : -1;
	return count;
}

static bool is_pairwise(enum weft_opcode kind)
{
	return kind >= WEFT_OP_GATHER;
}

static unsigned int ride_blocks(enum weft_opcode kind)
{
	if (kind == WEFT_OP_ALL_REDUCE || kind == WEFT_OP_BROADCAST || kind == WEFT_OP_REDUCE)
		return 1;
	return weft_size(group) * (kind == WEFT_OP_ALL_TO_ALL ? nr_ranks : 1);
}

/* The longest block that rides with the vote */
static size_t ride_limit(enum weft_opcode kind)
{
	size_t len = nr_ranks * LEAST_BLOCK;

	if (nr_ranks == 2 && kind == WEFT_OP_ALL_REDUCE)
		return LARGE_RIDE;
	return (len > SMALL_RIDE ? len : SMALL_RIDE) / ride_blocks(kind);
}

/* A longer block is cut up. */
static size_t slice_limit(enum weft_opcode kind)
{
	unsigned int size = weft_size(group);
	unsigned int ring = nr_nodes() > 1 && nr_nodes() < size ? nr_nodes() : size;

	if (is_pairwise(kind))
		return CHUNK;
	return 2 * LEAST_CHUNK * (kind == WEFT_OP_ALL_REDUCE ? ring : 1);
}

/* Type, operator, root and who uses a region all vary, the same on every rank. */
static struct job next_job(enum weft_opcode kind, unsigned int in_place)
{
	static const unsigned int regions[] = { 0, EVERY_RANK, EVEN_RANKS, ODD_RANKS };
	static unsigned int serial;
	unsigned int dice = (++serial + 1000 * nr_ranks) * 2654435761U >> 8;
	struct job job = {
		.kind = kind,
		.type = WEFT_I8 + dice % WEFT_F64,
		.reduction = WEFT_SUM + dice / 10 % WEFT_XOR,
		.root = serial % weft_size(group),
		.in_place = in_place,
		.in_region = regions[dice / 80 % ARRAY_SIZE(regions)],
		.seed = serial,
	};

	if (!reduces(job.type, job.reduction))
		job.reduction = WEFT_AVERAGE;
	return job;
}

static void run_count(enum weft_opcode kind, uint64_t count, unsigned int in_place)
{
	struct job job = next_job(kind, in_place);

	job.count = count;
	job_run(job);
}

static void run_prime(enum weft_opcode kind, size_t len, bool beyond, unsigned int in_place)
{
	struct job job = next_job(kind, in_place);

	job.count = prime_count(&job, len, beyond);
	job_run(job);
}

/* Slices cost the most time, and with pairs they cost it for each. */
static bool affords_slices(enum weft_opcode kind)
{
	if (env_flag("WEFT_SLOW"))
		return nr_ranks == 3;
	return nr_ranks <= 3 || !is_pairwise(kind) || env_flag("WEFT_SOAK");
}

static void run_sizes(enum weft_opcode kind)
{
	run_count(kind, 0, 0);
	run_count(kind, 1, 0);
	if (nr_ranks > 2)
		run_count(kind, nr_ranks - 1, EVEN_RANKS);
	run_prime(kind, ride_limit(kind), false, EVERY_RANK);
	run_prime(kind, ride_limit(kind), true, 0);
	run_prime(kind, ride_limit(kind), true, EVERY_RANK);
	if (affords_slices(kind))
		run_prime(kind, slice_limit(kind), true, ODD_RANKS);
	if (env_flag("WEFT_SOAK")) {
		size_t len = TENSOR_LEN / (ride_blocks(kind) > 1 ? weft_size(group) : 1);

		run_prime(kind, len, true, 0);
		run_prime(kind, len, true, EVEN_RANKS);
	}
}

static void run_everything(void)
{
	job_run(JOB(BARRIER));
	for (int kind = WEFT_OP_ALL_REDUCE; kind <= WEFT_OP_ALL_TO_ALL_V; kind++)
		run_sizes(kind);
	/* Where it rides on beyond this, the vote takes several messages. The last may be empty. */
	job_run(JOB(ALL_REDUCE, .type = WEFT_U8, .count = query().max_eager - BALLOT_SIZE));
	run_prime(WEFT_OP_ALL_REDUCE, SMALL_RIDE, false, ODD_RANKS);
	run_prime(WEFT_OP_ALL_REDUCE, SMALL_RIDE, true, EVEN_RANKS);
}

#define EVERY_COLLECTIVE(ranks)                                    \
	GROUP_TEST(every_collective_is_right_among_##ranks, ranks) \
	{                                                          \
		run_everything();                                  \
	}

EVERY_COLLECTIVE(1)
EVERY_COLLECTIVE(2)
EVERY_COLLECTIVE(3)
EVERY_COLLECTIVE(5)
EVERY_COLLECTIVE(8)

RANKS_TEST(ordinary_user_reduces_a_tensor_beyond_the_memlock_limit, 3)
{
	become_user(scaled(DEFAULT_MEMLOCK, 512 * KIB));
	OK(weft_join_at(ctx, meeting_place(), my_rank, nr_ranks, &group));
	job_run(JOB(ALL_REDUCE, .type = WEFT_I32, .count = scaled(TENSOR_LEN, MIB) / 4,
		    .in_place = EVEN_RANKS));
}

GROUP_TEST(statistics_count_collectives_and_nothing_else_with_them, 2)
{
	struct weft_stats_arg before = { .scope = WEFT_SCOPE_CONTEXT }, after = before;

	OK(weft_query_stats(ctx, &before));
	job_run(JOB(ALL_REDUCE, .count = 10));
	OK(weft_query_stats(ctx, &after));
	before.stats.ops[WEFT_STAT_COLLECTIVE]++;
	before.stats.bytes[WEFT_STAT_COLLECTIVE] += 10 * sizeof(float);
	for (int type = WEFT_STAT_READ; type < WEFT_STAT_TYPES; type++) {
		ASSERT_EQ(before.stats.ops[type], after.stats.ops[type]);
		ASSERT_EQ(before.stats.bytes[type], after.stats.bytes[type]);
	}
}

static void finish_in_order(struct job *jobs, unsigned int count)
{
	for (unsigned int id = 0; id < count; id++) {
		struct weft_cqe cqe = finish_any();

		ASSERT_EQ(id, cqe.user_data);
		job_verify(&jobs[id], &cqe);
	}
}

GROUP_TEST(every_type_and_operator_with_all_in_flight, 3)
{
	static struct job jobs[WEFT_F64 * WEFT_XOR + WEFT_OP_ALL_TO_ALL_V];
	unsigned int count = 0;

	for (int type = WEFT_I8; type <= WEFT_F64; type++)
		for (int reduction = WEFT_SUM; reduction <= WEFT_XOR; reduction++)
			if (reduces(type, reduction))
				jobs[count++] = JOB(ALL_REDUCE, .type = type,
						    .reduction = reduction, .count = FEW);
	/* An average weighs all ranks alike, whichever way it goes. */
	for (int kind = WEFT_OP_ALL_REDUCE; kind <= WEFT_OP_ALL_TO_ALL_V; kind++)
		jobs[count++] = (struct job){
			.kind = kind, .reduction = WEFT_AVERAGE, .root = 1, .count = SMALL_RIDE / 2
		};
	for (unsigned int id = 0; id < count; id++) {
		jobs[id].seed = id;
		job_prepare(&jobs[id]);
		job_queue(&jobs[id], id);
	}
	OK(weft_submit(ctx));
	finish_in_order(jobs, count);
}

static void check_same_on_all_ranks(const uint8_t *data, size_t len)
{
	uint64_t digest = 0, all[MAX_RANKS];

	for (size_t at = 0; at < len; at++)
		digest = digest * 0x100000001b3 + data[at];
	hub_gather(&digest, all, sizeof(digest));
	for (unsigned int rank = 0; rank < nr_ranks; rank++)
		ASSERT_EQ(digest, all[rank]);
}

/* The bits of some values in one format */
struct landmarks {
	uint64_t minus, inf, nan, most, one, two, half, half_ulp, least_normal;
};

static struct landmarks landmarks_of(const struct format *format)
{
	uint64_t unit = least_normal(format);
	uint64_t inf = infinity(format);
	uint64_t one = bias(format) * unit;

	return (struct landmarks){
		.minus = inf + unit,
		.inf = inf,
		/* A signalling one, with the least payload: the easiest to lose */
		.nan = inf + 1,
		.most = inf - 1,
		.one = one,
		.two = one + unit,
		.half = one - unit,
		.half_ulp = one - (format->fraction + 1) * unit,
		.least_normal = unit,
	};
}

/* Two ranks bring @a and @b. Small numbers are subnormals. */
struct special {
	enum weft_reduction reduction;
	uint64_t a, b, result;
};

/* Those of one operator, over and over. Returns what the other ranks bring: it changes nothing. */
static uint64_t list_specials(const struct landmarks v, enum weft_reduction reduction,
			      struct special *list)
{
	const uint64_t neutral[] = {
		[WEFT_SUM] = v.minus,	      [WEFT_PRODUCT] = v.one,	[WEFT_MIN] = v.inf,
		[WEFT_MAX] = v.minus | v.inf, [WEFT_AVERAGE] = v.minus,
	};
	const struct special all[] = {
		{ reduction, v.nan, v.one, v.nan },
		{ reduction, v.inf, v.minus | v.nan, v.nan },
		{ reduction, v.inf, v.inf, v.inf },
		{ WEFT_SUM, v.inf, v.minus | v.inf, v.nan },
		{ WEFT_SUM, v.most, v.most, v.inf },
		{ WEFT_SUM, v.minus, v.minus, v.minus },
		{ WEFT_SUM, v.one, v.minus | v.one, 0 },
		{ WEFT_SUM, 1, 2, 3 },
		{ WEFT_SUM, v.least_normal, v.minus | 1, v.least_normal - 1 },
		{ WEFT_SUM, v.one, v.minus | 1, v.one },
		{ WEFT_SUM, v.one, v.half_ulp, v.one },
		{ WEFT_SUM, v.one + 1, v.half_ulp, v.one + 2 },
		{ WEFT_PRODUCT, v.inf, 0, v.nan },
		{ WEFT_PRODUCT, v.minus | v.most, v.two, v.minus | v.inf },
		{ WEFT_PRODUCT, v.minus | v.one, 0, v.minus },
		{ WEFT_PRODUCT, v.least_normal, v.half, v.least_normal / 2 },
		{ WEFT_PRODUCT, 1, v.half, 0 },
		{ WEFT_PRODUCT, 3, v.half, 2 },
		{ WEFT_MIN, v.minus, 0, v.minus },
		{ WEFT_MIN, 2, 1, 1 },
		{ WEFT_MIN, v.minus | v.inf, v.minus | v.most, v.minus | v.inf },
		{ WEFT_MAX, v.minus, 0, 0 },
		{ WEFT_MAX, 2, 1, 2 },
		{ WEFT_MAX, v.minus | v.inf, v.minus | v.most, v.minus | v.most },
		{ WEFT_AVERAGE, v.inf, v.minus | v.inf, v.nan },
		{ WEFT_AVERAGE, v.minus | v.inf, v.most, v.minus | v.inf },
		{ WEFT_AVERAGE, v.minus, v.minus, v.minus },
		{ WEFT_AVERAGE, 3, 3, 2 },
		{ WEFT_AVERAGE, 6, 2, 3 },
		/* Twice one and a half times the largest power of two, over three */
		{ WEFT_AVERAGE, v.inf - v.least_normal / 2, v.inf - v.least_normal / 2,
		  v.inf - v.least_normal },
	};

	for (size_t at = 0, count = 0; count < FEW; at = (at + 1) % ARRAY_SIZE(all))
		if (all[at].reduction == reduction)
			list[count++] = all[at];
	return neutral[reduction];
}

static void reduce_specials(enum weft_type type, enum weft_reduction reduction, unsigned int first)
{
	const struct landmarks v = landmarks_of(format_of(type));
	unsigned int width = format_of(type)->bits / 8, turn = (my_rank + first) % nr_ranks;
	uint64_t data[FEW], neutral, bits;
	struct weft_buf buf = weft_ptr(data, FEW * width);
	struct special list[FEW];

	neutral = list_specials(v, reduction, list);
	for (size_t i = 0; i < FEW; i++) {
		/* The two trade places halfway. */
		bits = turn > 1 ? neutral : turn == (i > FEW / 2) ? list[i].a : list[i].b;
		memcpy((void *)data + i * width, &bits, width);
	}
	OK(weft_all_reduce(group, buf, buf, type, reduction));
	for (size_t i = 0; i < FEW; i++) {
		bits = 0;
		memcpy(&bits, (void *)data + i * width, width);
		if (list[i].result == v.nan ? (bits & ~v.minus) <= v.inf : bits != list[i].result)
			FAIL("type %u, operator %u: %#" PRIx64 " and %#" PRIx64 " gave %#" PRIx64
			     ", not %#" PRIx64,
			     type, reduction, list[i].a, list[i].b, bits, list[i].result);
	}
	if (reduction == WEFT_SUM)
		check_same_on_all_ranks((void *)data, buf.len);
}

GROUP_TEST(special_values_follow_ieee_754_whatever_the_process_has_set, 3)
{
	const unsigned int denormals_are_zero = 0x40;
	const unsigned int flush = _MM_MASK_MASK | _MM_FLUSH_ZERO_ON | denormals_are_zero;
	/* The last would also trap on every exception. */
	const unsigned int modes[] = { _MM_MASK_MASK, flush | _MM_ROUND_UP, _MM_ROUND_DOWN };

	for (unsigned int round = 0; round < 2; round++) {
		unsigned int mode = modes[round ? 1 + my_rank % 2 : 0];

		_mm_setcsr(mode);
		for (int type = WEFT_F16; type <= WEFT_F64; type++)
			for (int reduction = WEFT_SUM; reduction <= WEFT_AVERAGE; reduction++)
				reduce_specials(type, reduction, round);
		ASSERT_EQ(mode, _mm_getcsr());
	}
	_mm_setcsr(_MM_MASK_MASK);
}

/* The largest and the least values of a type, those next to zero, and one with many digits */
static uint64_t extreme(const struct format *format, size_t i)
{
	uint64_t top = format->fraction ? infinity(format) : sign_bit(format);
	const uint64_t values[] = { top - 1, 0, 1, top / 3, top - 2 };

	/* A prime number of them, so that no cut falls in step */
	i %= 2 * ARRAY_SIZE(values) + 1;
	if (i == 2 * ARRAY_SIZE(values))
		return format->fraction ? least_normal(format) : wrap(format, -1);
	return values[i / 2] ^ (i % 2 ? sign_bit(format) : 0);
}

static void average_extremes(enum weft_opcode kind, enum weft_type type, size_t len)
{
	const struct format *format = format_of(type);
	size_t width = format->bits / 8, count = len / width;
	unsigned int blocks = kind == WEFT_OP_REDUCE_SCATTER ? nr_ranks : 1;
	uint8_t *data = malloc((blocks + 1) * len), *result = data + blocks * len;
	struct weft_buf in = weft_ptr(data, blocks * len), out = weft_ptr(result, len);
	uint64_t bits;

	MUST(data);
	memset(result, CANARY, len);
	for (size_t i = 0; i < blocks * count; i++) {
		bits = extreme(format, i);
		memcpy(data + i * width, &bits, width);
	}
	if (kind == WEFT_OP_ALL_REDUCE)
		OK(weft_all_reduce(group, in, out, type, WEFT_AVERAGE));
	else if (kind == WEFT_OP_REDUCE)
		OK(weft_reduce(group, in, out, type, WEFT_AVERAGE, 1));
	else
		OK(weft_reduce_scatter(group, in, out, type, WEFT_AVERAGE));
	if ((kind != WEFT_OP_REDUCE || my_rank == 1) &&
	    memcmp(result, data + my_rank % blocks * len, len) != 0)
		FAIL("opcode %u, %zu of %s: the average of equal values differs from them", kind,
		     count, format->name);
	free(data);
}

static const enum weft_opcode reducing[] = { WEFT_OP_ALL_REDUCE, WEFT_OP_REDUCE,
					     WEFT_OP_REDUCE_SCATTER };

/* The first length rides, even as wide sums, and the second does not. */
GROUP_TEST(average_of_equal_values_is_that_value_however_large_or_small, 5)
{
	for (size_t i = 0; i < ARRAY_SIZE(reducing); i++) {
		for (int type = WEFT_I8; type <= WEFT_F64; type++) {
			average_extremes(reducing[i], type, 11 * sizeof(uint64_t));
			average_extremes(reducing[i], type, ride_limit(reducing[i]) + 8);
		}
	}
}

/* A job's integers fill their type, so most of their sums overflow it. */
GROUP_TEST(average_of_unequal_values_is_exact_in_every_type, 5)
{
	for (size_t i = 0; i < ARRAY_SIZE(reducing); i++) {
		for (int type = WEFT_I8; type <= WEFT_F64; type++) {
			struct job job = next_job(reducing[i], type % 2 ? EVEN_RANKS : ODD_RANKS);

			job.type = type;
			job.reduction = WEFT_AVERAGE;
			job.count = FEW;
			job_run(job);
			job.count = prime_count(&job, ride_limit(job.kind), true);
			job_run(job);
		}
	}
	/* Its wide sums fill the scratch of all tracks, and the tensor itself would not. */
	job_run(JOB(REDUCE, .type = WEFT_I8, .reduction = WEFT_AVERAGE,
		    .count = scaled(CHUNK, LEAST_CHUNK)));
}

/* Between 1/128 and 2 in size, with all their bits in use, so that the order of a sum shows */
static void fill_inexact(float *data, size_t count, unsigned int rank)
{
	uint32_t bits;

	fill(data, count * sizeof(*data), rank);
	for (size_t i = 0; i < count; i++) {
		memcpy(&bits, &data[i], sizeof(bits));
		bits = (bits & 0x03ffffff) | 0x3c000000;
		memcpy(&data[i], &bits, sizeof(bits));
	}
}

static void check_close_to_the_sum(const float *result)
{
	double sums[FEW] = {};
	float terms[FEW];

	for (unsigned int rank = 0; rank < nr_ranks; rank++) {
		fill_inexact(terms, FEW, rank);
		for (size_t i = 0; i < FEW; i++)
			sums[i] += terms[i];
	}
	for (size_t i = 0; i < FEW; i++)
		ASSERT_TRUE(__builtin_fabs(result[i] - sums[i]) < sums[i] * 1e-6);
}

static void sum_again_and_again(size_t count)
{
	size_t len = count * sizeof(float);
	float *in = (float *)map_memory(3 * len), *first = in + count, *again = first + count;

	fill_inexact(in, count, my_rank);
	OK(weft_all_reduce(group, weft_ptr(in, len), weft_ptr(first, len), WEFT_F32, WEFT_SUM));
	check_close_to_the_sum(first);
	check_same_on_all_ranks((void *)first, len);
	for (unsigned int late = 0; late < 3; late++) {
		memcpy(again, in, len);
		if (my_rank == late)
			sleep_ms(20);
		OK(weft_all_reduce(group, weft_ptr(late ? in : again, len), weft_ptr(again, len),
				   WEFT_F32, WEFT_SUM));
		ASSERT_EQ(0, memcmp((void *)first, (void *)again, len));
	}
}

GROUP_TEST(inexact_sums_have_the_same_bits_on_all_ranks_and_in_every_run, 5)
{
	sum_again_and_again(FEW);
	sum_again_and_again(scaled(100003, 5003));
}

GROUP_TEST(two_groups_run_side_by_side, 3)
{
	struct weft_group *second = join_all();
	struct job held = JOB(ALL_REDUCE, .count = LARGE_BLOCK / 4, .seed = 1);
	struct job other = JOB(ALL_TO_ALL, .group = second, .count = LARGE_BLOCK / 4, .seed = 2);

	/* Until rank 0 comes, the first group's collective waits, and holds up nothing. */
	if (my_rank)
		job_start(&held, 1);
	group_works(second);
	ASSERT_FALSE(stray_completion());
	hub_barrier();
	job_start(&other, 2);
	if (!my_rank)
		job_start(&held, 1);
	job_finish(&held, 1);
	job_finish(&other, 2);
	weft_leave(second);
}

RANKS_TEST(receive_from_any_endpoint_never_sees_a_group, 3)
{
	START(1, recv, WEFT_ANY, weft_ptr(map_memory(MIB), MIB));
	START(2, recv_imm, WEFT_ANY);
	OK(weft_join_at(ctx, meeting_place(), my_rank, nr_ranks, &group));
	group_works(group);
	job_run(JOB(ALL_TO_ALL, .count = LARGE_BLOCK / 4));
	OK(weft_cancel_all(ctx));
	ENDS(1, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
	ENDS(2, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
}

/* Shared between a rank that stops and its parent */
struct witness {
	volatile int32_t ranks_seen;
	volatile uint64_t resumed;
};

static void reduce_while_stopped(struct witness *witness)
{
	struct job job = JOB(ALL_REDUCE, .count = scaled(MIB, 128 * KIB) / 4, .in_region = 2);
	static const int32_t one = 1;
	struct weft_cqe cqe;

	ctx = new_context();
	group = join_all();
	/* So nothing can complete before the others have stopped. */
	if (!my_rank)
		hub_barrier();
	job_prepare(&job);
	job_queue(&job, 1);
	/* This one runs once the first has completed, and the parent can see its result. */
	START(2, all_reduce, weft_group_handle(group), weft_ptr(&one, sizeof(one)),
	      weft_ptr((void *)&witness->ranks_seen, sizeof(one)), WEFT_I32, WEFT_SUM);
	raise(SIGSTOP);

	ASSERT_EQ(1, weft_reap(ctx, &cqe, 1));
	ASSERT_GT(witness->resumed, cqe.time);
	job_verify(&job, &cqe);
	SUCCEEDS(2);
}

RANKS_TEST(all_reduce_completes_while_every_rank_is_stopped, 3)
{
	struct witness *witness = mmap(NULL, PAGE, PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child;

	MUST(witness != MAP_FAILED);
	child = spawn();
	if (!child) {
		reduce_while_stopped(witness);
		_exit(0);
	}
	await_stop(child);
	if (my_rank)
		hub_barrier();
	EVENTUALLY(witness->ranks_seen == nr_ranks);
	hub_barrier();
	witness->resumed = now_ns();
	kill(child, SIGCONT);
	ASSERT_EQ(0, child_status(child));
}

TEST_HARNESS_MAIN
