// SPDX-License-Identifier: GPL-2.0
/* An rkey dies with its connection: grants, CTS frames and writes across a resume. */
#include "lib/fixture.h"
#include "support/grants.h"
#include "support/rendezvous.h"
#include "support/resuming.h"
#include "support/sides.h"

#define WRITE_LENGTH 1000
/* After so many in a row the module fails the request. */
#define MOST_LOSSES 8

MODULE_SIDE(module_sends_rkeys_anew)
{
	struct area area = new_area(PAGE);

	module_accepts();
	module_grants(&area, 0, PAGE, WEFT_READ | WEFT_WRITE);
	module_pongs(ep);
	ASSERT_TRUE(has_pattern(area.data, WRITE_LENGTH, 1));
}

/* Returns the rkey that the module sends for the new connection. */
static struct rkey peer_resumes_with(const struct rkey_table *old)
{
	struct rkey_table table;

	peer_resumes();
	grant_take(far, old->id, &table);
	ASSERT_EQ(old->rights, table.rights);
	ASSERT_EQ(old->length, table.length);
	ASSERT_EQ(old->head, table.head);
	return table.rkey[0];
}

PEER_SIDE(module_sends_rkeys_anew)
{
	uint8_t data[WRITE_LENGTH];
	struct rkey_table first;

	peer_connects(1);
	peer_imports(IMPORT_ID, &first);
	fill(data, sizeof(data), 1);
	memory_write(peer, 0, peer_resumes_with(&first), data, sizeof(data));

	fill(data, sizeof(data), 2);
	memory_start_write(peer, 0, first.rkey[0], data, sizeof(data));
	PEER_WAIT(peer, peer->conn->lost);
	memory_read(peer, 0, peer_resumes_with(&first), data, sizeof(data));
	ASSERT_TRUE(has_pattern(data, sizeof(data), 1));
	peer_pings(far);
}

MODULE_SIDE(module_repeats_a_cts)
{
	module_accepts();
	module_receives_long(SHORT_LENGTH, 1);
	module_pongs(ep);
}

PEER_SIDE(module_repeats_a_cts)
{
	uint8_t *data = map_memory(SHORT_LENGTH);
	struct cts first, second;

	fill(data, SHORT_LENGTH, 1);
	peer_connects(1);
	endpoint_send_rts(far, MESSAGE_ID, 1, SHORT_LENGTH);
	first = peer_takes_cts(0, SHORT_LENGTH);
	ASSERT_EQ(SHORT_LENGTH, first.length);
	peer_resumes();
	second = peer_takes_cts(0, SHORT_LENGTH);
	ASSERT_EQ(first.length, second.length);
	peer_serves_cts(second, data, 0, true);
	peer_pings(far);
}

MODULE_SIDE(peer_repeats_a_cts)
{
	module_accepts();
	module_starts_long(SHORT_LENGTH, 1);
	ASSERT_EQ(SHORT_LENGTH, SUCCEEDS(1).len);
	module_pongs(ep);
}

PEER_SIDE(peer_repeats_a_cts)
{
	uint8_t *late = map_memory(SHORT_LENGTH);
	uint32_t id;

	peer_connects(1);
	id = peer_takes_rts(SHORT_LENGTH, 1);
	/* This stays in the draft, and so first arrives when its rkey is dead. */
	peer_sends_cts(id, map_memory(SHORT_LENGTH), 0, SHORT_LENGTH);
	peer_resumes();
	peer_idle(peer, QUIET_MS);
	ASSERT_FALSE(peer->rx_queue);
	peer_receives_with_one_cts(id, SHORT_LENGTH, 1);

	/* As if it had crossed the FIN */
	peer_sends_cts(id, late, 0, SHORT_LENGTH);
	peer_pings(far);
	ASSERT_TRUE(all_bytes(late, SHORT_LENGTH, 0));
}

MODULE_SIDE(link_ends_if_a_cts_without_a_conn_is_never_repeated)
{
	set_parameter("peer_timeout_ms", SHORT_TIMEOUT_MS);
	module_accepts();
	module_starts_long(SHORT_LENGTH, 1);
	ENDS(1, WEFT_R_PEER_TIMEOUT, EITHER_EFFECT);
	module_loses_the_link(WEFT_R_PEER_TIMEOUT);
}

PEER_SIDE(link_ends_if_a_cts_without_a_conn_is_never_repeated)
{
	uint32_t id;

	peer_connects(1);
	id = peer_takes_rts(SHORT_LENGTH, 1);
	PUT(far, CTS, .cts = { .id = id, .length = SHORT_LENGTH, .conn = UNKNOWN_CONN });
	peer_flush(peer);
	/* It answers every keepalive meanwhile. */
	PEER_WAIT(peer, peer->conn->lost);
}

MODULE_SIDE(fin_may_invalidate_after_its_copy_has_come)
{
	module_accepts();
	module_receives_long(SHORT_LENGTH, 1);
	module_pongs(ep);
}

/* Returns the new one, and stays on the old. */
static struct conn *peer_adds_a_conn(void)
{
	struct conn *old, *added;

	peer_request_ack(peer);
	old = conn_replace(peer);
	peer_opens_conn();
	peer_request_ack(peer);
	added = peer->conn;
	peer->conn = old;
	return added;
}

/*
 * The race is that the device has invalidated the rkey, but the module finds the copy
 * first. No peer can arrange that, so here an empty packet invalidates it beforehand.
 * The module then keeps the registration, which rxe and siw let be invalidated again.
 */
PEER_SIDE(fin_may_invalidate_after_its_copy_has_come)
{
	uint8_t *data = map_memory(SHORT_LENGTH);
	struct conn *first = peer->conn, *second;
	struct cts cts;

	fill(data, SHORT_LENGTH, 1);
	peer_connects(1);
	second = peer_adds_a_conn();
	endpoint_send_rts(far, MESSAGE_ID, 1, SHORT_LENGTH);
	cts = peer_takes_cts(0, SHORT_LENGTH);
	ASSERT_EQ(SHORT_LENGTH, cts.length);
	memory_write(peer, 0, (struct rkey){ cts.iova, cts.rkey, 0 }, data, SHORT_LENGTH);
	peer_flush_invalidating(peer, cts.rkey);
	peer_request_ack(peer);

	peer->conn = second;
	second->seq_out = first->seq_out;
	PUT(far, FIN, .fin = { .id = cts.id });
	peer_request_ack(peer);

	peer->conn = first;
	history_replay(peer, first->seq_out);
	peer_flush_invalidating(peer, cts.rkey);
	peer_pings(far);
}

static void module_starts_write(uint64_t id, weft_handle remote, uint64_t offset)
{
	struct area area = new_area(PAGE);

	fill(area.data, WRITE_LENGTH, id);
	START(id, write, remote, offset, weft_in(area.region, 0, WRITE_LENGTH));
}

MODULE_SIDE(lost_write_waits_for_dropped)
{
	weft_handle remote;

	module_accepts();
	remote = module_imports(PAGE);
	module_pongs(ep);
	pair_barrier();
	/* On an idle link it is posted before the call returns. */
	module_starts_write(1, remote, 0);
	pair_barrier();
	pair_barrier();
	ASSERT_FALSE(stray_completion());
	pair_barrier();
	SUCCEEDS(1);
	module_pongs(ep);
}

PEER_SIDE(lost_write_waits_for_dropped)
{
	uint8_t *data = map_memory(PAGE);
	uint32_t id, old;

	peer_connects(1);
	id = peer_grants(data, PAGE, WEFT_WRITE);
	peer_pings(far);
	peer_request_ack(peer);
	conn_stop_acknowledging(peer);
	pair_barrier();
	pair_barrier();

	old = peer_reconnects();
	/* On iWARP it may have landed. */
	memset(data, 0, PAGE);
	peer_catches_up(old);
	peer_exports(id, data, PAGE, WEFT_WRITE);
	peer_request_ack(peer);
	peer_idle(peer, QUIET_MS);
	ASSERT_TRUE(all_bytes(data, PAGE, 0));
	pair_barrier();
	pair_barrier();

	drop_tell(peer, old, false);
	peer_pings(far);
	ASSERT_TRUE(has_pattern(data, WRITE_LENGTH, 1));
}

/*
 * siw tells the writer nothing, and ends the connection. So there the write is lost
 * each time, until the module gives up, and so would be any that came behind it.
 */
MODULE_SIDE(write_through_a_bad_rkey_fails_alone)
{
	weft_handle remote;

	module_accepts();
	remote = module_imports(2 * PAGE);
	module_starts_write(1, remote, PAGE);
	if (on_siw()) {
		ENDS(1, WEFT_R_QP_ERROR, EITHER_EFFECT);
		module_starts_write(2, remote, 0);
	} else {
		module_starts_write(2, remote, 0);
		ENDS(1, WEFT_R_WC + IBV_WC_REM_ACCESS_ERR, EITHER_EFFECT);
	}
	SUCCEEDS(2);
	module_sends(ep, 0, 0);
	module_pongs(ep);
}

/* Returns whether that cost the connection. Otherwise the module has sent a frame. */
static bool peer_exports_a_bad_rkey(uint32_t id, uint8_t *data)
{
	struct rkey_table table = {
		.id = id,
		.rights = WEFT_WRITE,
		.length = 2 * PAGE,
		.mr_size = PAGE,
	};

	grant_expose(peer, data, &table);
	table.rkey[1].rkey ^= 1;
	grant_put(far, &table);
	PEER_WAIT(peer, peer->conn->lost || peer->rx_queue);
	return peer->conn->lost;
}

PEER_SIDE(write_through_a_bad_rkey_fails_alone)
{
	const unsigned int expected = peer->iwarp ? MOST_LOSSES : 1;
	uint8_t *data = map_memory(2 * PAGE);
	unsigned int losses = 0;
	uint32_t id;

	peer_connects(1);
	id = peer_offers_token();
	while (peer_exports_a_bad_rkey(id, data)) {
		losses++;
		ASSERT_LE(losses, expected);
		peer_resumes();
	}
	ASSERT_EQ(expected, losses);
	peer_receives(far, 0, 0);
	ASSERT_TRUE(has_pattern(data, WRITE_LENGTH, 2) && all_bytes(data + PAGE, PAGE, 0));
	peer_pings(far);
}

TEST_HARNESS_MAIN
