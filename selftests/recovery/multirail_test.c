// SPDX-License-Identifier: GPL-2.0
/* Links over two ports. Run this with --rails 2. Node 1 founds the link, and moves the data. */
#include "lib/clean.h"
#include "lib/fixture.h"
#include "lib/load.h"
#include "lib/network.h"
#include "lib/rails.h"
#include "lib/steps.h"

#define PORTS 2
#define LARGE_LEN scaled(8 * MIB, 2 * MIB)
/* Bytes a second. Four times this is well within what a guest can do. */
#define SLOW_RATE scaled(2 * MIB, 128 * KIB)

static void start(void)
{
	if (query().devices != PORTS)
		FAIL("run this with --rails %d", PORTS);
	start_clean();
}

static void connect_on_both_rails(void)
{
	ep = connect_pair();
	EVENTUALLY(rails_up(ep) == PORTS);
	pair_barrier();
}

NODE_TEST(second_rail_is_learnt_and_stat_shows_both)
{
	const char *output;

	start();
	connect_on_both_rails();
	output = shell("exec weft stat");
	for (int port = 0; port < PORTS; port++) {
		ASSERT_EQ(WEFT_RAIL_UP, rail_on(ep, port).state);
		CONTAINS(output, device_on(port));
	}
	ASSERT_NE(0, memcmp(rail_on(ep, 0).source, rail_on(ep, 1).source, 16));
	ASSERT_EQ(0, rail_faults(ep));
	check_clean();
}

/* Both nodes: one transfer of the whole area, whose bytes are checked */
static void transfer(enum weft_opcode opcode, const struct area *area)
{
	static uint64_t seed;

	seed++;
	if (pair_rank() == (opcode != WEFT_OP_READ))
		fill(area->data, area->len, seed);
	pair_barrier();
	if (pair_rank() && opcode == WEFT_OP_READ)
		OK(weft_read(ctx, area->remote, 0, whole(area)));
	else if (pair_rank() && opcode == WEFT_OP_WRITE)
		OK(weft_write(ctx, area->remote, 0, whole(area)));
	else if (pair_rank())
		OK(weft_send(ctx, ep, whole(area)));
	else if (opcode == WEFT_OP_SEND)
		OK(weft_recv(ctx, ep, whole(area), NULL));
	pair_barrier();
	ASSERT_TRUE(has_pattern(area->data, area->len, seed));
	pair_barrier();
}

/* The same. On node 1 both rails must have a part, and it gives the first one's in percent. */
static unsigned int striped_transfer(enum weft_opcode opcode, const struct area *area)
{
	uint64_t first = rail_on(ep, 0).bytes, second = rail_on(ep, 1).bytes;

	transfer(opcode, area);
	if (!pair_rank())
		return 0;
	first = rail_on(ep, 0).bytes - first;
	second = rail_on(ep, 1).bytes - second;
	ASSERT_LT(0, first);
	ASSERT_LT(0, second);
	ASSERT_EQ(area->len, first + second);
	return 100 * first / area->len;
}

NODE_TEST(large_write_read_and_message_each_use_both_rails)
{
	struct area area;

	start();
	connect_on_both_rails();
	area = share(LARGE_LEN, ALL_RIGHTS);
	striped_transfer(WEFT_OP_WRITE, &area);
	striped_transfer(WEFT_OP_READ, &area);
	striped_transfer(WEFT_OP_SEND, &area);
	check_clean();
}

static void check_split(enum weft_opcode opcode, const struct area *area, const size_t *rates)
{
	unsigned int due = 100 * rates[0] / (rates[0] + rates[1]);
	unsigned int share = striped_transfer(opcode, area);

	if (!pair_rank())
		return;
	ASSERT_LE(due - 12, share);
	ASSERT_GE(due + 12, share);
	for (int port = 0; port < PORTS; port++) {
		ASSERT_LE(rates[port] / 2, rail_on(ep, port).bandwidth);
		ASSERT_GE(rates[port] * 3 / 2, rail_on(ep, port).bandwidth);
	}
}

static void split_follows(const size_t *rates)
{
	struct area area;

	start();
	for (int port = 0; pair_rank() && port < PORTS; port++) {
		add_netem(port);
		limit_rate(port, rates[port]);
	}
	connect_on_both_rails();
	area = share(LARGE_LEN, ALL_RIGHTS);
	/* The rails are measured as they are used. */
	transfer(WEFT_OP_WRITE, &area);
	check_split(WEFT_OP_WRITE, &area, rates);
	check_split(WEFT_OP_SEND, &area, rates);
	check_clean();
}

NODE_TEST(rails_of_unequal_rates_share_the_bytes_as_the_rates_do)
{
	split_follows((size_t[]){ SLOW_RATE, 3 * SLOW_RATE });
}

NODE_TEST(rails_of_equal_rates_carry_half_each)
{
	split_follows((size_t[]){ 2 * SLOW_RATE, 2 * SLOW_RATE });
}

static unsigned int port_of_the_frames(void)
{
	struct weft_endpoint_arg info = { .arg.size = sizeof(info) };

	OK(weft_query_endpoint(ctx, ep, &info));
	ASSERT_STRNE("", info.device);
	return !strcmp(info.device, device_on(1));
}

static void load_until_it_uses(unsigned int port)
{
	uint64_t before = rail_on(ep, port).bytes;

	EVENTUALLY((load_round(), rail_on(ep, port).bytes > before));
}

static void lose_and_regain(enum fault fault, unsigned int port)
{
	uint64_t faults = rail_faults(ep);
	pid_t child;

	load_until_it_uses(port);
	child = spawn();
	if (!child) {
		cause_fault(fault, port);
		_exit(0);
	}
	load_during(child);
	EVENTUALLY((load_round(), rail_faults(ep) > faults));
	load_until_it_uses(!port);
	ASSERT_EQ(1, rails_up(ep));

	undo_last();
	EVENTUALLY(rail_on(ep, port).state == WEFT_RAIL_UP);
	load_until_it_uses(port);
}

static void lose_each_rail_in_turn(enum fault fault)
{
	start();
	connect_on_both_rails();
	load_begin();
	if (pair_rank()) {
		lose_and_regain(fault, !port_of_the_frames());
		lose_and_regain(fault, port_of_the_frames());
		load_stop();
	} else {
		load_follow();
	}
	load_end();
	check_clean();
}

NODE_TEST(traffic_leaves_a_rail_whose_cable_is_pulled_and_returns_to_it)
{
	lose_each_rail_in_turn(PULLED_CABLE);
}

NODE_TEST(traffic_leaves_a_rail_whose_device_is_deleted_and_returns_to_it)
{
	lose_each_rail_in_turn(DELETED_DEVICE);
}

static void connect_through_second_device(void)
{
	struct weft_options options = { 0 };
	weft_handle listener;

	if (pair_rank()) {
		snprintf(options.device, sizeof(options.device), "%s", device_on(1));
		reopen_with_options(options);
		pair_barrier();
		OK(weft_connect(ctx, "10.77.1.1:chosen", &ep));
	} else {
		OK(weft_listen(ctx, "chosen", &listener));
		pair_barrier();
		OK(weft_accept(ctx, listener, &ep));
	}
}

/* Both nodes. By then an older link would have had its second rail too. */
static void await_rails_of_another_context(void)
{
	struct weft *own = ctx;
	weft_handle endpoint = ep;

	ctx = new_context();
	connect_on_both_rails();
	weft_exit(ctx);
	ctx = own;
	ep = endpoint;
}

NODE_TEST(context_that_chose_a_device_stays_on_it)
{
	struct area area;
	int64_t sent;

	start();
	connect_through_second_device();
	await_rails_of_another_context();
	area = share(LARGE_LEN, ALL_RIGHTS);
	sent = bytes_sent(0);
	transfer(WEFT_OP_WRITE, &area);
	ASSERT_EQ(1, rails_up(ep));
	ASSERT_EQ(pair_rank() ? area.len : 0, rail_on(ep, 1).bytes);
	/* The side channel, and the other link's heartbeat */
	ASSERT_GT(32 * KIB, bytes_sent(0) - sent);
	check_clean();
}

static void lose_every_packet(unsigned int port)
{
	load_until_it_uses(port);
	set_netem(port, "loss 100%");
	EVENTUALLY((load_round(), rail_on(ep, port).state != WEFT_RAIL_UP));
	load_until_it_uses(!port);
	ASSERT_LT(0, packets_dropped(port));
	set_netem(port, "");
}

#define FLOATING "10.77.0.100"

static void hold_floating_address(void)
{
	undo_later("ip addr del " FLOATING "/24 dev eth0");
	shell("ip addr add " FLOATING "/24 dev eth0");
}

/* Gives the node that answers. */
static int ask_floating_address(weft_handle *endpoint)
{
	int node = -1;

	OK(weft_connect(ctx, FLOATING ":" SERVICE, endpoint));
	OK(weft_read(ctx, look_up(*endpoint, "node"), 0, weft_ptr(&node, sizeof(node))));
	return node;
}

/* Node 1 takes it over, and reaches even itself through the device. */
NODE_TEST(new_connection_reaches_whoever_holds_the_address_now)
{
	weft_handle old = 0, new;
	struct area area;

	start();
	REOPEN_WITH(.flags = WEFT_SETUP_NO_LOCAL);
	area = new_area(PAGE);
	area.data[0] = pair_rank();
	publish(&area, "node", WEFT_READ);
	OK(weft_listen(ctx, SERVICE, NULL));
	if (!pair_rank())
		hold_floating_address();
	pair_barrier();
	if (pair_rank()) {
		ASSERT_EQ(0, ask_floating_address(&old));
		EVENTUALLY(rails_up(old) == PORTS);
	}
	pair_barrier();
	if (!pair_rank())
		undo_last();
	pair_barrier();
	if (pair_rank()) {
		hold_floating_address();
		ASSERT_EQ(1, ask_floating_address(&new));
		/* The connection that was there goes on, over the other rail. */
		look_up(old, "node");
	}
	check_clean();
}

NODE_TEST(shortest_timeout_leaves_time_to_move_to_the_other_rail)
{
	start();
	for (int port = 0; pair_rank() && port < PORTS; port++)
		add_netem(port);
	set_parameter("peer_timeout_ms", scaled(1000, 8000));
	connect_on_both_rails();
	load_begin();
	if (pair_rank()) {
		lose_every_packet(port_of_the_frames());
		load_stop();
	} else {
		load_follow();
	}
	load_end();
	check_clean();
}

NODE_TEST(setup_spares_a_device_that_shares_its_address_with_a_stuck_one)
{
	start();
	drop_links();
	if (pair_rank()) {
		cause_fault(PORT_DOWN, 0);
		undo_later("ip -4 address flush dev eth1; ip address add 10.77.1.2/24 dev eth1");
		/* Of two interfaces with one address, the kernel finds the one that got it last. */
		shell("ip -4 address flush dev eth0; ip -4 address flush dev eth1; "
		      "ip address add 10.77.0.2/32 dev eth1; ip address add 10.77.0.2/24 dev eth0; "
		      "ip link set eth0 up");
		CONTAINS(shell("weft setup eth1"), "eth1 already has");
		undo_last();
		undo_last();
	}
	pair_barrier();
	connect_on_both_rails();
	exchange(ep, MIB);
}

TEST_HARNESS_MAIN
