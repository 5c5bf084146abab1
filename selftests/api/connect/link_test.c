// SPDX-License-Identifier: GPL-2.0
/* The connection between two nodes: sharing it, and finding a path for it */
#include <arpa/inet.h>
#include <ifaddrs.h>

#include "lib/fixture.h"
#include "lib/steps.h"

/* On the guests' network, but nobody's */
#define VACANT_IP "10.77.0.200"

NODE_TEST(node_without_a_listener_refuses)
{
	drop_links();
	if (pair_rank()) {
		FAILS(weft_connect(ctx, peer_service(SERVICE), &ep), WEFT_R_NO_LISTENER);
		ASSERT_TRUE(names_peer(weft_last_status(ctx)));
		ASSERT_EQ(query().port, weft_last_status(ctx)->detail[2]);
	}
	pair_barrier();
	ep = connect_pair();
	still_works();
}

ENDPOINT_TEST(endpoints_and_processes_share_one_link)
{
	long queue_pairs = device_objects("qp");
	weft_handle endpoints[64];
	size_t count = scaled(ARRAY_SIZE(endpoints), 8);
	pid_t child;

	ASSERT_LT(0, queue_pairs);
	for (size_t i = 0; i < count; i++)
		endpoints[i] = connect_from(i % 2);
	child = spawn();
	if (!child) {
		ctx = new_context();
		ep = connect_pair();
		still_works();
		ASSERT_GE(queue_pairs, device_objects("qp"));
		pair_barrier();
		_exit(0);
	}
	ASSERT_EQ(0, child_status(child));

	/* A different length on each, so that crossed endpoints would show */
	for (size_t i = 0; i < count; i++)
		exchange(endpoints[i], i);
}

ENDPOINT_TEST(unused_link_lingers_and_then_goes)
{
	set_parameter("linger_ms", 600000);
	pair_barrier();
	renew_context();
	/* Long enough for a tick of the link */
	sleep_ms(1200);
	ASSERT_LT(0, device_objects("qp"));
	drop_links();
}

static void dial_at_once(void)
{
	weft_handle listener, dialled, accepted;
	struct weft_address peer;

	OK(weft_resolve(ctx, peer_service(SERVICE), &peer));
	OK(weft_listen(ctx, SERVICE, &listener));
	QUEUE(1, connect, &peer);
	pair_barrier();
	OK(weft_submit(ctx));
	dialled = SUCCEEDS(1).value;
	OK(weft_accept(ctx, listener, &accepted));
	exchange(pair_rank() ? dialled : accepted, 1);
	exchange(pair_rank() ? accepted : dialled, 2);
}

NODE_TEST(dialling_at_once_makes_one_link)
{
	long one_link;

	drop_links();
	ep = connect_pair();
	one_link = device_objects("qp");
	/* On siw the count rests on this, if a call that yields hides a queue pair. */
	ASSERT_EQ(one_link, ids_with_queue_pairs());
	for (int round = 0; round < 3; round++) {
		pair_barrier();
		renew_context();
		drop_links();
		dial_at_once();
		EVENTUALLY(device_objects("qp") == one_link);
	}
}

static void link_local_address(struct in6_addr *ip)
{
	struct ifaddrs *all;

	MUST(!getifaddrs(&all));
	for (struct ifaddrs *one = all; one; one = one->ifa_next) {
		struct sockaddr_in6 *address = (struct sockaddr_in6 *)one->ifa_addr;

		if (address && address->sin6_family == AF_INET6 &&
		    IN6_IS_ADDR_LINKLOCAL(&address->sin6_addr) && !strcmp(one->ifa_name, "eth0")) {
			*ip = address->sin6_addr;
			freeifaddrs(all);
			return;
		}
	}
	FAIL("eth0 has no link-local address");
}

static void add_second_address(void)
{
	int host = 101 + pair_rank();

	shell("ip address add 10.77.0.%d/24 dev eth0", host);
	undo_later("ip address delete 10.77.0.%d/24 dev eth0", host);
	/* A worker adds the GID. */
	if (!on_siw())
		EVENTUALLY(!shell_status("grep -qs ffff:0a4d:00%02x %s", host,
					 "/sys/class/infiniband/rxe0/ports/1/gids/?"));
}

NODE_TEST(every_address_of_a_port_reaches_it)
{
	char link_local[80], text[INET6_ADDRSTRLEN];
	const char *const targets[] = {
		"10.77.0.1:" SERVICE,
		"10.77.0.101:" SERVICE,
		"[fd77::1]:" SERVICE,
		link_local,
	};
	weft_handle listener;
	struct in6_addr ip;

	add_second_address();
	OK(weft_listen(ctx, SERVICE, &listener));
	link_local_address(&ip);
	pair_send(&ip, sizeof(ip));
	pair_recv(&ip, sizeof(ip));
	snprintf(link_local, sizeof(link_local), "[%s%%eth0]:" SERVICE,
		 inet_ntop(AF_INET6, &ip, text, sizeof(text)));

	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		if (pair_rank())
			OK(weft_connect(ctx, targets[i], &ep));
		else
			OK(weft_accept(ctx, listener, &ep));
		exchange(ep, 64 * KIB);
	}
	pair_barrier();
	renew_context();
	drop_links();
}

/* Linux asks three times, a second apart. */
#define ARP_GIVES_UP_MS 3500

/* rdma_cm then sleeps until its timeout, as it does when it has missed an early answer. */
NODE_TEST(address_is_resolved_again_after_arp_has_given_up)
{
	const char *ignore = "/proc/sys/net/ipv4/conf/eth0/arp_ignore";
	weft_handle listener;

	add_second_address();
	OK(weft_listen(ctx, SERVICE, &listener));
	shell("exec ip neigh flush to 10.77.0.101");
	if (!pair_rank())
		set_file_number(ignore, 8);
	pair_barrier();
	if (pair_rank()) {
		OK(weft_connect(ctx, "10.77.0.101:" SERVICE, &ep));
	} else {
		sleep_ms(ARP_GIVES_UP_MS);
		undo_last();
		OK(weft_accept(ctx, listener, &ep));
	}
	exchange(ep, 64 * KIB);
	pair_barrier();
	renew_context();
	drop_links();
}

NODE_TEST(unreachable_address_fails_by_the_deadline_and_names_the_stage)
{
	const struct weft_status *status;
	uint64_t start = now_ms();

	weft_set_timeout(ctx, 300);
	ASSERT_GT(0, weft_connect(ctx, VACANT_IP ":" SERVICE, &ep));
	ASSERT_GT(start + query().peer_timeout_ms / 3, now_ms());

	status = weft_last_status(ctx);
	STATUS_IS(status, WEFT_R_CONNECT_TIMEOUT, WEFT_NO_EFFECT);
	ASSERT_EQ(WEFT_STAGE_ADDRESS, status->detail[2]);
	SAYS(VACANT_IP);
}

static void move_data_over_unequal_mtus(int dialler)
{
	const size_t len = 64 * KIB;
	struct area local, shared;

	/* A link keeps the MTU that it was made with. */
	drop_links();
	if (!pair_rank()) {
		undo_later("ip link set eth0 mtu %" PRId64,
			   file_number("/sys/class/net/eth0/mtu", ""));
		shell("ip link set eth0 mtu 1500");
	}
	pair_barrier();
	ep = connect_from(dialler);
	exchange(ep, MIB);

	local = new_area(len);
	shared = share(len, ALL_RIGHTS);
	fill(shared.data, len, pair_rank());
	pair_barrier();
	OK(weft_read(ctx, shared.remote, 0, whole(&local)));
	ASSERT_TRUE(has_pattern(local.data, len, !pair_rank()));

	pair_barrier();
	renew_context();
	drop_links();
}

NODE_TEST(small_mtu_dials_large)
{
	move_data_over_unequal_mtus(0);
}

NODE_TEST(large_mtu_dials_small)
{
	move_data_over_unequal_mtus(1);
}

/* rxe runs a REG_MR again when it retransmits what was queued ahead of it. */
ENDPOINT_TEST(registration_behind_a_lost_packet_survives)
{
	struct area area = new_area(64 * KIB);

	if (pair_rank()) {
		fill(area.data, area.len, 1);
		OK(weft_send(ctx, ep, whole(&area)));
		OK(weft_recv(ctx, ep, NOTHING, NULL));
	} else {
		/* Failing for its size shows that the message has been announced. */
		FAILS(weft_recv(ctx, ep, NOTHING, NULL), WEFT_R_TOO_SMALL);
		undo_later("vmctl cable node1 0 up");
		shell("vmctl cable node1 0 down");
		OK(weft_send(ctx, ep, NOTHING));
		START(1, recv, ep, whole(&area));
		undo_last();
		SUCCEEDS(1);
		ASSERT_TRUE(has_pattern(area.data, area.len, 1));
	}
	still_works();
}

/* The link fails while its connect is still being issued. */
NODE_TEST(address_without_a_route_fails_at_once_every_time)
{
	weft_handle endpoint;

	for (int i = 0; i < 200; i++)
		FAILS(weft_connect(ctx, "10.78.0.1:" SERVICE, &endpoint), WEFT_R_UNREACHABLE);
}

RDMA_SOLO_TEST(own_address_off_the_chosen_device_is_unreachable_and_breaks_nothing)
{
	static const char *const others[] = { "[::1]:" SERVICE, "127.0.0.1:" SERVICE,
					      "[fd99::1]:" SERVICE };
	struct weft_options options = { .flags = WEFT_SETUP_NO_LOCAL };
	char host[64];

	shell("exec ip address add fd99::1/128 dev lo");
	undo_later("ip address delete fd99::1/128 dev lo");
	snprintf(options.device, sizeof(options.device), "%s", rdma_device());
	reopen_with_options(options);
	for (size_t i = 0; i < sizeof(others) / sizeof(*others); i++) {
		FAILS(weft_connect(ctx, others[i], NULL), WEFT_R_UNREACHABLE);
		ASSERT_EQ(WEFT_STAGE_ADDRESS, weft_last_status(ctx)->detail[2]);
	}
	MUST(!gethostname(host, sizeof(host)));
	connect_self(host);
}

TEST_HARNESS_MAIN
