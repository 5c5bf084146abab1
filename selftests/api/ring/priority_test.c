// SPDX-License-Identifier: GPL-2.0
/* The scheduler, judged by the order of completions and by bytes. Node 1 sends to node 0. */
#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <netinet/ip.h>

#include "lib/fixture.h"
#include "lib/flow.h"
#include "lib/job.h"
#include "lib/network.h"
#include "lib/rails.h"
#include "lib/steps.h"

#define LOW WEFT_PRIORITY_LOW
#define NORMAL WEFT_PRIORITY_NORMAL
#define HIGH WEFT_PRIORITY_HIGH
#define CRITICAL WEFT_PRIORITY_CRITICAL

/* Many windows of the latency strategy, so that what is on the wire decides no order */
#define ORDERED_LEN (384 * KIB)
#define CONTEST_LEN (5 * MIB)

/* Both nodes: a flow from a new context, over so many endpoints */
static struct flow *open_flow(struct flow *flow, unsigned int endpoints)
{
	ctx = new_context();
	while (endpoints--) {
		ep = connect_pair();
		flow_add(flow, share(FLOW_WRITE, ALL_RIGHTS).remote);
	}
	return flow;
}

/* Both nodes. Node 1 gets a child that has started @flow and stopped itself. */
static pid_t start_in_child(struct flow *flow, bool trusted, enum weft_priority priority,
			    size_t bytes)
{
	pid_t child;

	if (!pair_rank()) {
		open_flow(flow, 1);
		return 0;
	}
	child = spawn();
	if (child) {
		await_stop(child);
		return child;
	}
	if (!trusted)
		drop_privileges(8 * MIB);
	flow_start(open_flow(flow, 1), priority, bytes);
	raise(SIGSTOP);
	flow_finish(flow);
	_exit(0);
}

static void finish_in_child(pid_t child)
{
	kill(child, SIGCONT);
	ASSERT_EQ(0, child_status(child));
}

NODE_TEST(urgent_writes_overtake_64_mib_of_another_process_which_still_finishes)
{
	const size_t bulk_len = scaled(64 * MIB, 24 * MIB), urgent_len = 8 * MIB;
	struct flow *urgent = open_flow(new_flow(), 1), *bulk = new_flow();
	pid_t child = start_in_child(bulk, true, NORMAL, bulk_len);
	struct weft_buf page = weft_in(urgent->source.region, 0, 4 * KIB);
	uint64_t small_end;

	if (!pair_rank())
		return;
	QUEUE(1, write, urgent->remotes[0], 0, page)->priority = HIGH;
	small_end = SUCCEEDS(1).time;
	flow_start(urgent, HIGH, urgent_len);
	flow_finish(urgent);
	finish_in_child(child);

	ASSERT_GT(bulk_len / 2, flow_bytes_between(bulk, 0, small_end));
	ASSERT_LT(flow_end(urgent), flow_end(bulk));
	/* As an equal it would have had as much. It has its floor, and what was on the wire. */
	ASSERT_GT(urgent_len * 3 / 4, flow_bytes_between(bulk, urgent->start, flow_end(urgent)));
}

static void keep_little_on_the_wire(void)
{
	set_parameter_text("strategy", "latency");
}

static struct weft_sqe *queue_write(const struct area *area, uint64_t id,
				    enum weft_priority priority)
{
	struct weft_sqe *sqe = QUEUE(id, write, area->remote, 0, whole(area));

	sqe->priority = priority;
	return sqe;
}

/* Requests @first to @last complete in that order. */
static void complete_in_order(uint64_t first, uint64_t last)
{
	for (uint64_t id = first; id <= last; id++) {
		struct weft_cqe cqe = finish_any();

		STATUS_IS(&cqe.status, WEFT_OK, WEFT_DONE);
		ASSERT_EQ(id, cqe.user_data);
	}
}

ENDPOINT_TEST(higher_priority_goes_first)
{
	struct area area = share(ORDERED_LEN, ALL_RIGHTS);

	if (!pair_rank())
		return;
	keep_little_on_the_wire();
	queue_write(&area, 4, LOW);
	queue_write(&area, 3, NORMAL);
	queue_write(&area, 2, HIGH);
	queue_write(&area, 1, CRITICAL);
	complete_in_order(1, 4);
}

ENDPOINT_TEST(earliest_deadline_goes_first_within_a_priority)
{
	struct area area = share(ORDERED_LEN, ALL_RIGHTS);

	if (!pair_rank())
		return;
	keep_little_on_the_wire();
	queue_write(&area, 4, NORMAL);
	queue_write(&area, 3, NORMAL)->deadline = weft_deadline(3 * patience_ms());
	queue_write(&area, 2, NORMAL)->deadline = weft_deadline(2 * patience_ms());
	queue_write(&area, 5, LOW)->deadline = weft_deadline(patience_ms());
	queue_write(&area, 1, HIGH);
	complete_in_order(1, 5);
}

NODE_TEST(service_class_gives_the_default_priority)
{
	static const enum weft_priority defaults[] = {
		[WEFT_CLASS_BEST_EFFORT] = NORMAL,
		[WEFT_CLASS_LOW_LATENCY] = HIGH,
		[WEFT_CLASS_HIGH_BANDWIDTH] = NORMAL,
		[WEFT_CLASS_REAL_TIME] = CRITICAL,
	};
	struct area area;

	keep_little_on_the_wire();
	for (unsigned int class = 0; class < ARRAY_SIZE(defaults); class ++) {
		REOPEN_WITH(.service_class = class);
		ep = connect_pair();
		area = share(ORDERED_LEN, ALL_RIGHTS);
		if (pair_rank()) {
			/* It keeps its place between two others only as their equal. */
			queue_write(&area, 1, defaults[class]);
			queue_write(&area, 2, WEFT_PRIORITY_DEFAULT);
			queue_write(&area, 3, defaults[class]);
			complete_in_order(1, 3);
		}
		pair_barrier();
	}
}

static void make_a_bottleneck(void)
{
	if (!pair_rank())
		return;
	keep_little_on_the_wire();
	add_netem(0);
	limit_rate(0, FLOW_RATE);
}

/* Gives the share of @first, in percent. */
static unsigned int compete(struct flow *first, enum weft_priority priority, struct flow *second,
			    enum weft_priority second_priority, size_t second_len)
{
	flow_start(first, priority, CONTEST_LEN);
	flow_start(second, second_priority, second_len);
	flow_finish(second);
	flow_finish(first);
	return flow_share(first, second);
}

NODE_TEST(contexts_get_equal_shares_however_many_endpoints_they_have)
{
	struct flow *one, *many;
	unsigned int share;

	make_a_bottleneck();
	many = open_flow(new_flow(), FLOW_MAX_REMOTES);
	one = open_flow(new_flow(), 1);
	if (!pair_rank())
		return;
	share = compete(many, NORMAL, one, NORMAL, CONTEST_LEN);
	ASSERT_LE(35, share);
	ASSERT_GE(65, share);
}

NODE_TEST(low_priority_gets_a_floor_under_critical_traffic_and_no_more)
{
	struct flow *low, *critical;
	unsigned int share;

	make_a_bottleneck();
	low = open_flow(new_flow(), 1);
	critical = open_flow(new_flow(), 1);
	if (!pair_rank())
		return;
	/* One byte in nine, after the first MiB */
	share = compete(low, LOW, critical, CRITICAL, 8 * MIB);
	ASSERT_LE(5, share);
	ASSERT_GE(20, share);
}

NODE_TEST(ordinary_user_who_calls_everything_critical_leaves_another_a_good_share)
{
	struct flow *modest, *greedy = new_flow();
	pid_t child;

	admit_other_users();
	make_a_bottleneck();
	modest = open_flow(new_flow(), 1);
	child = start_in_child(greedy, false, CRITICAL, 8 * MIB);
	if (!pair_rank())
		return;
	flow_start(modest, NORMAL, CONTEST_LEN);
	flow_finish(modest);
	finish_in_child(child);
	ASSERT_LE(30, flow_share(modest, greedy));
}

#define SHORT_WRITES 150

NODE_TEST(urgent_message_overtakes_most_short_writes)
{
	unsigned int ahead = 0;
	struct weft_sqe *message;
	struct area area;

	make_a_bottleneck();
	ep = connect_pair();
	if (!pair_rank())
		START(1, recv, ep, NOTHING);
	area = share(8 * KIB, ALL_RIGHTS);
	if (!pair_rank()) {
		SUCCEEDS(1);
		return;
	}
	limit_rate(0, scaled(2 * MIB, MIB / 2));
	for (unsigned int i = 0; i < SHORT_WRITES; i++)
		queue_write(&area, 2, LOW);
	OK(weft_submit(ctx));
	/* It completes only once it has been received. */
	message = QUEUE(1, send, ep, NOTHING);
	message->flags |= WEFT_SQE_SYNC;
	message->priority = HIGH;

	for (unsigned int i = 0; i <= SHORT_WRITES; i++) {
		struct weft_cqe cqe = finish_any();

		STATUS_IS(&cqe.status, WEFT_OK, WEFT_DONE);
		ahead = cqe.user_data == 1 ? i : ahead;
	}
	ASSERT_GT(SHORT_WRITES / 2, ahead);
}

/* Both nodes. On node 1, gives whether a broadcast from there ended before a normal flow. */
static bool broadcast_wins(struct flow *flow, enum weft_priority priority, size_t len)
{
	struct job job = JOB(BROADCAST, .type = WEFT_U8, .root = 1, .count = len,
			     .in_region = EVERY_RANK);
	struct weft *own = ctx;
	struct weft_cqe cqe;

	job_prepare(&job);
	pair_barrier();
	job_queue(&job, 1)->priority = priority;
	OK(weft_submit(ctx));
	if (pair_rank()) {
		flow_start(flow, NORMAL, CONTEST_LEN);
		flow_finish(flow);
	}
	ctx = own;
	cqe = finish(1);
	job_verify(&job, &cqe);
	return pair_rank() && cqe.time < flow_end(flow);
}

NODE_TEST(collective_goes_by_its_priority)
{
	struct flow *flow;
	bool high_won, low_won;

	make_a_bottleneck();
	flow = open_flow(new_flow(), 1);
	ctx = new_context();
	group = join_pair();
	/* Among equals the shorter would end first. */
	high_won = broadcast_wins(flow, HIGH, CONTEST_LEN + MIB);
	low_won = broadcast_wins(flow, LOW, CONTEST_LEN / 2);
	ASSERT_EQ(pair_rank(), high_won);
	ASSERT_FALSE(low_won);
	pair_barrier();
	weft_leave(group);
}

#define MESSAGES 24

/* All four, and the lower before the higher */
static enum weft_priority priority_of(unsigned int number)
{
	return LOW + number % CRITICAL;
}

/* Short and long ones in each priority */
static size_t len_of(unsigned int number)
{
	return number % 3 ? 1000 + number : 40 * KIB + number;
}

ENDPOINT_TEST(messages_of_one_priority_stay_in_order)
{
	unsigned int next[CRITICAL] = { 0, 1, 2, 3 };
	uint8_t *data = map_memory(64 * KIB);
	struct weft_message got;

	for (unsigned int i = 0; pair_rank() && i < MESSAGES; i++)
		QUEUE(1, send_tag, ep, patterned(len_of(i), i), i)->priority = priority_of(i);
	for (unsigned int i = 0; i < MESSAGES; i++) {
		if (pair_rank()) {
			SUCCEEDS(1);
			continue;
		}
		OK(weft_recv_tag(ctx, ep, weft_ptr(data, 64 * KIB), 0, 0, 0, &got));
		ASSERT_EQ(next[got.tag % CRITICAL], got.tag);
		next[got.tag % CRITICAL] += CRITICAL;
		ASSERT_EQ(len_of(got.tag), got.len);
		ASSERT_TRUE(has_pattern(data, got.len, got.tag));
	}
}

ENDPOINT_TEST(stream_keeps_its_order_whatever_the_priorities)
{
	for (unsigned int i = 0; pair_rank() && i < MESSAGES; i++)
		QUEUE(1, stream_send, ep, patterned(len_of(i), i))->priority = priority_of(i);
	for (unsigned int i = 0; i < MESSAGES; i++) {
		if (pair_rank())
			SUCCEEDS(1);
		else
			expect_stream(ep, len_of(i), i);
	}
}

#define SMALL_MEMLOCK (64 * KIB)
#define POINTERS 8
#define POINTER_LEN scaled(200 * KIB, 100 * KIB)

NODE_TEST(messages_of_mixed_priorities_get_through_a_small_memlock_limit)
{
	uint8_t *in = map_memory(POINTERS * POINTER_LEN);

	become_user(SMALL_MEMLOCK);
	ep = connect_pair();
	/* One at a time, so that the lower hold the pages when the higher come. */
	for (unsigned int i = 0; i < POINTERS; i++) {
		struct weft_buf room = weft_ptr(in + i * POINTER_LEN, POINTER_LEN);

		QUEUE(1, recv_tag, ep, room, i, EXACT)->priority = priority_of(i / 2);
		QUEUE(1, send_tag, ep, patterned(POINTER_LEN, i), i)->priority = priority_of(i);
		OK(weft_submit(ctx));
	}
	for (unsigned int i = 0; i < 2 * POINTERS; i++)
		SUCCEEDS(1);
	for (unsigned int i = 0; i < POINTERS; i++)
		ASSERT_TRUE(has_pattern(in + i * POINTER_LEN, POINTER_LEN, i));
}

/* Writes the even parts of the remote, and reads the odd ones. */
static void move_parts(weft_handle remote, uint8_t *data)
{
	for (unsigned int i = 0; i < POINTERS; i++) {
		struct weft_buf part = weft_ptr(data + i * POINTER_LEN, POINTER_LEN);
		struct weft_sqe *sqe = i % 2 ? QUEUE(1, read, remote, i * POINTER_LEN, part) :
					       QUEUE(1, write, remote, i * POINTER_LEN, part);

		sqe->priority = priority_of(i / 2);
		OK(weft_submit(ctx));
	}
	for (unsigned int i = 0; i < POINTERS; i++)
		SUCCEEDS(1);
}

NODE_TEST(reads_and_writes_of_mixed_priorities_get_through_a_small_memlock_limit)
{
	struct area area = { .len = POINTERS * POINTER_LEN };

	admit_other_users();
	if (pair_rank()) {
		become_user(SMALL_MEMLOCK);
		area.data = map_memory(area.len);
	} else {
		area = new_area(area.len);
	}
	for (unsigned int i = !pair_rank(); i < POINTERS; i += 2)
		fill(area.data + i * POINTER_LEN, POINTER_LEN, i);
	ep = connect_pair();
	if (pair_rank())
		move_parts(take(), area.data);
	else
		offer(&area, 0, area.len, ALL_RIGHTS);
	pair_barrier();
	for (unsigned int i = 0; i < POINTERS; i++)
		ASSERT_TRUE(has_pattern(area.data + i * POINTER_LEN, POINTER_LEN, i));
}

ENDPOINT_TEST(unknown_priority_is_refused)
{
	struct area area = share(PAGE, ALL_RIGHTS);
	struct weft_cqe cqe;

	queue_write(&area, 1, CRITICAL + 1);
	cqe = ENDS(1, WEFT_R_VALUE, WEFT_NO_EFFECT);
	DETAILS_OF(&cqe.status, CRITICAL + 1, 0, CRITICAL);
	QUEUE(2, nop)->priority = UINT8_MAX;
	cqe = ENDS(2, WEFT_R_VALUE, WEFT_NO_EFFECT);
	DETAILS_OF(&cqe.status, UINT8_MAX, 0, CRITICAL);
	QUEUE(3, nop)->priority = CRITICAL;
	SUCCEEDS(3);
	still_works();
}

#define STRATEGY "/sys/module/weft/parameters/strategy"
#define WINDOW_CAP (2 * MIB)

ENDPOINT_TEST(each_strategy_moves_data_and_shows_its_window)
{
	static const struct {
		const char *name;
		uint64_t least, most;
	} strategies[] = {
		{ "latency", 64 * KIB, 64 * KIB },
		{ "balanced", MIB, MIB },
		{ "throughput", WINDOW_CAP, WINDOW_CAP },
		{ "adaptive", 1, WINDOW_CAP },
	};

	set_parameter("window_kib", WINDOW_CAP / KIB);
	for (size_t i = 0; i < ARRAY_SIZE(strategies); i++) {
		set_parameter_text("strategy", strategies[i].name);
		exchange(ep, MIB + i);
		ASSERT_LE(strategies[i].least, rail_on(ep, 0).window);
		ASSERT_GE(strategies[i].most, rail_on(ep, 0).window);
	}
}

NODE_TEST(unknown_strategy_is_refused)
{
	set_parameter_text("strategy", "balanced");
	ASSERT_NE(0, shell_status("echo fastest 2>/dev/null >" STRATEGY));
	ASSERT_STREQ("balanced\n", shell("exec cat " STRATEGY));
}

/* By class */
#define TOS_LIST "32,64,96,128"
#define TOS_OF(class) (32 * ((class) + 1))

/* Takes a copy of each IPv4 packet that arrives on eth0. Returns -1 if the kernel cannot. */
static int open_tap(void)
{
	struct sockaddr_ll port = { .sll_family = AF_PACKET,
				    .sll_protocol = htons(ETH_P_IP),
				    .sll_ifindex = if_nametoindex("eth0") };
	int tap = socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int room = 8 * MIB;

	if (tap < 0 && errno == EAFNOSUPPORT)
		return -1;
	MUST(tap >= 0);
	MUST(!setsockopt(tap, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)));
	MUST(!bind(tap, (struct sockaddr *)&port, sizeof(port)));
	return tap;
}

/* Of what has arrived since the last call */
static size_t bytes_with_tos(int tap, unsigned int tos)
{
	struct iphdr header;
	size_t bytes = 0;
	ssize_t len;

	while ((len = recv(tap, &header, sizeof(header), MSG_TRUNC)) > 0)
		bytes += (header.tos & ~IPTOS_ECN_MASK) == tos ? len : 0;
	MUST(errno == EAGAIN);
	return bytes;
}

static void check_tos(int tap, enum weft_class class)
{
	struct area area;

	REOPEN_WITH(.service_class = class);
	ep = connect_pair();
	area = share(FLOW_WRITE, ALL_RIGHTS);
	if (pair_rank())
		OK(weft_write(ctx, area.remote, 0, whole(&area)));
	pair_barrier();
	if (!pair_rank())
		ASSERT_LE(area.len, bytes_with_tos(tap, TOS_OF(class)));
	pair_barrier();
}

NODE_TEST(each_class_has_its_type_of_service_on_the_wire)
{
	int tap = open_tap();

	if (on_siw())
		SKIP(return, "siw does not pass a type of service on to TCP");
	if (tap < 0 && env_flag("WEFT_SLOW"))
		SKIP(return, "the sanitizer kernel has no packet sockets");
	MUST(tap >= 0);
	drop_links();
	set_parameter_text("class_tos", TOS_LIST);
	for (unsigned int class = 0; class <= WEFT_CLASS_REAL_TIME; class ++)
		check_tos(tap, class);
	/* Frames go as real time, whoever sends them. */
	renew_context();
	exchange(connect_pair(), 4 * KIB);
	if (!pair_rank())
		ASSERT_LE(4 * KIB, bytes_with_tos(tap, TOS_OF(WEFT_CLASS_REAL_TIME)));
	pair_barrier();
	renew_context();
	drop_links();
}

TEST_HARNESS_MAIN
