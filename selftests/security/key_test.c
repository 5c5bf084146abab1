// SPDX-License-Identifier: GPL-2.0
/* Listeners and groups that require a key. Where only one side calls, that is node 1. */
#include <sys/mman.h>

#include "lib/fixture.h"
#include "lib/job.h"
#include "lib/network.h"
#include "lib/rails.h"
#include "lib/raw.h"
#include "lib/steps.h"

#define SECRET "open sesame"
/* Each is a pointer and a length. */
#define KEY SECRET, strlen(SECRET)
#define OTHER_KEY "open barley", strlen(SECRET)

#define OWN_SERVICE "[::1]:" SERVICE
#define FILES "/tmp/weft-key-test"
#define MAX_STEPS 100

static weft_handle listener;

static void listen_with_key(void)
{
	if (!pair_rank())
		OK(weft_listen_key(ctx, SERVICE, KEY, &listener));
	pair_barrier();
}

static weft_handle connect_with_key(void)
{
	weft_handle endpoint;

	if (pair_rank())
		OK(weft_connect_key(ctx, peer_service(SERVICE), KEY, &endpoint));
	else
		OK(weft_accept(ctx, listener, &endpoint));
	return endpoint;
}

static void check_nobody_waits(void)
{
	pair_barrier();
	if (!pair_rank()) {
		START(1, accept, listener);
		weft_cancel(ctx, 1);
		ENDS(1, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
	}
	pair_barrier();
}

NODE_TEST(same_key_connects_in_both_directions)
{
	weft_handle dialled, accepted;
	struct weft_address address;

	ASSERT_TRUE(query().features & WEFT_FEATURE_KEYS);
	listen_with_key();
	ep = connect_with_key();
	still_works();

	/* Between two nodes, one of the callers has founded the link and one has not. */
	OK(weft_listen_key(ctx, pair_rank() ? "one" : "zero", OTHER_KEY, &listener));
	OK(weft_resolve(ctx, peer_service(pair_rank() ? "zero" : "one"), &address));
	pair_barrier();
	START(1, connect_key, &address, OTHER_KEY);
	dialled = SUCCEEDS(1).value;
	OK(weft_accept(ctx, listener, &accepted));
	exchange(pair_rank() ? dialled : accepted, 100);
	exchange(pair_rank() ? accepted : dialled, 100);
}

static void call_without_the_key(void)
{
	const char *service = peer_service(SERVICE);

	FAILS(weft_connect(ctx, service, NULL), WEFT_R_KEY_NEEDED);
	ASSERT_TRUE(names_peer(weft_last_status(ctx)));
	FAILS(weft_connect_key(ctx, service, OTHER_KEY, NULL), WEFT_R_WRONG_KEY);
	ASSERT_TRUE(names_peer(weft_last_status(ctx)));
	FAILS(weft_connect_key(ctx, service, SECRET, strlen(SECRET) - 1, NULL), WEFT_R_WRONG_KEY);
	/* With its NUL, which HMAC alone would not notice */
	FAILS(weft_connect_key(ctx, service, SECRET, sizeof(SECRET), NULL), WEFT_R_WRONG_KEY);
}

NODE_TEST(refused_callers_are_never_accepted_and_fill_no_backlog)
{
	struct weft_listen_arg listen = ARG(weft_listen_arg, .service = SERVICE, .backlog = 1,
					    .key = SECRET, .key_len = strlen(SECRET));

	if (!pair_rank())
		ACCEPTED(weft_fd(ctx), WEFT_IOC_LISTEN, &listen);
	listener = listen.handle;
	pair_barrier();
	if (pair_rank())
		call_without_the_key();
	check_nobody_waits();
	if (pair_rank()) {
		ep = connect_with_key();
		/* Only one who has the key learns that it is full. */
		call_without_the_key();
		FAILS(weft_connect_key(ctx, peer_service(SERVICE), KEY, NULL), WEFT_R_BACKLOG);
	}
	pair_barrier();
	if (!pair_rank())
		ep = connect_with_key();
	still_works();
	check_nobody_waits();
}

NODE_TEST(caller_with_a_key_does_not_settle_for_a_listener_without)
{
	if (!pair_rank())
		OK(weft_listen(ctx, SERVICE, &listener));
	pair_barrier();
	if (pair_rank()) {
		FAILS(weft_connect_key(ctx, peer_service(SERVICE), KEY, NULL), WEFT_R_KEY_UNPROVEN);
		ASSERT_TRUE(names_peer(weft_last_status(ctx)));
		FAILS(weft_connect_key(ctx, peer_service("other"), KEY, NULL), WEFT_R_NO_SERVICE);
	}
	check_nobody_waits();
}

SOLO_TEST(last_byte_counts_at_the_least_and_the_greatest_length)
{
	static const size_t lengths[] = { 1, WEFT_MAX_KEY_SIZE };
	uint8_t key[WEFT_MAX_KEY_SIZE] = {};

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		OK(weft_listen_key(ctx, SERVICE, key, lengths[i], &listener));
		FAILS(weft_connect(ctx, OWN_SERVICE, NULL), WEFT_R_KEY_NEEDED);
		OK(weft_connect_key(ctx, OWN_SERVICE, key, lengths[i], NULL));
		key[lengths[i] - 1] ^= 0x80;
		FAILS(weft_connect_key(ctx, OWN_SERVICE, key, lengths[i], NULL), WEFT_R_WRONG_KEY);
		OK(weft_close(ctx, listener));
	}
}

static void connect_fails(const void *key, size_t len, int reason, uint64_t first_detail)
{
	struct weft_address address;

	OK(weft_resolve(ctx, OWN_SERVICE, &address));
	START(1, connect_key, &address, key, len);
	ASSERT_EQ(first_detail, ENDS(1, reason, WEFT_NO_EFFECT).status.detail[0]);
}

SOLO_TEST(bad_key_of_a_connect_is_refused)
{
	uint8_t *page = map_memory(2 * PAGE);
	struct weft_blob blob;

	MUST(!mprotect(page + PAGE, PAGE, PROT_NONE));
	OK(weft_listen(ctx, SERVICE, &listener));
	connect_fails(page, 0, WEFT_R_VALUE, 0);
	connect_fails(NULL, 0, WEFT_R_VALUE, 0);
	connect_fails(page, WEFT_MAX_KEY_SIZE + 1, WEFT_R_VALUE, WEFT_MAX_KEY_SIZE + 1);
	/* Cut short, it would read as 1. */
	connect_fails(page, SIZE_MAX / 2 + 2, WEFT_R_VALUE, SIZE_MAX / 2 + 2);
	connect_fails(NULL, 8, WEFT_R_FAULT, 0);
	connect_fails(page + PAGE - 4, 8, WEFT_R_FAULT, (uintptr_t)(page + PAGE - 4));

	OK(weft_get_blob(ctx, &blob, NULL));
	QUEUE(1, connect_blob, &blob)->out_len = 1;
	ENDS(1, WEFT_R_RESERVED, WEFT_NO_EFFECT);
}

SOLO_TEST(bad_key_of_a_listener_is_refused)
{
	struct weft_listen_arg listen = ARG(weft_listen_arg, .service = SERVICE, .key = SECRET);

	REFUSED(weft_fd(ctx), WEFT_IOC_LISTEN, &listen, WEFT_R_RESERVED);
	DETAILS_OF(&listen.arg.status, offsetof(struct weft_listen_arg, key));
	listen.key_len = WEFT_MAX_KEY_SIZE + 1;
	REFUSED(weft_fd(ctx), WEFT_IOC_LISTEN, &listen, WEFT_R_VALUE);
	DETAILS_OF(&listen.arg.status, WEFT_MAX_KEY_SIZE + 1, 0, WEFT_MAX_KEY_SIZE);
	listen.key_len = strlen(SECRET);
	listen.reserved = 1;
	REFUSED(weft_fd(ctx), WEFT_IOC_LISTEN, &listen, WEFT_R_RESERVED);
	DETAILS_OF(&listen.arg.status, offsetof(struct weft_listen_arg, reserved));
}

NODE_TEST(cancelled_connects_leave_the_link_and_the_listener_alone)
{
	struct weft_address address;
	struct weft_cqe cqe;

	ep = connect_pair();
	listen_with_key();
	OK(weft_resolve(ctx, peer_service(SERVICE), &address));
	for (int round = 0; pair_rank() && round < 8; round++) {
		START(1, connect_key, &address, OTHER_KEY);
		usleep(round * 250);
		weft_cancel(ctx, 1);
		cqe = finish(1);
		if (cqe.status.reason != WEFT_R_WRONG_KEY)
			STATUS_IS(&cqe.status, WEFT_R_CANCELLED, EITHER_EFFECT);
	}
	exchange(connect_with_key(), 100);
	check_nobody_waits();
	still_works();
}

RANKS_TEST(guest_with_the_wrong_key_is_told_and_can_come_again, 3)
{
	const char *place = meeting_place();

	if (my_rank == 1) {
		FAILS(weft_join_at_key(ctx, place, OTHER_KEY, my_rank, nr_ranks, NULL),
		      WEFT_R_WRONG_KEY);
		FAILS(weft_join_at(ctx, place, my_rank, nr_ranks, NULL), WEFT_R_KEY_NEEDED);
	}
	OK(weft_join_at_key(ctx, place, KEY, my_rank, nr_ranks, &group));
	group_works(group);
}

/* Side 0's file ends in a newline, and side 1's does not. Each has a directory of its own. */
static void use_key_file(void)
{
	char directory[64];

	snprintf(directory, sizeof(directory), FILES "/%d", pair_rank());
	if (!pair_rank() || !pair_forked())
		undo_later("rm -rf " FILES);
	shell("mkdir -p %s && cd %s && printf '" SECRET "%s' >key && echo other >other", directory,
	      directory, pair_rank() ? "" : "\\n");
	MUST(!chdir(directory) && !setenv("WEFT_KEY_FILE", "key", 1));
}

NODE_TEST(key_file_is_the_default_of_listens_connects_and_groups)
{
	struct weft_address address;
	struct weft_group *both;

	use_key_file();
	renew_context();
	if (!pair_rank())
		OK(weft_listen(ctx, SERVICE, &listener));
	pair_barrier();
	exchange(connect_with_key(), 100);
	if (pair_rank()) {
		FAILS(weft_connect_key(ctx, peer_service(SERVICE), OTHER_KEY, NULL),
		      WEFT_R_WRONG_KEY);
		OK(weft_connect(ctx, peer_service(SERVICE), NULL));
		OK(weft_resolve(ctx, peer_service(SERVICE), &address));
		START(1, connect, &address);
		SUCCEEDS(1);
		OK(weft_join_at_key(ctx, peer_service("job"), KEY, 1, 2, &both));
	} else {
		OK(weft_join_at(ctx, "localhost:job", 0, 2, &both));
	}
	weft_leave(both);
}

/* Gives what it says as it fails. */
static const char *failed_send(const char *key_file)
{
	return shell("WEFT_KEY_FILE=%s weft send --timeout 600 other '%s' 2>&1; test $? = 1",
		     key_file, peer_service(SERVICE));
}

NODE_TEST(tool_takes_its_key_from_the_key_file)
{
	use_key_file();
	if (!pair_rank()) {
		shell("weft recv " SERVICE " received 2>&1");
		ASSERT_STREQ("other\n", shell("cat received"));
		return;
	}
	CONTAINS(failed_send("other"), "requires another key");
	CONTAINS(failed_send("none"), "requires a key");
	CONTAINS(failed_send("absent"), "cannot read the key_file absent");
	shell("weft send --timeout 600 other '%s' 2>&1", peer_service(SERVICE));
}

RDMA_NODE_TEST(node_proves_the_key_to_itself_through_its_device)
{
	char address[2 * WEFT_NAME_SIZE];

	if (pair_rank())
		return;
	REOPEN_WITH(.flags = WEFT_SETUP_NO_LOCAL);
	snprintf(address, sizeof(address), "%s:" SERVICE, pair_host(0));
	OK(weft_listen_key(ctx, SERVICE, KEY, &listener));
	FAILS(weft_connect_key(ctx, address, OTHER_KEY, NULL), WEFT_R_WRONG_KEY);
	OK(weft_connect_key(ctx, address, KEY, &ep));
	ASSERT_EQ(WEFT_PATH_RDMA, path_of(ep));
}

/* Returns whether the connect had so many steps on that node. */
static bool connect_and_break_at(int node, unsigned int step)
{
	weft_handle endpoint;
	bool fired = false;

	if (pair_rank() == node)
		write_number(BREAK_AFTER, step);
	pair_barrier();
	endpoint = connect_with_key();
	pair_barrier();
	if (pair_rank() == node) {
		fired = !file_number(BREAK_AFTER, "");
		write_number(BREAK_AFTER, 0);
	}
	exchange(endpoint, 100);
	check_nobody_waits();
	OK(weft_close(ctx, endpoint));
	still_works();
	return pair_sum(fired);
}

RDMA_NODE_TEST(connect_survives_a_break_at_each_step)
{
	disarm_later();
	set_parameter("bulk_lanes", 1);
	ep = connect_pair();
	listen_with_key();
	for (int node = 0; node < 2; node++) {
		uint64_t before = pair_sum(rail_faults(ep));
		unsigned int step = 1;

		while (connect_and_break_at(node, step))
			ASSERT_GT(MAX_STEPS, ++step);
		ASSERT_LT(before, pair_sum(rail_faults(ep)));
	}
}

TEST_HARNESS_MAIN
