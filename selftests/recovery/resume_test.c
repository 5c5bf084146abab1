// SPDX-License-Identifier: GPL-2.0
/*
 * The debug hook breaks the connection at each step of an exchange in turn, on
 * one node and then on the other. Node 1 acts on node 0.
 */
#include "lib/clean.h"
#include "lib/fixture.h"
#include "lib/network.h"
#include "lib/rails.h"
#include "lib/steps.h"

#define SHORT_LEN 100
#define PREVIEWED_LEN (20 * KIB)
/* Two pieces under the latency strategy, and too long for a preview */
#define BULK_LEN (63 * KIB)
#define ADDS 3
/* No exchange here has so many. */
#define MAX_STEPS 300

/* In each node's area, with canaries between them */
#define WRITTEN PAGE
#define READ (WRITTEN + BULK_LEN + PAGE)
#define AREA_LEN (READ + BULK_LEN + PAGE)

enum {
	NOTICE_ID = 1,
	WRITE_ID,
	READ_ID,
	WAIT_ID,
	ADD_ID,
};

/* Both nodes run each part. The hook is armed for @act alone. */
struct trial {
	void (*prepare)(void);
	void (*act)(void);
	void (*check)(void);
	/* If set, this step breaks first, and the sweep is over the steps that follow. */
	unsigned int first_break;
};

static struct area area, counter;
static weft_handle listener, other;
static uint64_t seed, added;
static size_t len;
static bool pointer;

static void arm(const struct trial *trial, unsigned int step)
{
	write_number(BREAK_AGAIN, trial->first_break ? step : 0);
	write_number(BREAK_AFTER, trial->first_break ?: step);
}

/* Returns whether it had fired. */
static bool disarm(void)
{
	long left = file_number(BREAK_AGAIN, "");

	left += file_number(BREAK_AFTER, "");
	write_number(BREAK_AGAIN, 0);
	write_number(BREAK_AFTER, 0);
	return !left;
}

/* Frames cross each way, and this side has keys that work. */
static void await_resume(void)
{
	uint8_t byte;

	exchange(ep, 0);
	OK(weft_read(ctx, area.remote, 0, weft_ptr(&byte, 1)));
}

/* Whatever came twice would be here once the link has resumed. */
static void check_nothing_follows(void)
{
	memset(area.data, CANARY, area.len);
	await_resume();
	pair_barrier();
	ASSERT_TRUE(all_bytes(area.data, area.len, CANARY));
	FAILS(weft_recv_tag(ctx, ep, NOTHING, 0, 0, WEFT_SQE_NOWAIT, NULL), WEFT_R_WOULD_WAIT);
	QUEUE(WAIT_ID, recv_imm, ep)->flags = WEFT_SQE_NOWAIT;
	ENDS(WAIT_ID, WEFT_R_WOULD_WAIT, WEFT_NO_EFFECT);
	ASSERT_FALSE(stray_completion());
}

/* Returns whether the hook fired. @broken counts the trials in which the module saw a setback. */
static bool break_at(const struct trial *trial, int node, unsigned int step, unsigned int *broken)
{
	uint64_t before;
	bool fired;

	seed += 2;
	trial->prepare();
	before = pair_sum(setbacks());
	if (pair_rank() == node)
		arm(trial, step);
	pair_barrier();
	trial->act();
	pair_barrier();
	fired = pair_sum(pair_rank() == node && disarm());
	trial->check();
	if (ep)
		check_nothing_follows();
	*broken += pair_sum(setbacks()) > before;
	return fired;
}

static void sweep(struct trial trial)
{
	for (int node = 0; node < 2; node++) {
		unsigned int steps = 0, broken = 0;

		while (break_at(&trial, node, steps + 1, &broken))
			ASSERT_GT(MAX_STEPS, ++steps);
		if (pair_rank() == node)
			TH_LOG("%u steps, of which %u cost a connection", steps, broken);
		ASSERT_LT(0, steps);
		/* A new link that breaks may be replaced, and take its statistics along. */
		ASSERT_LE(ep ? (steps + 1) / 2 : 1, broken);
	}
}

#define SWEEP(...) sweep((struct trial){ __VA_ARGS__ })

static void start(void)
{
	start_clean();
	disarm_later();
	/* Further lanes would only repeat the steps of this one. */
	set_parameter("bulk_lanes", 1);
	set_parameter_text("strategy", "latency");
	pair_barrier();
}

static void start_connected(void)
{
	start();
	ep = connect_pair();
	area = share(AREA_LEN, ALL_RIGHTS);
	memset(area.data, CANARY, area.len);
}

static void open_listener(void)
{
	if (!pair_rank())
		OK(weft_listen(ctx, SERVICE, &listener));
}

static void open_listener_without_a_link(void)
{
	drop_links();
	open_listener();
}

static void connect_other(void)
{
	if (pair_rank())
		OK(weft_connect(ctx, peer_service(SERVICE), &other));
	else
		OK(weft_accept(ctx, listener, &other));
}

static void check_one_connection(void)
{
	exchange(other, SHORT_LEN);
	if (!pair_rank()) {
		START(WAIT_ID, accept, listener);
		weft_cancel(ctx, WAIT_ID);
		ENDS(WAIT_ID, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
		OK(weft_close(ctx, listener));
	}
	pair_barrier();
	OK(weft_close(ctx, other));
}

NODE_TEST(first_connect_is_accepted_once)
{
	start();
	SWEEP(open_listener_without_a_link, connect_other, check_one_connection, 0);
	check_clean();
}

NODE_TEST(connect_on_an_existing_link_is_accepted_once)
{
	start_connected();
	SWEEP(open_listener, connect_other, check_one_connection, 0);
	check_clean();
}

/* Node 1 has what is to be written or sent, and node 0 what is to be read. */
static void fill_sources(void)
{
	fill(area.data + (pair_rank() ? WRITTEN : READ), len, seed + !pair_rank());
}

static struct weft_buf part(size_t offset)
{
	return area_part(&area, offset, len, pointer);
}

static void check_written(void)
{
	ASSERT_TRUE(has_landed(area.data + WRITTEN, len, seed));
}

/* A second grant on node 0's area */
static struct area granted;

static void grant_anew(void)
{
	fill_sources();
	granted = area;
	if (!pair_rank())
		OK(weft_grant(ctx, area.region, 0, area.len, ALL_RIGHTS, &granted.grant,
			      &granted.token));
	granted.token = peer_token(&granted);
}

static void import(void)
{
	uint64_t imported;

	if (!pair_rank())
		return;
	OK(weft_import(ctx, ep, &granted.token, &granted.remote, &imported));
	ASSERT_EQ(area.len, imported);
}

static void check_import(void)
{
	if (pair_rank()) {
		OK(weft_write(ctx, granted.remote, WRITTEN, part(WRITTEN)));
		OK(weft_close(ctx, granted.remote));
	}
	pair_barrier();
	check_written();
	if (!pair_rank())
		OK(weft_revoke(ctx, granted.grant));
}

NODE_TEST(import_gives_keys_that_work)
{
	start_connected();
	len = SHORT_LEN;
	SWEEP(grant_anew, import, check_import, 0);
	check_clean();
}

/* A read or a write takes no step at its target. A message just ahead of it does. */
static void give_notice(void)
{
	if (pair_rank())
		QUEUE(NOTICE_ID, send, ep, NOTHING);
	else
		QUEUE(NOTICE_ID, recv, ep, NOTHING);
}

static void write_and_read(void)
{
	give_notice();
	if (pair_rank()) {
		QUEUE(WRITE_ID, write, area.remote, WRITTEN, part(WRITTEN));
		QUEUE(READ_ID, read, area.remote, READ, part(READ));
		ASSERT_EQ(len, SUCCEEDS(WRITE_ID).len);
		ASSERT_EQ(len, SUCCEEDS(READ_ID).len);
	}
	SUCCEEDS(NOTICE_ID);
}

static void check_written_and_read(void)
{
	check_written();
	ASSERT_TRUE(has_landed(area.data + READ, len, seed + 1));
}

NODE_TEST(short_write_and_read_move_their_bytes)
{
	start_connected();
	len = SHORT_LEN;
	SWEEP(fill_sources, write_and_read, check_written_and_read, 0);
	check_clean();
}

NODE_TEST(bulk_write_and_read_move_their_bytes)
{
	start_connected();
	len = BULK_LEN;
	SWEEP(fill_sources, write_and_read, check_written_and_read, 0);
	check_clean();
}

static void write_with_immediate(void)
{
	uint64_t value, written;

	if (pair_rank()) {
		OK(weft_write_imm(ctx, area.remote, WRITTEN, part(WRITTEN), seed));
		return;
	}
	OK(weft_recv_imm(ctx, ep, &value, &written));
	check_written();
	ASSERT_EQ(seed, value);
	ASSERT_EQ(len, written);
}

NODE_TEST(immediate_comes_once_and_after_its_data)
{
	start_connected();
	len = BULK_LEN;
	SWEEP(fill_sources, write_with_immediate, check_written, 0);
	check_clean();
}

static void send_message(void)
{
	uint64_t received;

	if (pair_rank()) {
		OK(weft_send(ctx, ep, part(WRITTEN)));
		return;
	}
	OK(weft_recv(ctx, ep, part(WRITTEN), &received));
	check_written();
	ASSERT_EQ(len, received);
}

NODE_TEST(long_message_between_regions_arrives_once)
{
	start_connected();
	len = BULK_LEN;
	SWEEP(fill_sources, send_message, check_written, 0);
	check_clean();
}

NODE_TEST(previewed_message_arrives_once)
{
	start_connected();
	len = PREVIEWED_LEN;
	SWEEP(fill_sources, send_message, check_written, 0);
	check_clean();
}

NODE_TEST(long_message_between_plain_pointers_arrives_once)
{
	start_connected();
	len = BULK_LEN;
	pointer = true;
	SWEEP(fill_sources, send_message, check_written, 0);
	check_clean();
}

static void add(void)
{
	for (int i = 0; pair_rank() && i < ADDS; i++)
		QUEUE(ADD_ID + i, fetch_add, counter.remote, 0, 8, 1);
	for (int i = 0; pair_rank() && i < ADDS; i++)
		ASSERT_EQ(added + i, SUCCEEDS(ADD_ID + i).value);
	added += ADDS;
}

static void check_total(void)
{
	ASSERT_EQ(pair_rank() ? 0 : added, *(uint64_t *)counter.data);
}

NODE_TEST(fetch_adds_count_once_each)
{
	start_connected();
	counter = share(PAGE, WEFT_ATOMIC);
	SWEEP(check_total, add, check_total, 0);
	check_total();
	check_clean();
}

/* On node 1 that the write succeeded; on node 0 that all of it was there after the revoke */
static bool landed;

static void grant_and_import(void)
{
	grant_anew();
	import();
}

static void revoke_amid_a_write(void)
{
	static uint8_t expected[BULK_LEN];
	struct weft_status status;

	give_notice();
	if (pair_rank()) {
		QUEUE(WRITE_ID, write, granted.remote, WRITTEN, part(WRITTEN));
		SUCCEEDS(NOTICE_ID);
		status = finish(WRITE_ID).status;
		landed = !status.error;
		if (!landed)
			STATUS_IS(&status, WEFT_R_REVOKED, EITHER_EFFECT);
		return;
	}
	fill(expected, len, seed);
	SUCCEEDS(NOTICE_ID);
	OK(weft_revoke(ctx, granted.grant));
	landed = !memcmp(area.data + WRITTEN, expected, len);
	memset(area.data, CANARY, area.len);
}

static void check_revoked(void)
{
	bool succeeded = pair_sum(pair_rank() && landed);

	if (pair_rank()) {
		FAILS_WITH(weft_write(ctx, granted.remote, WRITTEN, part(WRITTEN)), WEFT_R_REVOKED,
			   EITHER_EFFECT);
		OK(weft_close(ctx, granted.remote));
	}
	await_resume();
	if (!pair_rank()) {
		ASSERT_TRUE(landed || !succeeded);
		ASSERT_TRUE(all_bytes(area.data, area.len, CANARY));
	}
}

NODE_TEST(nothing_lands_after_a_revoke)
{
	start_connected();
	len = BULK_LEN;
	SWEEP(grant_and_import, revoke_amid_a_write, check_revoked, 0);
	check_clean();
}

static void connect_and_post_receive(void)
{
	fill_sources();
	other = connect_pair();
	if (!pair_rank()) {
		QUEUE(READ_ID, recv, other, part(WRITTEN));
		START(WAIT_ID, watch, other);
	}
}

static void send_and_close(void)
{
	if (pair_rank()) {
		OK(weft_send(ctx, other, part(WRITTEN)));
	} else {
		ASSERT_EQ(len, SUCCEEDS(READ_ID).len);
		ENDS(WAIT_ID, WEFT_R_PEER_CLOSED, EITHER_EFFECT);
	}
	OK(weft_close(ctx, other));
}

NODE_TEST(close_arrives_behind_the_last_message)
{
	start_connected();
	len = SHORT_LEN;
	SWEEP(connect_and_post_receive, send_and_close, check_written, 0);
	check_clean();
}

/* The word is in the one area, since each further grant would add steps to a resume. */
static void fill_sources_and_clear_word(void)
{
	fill_sources();
	memset(area.data + READ, 0, sizeof(uint64_t));
}

static void add_and_write(void)
{
	if (!pair_rank())
		return;
	QUEUE(ADD_ID, fetch_add, area.remote, READ, 8, 1);
	QUEUE(WRITE_ID, write, area.remote, WRITTEN, part(WRITTEN));
	ASSERT_EQ(0, SUCCEEDS(ADD_ID).value);
	SUCCEEDS(WRITE_ID);
}

static void check_added_and_written(void)
{
	check_written();
	ASSERT_EQ(!pair_rank(), *(uint64_t *)(area.data + READ));
}

NODE_TEST(resume_that_breaks_is_resumed)
{
	start_connected();
	len = BULK_LEN / 2;
	SWEEP(fill_sources_and_clear_word, add_and_write, check_added_and_written, 2);
	check_clean();
}

TEST_HARNESS_MAIN
