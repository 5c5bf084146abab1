// SPDX-License-Identifier: MIT
/* Joining, splitting and shrinking, among threads on a stand-in for the module. */
#include "connect/connect.h"
#include "group/rank_addr.h"
#undef ARRAY_SIZE

#include "fabric.h"
#include "host.h"

#define PLACE "127.0.0.1:job"
#define MINUTE 60000

/* What each process runs. It returns false to die with its handles open. */
#define PROCESS(name) \
	static bool name(struct __test_metadata *_metadata, struct weft *ctx, unsigned int me)

static struct {
	struct __test_metadata *metadata;
	bool (*body)(struct __test_metadata *_metadata, struct weft *ctx, unsigned int me);
	unsigned int count;
	unsigned int entries;
} job;

static void *process_main(void *arg)
{
	struct __test_metadata *_metadata = job.metadata;
	struct weft_options options = {
		.size = sizeof(options),
		.sq_entries = job.entries,
		.cq_entries = job.entries,
		.flags = WEFT_OPTIONS_EXACT,
	};
	struct weft *ctx;
	unsigned int left;
	bool tidy;

	self = arg;
	if (weft_open(&ctx, &options))
		abort();
	tidy = job.body(_metadata, ctx, self - fabric.processes);
	left = fabric_exit();
	EXPECT_EQ(0, tidy ? left : 0);
	weft_exit(ctx);
	return NULL;
}

/* With rings of @entries, or zero for the default. */
static void run(struct __test_metadata *_metadata, typeof(job.body) body, unsigned int count,
		unsigned int entries)
{
	job = (typeof(job)){ _metadata, body, count, entries };
	fabric.now = MS;
	fabric.running = count;
	for (struct process *p = fabric.processes; p < fabric.processes + count; p++)
		ASSERT_EQ(0, pthread_create(&p->thread, NULL, process_main, p));
	for (unsigned int i = 0; i < count; i++)
		pthread_join(fabric.processes[i].thread, NULL);
}

static struct weft_group *join(struct weft *ctx, unsigned int rank, unsigned int size)
{
	struct weft_group *group;

	if (!weft_join_at(ctx, PLACE, rank, size, &group))
		return group;
	fprintf(stderr, "rank %u: %s\n", rank, weft_error(ctx));
	abort();
}

/* Each connection leads to the rank that it should, which was @parents[rank] before. */
static bool check_and_leave(struct __test_metadata *_metadata, struct weft_group *group,
			    unsigned int size, const int *parents)
{
	uint32_t rank = weft_rank(group), all[FABRIC_PROCESSES] = {};

	EXPECT_EQ(size, weft_size(group));
	EXPECT_EQ(0, weft_all_gather(group, weft_ptr(&rank, 4), weft_ptr(all, 4 * size), WEFT_U32));
	for (unsigned int i = 0; i < size; i++) {
		EXPECT_EQ(i, all[i]);
		EXPECT_EQ(parents ? parents[i] : i, weft_parent_rank(group, i));
	}
	EXPECT_EQ(-EINVAL, weft_parent_rank(group, size));
	weft_leave(group);
	return true;
}

#define EXPECT_MISSING(call, who)                                         \
	do {                                                              \
		EXPECT_FAILS(ctx, call, ETIMEDOUT, WEFT_R_RANKS_MISSING); \
		EXPECT_HAS(weft_error(ctx), who " did not join");         \
	} while (0)

PROCESS(joins_thrice)
{
	fabric_sleep((job.count - me) * 37 % 100);
	for (unsigned int turn = 0; turn < 3; turn++)
		check_and_leave(_metadata, join(ctx, (me + turn) % job.count, job.count), job.count,
				NULL);
	return true;
}

TEST(one_rank_is_a_group)
{
	run(_metadata, joins_thrice, 1, 0);
}

TEST(ranks_start_in_any_order_and_joins_do_not_mix)
{
	run(_metadata, joins_thrice, 33, 0);
}

TEST(a_ring_of_one_entry_is_enough)
{
	run(_metadata, joins_thrice, 7, 1);
}

PROCESS(has_requests_of_its_own)
{
	struct weft_cqe cqes[8];
	struct weft_sqe *sqe;
	weft_handle listener;
	char service[16];

	snprintf(service, sizeof(service), "own%u", me);
	EXPECT_EQ(0, weft_listen(ctx, service, &listener));
	weft_prep_accept(weft_get_sqe(ctx), listener);
	for (int i = 1; i <= 4; i++) {
		sqe = weft_get_sqe(ctx);
		weft_prep_nop(sqe);
		sqe->user_data = i;
	}
	joins_thrice(_metadata, ctx, me);
	EXPECT_EQ(4, weft_reap(ctx, cqes, 8));
	EXPECT_EQ(10,
		  cqes[0].user_data + cqes[1].user_data + cqes[2].user_data + cqes[3].user_data);
	EXPECT_EQ(0, weft_cancel(ctx, 0));
	EXPECT_EQ(0, weft_close(ctx, listener));
	return true;
}

TEST(the_applications_requests_are_left_alone)
{
	run(_metadata, has_requests_of_its_own, 12, 8);
}

/* Ranks 1 and 2 give up before rank 0, and rank 3 would wait for longer. */
PROCESS(waits_in_vain)
{
	static const int timeouts[] = { 3000, 1000, 2000, 4000 };

	weft_set_timeout(ctx, timeouts[me]);
	EXPECT_MISSING(weft_join_at(ctx, PLACE, me, 6, NULL), "ranks 4 and 5");
	EXPECT_GE(MS + timeouts[me] * MS, weft_deadline(0));
	return true;
}

TEST(all_name_the_missing_whatever_their_deadlines)
{
	run(_metadata, waits_in_vain, 4, 0);
}

PROCESS(has_no_host)
{
	EXPECT_MISSING(weft_join_at(ctx, PLACE, me + 1, 3, NULL), "rank 0");
	EXPECT_HAS(weft_error(ctx), "no service of that name");
	EXPECT_EQ(MS + 5 * MINUTE * MS, weft_deadline(0));
	return true;
}

TEST(rank_zero_is_missed_after_five_minutes)
{
	run(_metadata, has_no_host, 2, 0);
}

static struct rank_addr card_of(unsigned int rank, unsigned int size)
{
	return (struct rank_addr){
		.magic = htole32(RANK_ADDR_MAGIC),
		.version = htole32(RANK_ADDR_VERSION),
		.rank = htole32(rank),
		.size = htole32(size),
	};
}

static weft_handle knock(struct weft *ctx, const void *message, size_t len)
{
	weft_handle endpoint;

	if (weft_connect(ctx, PLACE, &endpoint) ||
	    (message && weft_send(ctx, endpoint, weft_ptr(message, len))))
		abort();
	return endpoint;
}

PROCESS(intrudes)
{
	struct rank_addr card = card_of(2, 3), beyond = card_of(3, 3), newer = card;
	uint64_t answer[3];

	EXPECT_FAILS(ctx, weft_join_at(ctx, PLACE, 0, 3, NULL), EADDRINUSE, WEFT_R_SERVICE_IN_USE);
	EXPECT_FAILS(ctx, weft_join_at(ctx, PLACE, 1, 3, NULL), EADDRINUSE, WEFT_R_SERVICE_IN_USE);
	EXPECT_HAS(weft_error(ctx), "already joined as rank 1");
	EXPECT_FAILS(ctx, weft_join_at(ctx, PLACE, 2, 4, NULL), EINVAL, WEFT_R_VALUE);
	EXPECT_HAS(weft_error(ctx), "group of size 3, and this rank one of size 4");
	knock(ctx, NULL, 0);
	EXPECT_FAILS(ctx, weft_watch(ctx, knock(ctx, "hello", 5)), EIO, WEFT_R_PEER_CLOSED);
	EXPECT_FAILS(ctx, weft_watch(ctx, knock(ctx, &beyond, sizeof(card))), EIO,
		     WEFT_R_PEER_CLOSED);
	newer.version = htole32(RANK_ADDR_VERSION + 1);
	EXPECT_EQ(0, weft_recv(ctx, knock(ctx, &newer, 8), weft_ptr(answer, sizeof(answer)), NULL));
	EXPECT_EQ(RANK_ADDR_VERSION, le64toh(answer[0]));
	return false;
}

PROCESS(meets_intruders)
{
	fabric_sleep(me < 2 ? 0 : me == 2 ? 2000 : 1000);
	if (me == 3)
		return intrudes(_metadata, ctx, me);
	return check_and_leave(_metadata, join(ctx, me, 3), 3, NULL);
}

TEST(intruders_are_turned_away_and_harm_nobody)
{
	run(_metadata, meets_intruders, 4, 0);
}

PROCESS(comes_again)
{
	struct rank_addr card = card_of(1, 3);

	fabric_sleep(me == 3 ? 100 : 1000 * me);
	if (me < 3)
		return check_and_leave(_metadata, join(ctx, me, 3), 3, NULL);
	knock(ctx, &card, sizeof(card));
	fabric_sleep(100);
	return false;
}

TEST(a_rank_that_died_may_come_again)
{
	run(_metadata, comes_again, 4, 0);
}

PROCESS(is_interrupted)
{
	self->signal_at = weft_deadline(1000 * (me + 1));
	EXPECT_FAILS(ctx, weft_join_at(ctx, PLACE, (me + 2) % 3, 4, NULL), EINTR,
		     WEFT_R_INTERRUPTED);
	return true;
}

/* First a guest that waits for its answer, then the host, then a guest between two tries. */
TEST(a_signal_ends_the_wait)
{
	run(_metadata, is_interrupted, 3, 0);
}

/* Rank 1 is between two tries when its signal comes, and then rank 0 waits for rank 2. */
PROCESS(restarts)
{
	static const int starts[] = { 2000, 0, 4000 }, signals[] = { 3000, 1000, 0 };

	fabric_sleep(starts[me]);
	self->restarts = true;
	self->signal_at = signals[me] * MS;
	check_and_leave(_metadata, join(ctx, me, 3), 3, NULL);
	EXPECT_EQ(0, self->signal_at);
	return true;
}

TEST(a_signal_with_sa_restart_ends_no_wait)
{
	run(_metadata, restarts, 3, 0);
}

/* Two users have a job of one name. Each starts one rank early, and not the same one. */
PROCESS(shares_a_name)
{
	self->user = me / 2;
	fabric_sleep(me == 0 || me == 3 ? 0 : 1000 * me);
	return check_and_leave(_metadata, join(ctx, me % 2, 2), 2, NULL);
}

TEST(a_guest_that_another_user_refuses_waits_for_its_own_host)
{
	run(_metadata, shares_a_name, 4, 0);
}

PROCESS(has_two_addresses)
{
	struct weft_address places[] = { { .service = "none" },
					 { .service = "0" },
					 { .service = "1" } };
	weft_handle endpoint;

	self->user = me;
	EXPECT_EQ(0, weft_listen(ctx, me ? "1" : "0", NULL));
	fabric_sleep(me ? 1 : 2);
	if (me) {
		EXPECT_FAILS(ctx, weft_connect_any(ctx, places, 2, NULL, 0, 0, NULL), EIO,
			     WEFT_R_OTHER_USER);
		fabric.refusal = WEFT_R_KEY_NEEDED;
		EXPECT_EQ(0, weft_connect_any(ctx, places, 3, NULL, 0, 0, &endpoint));
	}
	return false;
}

TEST(a_connect_goes_on_past_another_users_service)
{
	run(_metadata, has_two_addresses, 2, 0);
}

PROCESS(is_refused)
{
	self->user = 1000 + me;
	weft_set_timeout(ctx, 1000 * (me + 1));
	EXPECT_FAILS(ctx, weft_join_at(ctx, PLACE "-29500-0123456789abcdef", me, 2, NULL),
		     ETIMEDOUT, WEFT_R_RANKS_MISSING);
	if (me) {
		EXPECT_HAS(weft_error(ctx), "of user 1000");
		EXPECT_HAS(weft_error(ctx), "WEFT_ACCESS=anyone)");
	}
	return true;
}

TEST(a_guest_that_times_out_reports_the_refusal)
{
	run(_metadata, is_refused, 2, 0);
}

/* Plays all ranks but zero, as far as that can tell. */
PROCESS(is_a_crowd)
{
	static weft_handle endpoints[WEFT_MAX_RANKS];
	static struct rank_addr table[WEFT_MAX_RANKS];
	struct hello hello = { .magic = htole32(HELLO_MAGIC) };

	for (unsigned int rank = 1; rank < WEFT_MAX_RANKS; rank++) {
		table[0] = card_of(rank, WEFT_MAX_RANKS);
		endpoints[rank] = knock(ctx, table, sizeof(*table));
	}
	for (unsigned int rank = 1; rank < WEFT_MAX_RANKS; rank++)
		EXPECT_EQ(0, weft_recv_tag(ctx, endpoints[rank],
					   weft_ptr(table, rank == 1 ? sizeof(table) : 0), 0, 0,
					   WEFT_SQE_TRUNCATE, NULL));
	hello.table = htole64(weft_hash(0, table, sizeof(table)));
	for (unsigned int rank = 1; rank < WEFT_MAX_RANKS; rank++) {
		hello.rank = htole32(rank);
		EXPECT_EQ(0, weft_connect_blob(ctx, &table[0].blob, &endpoints[rank]));
		EXPECT_EQ(0, weft_send(ctx, endpoints[rank], weft_ptr(&hello, sizeof(hello))));
		EXPECT_EQ(0, weft_send(ctx, endpoints[rank], weft_ptr(NULL, 0)));
	}
	fabric_sleep(MINUTE);
	return false;
}

PROCESS(hosts_a_crowd)
{
	fabric_sleep(me);
	if (me)
		return is_a_crowd(_metadata, ctx, me);
	weft_leave(join(ctx, 0, WEFT_MAX_RANKS));
	return true;
}

TEST(the_default_rings_serve_the_most_ranks)
{
	run(_metadata, hosts_a_crowd, 2, 0);
}

enum twist {
	HONEST,
	LAST_STALLS,
	FIRST_DIES,
	LAST_SEES_ANOTHER,
	REVERSED
};

static enum twist twist;

static int share(const void *mine, void *all, size_t size, void *arg)
{
	static struct rank_addr board[FABRIC_PROCESSES];
	unsigned int me = self - fabric.processes;
	bool last = me == job.count - 1;

	memcpy(&board[twist == REVERSED ? job.count - 1 - me : me], mine, size);
	fabric_sleep(1);
	memcpy(all, board, job.count * size);
	if (twist == LAST_SEES_ANOTHER && last)
		((struct rank_addr *)all)[0].node++;
	if (twist == LAST_STALLS && last)
		fabric_sleep(MINUTE);
	if (twist == FIRST_DIES && !me)
		return -EPIPE;
	fabric_sleep(1);
	return 0;
}

PROCESS(joins_by_sharing)
{
	struct weft_group *group;
	int err;

	weft_set_timeout(ctx, 5000 * (me + 1));
	err = weft_join_by(ctx, share, NULL, me, job.count, &group);
	if (!err && twist == HONEST)
		return check_and_leave(_metadata, group, job.count, NULL);
	EXPECT_NE(HONEST, twist);
	EXPECT_GT(0, err);
	EXPECT_EQ(NULL, group);
	if (twist == LAST_STALLS && me < 3)
		EXPECT_MISSING(err, "rank 3");
	if (twist == FIRST_DIES)
		EXPECT_HAS(weft_error(ctx), me ? "has exited or left" : "returning -32");
	if (twist == REVERSED)
		EXPECT_HAS(weft_error(ctx), "in the place of rank 0 is that of rank 3");
	return true;
}

#define TEST_SHARING(name, how)                         \
	TEST(name)                                      \
	{                                               \
		twist = how;                            \
		run(_metadata, joins_by_sharing, 4, 0); \
	}

/* clang-format off */
TEST_SHARING(an_all_gather_can_stand_in_for_the_meeting, HONEST)
TEST_SHARING(a_rank_that_never_connects_is_missing, LAST_STALLS)
TEST_SHARING(a_rank_that_goes_after_the_all_gather_fails_all, FIRST_DIES)
TEST_SHARING(differing_tables_fail_all, LAST_SEES_ANOTHER)
TEST_SHARING(a_table_out_of_order_is_refused, REVERSED)
/* clang-format on */

PROCESS(has_bad_arguments)
{
	EXPECT_FAILS(ctx, weft_join_at(ctx, PLACE, 2, 2, NULL), EINVAL, WEFT_R_VALUE);
	EXPECT_FAILS(ctx, weft_join_at(ctx, PLACE, 0, 0, NULL), EINVAL, WEFT_R_VALUE);
	EXPECT_FAILS(ctx, weft_join_at(ctx, PLACE, 0, WEFT_MAX_RANKS + 1, NULL), EINVAL,
		     WEFT_R_VALUE);
	EXPECT_FAILS(ctx, weft_join_at(ctx, "job", 0, 2, NULL), EINVAL, WEFT_R_ADDRESS);
	EXPECT_FAILS(ctx, weft_join_by(ctx, NULL, NULL, 0, 2, NULL), EINVAL, WEFT_R_VALUE);
	weft_prep_nop(weft_get_sqe(ctx));
	EXPECT_FAILS(ctx, weft_join_at(ctx, PLACE, 0, 2, NULL), EBUSY, WEFT_R_RING_FULL);
	return true;
}

TEST(bad_arguments_are_refused)
{
	run(_metadata, has_bad_arguments, 1, 1);
}

PROCESS(splits)
{
	static const int parents[2][3] = { { 4, 2, 0 }, { 1, 3, 5 } };
	struct weft_group *group = join(ctx, me, 7), *part;

	EXPECT_FAILS(ctx, weft_split(group, -2, 0, &part), EINVAL, WEFT_R_VALUE);
	EXPECT_EQ(0,
		  weft_split(group, me == 6 ? WEFT_NO_COLOR : me % 2, me % 2 ? 9 : 1 - me, &part));
	EXPECT_EQ(me == 6, !part);
	if (part) {
		EXPECT_EQ(me, weft_parent_rank(part, weft_rank(part)));
		check_and_leave(_metadata, part, 3, parents[me % 2]);
	}
	return check_and_leave(_metadata, group, 7, NULL);
}

TEST(a_split_orders_by_key_and_then_by_rank)
{
	run(_metadata, splits, 7, 0);
}

/* Rank 0 dies at once, rank 2 leaves, and rank 4 dies while the others wait for it. */
PROCESS(shrinks)
{
	struct weft_group *group = join(ctx, me, 6), *rest;

	fabric_sleep(100 * me);
	if (me == 0 || me == 4)
		return false;
	if (me != 2) {
		EXPECT_EQ(0, weft_shrink(group, &rest));
		check_and_leave(_metadata, rest, 3, (int[]){ 1, 3, 5 });
	}
	weft_leave(group);
	return true;
}

TEST(a_shrink_leaves_out_those_who_are_gone)
{
	run(_metadata, shrinks, 6, 0);
}

TEST(a_shrink_needs_no_large_ring)
{
	run(_metadata, shrinks, 6, 2);
}

PROCESS(shrinks_again)
{
	struct weft_group *group = join(ctx, me, 4), *rest;

	if (me == 3)
		return false;
	weft_set_timeout(ctx, 1000 * (me + 1));
	if (me < 2)
		EXPECT_MISSING(weft_shrink(group, &rest), "rank 2");
	weft_set_timeout(ctx, MINUTE);
	fabric_sleep(me == 2 ? 5000 : 10000);
	EXPECT_EQ(0, weft_shrink(group, &rest));
	weft_leave(group);
	return check_and_leave(_metadata, rest, 3, NULL);
}

TEST(a_shrink_misses_a_live_rank_and_can_be_tried_again)
{
	run(_metadata, shrinks_again, 4, 0);
}

/* Each process is a rank, on the node that its digit in @nodes gives. */
static struct weft_group *join_on(struct weft *ctx, unsigned int me, const char *nodes)
{
	self->node = nodes[me] - '0';
	return join(ctx, me, job.count);
}

/* All processes: wait until this many minutes into the test. */
static void at_minute(unsigned int minute)
{
	fabric_sleep(minute * MINUTE - weft_deadline(0) / MS);
}

/* All processes: from @minute on, these @nodes are cut off from the others. */
static void cut_at(unsigned int minute, uint64_t nodes, uint16_t reason)
{
	at_minute(minute);
	fabric_cut(nodes, reason);
	fabric_sleep(1);
}

#define EXPECT_NO_QUORUM(group, in_reach, rivals)                                       \
	do {                                                                            \
		EXPECT_FAILS(ctx, weft_shrink(group, NULL), ENOLINK, WEFT_R_NO_QUORUM); \
		EXPECT_EQ(in_reach, weft_last_status(ctx)->detail[0]);                  \
		EXPECT_EQ(rivals, weft_last_status(ctx)->detail[1]);                    \
	} while (0)

/* As programs do, it leaves the old group. */
static struct weft_group *shrink_to(struct __test_metadata *_metadata, struct weft_group *group,
				    unsigned int size)
{
	struct weft_group *rest;

	if (weft_shrink(group, &rest)) {
		fprintf(stderr, "rank %u cannot shrink\n", weft_rank(group));
		abort();
	}
	weft_leave(group);
	EXPECT_EQ(size, weft_size(rest));
	EXPECT_EQ(0, weft_barrier(rest));
	return rest;
}

/*
 * The ranks in @killed die, in order. Then node 1 is cut off, or if @late just before.
 * The ranks in @winners go on.
 */
static struct partition {
	const char *nodes;
	const char *killed;
	const char *winners;
	uint16_t reason;
	bool late;
} partition;

PROCESS(is_partitioned)
{
	struct weft_group *group = join_on(ctx, me, partition.nodes);
	const char *victim = strchr(partition.killed, '0' + me);

	if (partition.late)
		cut_at(1, 0x2, partition.reason);
	at_minute(2);
	if (victim) {
		fabric_sleep(victim - partition.killed);
		return false;
	}
	cut_at(3, partition.reason ? 0x2 : 0, partition.reason);
	if (strchr(partition.winners, '0' + me))
		group = shrink_to(_metadata, group, strlen(partition.winners));
	else
		EXPECT_FAILS(ctx, weft_shrink(group, NULL), ENOLINK, WEFT_R_NO_QUORUM);
	at_minute(4);
	weft_leave(group);
	return true;
}

#define TEST_PARTITION(name, ...)                                           \
	TEST(name)                                                          \
	{                                                                   \
		partition = (struct partition){ .nodes = __VA_ARGS__ };     \
		run(_metadata, is_partitioned, strlen(partition.nodes), 0); \
	}

/* clang-format off */
TEST_PARTITION(the_majority_goes_on, "01011", "", "134", WEFT_R_UNREACHABLE)
TEST_PARTITION(a_tie_goes_to_the_lowest_rank, "1001", "", "03", WEFT_R_CONNECT_TIMEOUT)
TEST_PARTITION(a_tie_passes_over_a_rank_that_has_ended, "010", "0", "1", WEFT_R_UNREACHABLE)
TEST_PARTITION(a_refusing_network_is_a_partition_too, "01", "", "0", WEFT_R_NO_LISTENER)
TEST_PARTITION(the_last_rank_goes_on_if_all_others_have_ended, "01234", "0123", "4")
TEST_PARTITION(an_exit_seen_before_the_cut_counts, "10", "0", "1", WEFT_R_UNREACHABLE)
TEST_PARTITION(an_exit_behind_the_cut_does_not_count, "10", "0", "", WEFT_R_UNREACHABLE, true)
TEST_PARTITION(ranks_that_end_beside_the_survivors_count, "100000", "123", "45",
	       WEFT_R_UNREACHABLE, true)
TEST_PARTITION(a_node_that_has_restarted_has_no_ranks, "110", "01", "2", WEFT_R_PEER_RESTARTED,
	       true)
/* clang-format on */

/* Ranks 0 to 2 win. Two of them then exit in turn, and the last one shrinks each time. */
PROCESS(outlives_a_partition)
{
	struct weft_group *group = join_on(ctx, me, "01234");

	cut_at(1, 0x18, WEFT_R_UNREACHABLE);
	if (me < 3)
		group = shrink_to(_metadata, group, 3);
	else
		EXPECT_NO_QUORUM(group, 2, 3);
	cut_at(2, 0, 0);
	for (unsigned int turn = 0; turn < 3; turn++) {
		at_minute(3 + 2 * turn);
		if (me >= 3)
			EXPECT_NO_QUORUM(group, 2, 3);
		at_minute(4 + 2 * turn);
		if (me == turn)
			return false;
		if (me < 3)
			group = shrink_to(_metadata, group, 2 - turn);
	}
	/* The job is over, and must not be done again. */
	at_minute(10);
	EXPECT_NO_QUORUM(group, 2, 3);
	weft_leave(group);
	return true;
}

TEST(a_minority_stays_one_after_the_partition_has_healed)
{
	run(_metadata, outlives_a_partition, 5, 0);
}

/* Rank 4's exit is all that rank 3 hears of. It calls only when the winners have shrunk twice. */
PROCESS(sleeps_through_a_partition)
{
	struct weft_group *group = join_on(ctx, me, "01234");

	at_minute(1);
	if (me == 4)
		return false;
	cut_at(2, 0x8, WEFT_R_UNREACHABLE);
	if (me < 3)
		group = shrink_to(_metadata, group, 3);
	cut_at(3, 0, 0);
	if (me < 2)
		return false;
	if (me == 2)
		group = shrink_to(_metadata, group, 1);
	at_minute(4);
	if (me == 3)
		EXPECT_NO_QUORUM(group, 1, 3);
	at_minute(5);
	weft_leave(group);
	return true;
}

TEST(winners_that_have_gone_on_do_not_look_ended)
{
	run(_metadata, sleeps_through_a_partition, 5, 0);
}

PROCESS(loses_and_tries_again)
{
	struct weft_group *group = join_on(ctx, me, "012");

	/* Only the side with two nodes could win, and it does not call yet. */
	cut_at(1, 0x1, WEFT_R_UNREACHABLE);
	if (!me)
		EXPECT_NO_QUORUM(group, 1, 2);
	cut_at(2, 0, 0);
	return check_and_leave(_metadata, shrink_to(_metadata, group, 3), 3, NULL);
}

TEST(a_loser_can_call_again_and_be_taken_in)
{
	run(_metadata, loses_and_tries_again, 3, 0);
}

/* Rank 3 hears of a failed link and not of rank 0's exit. By itself it would see a lost tie. */
PROCESS(knows_part)
{
	struct weft_group *group = join_on(ctx, me, "0123");

	at_minute(1);
	pthread_mutex_lock(&fabric.lock);
	if (me == 3)
		endpoint_lose(fabric.objects[weft_group_handle(group)].members[1].endpoint,
			      WEFT_R_PEER_TIMEOUT);
	pthread_mutex_unlock(&fabric.lock);
	at_minute(2);
	if (!me)
		return false;
	cut_at(3, 0x3, WEFT_R_UNREACHABLE);
	if (me == 1)
		EXPECT_NO_QUORUM(group, 1, 2);
	else
		group = shrink_to(_metadata, group, 2);
	weft_leave(group);
	return true;
}

TEST(ranks_pool_what_they_know)
{
	run(_metadata, knows_part, 4, 0);
}

PROCESS(insists)
{
	struct weft_group *group = join_on(ctx, me, "00011"), *rest = NULL;

	cut_at(1, 0x2, WEFT_R_UNREACHABLE);
	if (me < 3) {
		weft_leave(group);
		return true;
	}
	EXPECT_FAILS(ctx, (me == 3 ? weft_shrink : weft_shrink_minority)(group, &rest), ENOLINK,
		     WEFT_R_NO_QUORUM);
	EXPECT_EQ(0, weft_shrink_minority(group, &rest));
	EXPECT_FAILS(ctx, weft_shrink_minority(group, NULL), EINVAL, WEFT_R_VALUE);
	weft_leave(group);
	return check_and_leave(_metadata, rest, 2, (int[]){ 3, 4 });
}

TEST(a_minority_goes_on_once_if_all_its_ranks_insist)
{
	run(_metadata, insists, 5, 0);
}

/* Ranks 0 and 1 have a group with rank 2, which thinks that it failed and changes sides. */
PROCESS(changes_sides)
{
	struct weft_group *group = join_on(ctx, me, "01234"), *rest = NULL;

	cut_at(1, 0x18, WEFT_R_UNREACHABLE);
	self->loses_result = me == 2;
	EXPECT_EQ(me < 2, !weft_shrink(group, &rest));
	cut_at(2, 0x1c, WEFT_R_UNREACHABLE);
	if (rest)
		weft_leave(shrink_to(_metadata, rest, 2));
	else
		EXPECT_NO_QUORUM(group, 3, 2);
	weft_leave(group);
	return true;
}

TEST(no_rank_counts_towards_two_majorities)
{
	run(_metadata, changes_sides, 5, 0);
}

TEST_HARNESS_MAIN
