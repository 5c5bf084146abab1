// SPDX-License-Identifier: GPL-2.0
/* What one peer can make the module hold, and for how long. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "lib/fixture.h"
#include "support/blobs.h"
#include "support/bystander.h"
#include "support/offences.h"
#include "support/resuming.h"
#include "support/sides.h"

/* Their answers would fill 12 MiB. */
#define FLOOD_FRAMES (512 * KIB)

static void queries_without_acknowledging(void)
{
	const struct frame *query = FRAME(PROGRESS_QUERY, far->remote, .body = {});

	peer->lose_frames = true;
	peer->expects_loss = true;
	for (size_t i = 0; i < FLOOD_FRAMES && !peer->conn->lost; i++)
		packet_add(peer, query);
}

VIOLATIONS(answers_do_not_pile_up, OFFENCE(queries_without_acknowledging, ANY_TYPE))

static void falls_silent(void)
{
	peer->mute = true;
}

static const struct offence silence = OFFENCE(falls_silent, .reason = WEFT_R_PEER_TIMEOUT);

MODULE_SIDE(silence_costs_only_the_silent_link)
{
	module_admits_the_bystander();
	set_parameter("peer_timeout_ms", SHORT_TIMEOUT_MS);
	pair_barrier();
	module_drops_the_offender(&silence);
	module_checks_the_bystander();
}

PEER_SIDE(silence_costs_only_the_silent_link)
{
	peer_connects(1);
	peer_stands_by();
	pair_barrier();
	peer_offends(&silence);
	peer_checks_the_bystander();
}

#define LINKS_PER_ADDRESS 32

MODULE_SIDE(one_address_cannot_take_all_links)
{
	module_admits_the_bystander();
	module_checks_the_bystander();
}

PEER_SIDE(one_address_cannot_take_all_links)
{
	const struct rlimit any = { RLIM_INFINITY, RLIM_INFINITY };
	enum refusal refusal;

	MUST(!setrlimit(RLIMIT_MEMLOCK, &any));
	peer_connects(1);
	peer_stands_by();
	peer = impostor_create();
	/* siw's provider takes a queue at offset 0x90000 for a failure, so cover that up. */
	MUST(ibv_create_cq(peer->device->verbs, 16384, NULL, NULL, 0));
	/* The bystander has one. The others stay half made, until the process ends. */
	for (unsigned int links = 1; links < LINKS_PER_ADDRESS; links++) {
		ASSERT_EQ(REFUSAL_NONE, link_connect_qp(peer, MODULE_IP, 0));
		conn_replace(peer);
		draw_random(peer->ours.secret, sizeof(peer->ours.secret));
	}
	refusal = link_connect_qp(peer, MODULE_IP, 0);
	ASSERT_TRUE(refusal == REFUSAL_BUSY || (peer->iwarp && refusal == REFUSAL_LOST));
	peer_checks_the_bystander();
}

MODULE_SIDE(unused_link_ends_though_nothing_is_acknowledged)
{
	set_parameter("peer_timeout_ms", SHORT_TIMEOUT_MS);
	module_accepts();
	FAILS_WITH(weft_watch(ctx, ep), WEFT_R_PEER_CLOSED, EITHER_EFFECT);
	set_parameter("linger_ms", 0);
}

PEER_SIDE(unused_link_ends_though_nothing_is_acknowledged)
{
	peer_connects(1);
	peer->lose_frames = true;
	PUT(far, CLOSE, .close = { .reason = WEFT_R_PEER_CLOSED });
	peer_flush(peer);
	/* It answers every keepalive meanwhile. */
	PEER_WAIT(peer, peer->conn->lost);
}

MODULE_SIDE(peers_timeout_does_not_prolong_a_join)
{
	struct weft_blob blob;

	set_parameter("peer_timeout_ms", SHORT_TIMEOUT_MS);
	module_gives_blob();
	pair_recv(&blob, sizeof(blob));
	START(1, connect_blob, &blob);
	ENDS(1, WEFT_R_CONNECT_TIMEOUT, EITHER_EFFECT);
	pair_barrier();
}

PEER_SIDE(peers_timeout_does_not_prolong_a_join)
{
	atomic_bool passed = false;
	pthread_t thread;

	peer->ours.timeout_ms = UINT32_MAX;
	peer_takes_blob();
	peer_gives_blob(some_secret);
	link_accept(peer);
	ASSERT_EQ(0, pthread_create(&thread, NULL, pass_barrier, &passed));
	for (;;) {
		struct endpoint caller = { .peer = peer };

		PEER_WAIT(peer, peer->rx_queue || atomic_load(&passed));
		if (!peer->rx_queue)
			break;
		caller.remote = peer_next(peer)->join.source;
		peer_says_again(&caller);
		peer_flush(peer);
	}
	pthread_join(thread, NULL);
}

MODULE_SIDE(useless_rkeys_do_not_prolong_an_import)
{
	struct weft_token token;

	set_parameter("peer_timeout_ms", SHORT_TIMEOUT_MS);
	module_accepts();
	token = module_takes_token();
	START(1, import, ep, &token);
	ENDS(1, WEFT_R_PEER_TIMEOUT, EITHER_EFFECT);
}

PEER_SIDE(useless_rkeys_do_not_prolong_an_import)
{
	uint64_t end = now_ms() + patience_ms();
	uint32_t id;

	peer_connects(1);
	id = peer_offers_token();
	peer->expects_loss = true;
	while (!peer->conn->lost) {
		uint64_t next = now_ms() + QUIET_MS;

		ASSERT_LT(next, end);
		PUT(far, RKEYS,
		    .rkeys = { id, WEFT_READ, PAGE, 0, MIN_MR_SIZE, .conn = UNKNOWN_CONN });
		peer_flush(peer);
		PEER_WAIT(peer, peer->conn->lost || now_ms() >= next);
	}
}

TEST_HARNESS_MAIN
