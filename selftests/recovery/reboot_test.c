// SPDX-License-Identifier: GPL-2.0
/*
 * Three nodes. Node 0 uses memory of the other two while node 1 is restarted,
 * which runs this program there anew. So it must be the cluster's whole command.
 */
#include <arpa/inet.h>

#include "lib/fixture.h"
#include "lib/hub.h"
#include "lib/network.h"
#include "lib/rails.h"
#include "lib/steps.h"

#define NODES 3
#define WATCH_ID 1

struct target {
	weft_handle ep, remote;
	uint64_t uses;
};

static struct target reach(const char *address)
{
	struct target target = { 0 };

	OK(weft_connect(ctx, address, &target.ep));
	target.remote = look_up(target.ep, "memory");
	return target;
}

static void use(struct target *target, const struct area *area)
{
	uint64_t old;

	fill(area->data, LONG_LEN, target->uses);
	OK(weft_write(ctx, target->remote, PAGE, weft_in(area->region, 0, LONG_LEN)));
	OK(weft_read(ctx, target->remote, PAGE, weft_in(area->region, LONG_LEN, LONG_LEN)));
	ASSERT_TRUE(has_pattern(area->data + LONG_LEN, LONG_LEN, target->uses));
	OK(weft_fetch_add(ctx, target->remote, 0, 8, 1, &old));
	ASSERT_EQ(target->uses, old);
	target->uses++;
}

static void check_gone(const struct target *old)
{
	struct weft_status cause;
	struct in6_addr node1;

	ASSERT_GT(0, weft_fetch_add(ctx, old->remote, 0, 8, 1, NULL));
	cause = finish(WATCH_ID).status;
	/* A redial that comes before the new module listens learns only that nobody does. */
	if (cause.reason != WEFT_R_DISCONNECTED)
		STATUS_IS(&cause, WEFT_R_PEER_RESTARTED, EITHER_EFFECT);
	inet_pton(AF_INET6, "::ffff:10.77.0.2", &node1);
	ASSERT_EQ(0, memcmp(cause.detail, &node1, sizeof(node1)));
	FAILS(weft_send(ctx, old->ep, NOTHING), cause.reason);
	OK(weft_close(ctx, old->remote));
	OK(weft_close(ctx, old->ep));
}

static void restart_node1(void)
{
	struct area area = new_area(2 * LONG_LEN);
	struct target node1, node2;
	pid_t restart;

	/* Far longer than a boot */
	set_parameter("peer_timeout_ms", 20 * patience_ms());
	cluster_barrier();
	node1 = reach("node1:" SERVICE);
	node2 = reach("node2:" SERVICE);
	use(&node1, &area);
	START(WATCH_ID, watch, node1.ep);
	cluster_barrier();

	restart = shell_start("vmctl restart node1 && vmctl barrier");
	/* With pauses, which leave the host's processors to the boot */
	while (!has_exited(restart)) {
		use(&node2, &area);
		sleep_ms(100);
	}
	ASSERT_EQ(0, child_status(restart));
	check_gone(&node1);
	node1 = reach("node1:" SERVICE);
	use(&node1, &area);
	use(&node2, &area);
	ASSERT_EQ(0, rail_faults(node2.ep));
	cluster_barrier();
}

static void serve(bool restarted)
{
	struct area area = new_area(PAGE + LONG_LEN);
	weft_handle listener;

	publish(&area, "memory", ALL_RIGHTS);
	OK(weft_listen(ctx, SERVICE, &listener));
	cluster_barrier();
	OK(weft_accept(ctx, listener, &ep));
	if (!restarted) {
		cluster_barrier();
		/* Node 1 waits for its end. */
		if (this_node() == 1)
			pause();
		cluster_barrier();
	}
	cluster_barrier();
	ASSERT_EQ(0, rail_faults(ep));
	ASSERT_LT(0, *(uint64_t *)area.data);
}

SOLO_TEST(restarted_node_is_new_and_a_link_to_another_never_notices)
{
	const char *boot = getenv("WEFT_BOOT");

	if (nr_nodes() != NODES || !boot)
		FAIL("run this on %d nodes, with scripts/vm", NODES);
	if (this_node())
		serve(strcmp(boot, "1") != 0);
	else
		restart_node1();
	cluster_barrier();
}

TEST_HARNESS_MAIN
