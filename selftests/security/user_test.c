// SPDX-License-Identifier: GPL-2.0
/* A service belongs to its user: who reaches which, and who is then at the other end */
#include "lib/fixture.h"
#include "lib/steps.h"

#define ROOT 0
#define ALICE 1001
#define BOB 1002
#define CAROL 1003
#define ANYONE WEFT_SETUP_ANYONE

/* Side 0 has the services. Earlier contexts stay open. */
static struct weft *open_as(uid_t uid, unsigned int flags)
{
	struct weft_options options = { .size = sizeof(options), .flags = flags };

	MUST(!seteuid(uid));
	MUST(!weft_open(&ctx, &options));
	MUST(!seteuid(ROOT));
	weft_set_timeout(ctx, patience_ms());
	return ctx;
}

static weft_handle serve_as(uid_t uid, unsigned int flags, const char *key)
{
	weft_handle listener = 0;

	if (!pair_rank()) {
		open_as(uid, flags);
		OK(key ? weft_listen_key(ctx, SERVICE, key, strlen(key), &listener) :
			 weft_listen(ctx, SERVICE, &listener));
	}
	pair_barrier();
	return listener;
}

static int call_as(uid_t uid, unsigned int flags, const char *key)
{
	open_as(uid, flags);
	return key ? weft_connect_key(ctx, peer_service(SERVICE), key, strlen(key), &ep) :
		     weft_connect(ctx, peer_service(SERVICE), &ep);
}

static uint32_t peer_uid(void)
{
	uint32_t uid;

	OK(weft_peer_credentials(ctx, ep, &uid, NULL));
	return uid;
}

static void reaches(uid_t owner, uid_t uid, unsigned int flags, const char *key)
{
	if (pair_rank()) {
		OK(call_as(uid, flags, key));
		ASSERT_EQ(owner, peer_uid());
	}
	pair_barrier();
}

static void refused(int reason, uint64_t owner, uid_t uid, unsigned int flags, const char *key)
{
	if (pair_rank()) {
		FAILS(call_as(uid, flags, key), reason);
		ASSERT_TRUE(names_peer(weft_last_status(ctx)));
		ASSERT_EQ(owner, weft_last_status(ctx)->detail[2]);
	}
	pair_barrier();
}

NODE_TEST(service_admits_only_its_user_and_says_whose_it_is)
{
	weft_handle listener = serve_as(ALICE, 0, NULL);

	refused(WEFT_R_OTHER_USER, WEFT_OWNER_OTHER | ALICE, ROOT, 0, NULL);
	refused(WEFT_R_OTHER_USER, WEFT_OWNER_OTHER | ALICE, BOB, ANYONE, NULL);
	if (pair_rank()) {
		SAYS("user 1001");
		SAYS("WEFT_KEY_FILE, or WEFT_ACCESS=anyone");
	}
	reaches(ALICE, ALICE, 0, NULL);
	if (!pair_rank()) {
		OK(weft_accept(ctx, listener, &ep));
		ASSERT_EQ(ALICE, peer_uid());
	}
	still_works();
}

NODE_TEST(each_user_has_names_of_their_own)
{
	serve_as(ALICE, ANYONE, NULL);
	serve_as(BOB, 0, NULL);
	serve_as(ROOT, ANYONE, NULL);
	if (!pair_rank()) {
		open_as(BOB, 0);
		FAILS(weft_listen(ctx, SERVICE, NULL), WEFT_R_SERVICE_IN_USE);
		DETAILS(0, 0, 0);
	}
	reaches(ALICE, ALICE, 0, NULL);
	reaches(BOB, BOB, ANYONE, NULL);
	reaches(ROOT, ROOT, 0, NULL);
	reaches(ROOT, CAROL, ANYONE, NULL);
}

NODE_TEST(another_users_service_needs_access_for_anyone_on_both_sides)
{
	weft_handle listener = serve_as(ALICE, ANYONE, NULL);

	refused(WEFT_R_OTHER_USER, WEFT_OWNER_OTHER | WEFT_OWNER_ANYONE | ALICE, BOB, 0, NULL);
	if (pair_rank())
		SAYS("set WEFT_ACCESS=anyone here");
	MUST(!setenv("WEFT_ACCESS", "anyone", 1));
	reaches(ALICE, BOB, 0, NULL);
	if (pair_rank())
		return;
	OK(weft_accept(ctx, listener, &ep));
	ASSERT_EQ(BOB, peer_uid());
	open_as(CAROL, 0);
	FAILS(weft_listen(ctx, SERVICE, NULL), WEFT_R_SERVICE_IN_USE);
	SAYS("user 1001");
}

NODE_TEST(roots_service_needs_access_for_anyone_only_on_its_own_side)
{
	weft_handle listener = serve_as(ROOT, 0, NULL);

	refused(WEFT_R_OTHER_USER, WEFT_OWNER_OTHER | ROOT, ALICE, ANYONE, NULL);
	if (!pair_rank())
		OK(weft_close(ctx, listener));
	serve_as(ROOT, ANYONE, NULL);
	reaches(ROOT, ALICE, 0, NULL);
}

NODE_TEST(key_admits_whoever_has_it_to_the_service_that_has_it)
{
	serve_as(ALICE, 0, "first");
	refused(WEFT_R_KEY_NEEDED, WEFT_OWNER_OTHER | ALICE, CAROL, ANYONE, NULL);
	refused(WEFT_R_WRONG_KEY, WEFT_OWNER_OTHER | ALICE, CAROL, 0, "second");
	serve_as(BOB, 0, "second");
	serve_as(ROOT, ANYONE, NULL);
	reaches(ALICE, CAROL, 0, "first");
	reaches(BOB, CAROL, 0, "second");
	reaches(BOB, ALICE, 0, "second");
	/* A forgotten key must not lead to somebody else's service. */
	refused(WEFT_R_KEY_NEEDED, 0, ALICE, 0, NULL);
}

NODE_TEST(blob_admits_whoever_has_it)
{
	struct weft_blob blob;
	weft_handle listener;

	open_as(pair_rank() ? BOB : ALICE, 0);
	if (pair_rank()) {
		pair_recv(&blob, sizeof(blob));
		OK(weft_connect_blob(ctx, &blob, &ep));
	} else {
		OK(weft_get_blob(ctx, &blob, &listener));
		pair_send(&blob, sizeof(blob));
		OK(weft_accept(ctx, listener, &ep));
	}
	ASSERT_EQ(pair_rank() ? ALICE : BOB, peer_uid());
	still_works();
}

ENDPOINT_TEST(endpoint_names_the_peers_process_on_one_node)
{
	uint32_t expected = pair_sum(getpid()) - getpid(), uid, pid;
	struct area area = new_area(PAGE);

	pair_barrier();
	if (pair_rank()) {
		renew_context();
		return;
	}
	/* Also once it has ended */
	FAILS(weft_watch(ctx, ep), WEFT_R_PEER_EXITED);
	OK(weft_peer_credentials(ctx, ep, &uid, &pid));
	ASSERT_EQ(ROOT, uid);
	ASSERT_EQ(pair_forked() ? expected : 0, pid);
	FAILS(weft_peer_credentials(ctx, area.region, &uid, &pid), WEFT_R_HANDLE_KIND);
}

TEST_HARNESS_MAIN
