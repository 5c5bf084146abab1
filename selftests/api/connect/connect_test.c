// SPDX-License-Identifier: GPL-2.0
/* Service names, listeners and endpoints */
#include "lib/fixture.h"
#include "lib/raw.h"
#include "lib/steps.h"

NODE_TEST(service_names_are_checked)
{
	static const char *const bad[] = { "", "a b", "a/b", "a:b", "caf\xc3\xa9" };
	struct weft_listen_arg listen = ARG(weft_listen_arg);
	struct weft_address address;
	weft_handle listener;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		FAILS(weft_listen(ctx, bad[i], &listener), WEFT_R_NAME);
	OK(weft_listen(ctx, "Az09._-", &listener));

	memset(listen.service, 'x', WEFT_NAME_SIZE);
	REFUSED(weft_fd(ctx), WEFT_IOC_LISTEN, &listen, WEFT_R_NAME);
	listen.service[WEFT_NAME_SIZE - 1] = '\0';
	ACCEPTED(weft_fd(ctx), WEFT_IOC_LISTEN, &listen);

	OK(weft_resolve(ctx, peer_service(SERVICE), &address));
	address.service[1] = ' ';
	START(1, connect, &address);
	ENDS(1, WEFT_R_NAME, WEFT_NO_EFFECT);
}

NODE_TEST(unspecified_address_is_refused)
{
	struct weft_address address = { .service = SERVICE };

	START(1, connect, &address);
	ENDS(1, WEFT_R_ADDRESS, WEFT_NO_EFFECT);
}

NODE_TEST(service_name_is_taken_until_its_listener_closes)
{
	struct weft *other = new_context();
	weft_handle first, second;

	ASSERT_EQ(0, weft_listen(other, SERVICE, &first));
	FAILS(weft_listen(ctx, SERVICE, &second), WEFT_R_SERVICE_IN_USE);
	ASSERT_EQ(0, weft_close(other, first));
	OK(weft_listen(ctx, SERVICE, &second));
}

NODE_TEST(service_name_is_free_as_soon_as_its_owner_ends)
{
	weft_handle listener;
	pid_t child;

	child = spawn();
	if (!child) {
		ctx = new_context();
		OK(weft_listen(ctx, SERVICE, &listener));
		_exit(0);
	}
	ASSERT_EQ(0, child_status(child));
	for (int round = 0; round < 20; round++) {
		OK(weft_listen(ctx, SERVICE, &listener));
		renew_context();
	}
}

NODE_TEST(unknown_service_is_refused)
{
	weft_handle listener;

	OK(weft_listen(ctx, SERVICE, &listener));
	pair_barrier();
	if (!pair_rank())
		return;
	FAILS(weft_connect(ctx, peer_service(SERVICE "2"), &ep), WEFT_R_NO_SERVICE);
	ASSERT_TRUE(names_peer(weft_last_status(ctx)));
	OK(weft_connect(ctx, peer_service(SERVICE), &ep));
}

NODE_TEST(message_sent_before_the_accept_arrives)
{
	weft_handle listener;
	char text[8] = "";
	uint64_t len;

	OK(weft_listen(ctx, SERVICE, &listener));
	pair_barrier();
	if (pair_rank()) {
		OK(weft_connect(ctx, peer_service(SERVICE), &ep));
		OK(weft_send(ctx, ep, weft_ptr("early", 6)));
	}
	pair_barrier();
	if (!pair_rank()) {
		OK(weft_accept(ctx, listener, &ep));
		OK(weft_recv(ctx, ep, weft_ptr(text, sizeof(text)), &len));
		ASSERT_STREQ("early", text);
	}
	still_works();
}

NODE_TEST(message_outlives_an_endpoint_closed_before_the_accept)
{
	weft_handle listener, later;
	char text[8] = "";

	OK(weft_listen(ctx, SERVICE, &listener));
	pair_barrier();
	OK(weft_connect(ctx, peer_service(SERVICE), &ep));
	OK(weft_send(ctx, ep, weft_ptr("gone", 5)));
	OK(weft_close(ctx, ep));
	/* A round trip behind the close */
	OK(weft_connect(ctx, peer_service(SERVICE), &later));
	pair_barrier();

	OK(weft_accept(ctx, listener, &ep));
	OK(weft_recv(ctx, ep, weft_ptr(text, sizeof(text)), NULL));
	ASSERT_STREQ("gone", text);
	FAILS(weft_recv(ctx, ep, NOTHING, NULL), WEFT_R_PEER_CLOSED);
}

NODE_TEST(full_backlog_refuses_until_an_accept)
{
	struct weft_listen_arg listen = ARG(weft_listen_arg, .service = SERVICE, .backlog = 2);

	ACCEPTED(weft_fd(ctx), WEFT_IOC_LISTEN, &listen);
	pair_barrier();
	OK(weft_connect(ctx, peer_service(SERVICE), &ep));
	OK(weft_connect(ctx, peer_service(SERVICE), &ep));
	FAILS(weft_connect(ctx, peer_service(SERVICE), &ep), WEFT_R_BACKLOG);
	pair_barrier();
	OK(weft_accept(ctx, listen.handle, &ep));
	pair_barrier();
	OK(weft_connect(ctx, peer_service(SERVICE), &ep));
}

/* The first leaves a message, and the second some bytes of its stream. */
static void call_and_close_in_turn(void)
{
	for (int caller = 0; caller < 20; caller++) {
		OK(weft_connect(ctx, peer_service(SERVICE), &ep));
		if (caller == 0)
			OK(weft_send(ctx, ep, patterned(100, 1)));
		if (caller == 1)
			OK(weft_stream_send(ctx, ep, patterned(100, 2), NULL));
		OK(weft_close(ctx, ep));
	}
}

NODE_TEST(full_backlog_drops_only_connections_that_ended_and_left_nothing)
{
	struct weft_listen_arg listen = ARG(weft_listen_arg, .service = SERVICE, .backlog = 3);

	ACCEPTED(weft_fd(ctx), WEFT_IOC_LISTEN, &listen);
	pair_barrier();
	if (pair_rank()) {
		call_and_close_in_turn();
		OK(weft_connect(ctx, peer_service(SERVICE), &ep));
		FAILS(weft_connect(ctx, peer_service(SERVICE), NULL), WEFT_R_BACKLOG);
		pair_barrier();
	} else {
		pair_barrier();
		OK(weft_accept(ctx, listen.handle, &ep));
		expect_message(ep, 100, 1);
		OK(weft_accept(ctx, listen.handle, &ep));
		expect_stream(ep, 100, 2);
		OK(weft_accept(ctx, listen.handle, &ep));
	}
	still_works();
}

NODE_TEST(closing_a_listener_ends_its_accepts)
{
	weft_handle listener;

	OK(weft_listen(ctx, SERVICE, &listener));
	START(1, accept, listener);
	OK(weft_close(ctx, listener));
	ENDS(1, WEFT_R_CLOSED, WEFT_NO_EFFECT);
}

NODE_TEST(closing_a_listener_closes_waiting_connections)
{
	weft_handle listener;

	OK(weft_listen(ctx, SERVICE, &listener));
	pair_barrier();
	OK(weft_connect(ctx, peer_service(SERVICE), &ep));
	pair_barrier();
	OK(weft_close(ctx, listener));
	FAILS_WITH(weft_watch(ctx, ep), WEFT_R_PEER_CLOSED, EITHER_EFFECT);
}

ENDPOINT_TEST(endpoint_knows_its_peer_service_and_device)
{
	struct weft_endpoint_arg info = ARG(weft_endpoint_arg);
	struct weft_address peer;

	OK(weft_resolve(ctx, peer_service(SERVICE), &peer));
	OK(weft_query_endpoint(ctx, ep, &info));
	EXPECT_EQ(0, memcmp(peer.ip, info.peer.ip, sizeof(peer.ip)));
	EXPECT_STREQ(SERVICE, info.peer.service);
	EXPECT_STREQ(rdma_device(), info.device);
	EXPECT_EQ(WEFT_PATH_RDMA, info.path);
	EXPECT_TRUE(all_bytes(&info.ended, sizeof(info.ended), 0));
}

ENDPOINT_TEST(closing_an_endpoint_ends_requests_on_both_sides)
{
	int reason = pair_rank() ? WEFT_R_CLOSED : WEFT_R_PEER_CLOSED;
	struct weft_endpoint_arg info = ARG(weft_endpoint_arg);
	struct area area = share(PAGE, ALL_RIGHTS);

	QUEUE(1, recv, ep, whole(&area));
	QUEUE(2, recv_imm, ep);
	START(3, watch, ep);
	pair_barrier();
	if (pair_rank())
		OK(weft_close(ctx, ep));
	for (int id = 1; id <= 3; id++)
		ENDS(id, reason, EITHER_EFFECT);

	/* A remote outlives its endpoint, and answers with the cause. */
	FAILS(weft_write(ctx, area.remote, 0, whole(&area)), reason);
	OK(weft_close(ctx, area.remote));
	if (pair_rank())
		return;
	FAILS(weft_send(ctx, ep, whole(&area)), WEFT_R_PEER_CLOSED);
	OK(weft_query_endpoint(ctx, ep, &info));
	STATUS_IS(&info.ended, WEFT_R_PEER_CLOSED, EITHER_EFFECT);
	ASSERT_TRUE(names_peer(&info.ended));
	OK(weft_close(ctx, ep));
}

TEST_HARNESS_MAIN
