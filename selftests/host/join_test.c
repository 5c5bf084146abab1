// SPDX-License-Identifier: MIT
/* Joining, splitting and shrinking, among threads on a stand-in for the module. */
#include "../../libshim/src/card.h"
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

static struct card card_of(unsigned int rank, unsigned int size)
{
	return (struct card){
		.magic = htole32(CARD_MAGIC),
		.version = htole32(CARD_VERSION),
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
	struct card card = card_of(2, 3), beyond = card_of(3, 3), newer = card;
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
	newer.version = htole32(CARD_VERSION + 1);
	EXPECT_EQ(0, weft_recv(ctx, knock(ctx, &newer, 8), weft_ptr(answer, sizeof(answer)), NULL));
	EXPECT_EQ(CARD_VERSION, le64toh(answer[0]));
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
	struct card card = card_of(1, 3);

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

/* Plays all ranks but zero, as far as that can tell. */
PROCESS(is_a_crowd)
{
	static weft_handle endpoints[WEFT_MAX_RANKS];
	static struct card table[WEFT_MAX_RANKS];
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
	static struct card board[FABRIC_PROCESSES];
	unsigned int me = self - fabric.processes;
	bool last = me == job.count - 1;

	memcpy(&board[twist == REVERSED ? job.count - 1 - me : me], mine, size);
	fabric_sleep(1);
	memcpy(all, board, job.count * size);
	if (twist == LAST_SEES_ANOTHER && last)
		((struct card *)all)[0].node++;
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

TEST_HARNESS_MAIN
