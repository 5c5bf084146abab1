// SPDX-License-Identifier: GPL-2.0
/* A peer reaches for what is the bystander's, or was never its own to end. */
#include "lib/fixture.h"
#include "support/bystander.h"
#include "support/grants.h"
#include "support/offences.h"
#include "support/resuming.h"
#include "support/sides.h"

/* It knows all of the token but the secret. */
static void guesses_a_token(void)
{
	struct token guess = bystander.token;

	memset(guess.secret, 0, sizeof(guess.secret));
	token_seal(&guess);
	peer_is_refused(guess, WEFT_R_REVOKED);
	draw_random(guess.secret, sizeof(guess.secret));
	token_seal(&guess);
	peer_is_refused(guess, WEFT_R_REVOKED);
	peer_end_link(peer);
}

static void names_another_links_import(void)
{
	PUT(far, ATOMIC, .atomic = { IMPORT_ID, ATOMIC_SWAP, 8, .value = WIDE });
	ASSERT_EQ(0, peer_takes_rpc_reply(WEFT_R_REVOKED));
	PUT(far, RELEASE, .release = { .id = IMPORT_ID });
	peer_end_link(peer);
}

static void reads_with_another_links_rkey(void)
{
	memory_start_read(peer, 0, bystander.table.rkey[0], PAGE);
	impostor_awaits_its_loss(peer, "the read to fail");
	ASSERT_TRUE(all_zero(peer->conn->buffers->bounce, PAGE));
	peer_abandons_its_link();
}

static void writes_with_another_links_rkey(void)
{
	memory_start_write(peer, 0, bystander.table.rkey[0], map_memory(PAGE), PAGE);
	peer_is_cut_off();
}

static void invalidates_a_grants_rkey(void)
{
	struct rkey_table table;

	peer_imports(IMPORT_ID, &table);
	peer_flush_invalidating(peer, table.rkey[0].rkey);
}

VIOLATIONS(trespassing_gains_nothing, OFFENCE(guesses_a_token, .reason = WEFT_R_DISCONNECTED),
	   OFFENCE(names_another_links_import, .reason = WEFT_R_DISCONNECTED),
	   OFFENCE(reads_with_another_links_rkey, .reason = WEFT_R_DISCONNECTED),
	   OFFENCE(writes_with_another_links_rkey, .reason = WEFT_R_DISCONNECTED),
	   OFFENCE(invalidates_a_grants_rkey, ANY_TYPE, .invite = module_grants_a_page))

static void peer_invalidates_foreign_rkey(uint16_t version)
{
	peer->ours.version = version;
	peer_flush_invalidating(peer, bystander.table.rkey[0].rkey);
	peer->ours.version = WIRE_VERSION;
	if (peer->iwarp)
		peer_is_cut_off();
}

static void invalidates_another_links_rkey(void)
{
	peer_invalidates_foreign_rkey(WIRE_VERSION);
}

/* The device has ended the rkey before the module sees the header. */
static void invalidates_it_with_a_bad_header(void)
{
	peer_invalidates_foreign_rkey(WIRE_VERSION + 1);
}

static struct offence invalidations[] = {
	OFFENCE(invalidates_another_links_rkey, ANY_TYPE),
	OFFENCE(invalidates_it_with_a_bad_header, ANY_TYPE),
};

/* siw refuses them. rxe does not compare protection domains, and leaves them to the module. */
static void settle_who_objects(void)
{
	for (size_t i = 0; on_siw() && i < ARRAY_SIZE(invalidations); i++)
		invalidations[i].reason = WEFT_R_DISCONNECTED;
}

MODULE_SIDE(bystander_outlasts_the_invalidation_of_its_rkey)
{
	settle_who_objects();
	module_drops_offenders(invalidations, ARRAY_SIZE(invalidations));
}

PEER_SIDE(bystander_outlasts_the_invalidation_of_its_rkey)
{
	settle_who_objects();
	peer_connects(1);
	peer_stands_by();
	for (size_t i = 0; i < ARRAY_SIZE(invalidations); i++) {
		peer_offends(&invalidations[i]);
		peer_turns_to_the_bystander();
		/* The rkey is gone, and only a new connection brings another. */
		if (!peer->iwarp) {
			PEER_WAIT(peer, peer->conn->lost);
			peer_resumes();
			grant_take(far, IMPORT_ID, &bystander.table);
		}
		peer_checks_the_bystander();
	}
}

TEST_HARNESS_MAIN
