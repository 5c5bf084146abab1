// SPDX-License-Identifier: GPL-2.0
/* Whatever goes wrong in a collective, it ends on every rank and names the cause. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "lib/fixture.h"
#include "lib/job.h"
#include "lib/network.h"
#include "lib/steps.h"

#define SMALL (SMALL_BLOCK / sizeof(float))
#define LARGE (LARGE_BLOCK / sizeof(float))
#define DEADLINE_MS 50
/* How soon a death is known. The sanitizer kernel takes longer to end a process. */
#define NOTICE_MS scaled(1000, 8000)

static void refuse_bad_values(struct weft_buf in, struct weft_buf out)
{
	FAILS(weft_all_reduce(group, in, out, 0, WEFT_SUM), WEFT_R_VALUE);
	FAILS(weft_all_reduce(group, in, out, WEFT_F64 + 1, WEFT_SUM), WEFT_R_VALUE);
	DETAILS(WEFT_F64 + 1, WEFT_I8, WEFT_F64);
	FAILS(weft_all_reduce(group, in, out, WEFT_I32, 0), WEFT_R_VALUE);
	FAILS(weft_all_reduce(group, in, out, WEFT_I32, WEFT_XOR + 1), WEFT_R_VALUE);
	DETAILS(WEFT_XOR + 1, WEFT_SUM, WEFT_XOR);
	FAILS(weft_broadcast(group, in, out, WEFT_I32, nr_ranks), WEFT_R_VALUE);
	DETAILS(nr_ranks, 0, nr_ranks - 1);
	FAILS(weft_all_reduce(group, in, out, WEFT_BF16, WEFT_AND), WEFT_R_REDUCTION);
	DETAILS(WEFT_AND, WEFT_BF16);
}

static int sum(struct weft_buf in, struct weft_buf out)
{
	return weft_all_reduce(group, in, out, WEFT_I32, WEFT_SUM);
}

static void refuse_bad_shapes(uint8_t *in, uint8_t *out)
{
	const uint64_t ones[] = { 1, 1, 1 }, wrapping[] = { 1, 1 + (1ULL << 62), 1 };

	FAILS(sum(weft_ptr(in + 2, 8), weft_ptr(out, 8)), WEFT_R_ELEMENT);
	DETAILS((uintptr_t)in + 2, 4);
	FAILS(sum(weft_ptr(in, 6), weft_ptr(out, 6)), WEFT_R_ELEMENT);
	DETAILS(6, 4);
	FAILS(sum(weft_ptr(in, 8), weft_ptr(out, 12)), WEFT_R_LENGTH);
	FAILS(weft_all_gather(group, weft_ptr(in, 8), weft_ptr(out, 36), WEFT_I32), WEFT_R_LENGTH);
	FAILS(weft_all_to_all(group, weft_ptr(in, 8), weft_ptr(out, 8), WEFT_I32), WEFT_R_LENGTH);
	FAILS(weft_all_to_all_v(group, weft_ptr(in, 16), ones, weft_ptr(out, 12), ones, WEFT_I32),
	      WEFT_R_LENGTH);
	DETAILS(16, 12);
	ASSERT_EQ(-EINVAL, weft_all_to_all_v(group, weft_ptr(in, 12), wrapping, weft_ptr(out, 12),
					     ones, WEFT_I32));
	FAILS(weft_all_to_all_v(group, weft_ptr(in, 12), NULL, weft_ptr(out, 12), ones, WEFT_I32),
	      WEFT_R_FAULT);
	FAILS(sum(weft_ptr(in, 8), weft_ptr(in + 4, 8)), WEFT_R_OVERLAP);
	/* Another rank's block */
	FAILS(weft_all_gather(group, weft_ptr(out, 8), weft_ptr(out, 24), WEFT_I32),
	      WEFT_R_OVERLAP);
}

static void refuse_bad_memory(const struct area *area)
{
	static const int32_t constant[2] = { 1, 2 };
	struct weft_buf good = weft_ptr(area->data, 8);
	weft_handle readable;

	OK(weft_register(ctx, (void *)constant, sizeof(constant), WEFT_READ, &readable));
	FAILS(sum(weft_ptr(NULL, 8), good), WEFT_R_FAULT);
	FAILS(sum(good, weft_ptr(constant, 8)), WEFT_R_FAULT);
	FAILS(sum(good, weft_in(readable, 0, 8)), WEFT_R_REGION_RIGHTS);
	FAILS(sum(good, weft_in(area->region, area->len - 4, 8)), WEFT_R_REGION_RANGE);
	FAILS(sum(good, weft_in(weft_group_handle(group), 0, 8)), WEFT_R_HANDLE_KIND);
	START(1, barrier, area->region);
	ENDS(1, WEFT_R_HANDLE_KIND, WEFT_NO_EFFECT);
	QUEUE(2, barrier, weft_group_handle(group))->root = 1;
	ENDS(2, WEFT_R_RESERVED, WEFT_NO_EFFECT);
	QUEUE(3, barrier, weft_group_handle(group))->flags = WEFT_SQE_PRIVATE;
	ENDS(3, WEFT_R_FLAGS, WEFT_NO_EFFECT);
}

GROUP_TEST(bad_request_fails_on_its_own_rank_and_does_not_count, 3)
{
	if (my_rank == 1) {
		struct area area = new_area(PAGE);

		refuse_bad_values(weft_ptr(area.data, 8), weft_ptr(area.data + 64, 8));
		refuse_bad_shapes(area.data, area.data + 64);
		refuse_bad_memory(&area);
		ASSERT_TRUE(all_bytes(area.data, area.len, 0));
	}
	group_works(group);
}

static void says_rank(unsigned int rank)
{
	char text[16];

	snprintf(text, sizeof(text), "ank %u", rank);
	SAYS(text);
}

static uint64_t field_of(const struct job *job, enum weft_field field)
{
	const uint64_t values[] = {
		[WEFT_FIELD_KIND] = job->kind,	 [WEFT_FIELD_TYPE] = job->type,
		[WEFT_FIELD_COUNT] = job->count, [WEFT_FIELD_REDUCTION] = job->reduction,
		[WEFT_FIELD_ROOT] = job->root,
	};

	return values[field];
}

/* One rank, each time the next, makes @odd where the others make @usual. */
static void disagree(enum weft_field field, struct job usual, struct job odd)
{
	static unsigned int turn;
	unsigned int rank = turn++ % nr_ranks;
	struct job job = my_rank == rank ? odd : usual;
	const struct weft_status *status = weft_last_status(ctx);

	job.in_place = turn;
	job_prepare(&job);
	FAILS(job_call(&job), WEFT_R_MISMATCH);
	ASSERT_EQ(field, WEFT_MISMATCH_FIELD(status->detail[0]));
	ASSERT_EQ(rank, WEFT_MISMATCH_RANK(status->detail[0]));
	ASSERT_NE(rank, WEFT_MISMATCH_OTHER(status->detail[0]));
	ASSERT_GT(nr_ranks, WEFT_MISMATCH_OTHER(status->detail[0]));
	DETAILS(status->detail[0], field_of(&odd, field), field_of(&usual, field));
	says_rank(rank);
	job_verify_untouched(&job);
}

#define DISAGREE(field, job, member, value)                \
	do {                                               \
		struct job odd_ = (job);                   \
		odd_.member = (value);                     \
		disagree(WEFT_FIELD_##field, (job), odd_); \
	} while (0)

static void disagree_in_every_field(uint64_t count)
{
	struct job job = JOB(ALL_REDUCE, .type = WEFT_F32, .reduction = WEFT_SUM, .count = count);

	DISAGREE(KIND, job, kind, WEFT_OP_ALL_GATHER);
	DISAGREE(TYPE, job, type, WEFT_I32);
	DISAGREE(TYPE, job, type, WEFT_F64);
	DISAGREE(COUNT, job, count, count + 1);
	DISAGREE(COUNT, job, count, SMALL + LARGE - count);
	DISAGREE(COUNT, job, count, 0);
	DISAGREE(REDUCTION, job, reduction, WEFT_AVERAGE);
	disagree(WEFT_FIELD_KIND, job, JOB(BARRIER));
	job.kind = WEFT_OP_REDUCE;
	DISAGREE(ROOT, job, root, 3);
	job.kind = WEFT_OP_BROADCAST;
	DISAGREE(ROOT, job, root, 1);
	DISAGREE(KIND, job, kind, WEFT_OP_ALL_TO_ALL_V);
}

GROUP_TEST(rank_that_disagrees_is_named_with_the_field, 5)
{
	disagree_in_every_field(SMALL);
	disagree_in_every_field(LARGE);
	job_run(JOB(ALL_REDUCE, .count = 0));
	group_works(group);
}

GROUP_TEST(counts_that_do_not_pair_up_name_sender_and_receiver, 3)
{
	for (int large = 0; large < 2; large++) {
		struct job job = JOB(ALL_TO_ALL_V, .count = large ? LARGE : SMALL);

		job_prepare(&job);
		if (my_rank == 2) {
			job.sends[1]--;
			job.in.len -= sizeof(float);
		}
		FAILS(job_call(&job), WEFT_R_COUNTS);
		DETAILS(2, 1);
		job_verify_untouched(&job);
	}
	job_run(JOB(ALL_TO_ALL_V, .count = LARGE));
}

/* The middle one of three, on rank 1, while the first waits for the others */
static void withdraw(uint64_t count, int reason)
{
	struct job jobs[3];
	struct weft_cqe cqe;

	if (my_rank != 1)
		hub_barrier();
	for (unsigned int id = 0; id < ARRAY_SIZE(jobs); id++) {
		bool expires = my_rank == 1 && id == 1 && reason == WEFT_R_DEADLINE;

		jobs[id] = JOB(ALL_REDUCE, .count = count, .seed = id);
		job_prepare(&jobs[id]);
		job_queue(&jobs[id], id)->deadline = expires ? weft_deadline(DEADLINE_MS) : 0;
	}
	OK(weft_submit(ctx));
	if (my_rank == 1) {
		if (reason == WEFT_R_CANCELLED)
			OK(weft_cancel(ctx, 1));
		ENDS(1, reason, WEFT_NO_EFFECT);
		hub_barrier();
	} else {
		cqe = ENDS(1, WEFT_R_RANK_WITHDREW, WEFT_NO_EFFECT);
		DETAILS_OF(&cqe.status, 1);
	}
	job_finish(&jobs[0], 0);
	job_finish(&jobs[2], 2);
	job_verify_untouched(&jobs[1]);
}

GROUP_TEST(withdrawing_a_waiting_collective_fails_only_that_one, 3)
{
	withdraw(SMALL, WEFT_R_CANCELLED);
	withdraw(LARGE, WEFT_R_DEADLINE);
}

GROUP_TEST(votes_of_one_message_and_of_several_find_their_mismatch, 2)
{
	struct job job = JOB(ALL_REDUCE, .count = my_rank ? 5000 : 1);

	job_start(&job, 1);
	ENDS(1, WEFT_R_MISMATCH, WEFT_NO_EFFECT);
	job_verify_untouched(&job);
	group_works(group);
}

GROUP_TEST(collective_that_is_overdue_at_submission_still_takes_its_turn, 3)
{
	struct job late = JOB(ALL_REDUCE, .count = SMALL, .seed = 1);
	struct job next = JOB(ALL_REDUCE, .count = SMALL, .seed = 2);

	job_prepare(&late);
	job_queue(&late, 1)->deadline = my_rank == 1;
	job_start(&next, 2);
	ENDS(1, my_rank == 1 ? WEFT_R_DEADLINE : WEFT_R_RANK_WITHDREW, WEFT_NO_EFFECT);
	job_finish(&next, 2);
	job_verify_untouched(&late);
}

/* Request @id ends for @rank's failure, and so does whatever comes later. Returns when it ended. */
static uint64_t ends_for_rank(uint64_t id, unsigned int rank, int cause)
{
	struct weft_cqe cqe = ENDS(id, WEFT_R_RANK_FAILED, EITHER_EFFECT);

	DETAILS_OF(&cqe.status, rank, cause);
	FAILS_WITH(weft_barrier(group), WEFT_R_RANK_FAILED, EITHER_EFFECT);
	DETAILS(rank, cause);
	says_rank(rank);
	return cqe.time;
}

/* Rank 1's request 1 is to end for @cause. The others come only now. */
static void rank_1_breaks_the_group(struct job *job, int cause)
{
	hub_barrier();
	if (my_rank == 1) {
		ENDS(1, cause, EITHER_EFFECT);
		ASSERT_GT(0, weft_barrier(group));
	} else {
		job_start(job, 1);
		ends_for_rank(1, 1, cause);
	}
	job_free(job);
}

GROUP_TEST(cancelling_the_running_collective_breaks_the_group, 3)
{
	struct job job = JOB(ALL_REDUCE, .count = LARGE);

	if (my_rank == 1) {
		job_start(&job, 1);
		OK(weft_cancel(ctx, 1));
	}
	rank_1_breaks_the_group(&job, WEFT_R_CANCELLED);
}

/* As request 1, with @data in place of its own input */
static void start_from(struct job *job, uint8_t *data)
{
	job_prepare(job);
	job->in = weft_ptr(data, job->in.len);
	job_queue(job, 1);
	OK(weft_submit(ctx));
}

GROUP_TEST(buffer_that_faults_breaks_the_group, 3)
{
	struct job job = JOB(ALL_REDUCE, .count = LARGE);
	uint8_t *data = map_memory(LARGE_BLOCK);

	if (my_rank == 1) {
		start_from(&job, data);
		MUST(!mprotect(data, LARGE_BLOCK, PROT_NONE));
	}
	rank_1_breaks_the_group(&job, WEFT_R_FAULT);
}

/* A small result is copied out, not pinned. By then rank 0 may have its own. */
GROUP_TEST(small_result_that_faults_breaks_the_group, 2)
{
	uint64_t in = 1, *out = (uint64_t *)map_memory(PAGE);

	if (my_rank == 1) {
		START(1, all_reduce, weft_group_handle(group), weft_ptr(&in, 8), weft_ptr(out, 8),
		      WEFT_U64, WEFT_SUM);
		MUST(!mprotect(out, PAGE, PROT_READ));
	}
	hub_barrier();
	if (my_rank == 1) {
		ENDS(1, WEFT_R_FAULT, EITHER_EFFECT);
		ASSERT_EQ(0, *out);
		return;
	}
	if (!weft_all_reduce(group, weft_ptr(&in, 8), weft_ptr(out, 8), WEFT_U64, WEFT_SUM))
		ASSERT_EQ(2, *out);
	FAILS_WITH(weft_barrier(group), WEFT_R_RANK_FAILED, EITHER_EFFECT);
	DETAILS(1, WEFT_R_FAULT);
}

/* Request 1 names @count ranks, which @list holds in 16 bits each. So does what comes later. */
static void ends_late(unsigned int count, uint64_t list)
{
	struct weft_cqe cqe = ENDS(1, WEFT_R_RANKS_LATE, EITHER_EFFECT);

	DETAILS_OF(&cqe.status, count, list, 0);
	FAILS_WITH(weft_barrier(group), WEFT_R_RANKS_LATE, EITHER_EFFECT);
	DETAILS(count, list, 0);
}

static void start_with_deadline(struct job *job)
{
	job_prepare(job);
	job_queue(job, 1)->deadline = weft_deadline(DEADLINE_MS);
	OK(weft_submit(ctx));
}

/* Only @timer has a deadline, and it comes last, so no rank is late by chance. */
static void wait_in_vain(uint64_t count, unsigned int timer, bool absent, unsigned int late,
			 uint64_t list)
{
	struct job job = JOB(ALL_REDUCE, .count = count);

	if (!absent && my_rank != timer)
		job_start(&job, 1);
	hub_barrier();
	if (my_rank == timer)
		start_with_deadline(&job);
	if (!absent)
		ends_late(late, list);
	hub_barrier();
	if (absent) {
		job_start(&job, 1);
		ends_late(late, list);
	}
	job_free(&job);
}

GROUP_TEST(deadline_names_the_absent_rank_to_all_and_not_a_neighbour, 5)
{
	wait_in_vain(LARGE, 4, my_rank == 3, 1, 3);
}

GROUP_TEST(deadline_names_every_absent_rank, 5)
{
	wait_in_vain(SMALL, 2, my_rank == 1 || my_rank == 4, 2, 1 | 4 << 16);
}

GROUP_TEST(deadlines_on_all_ranks_at_once_name_the_absent_one, 3)
{
	struct job job = JOB(BARRIER);
	const struct weft_status *status = weft_last_status(ctx);

	hub_barrier();
	if (my_rank == 0)
		return;
	job_prepare(&job);
	weft_set_timeout(ctx, DEADLINE_MS);
	FAILS_WITH(job_call(&job), WEFT_R_RANKS_LATE, EITHER_EFFECT);
	/* A slow rank may be named as well, but then after it. */
	ASSERT_TRUE(status->detail[0] == 1 || status->detail[0] == 2);
	ASSERT_EQ(0, status->detail[1] & 0xffff);
	job_free(&job);
}

/* Whoever touches @data waits until the descriptor is closed. */
static int hold_faults(uint8_t *data, size_t len)
{
	struct uffdio_register range = { .range = { (uintptr_t)data, len },
					 .mode = UFFDIO_REGISTER_MODE_MISSING };
	int fd = syscall(SYS_userfaultfd, O_CLOEXEC);

	MUST(fd >= 0 && !ioctl(fd, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	MUST(!ioctl(fd, UFFDIO_REGISTER, &range));
	return fd;
}

GROUP_TEST(deadline_names_the_rank_whose_data_never_comes, 2)
{
	struct job job = JOB(BROADCAST, .root = 1, .count = LARGE);
	uint8_t *data = map_memory(LARGE_BLOCK);
	int faults;

	if (my_rank) {
		faults = hold_faults(data, LARGE_BLOCK);
		start_from(&job, data);
		hub_barrier();
		hub_barrier();
		close(faults);
		/* With its data gone out, it may finish before it hears. */
		finish(1);
	} else {
		hub_barrier();
		start_with_deadline(&job);
		ends_late(1, 1);
		hub_barrier();
	}
	job_free(&job);
}

GROUP_TEST(deadline_does_not_name_a_rank_that_has_finished_and_left, 3)
{
	struct job job = JOB(GATHER, .count = LARGE);
	uint8_t *data = map_memory(LARGE_BLOCK);
	int faults = my_rank == 2 ? hold_faults(data, LARGE_BLOCK) : -1;

	if (my_rank == 2)
		start_from(&job, data);
	else if (my_rank == 1)
		job_start(&job, 1);
	hub_barrier();
	if (my_rank == 0) {
		job_prepare(&job);
		job_queue(&job, 1)->deadline = weft_deadline(scaled(2000, 8000));
		OK(weft_submit(ctx));
		ends_late(1, 2);
	} else if (my_rank == 1) {
		SUCCEEDS(1);
		weft_leave(group);
		group = NULL;
	}
	hub_barrier();
	if (my_rank == 2) {
		close(faults);
		finish(1);
	}
	job_free(&job);
}

/* All ranks, and @victim goes no further. Returns the time by which the others must know. */
static uint64_t kill_rank(unsigned int victim)
{
	hub_barrier();
	if (my_rank == victim)
		die();
	return now_ns() + NOTICE_MS * NSEC_PER_MSEC;
}

GROUP_TEST(killed_rank_is_named_within_a_second_though_another_is_absent, 5)
{
	struct job job = JOB(ALL_REDUCE, .count = SMALL);
	const unsigned int victim = 3, absent = 0;
	uint64_t limit;

	if (my_rank != absent && my_rank != victim)
		job_start(&job, 1);
	limit = kill_rank(victim);
	if (my_rank != absent)
		ASSERT_GT(limit, ends_for_rank(1, victim, WEFT_R_PEER_EXITED));
	hub_barrier();
	if (my_rank == absent) {
		job_start(&job, 1);
		ends_for_rank(1, victim, WEFT_R_PEER_EXITED);
	}
	job_free(&job);
}

GROUP_TEST(rank_killed_amid_transfers_is_named_within_a_second, 4)
{
	struct job job = JOB(ALL_REDUCE, .type = WEFT_I32, .count = scaled(2 * MIB, 128 * KIB) / 4,
			     .in_region = 0x3);
	const unsigned int victim = 1, rounds = 64;
	uint64_t limit;

	/* The last one can never finish, however fast the rest are. */
	job_prepare(&job);
	for (unsigned int id = my_rank == victim; id <= rounds; id++)
		job_queue(&job, id);
	OK(weft_submit(ctx));
	if (my_rank == victim)
		EVENTUALLY(!all_bytes(job.out_data, 64, CANARY));
	limit = kill_rank(victim);
	ASSERT_GT(limit, ends_for_rank(rounds, victim, WEFT_R_PEER_EXITED));
	for (unsigned int id = 0; id < rounds; id++) {
		struct weft_status status = finish(id).status;

		if (status.error) {
			STATUS_IS(&status, WEFT_R_RANK_FAILED, EITHER_EFFECT);
			DETAILS_OF(&status, victim, WEFT_R_PEER_EXITED);
		}
	}
	job_free(&job);
}

GROUP_TEST(rank_that_leaves_fails_the_first_collective_that_it_has_not_finished, 3)
{
	struct job first = JOB(ALL_GATHER, .count = LARGE), second = JOB(BARRIER);

	job_start(&first, 1);
	if (my_rank != 2)
		job_start(&second, 2);
	job_finish(&first, 1);
	if (my_rank == 2) {
		weft_leave(group);
		group = NULL;
		return;
	}
	ends_for_rank(2, 2, WEFT_R_PEER_CLOSED);
	job_free(&second);
}

/* Rank 1 has made the collective in group, but cannot say so. @lost has no deadline. */
static void outlive_node1(struct job *job, struct weft_group *lost)
{
	undo_later("vmctl thaw node1");
	shell("vmctl freeze node1");
	start_with_deadline(job);
	ends_late(1, 1);
	FAILS_WITH(weft_barrier(lost), WEFT_R_RANK_FAILED, EITHER_EFFECT);
	DETAILS(1, WEFT_R_PEER_TIMEOUT);
	undo_last();
}

/* The timeout is that of a new link, and only a pair can drop the old ones. */
RDMA_SOLO_TEST(silent_node_is_named_at_the_deadline_and_when_it_is_lost)
{
	struct job job = JOB(ALL_REDUCE, .count = 256 * KIB / sizeof(float));
	struct weft_group *lost;

	if (nr_nodes() != 2)
		SKIP(return, "this takes two nodes");
	pair_open(_metadata->name);
	drop_links();
	set_parameter("peer_timeout_ms", scaled(2000, 8000));
	pair_barrier();
	group = join_pair();
	lost = join_pair();
	undo_last();
	if (pair_rank())
		job_start(&job, 1);
	pair_barrier();
	if (!pair_rank())
		outlive_node1(&job, lost);
	else
		ASSERT_GT(0, finish(1).status.error);
	pair_barrier();
	job_free(&job);
	weft_leave(lost);
	weft_leave(group);
	drop_links();
	pair_close();
}

/* Its vote takes several messages, which the silent node does not answer. */
RDMA_SOLO_TEST(deadline_in_a_vote_does_not_wait_for_a_silent_node)
{
	struct job job = JOB(ALL_REDUCE, .count = 16 * KIB / sizeof(float));
	struct weft_group *other;

	if (nr_nodes() != 2)
		SKIP(return, "this takes two nodes");
	pair_open(_metadata->name);
	group = join_pair();
	other = join_pair();
	pair_barrier();
	if (!pair_rank()) {
		undo_later("vmctl thaw node1");
		shell("vmctl freeze node1");
		start_with_deadline(&job);
		ends_late(1, 1);
		undo_last();
		job_free(&job);
	}
	pair_barrier();
	/* So it did not take the link's timeout. */
	OK(weft_barrier(other));
	weft_leave(other);
	weft_leave(group);
	pair_close();
}

static void lacks_quorum(void)
{
	FAILS(weft_shrink(group, NULL), WEFT_R_NO_QUORUM);
	DETAILS(1, 1);
}

/* Rank 0 wins the tie, and leaves the old group. The side channel is cut too. */
static void shrink_apart(struct weft_group **rest)
{
	if (pair_rank())
		cause_fault(PULLED_CABLE, 0);
	cluster_barrier();
	FAILS_WITH(weft_barrier(group), WEFT_R_RANK_FAILED, EITHER_EFFECT);
	if (pair_rank()) {
		lacks_quorum();
	} else {
		OK(weft_shrink(group, rest));
		weft_leave(group);
	}
	cluster_barrier();
	if (pair_rank())
		undo_last();
}

RDMA_SOLO_TEST(only_one_side_of_a_partition_goes_on_unless_the_other_insists)
{
	struct weft_group *rest = NULL;

	if (nr_nodes() != 2)
		SKIP(return, "this takes two nodes");
	pair_open(_metadata->name);
	drop_links();
	set_parameter("peer_timeout_ms", scaled(2000, 8000));
	pair_barrier();
	group = join_pair();
	shrink_apart(&rest);
	pair_barrier();
	if (pair_rank()) {
		lacks_quorum();
		OK(weft_shrink_minority(group, &rest));
		weft_leave(group);
	}
	ASSERT_EQ(1, weft_size(rest));
	ASSERT_EQ(pair_rank(), weft_parent_rank(rest, 0));
	OK(weft_barrier(rest));
	pair_barrier();
	weft_leave(rest);
	drop_links();
	pair_close();
}

TEST_HARNESS_MAIN
