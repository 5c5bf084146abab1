// SPDX-License-Identifier: GPL-2.0
/* Three nodes. Each is connected to the other two. */
#include "lib/fixture.h"
#include "lib/flow.h"
#include "lib/hub.h"
#include "lib/network.h"
#include "lib/steps.h"

#define NODES 3

static weft_handle to[NODES];

static int connect_all(void)
{
	weft_handle listener;
	char address[32];
	int self = this_node(), other;

	if (nr_nodes() < NODES)
		FAIL("run this on %d nodes or more", NODES);
	OK(weft_listen(ctx, SERVICE, &listener));
	cluster_barrier();
	if (self >= NODES)
		return self;
	for (other = 0; other < self; other++) {
		snprintf(address, sizeof(address), "node%d:" SERVICE, other);
		OK(weft_connect(ctx, address, &to[other]));
		OK(weft_send(ctx, to[other], weft_ptr(&self, sizeof(self))));
	}
	for (int i = self + 1; i < NODES; i++) {
		OK(weft_accept(ctx, listener, &ep));
		OK(weft_recv(ctx, ep, weft_ptr(&other, sizeof(other)), NULL));
		ASSERT_TRUE(other > self && other < NODES);
		to[other] = ep;
	}
	return self;
}

struct tokens {
	struct weft_token open, only_node1;
};

static void own(void)
{
	struct area area = new_area(LONG_LEN);
	struct weft_window window = {
		.size = sizeof(window),
		.region = area.region,
		.len = area.len,
		.rights = WEFT_READ,
		.endpoint = to[1],
	};
	struct tokens tokens;
	weft_handle grant;

	OK(weft_grant(ctx, area.region, 0, area.len, ALL_RIGHTS, &area.grant, &tokens.open));
	OK(weft_grant_window(ctx, &window, &grant, &tokens.only_node1));
	OK(weft_send(ctx, to[1], weft_ptr(&tokens, sizeof(tokens))));
	cluster_barrier();
	ASSERT_TRUE(has_pattern(area.data, area.len, 2));
	OK(weft_revoke(ctx, area.grant));
	cluster_barrier();
}

static void pass_on(void)
{
	struct area copy = new_area(LONG_LEN);
	struct tokens tokens;

	OK(weft_recv(ctx, to[0], weft_ptr(&tokens, sizeof(tokens)), NULL));
	OK(weft_send(ctx, to[2], weft_ptr(&tokens, sizeof(tokens))));
	OK(weft_import(ctx, to[0], &tokens.only_node1, &copy.remote, NULL));
	cluster_barrier();
	cluster_barrier();
	OK(weft_read(ctx, copy.remote, 0, whole(&copy)));
	ASSERT_TRUE(has_pattern(copy.data, copy.len, 2));
}

static void use_at_third_hand(void)
{
	struct tokens tokens;
	weft_handle remote;

	OK(weft_recv(ctx, WEFT_ANY, weft_ptr(&tokens, sizeof(tokens)), NULL));
	FAILS(weft_import(ctx, to[1], &tokens.open, &remote, NULL), WEFT_R_TOKEN_OWNER);
	FAILS(weft_import(ctx, to[0], &tokens.only_node1, &remote, NULL), WEFT_R_GRANT_ENDPOINT);
	OK(weft_import(ctx, to[0], &tokens.open, &remote, NULL));
	OK(weft_write(ctx, remote, 0, patterned(LONG_LEN, 2)));
	cluster_barrier();
	cluster_barrier();
	FAILS(weft_write(ctx, remote, 0, patterned(1, 3)), WEFT_R_REVOKED);
}

/* Any further node only keeps in step. */
static void stand_by(void)
{
	cluster_barrier();
	cluster_barrier();
}

SOLO_TEST(token_travels_in_messages_and_a_third_node_imports_it)
{
	int self = connect_all();

	if (self == 0)
		own();
	else if (self == 1)
		pass_on();
	else if (self == 2)
		use_at_third_hand();
	else
		stand_by();
	cluster_barrier();
}

static struct flow *flow_to(int node)
{
	struct flow *flow = new_flow();

	flow_add(flow, look_up(to[node], "sink"));
	return flow;
}

/* All nodes. Node 0 runs @send with a flow to each of the other two. */
static void send_to_both(void (*send)(struct flow *first, struct flow *second))
{
	int self = connect_all();
	struct area sink = new_area(FLOW_WRITE);

	publish(&sink, "sink", WEFT_WRITE);
	cluster_barrier();
	if (!self)
		send(flow_to(1), flow_to(2));
	cluster_barrier();
}

static void make_a_bottleneck(void)
{
	if (this_node())
		return;
	set_parameter_text("strategy", "latency");
	add_netem(0);
	limit_rate(0, FLOW_RATE);
}

static void overtake(struct flow *normal, struct flow *high)
{
	flow_start(normal, WEFT_PRIORITY_NORMAL, 5 * MIB);
	flow_start(high, WEFT_PRIORITY_HIGH, 5 * MIB);
	flow_finish(high);
	flow_finish(normal);
	ASSERT_GE(25, flow_share(normal, high));
}

SOLO_TEST(priority_holds_between_links_to_different_nodes)
{
	make_a_bottleneck();
	send_to_both(overtake);
}

/* On the low flow's turns its link must not lose its place to the normal one's. */
static void overtake_beside_a_low_flow(struct flow *critical, struct flow *normal)
{
	struct flow *low = flow_to(1);

	flow_start(critical, WEFT_PRIORITY_CRITICAL, 10 * MIB);
	flow_start(low, WEFT_PRIORITY_LOW, 2 * MIB);
	flow_start(normal, WEFT_PRIORITY_NORMAL, 5 * MIB);
	flow_finish(critical);
	flow_finish(low);
	flow_finish(normal);
	ASSERT_LE(75, flow_share(critical, normal));
	ASSERT_LE(75, flow_share(critical, low));
}

SOLO_TEST(low_flow_does_not_drag_down_a_critical_one_on_its_link)
{
	make_a_bottleneck();
	send_to_both(overtake_beside_a_low_flow);
}

static void pass_a_frozen_node(struct flow *stuck, struct flow *other)
{
	undo_later("vmctl thaw node1");
	shell("exec vmctl freeze node1");
	/* More than the device's whole window, and ahead in every respect */
	flow_start(stuck, WEFT_PRIORITY_CRITICAL, 8 * MIB);
	flow_start(other, WEFT_PRIORITY_LOW, 4 * MIB);
	flow_finish(other);
	ASSERT_FALSE(stray_completion());
	undo_last();
	flow_finish(stuck);
}

SOLO_TEST(frozen_node_does_not_stop_traffic_to_another)
{
	set_parameter("window_kib", 512);
	send_to_both(pass_a_frozen_node);
}

TEST_HARNESS_MAIN
