// SPDX-License-Identifier: GPL-2.0
/* Forming, splitting, shrinking and leaving groups, and the endpoints under them */
#include <pthread.h>
#include <sys/ioctl.h>

#include "lib/fixture.h"
#include "lib/job.h"
#include "lib/raw.h"
#include "lib/steps.h"

#define THREADS 4
/* For a join that is to fail: time enough for those who do come */
#define JOIN_MS scaled(1500, 6000)

static void check_member(struct weft_group *members, unsigned int rank, unsigned int size)
{
	ASSERT_EQ(rank, weft_rank(members));
	ASSERT_EQ(size, weft_size(members));
	group_works(members);
}

static void check_and_leave(struct weft_group *all)
{
	check_member(all, my_rank, nr_ranks);
	weft_leave(all);
}

static void set_number(const char *name, unsigned int value)
{
	char text[16];

	snprintf(text, sizeof(text), "%u", value);
	MUST(!setenv(name, text, 1));
}

RANKS_TEST(join_reads_the_variables_of_each_launcher, 3)
{
	static const char *const launchers[][2] = {
		{ "RANK", "WORLD_SIZE" },
		{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE" },
		{ "SLURM_PROCID", "SLURM_NTASKS" },
	};
	struct weft_group *all;

	MUST(!setenv("MASTER_ADDR", first_host(), 1));
	for (size_t i = 0; i < ARRAY_SIZE(launchers); i++) {
		set_number(launchers[i][0], my_rank);
		set_number(launchers[i][1], nr_ranks);
		OK(weft_join(ctx, &all));
		check_and_leave(all);
		unsetenv(launchers[i][0]);
		unsetenv(launchers[i][1]);
	}
}

/* Ranks 0 and 1 are one job, and 2 and 3 another. The two that come first are of both. */
static void run_two_jobs(const char *differing)
{
	unsigned int job = my_rank / 2;
	uint32_t sum = job ? 1000 : 1;
	struct weft_group *both;

	set_number(differing, job);
	hub_barrier();
	if (my_rank == 1 || my_rank == 2)
		sleep_ms(JOIN_MS / 3);
	OK(weft_join(ctx, &both));
	OK(weft_all_reduce(both, weft_ptr(&sum, 4), weft_ptr(&sum, 4), WEFT_U32, WEFT_SUM));
	ASSERT_EQ(job ? 2000 : 2, sum);
	weft_leave(both);
	unsetenv(differing);
}

RANKS_TEST(two_jobs_with_one_master_port_do_not_merge, 4)
{
	char host[16];

	/* That of the job's rank 0 */
	snprintf(host, sizeof(host), "node%u", my_rank / 2 * 2 % nr_nodes());
	MUST(!setenv("MASTER_ADDR", nr_nodes() > 1 ? host : first_host(), 1));
	set_number("RANK", my_rank % 2);
	set_number("WORLD_SIZE", 2);
	run_two_jobs("SLURM_JOB_ID");
	run_two_jobs("WEFT_JOB");
	MUST(!setenv("TORCHELASTIC_RUN_ID", "none", 1));
	run_two_jobs("TORCHELASTIC_RESTART_COUNT");
}

static struct weft_group *join_at_the_meeting_place(void)
{
	struct weft_group *all;

	OK(weft_join_at(ctx, meeting_place(), my_rank, nr_ranks, &all));
	return all;
}

RANKS_TEST(ranks_join_in_any_order_and_twice_in_a_row, 3)
{
	struct weft_group *first, *second;

	hub_barrier();
	sleep_ms(100 * (nr_ranks - 1 - my_rank));
	first = join_at_the_meeting_place();
	second = join_at_the_meeting_place();
	ASSERT_EQ(2, weft_parent_rank(first, 2));
	ASSERT_EQ(-EINVAL, weft_parent_rank(first, nr_ranks));
	check_and_leave(first);
	check_and_leave(second);

	sleep_ms(100 * my_rank);
	check_and_leave(join_at_the_meeting_place());
}

static int gather_and_count(const void *mine, void *all, size_t size, void *calls)
{
	++*(int *)calls;
	return gather_by_hub(mine, all, size, NULL);
}

static int gather_and_give_up(const void *mine, void *all, size_t size, void *arg)
{
	gather_by_hub(mine, all, size, NULL);
	return -EDOM;
}

RANKS_TEST(join_by_an_all_gather_needs_every_connection, 3)
{
	struct weft_group *all;
	int calls = 0, err;

	OK(weft_join_by(ctx, gather_and_count, &calls, my_rank, nr_ranks, &all));
	ASSERT_EQ(1, calls);
	check_and_leave(all);

	/* The others have rank 1's address, and nothing comes of it. */
	weft_set_timeout(ctx, scaled(300, 1200));
	err = weft_join_by(ctx, my_rank == 1 ? gather_and_give_up : gather_by_hub, NULL, my_rank,
			   nr_ranks, &all);
	ASSERT_TRUE(my_rank == 1 ? err == -EDOM : err < 0);
}

static void join_without(unsigned int missing, int timeout_ms)
{
	struct weft_group *all;

	weft_set_timeout(ctx, timeout_ms);
	hub_barrier();
	if (my_rank == missing)
		return;
	FAILS_WITH(weft_join_at(ctx, meeting_place(), my_rank, nr_ranks, &all),
		   WEFT_R_RANKS_MISSING, EITHER_EFFECT);
	DETAILS(1, missing, 0);
}

RANKS_TEST(join_names_the_rank_that_never_comes, 4)
{
	join_without(2, JOIN_MS);
	join_without(0, JOIN_MS / 5);
	weft_set_timeout(ctx, patience_ms());
	hub_barrier();
	check_and_leave(join_at_the_meeting_place());
}

SOLO_TEST(join_refuses_a_rank_or_size_out_of_range)
{
	static const unsigned int bad[][2] = { { 0, 0 }, { 2, 2 }, { 0, WEFT_MAX_RANKS + 1 } };
	struct weft_group *all;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		FAILS(weft_join_at(ctx, "localhost:" SERVICE, bad[i][0], bad[i][1], &all),
		      WEFT_R_VALUE);
		FAILS(weft_join_by(ctx, gather_by_hub, NULL, bad[i][0], bad[i][1], &all),
		      WEFT_R_VALUE);
	}
}

static void *be_a_rank(void *number)
{
	unsigned int rank = (uintptr_t)number;
	struct weft *own = new_context();
	uint32_t data[5003];
	struct weft_buf buf = weft_ptr(data, sizeof(data));
	struct weft_group *all;

	for (size_t i = 0; i < ARRAY_SIZE(data); i++)
		data[i] = i << rank;
	if (weft_join_at(own, "localhost:threads", rank, THREADS, &all) ||
	    weft_all_reduce(all, buf, buf, WEFT_U32, WEFT_SUM))
		FAIL("rank %u: %s", rank, weft_error(own));
	for (size_t i = 0; i < ARRAY_SIZE(data); i++)
		if (data[i] != (i << THREADS) - i)
			FAIL("rank %u: element %zu is %u", rank, i, data[i]);
	weft_leave(all);
	weft_exit(own);
	return NULL;
}

SOLO_TEST(ranks_can_be_threads_of_one_process)
{
	pthread_t threads[THREADS];

	for (uintptr_t rank = 0; rank < THREADS; rank++)
		ASSERT_EQ(0, pthread_create(&threads[rank], NULL, be_a_rank, (void *)rank));
	for (int rank = 0; rank < THREADS; rank++)
		ASSERT_EQ(0, pthread_join(threads[rank], NULL));
	EVENTUALLY(pinned_bytes() == 0);
}

/* @members has the @size ranks of its parent in @old, in that order. */
static void check_descent(struct weft_group *members, const int *old, unsigned int size, int self)
{
	ASSERT_EQ(size, weft_size(members));
	for (unsigned int rank = 0; rank < size; rank++)
		ASSERT_EQ(old[rank], weft_parent_rank(members, rank));
	ASSERT_EQ(self, old[weft_rank(members)]);
	group_works(members);
}

GROUP_TEST(split_sorts_by_color_and_then_by_key, 5)
{
	static const int colors[] = { 7, 7, 0, 7, WEFT_NO_COLOR }, keys[] = { 5, 5, 0, -1, 0 };
	static const int sevens[] = { 3, 0, 1 }, zeros[] = { 2 }, reversed[] = { 2, 1, 0 };
	struct weft_group *part = group, *nested;

	OK(weft_split(group, colors[my_rank], keys[my_rank], &part));
	if (colors[my_rank] == 7) {
		check_descent(part, sevens, 3, my_rank);
		OK(weft_split(part, 0, -(int)weft_rank(part), &nested));
		check_descent(nested, reversed, 3, weft_rank(part));
		weft_leave(nested);
	} else if (colors[my_rank] == 0) {
		check_descent(part, zeros, 1, my_rank);
	} else {
		ASSERT_EQ(NULL, part);
	}
	group_works(group);
	hub_barrier();
	weft_leave(group);
	group = part;
	if (part)
		group_works(part);
}

static void shrink_to(const int *old, unsigned int size)
{
	struct weft_group *rest;

	OK(weft_shrink(group, &rest));
	check_descent(rest, old, size, weft_rank(group));
	weft_leave(group);
	group = rest;
}

GROUP_TEST(survivors_shrink_the_group_and_go_on, 5)
{
	hub_barrier();
	if (my_rank == 0)
		die();
	FAILS_WITH(weft_barrier(group), WEFT_R_RANK_FAILED, EITHER_EFFECT);
	shrink_to((int[]){ 1, 2, 3, 4 }, 4);

	/* Two at once, one of them in good order, and nobody has looked yet. */
	hub_barrier();
	if (my_rank == 2)
		die();
	if (my_rank == 4) {
		weft_leave(group);
		group = NULL;
	}
	hub_barrier();
	if (group)
		shrink_to((int[]){ 0, 2 }, 2);
}

GROUP_TEST(last_rank_goes_on_if_all_others_have_ended, 4)
{
	hub_barrier();
	if (my_rank != 3)
		die();
	FAILS_WITH(weft_barrier(group), WEFT_R_RANK_FAILED, EITHER_EFFECT);
	shrink_to((int[]){ 3 }, 1);
}

GROUP_TEST(group_tells_why_it_broke, 2)
{
	struct weft_group_state_arg info = ARG(weft_group_state_arg,
					       .handle = weft_group_handle(group));

	ACCEPTED(weft_fd(ctx), WEFT_IOC_GROUP_STATE, &info);
	ASSERT_EQ(0, info.broken.error);
	hub_barrier();
	if (!my_rank)
		die();
	FAILS_WITH(weft_barrier(group), WEFT_R_RANK_FAILED, EITHER_EFFECT);
	ACCEPTED(weft_fd(ctx), WEFT_IOC_GROUP_STATE, &info);
	ASSERT_EQ(WEFT_R_RANK_FAILED, info.broken.reason);
	DETAILS_OF(&info.broken, 0, WEFT_R_PEER_EXITED);
}

GROUP_TEST(rank_that_goes_after_its_last_collective_fails_nobody, 3)
{
	const struct job lasts[] = {
		JOB(BROADCAST, .count = 1),
		JOB(SCATTER, .root = 1, .count = LARGE_BLOCK / 4),
		JOB(REDUCE, .root = 2, .count = LARGE_BLOCK / 4),
	};

	for (size_t i = 0; i < ARRAY_SIZE(lasts); i++) {
		job_run(lasts[i]);
		weft_leave(group);
		group = join_all();
	}
	job_run(JOB(GATHER, .root = 1, .count = LARGE_BLOCK / 4));
	if (my_rank != 1)
		die();
}

static struct weft_blob_arg private_blob(void)
{
	struct weft_blob_arg blob = ARG(weft_blob_arg, .arg.flags = WEFT_LISTEN_PRIVATE);

	ACCEPTED(weft_fd(ctx), WEFT_IOC_BLOB, &blob);
	return blob;
}

/* Two ranks: a private endpoint between them. Both get the blobs of both. */
static weft_handle connect_privately(struct weft_blob_arg *blobs)
{
	struct weft_blob_arg own = private_blob();
	weft_handle endpoint;

	hub_gather(&own, blobs, sizeof(own));
	if (my_rank) {
		QUEUE(1, connect_blob, &blobs[0].blob)->flags = WEFT_SQE_PRIVATE;
		return SUCCEEDS(1).value;
	}
	OK(weft_accept(ctx, own.handle, &endpoint));
	return endpoint;
}

static void check_hidden(weft_handle endpoint)
{
	OK(weft_send(ctx, endpoint, patterned(10, my_rank)));
	/* Failing for its size shows that the message is there. */
	FAILS(weft_recv(ctx, endpoint, NOTHING, NULL), WEFT_R_TOO_SMALL);
	FAILS(weft_probe_tag(ctx, WEFT_ANY, 0, 0, WEFT_SQE_NOWAIT, NULL), WEFT_R_WOULD_WAIT);
	expect_message(endpoint, 10, !my_rank);
}

RANKS_TEST(private_endpoint_by_blob_is_always_new_and_never_found, 2)
{
	struct weft_blob_arg blobs[2], later[2];
	weft_handle first = connect_privately(blobs), second = connect_privately(later);

	ASSERT_NE(first, second);
	ASSERT_NE(blobs[0].handle, later[0].handle);
	ASSERT_NE(0, memcmp(&blobs[0].blob, &later[0].blob, sizeof(blobs[0].blob)));
	ASSERT_EQ(blobs[0].node, later[0].node);
	ASSERT_EQ(nr_nodes() == 1, blobs[0].node == blobs[1].node);
	check_hidden(first);
	check_hidden(second);
	FAILS(weft_find_blob(ctx, &blobs[!my_rank].blob, &ep), WEFT_R_NOT_FOUND);
}

RANKS_TEST(private_endpoint_by_service_is_never_found, 2)
{
	struct weft_listen_arg listener = ARG(weft_listen_arg, .arg.flags = WEFT_LISTEN_PRIVATE);
	struct weft_address address;

	OK(weft_resolve(ctx, meeting_place(), &address));
	if (my_rank) {
		hub_barrier();
		QUEUE(1, connect, &address)->flags = WEFT_SQE_PRIVATE;
		ep = SUCCEEDS(1).value;
		FAILS(weft_find(ctx, meeting_place(), &listener.handle), WEFT_R_NOT_FOUND);
	} else {
		memcpy(listener.service, address.service, sizeof(listener.service));
		ACCEPTED(weft_fd(ctx), WEFT_IOC_LISTEN, &listener);
		hub_barrier();
		OK(weft_accept(ctx, listener.handle, &ep));
	}
	check_hidden(ep);
}

#define GROUP_ARG(list, own, count) \
	ARG(weft_group_arg, .members = (uintptr_t)(list), .rank = (own), .size = (count))
#define NO_GROUP(list, own, count, reason) \
	REFUSED(weft_fd(ctx), WEFT_IOC_GROUP, &GROUP_ARG(list, own, count), reason)

static void refuse_endpoint(weft_handle endpoint, int reason)
{
	const struct weft_member members[] = { {}, { .endpoint = endpoint } };

	DETAILS_OF(NO_GROUP(members, 0, 2, reason), endpoint);
}

/* The interface lays down no reason for these. */
static void refuse_somehow(const struct weft_member *members, unsigned int size)
{
	ASSERT_EQ(-1, ioctl(weft_fd(ctx), WEFT_IOC_GROUP, &GROUP_ARG(members, 0, size)));
	ASSERT_TRUE(errno == EINVAL || errno == EBADF);
}

static void refuse_bad_groups(weft_handle good)
{
	const struct weft_member mine = { .endpoint = good };
	struct weft_member members[] = { {}, mine, mine };

	DETAILS_OF(NO_GROUP(members, 0, 0, WEFT_R_VALUE), 0, 1, WEFT_MAX_RANKS);
	DETAILS_OF(NO_GROUP(members, 0, WEFT_MAX_RANKS + 1, WEFT_R_VALUE), WEFT_MAX_RANKS + 1);
	DETAILS_OF(NO_GROUP(members, 2, 2, WEFT_R_VALUE), 2, 0, 1);
	NO_GROUP(NULL, 0, 2, WEFT_R_FAULT);
	refuse_endpoint(0, WEFT_R_HANDLE);
	refuse_endpoint(new_area(PAGE).region, WEFT_R_HANDLE_KIND);
	refuse_endpoint(connect_self("localhost").dialled, WEFT_R_NOT_PRIVATE);
	/* The same one twice, and one to the caller itself */
	refuse_somehow(members, 3);
	refuse_somehow(&mine, 1);
	members[1].reserved = 1;
	NO_GROUP(members, 0, 2, WEFT_R_RESERVED);
}

RANKS_TEST(group_ioctl_takes_the_endpoints_only_if_all_is_well, 2)
{
	struct weft_member members[2] = {};
	struct weft_group_arg made = GROUP_ARG(members, my_rank, 2);
	struct weft_blob_arg blobs[2];

	ep = connect_privately(blobs);
	refuse_bad_groups(ep);
	check_hidden(ep);

	members[0].node = blobs[0].node;
	members[1].node = blobs[1].node;
	members[!my_rank].endpoint = ep;
	ACCEPTED(weft_fd(ctx), WEFT_IOC_GROUP, &made);
	FAILS(weft_send(ctx, ep, NOTHING), WEFT_R_HANDLE);
	FAILS(weft_send(ctx, made.handle, NOTHING), WEFT_R_HANDLE_KIND);
	DETAILS(made.handle, WEFT_KIND_ENDPOINT, WEFT_KIND_GROUP);
	START(1, barrier, made.handle);
	SUCCEEDS(1);
	OK(weft_close(ctx, made.handle));
	START(2, barrier, made.handle);
	ENDS(2, WEFT_R_HANDLE, WEFT_NO_EFFECT);
}

TEST_HARNESS_MAIN
