// SPDX-License-Identifier: GPL-2.0
/* Three nodes. Node 0 owns memory, and nodes 1 and 2 are connected to it and to each other. */
#include "lib/fixture.h"
#include "lib/hub.h"
#include "lib/steps.h"

#define NODES 3

static weft_handle to[NODES];

static void barrier(void)
{
	shell("exec vmctl barrier");
}

static int connect_all(void)
{
	weft_handle listener;
	char address[32];
	int self = this_node(), other;

	if (nr_nodes() < NODES)
		FAIL("run this on %d nodes or more", NODES);
	OK(weft_listen(ctx, SERVICE, &listener));
	barrier();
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
	barrier();
	ASSERT_TRUE(has_pattern(area.data, area.len, 2));
	OK(weft_revoke(ctx, area.grant));
	barrier();
}

static void pass_on(void)
{
	struct area copy = new_area(LONG_LEN);
	struct tokens tokens;

	OK(weft_recv(ctx, to[0], weft_ptr(&tokens, sizeof(tokens)), NULL));
	OK(weft_send(ctx, to[2], weft_ptr(&tokens, sizeof(tokens))));
	OK(weft_import(ctx, to[0], &tokens.only_node1, &copy.remote, NULL));
	barrier();
	barrier();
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
	barrier();
	barrier();
	FAILS(weft_write(ctx, remote, 0, patterned(1, 3)), WEFT_R_REVOKED);
}

/* Any further node only keeps in step. */
static void stand_by(void)
{
	barrier();
	barrier();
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
	barrier();
}

TEST_HARNESS_MAIN
