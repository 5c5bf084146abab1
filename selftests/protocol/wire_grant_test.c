// SPDX-License-Identifier: GPL-2.0
/* Tokens, imports in both directions, and revoking. */
#include "lib/fixture.h"
#include "support/grants.h"
#include "support/sides.h"

/* How much is read and written at each end of an MR */
#define EDGE 3000UL

MODULE_SIDE(token_layout)
{
	struct area area = new_area(PAGE);

	module_accepts();
	module_grants(&area, 0, PAGE, WEFT_READ);
	module_grants(&area, 0, PAGE, WEFT_READ);
}

static struct token peer_checks_token(void)
{
	struct token token = peer_takes_token();

	ASSERT_EQ(TOKEN_MAGIC, token.magic);
	ASSERT_EQ(TOKEN_VERSION, token.version);
	ASSERT_EQ(peer->theirs.incarnation, token.incarnation);
	ASSERT_TRUE(!token.reserved0 && !token.reserved1);
	ASSERT_TRUE(all_zero(token.reserved2, sizeof(token.reserved2)));
	ASSERT_EQ(crc32_of(&token, 60), token.crc);
	return token;
}

PEER_SIDE(token_layout)
{
	struct token first, second;

	/* The check value of zlib's CRC */
	ASSERT_EQ(0xcbf43926, crc32_of("123456789", 9));
	peer_connects(1);
	first = peer_checks_token();
	second = peer_checks_token();
	ASSERT_EQ(first.context, second.context);
	ASSERT_NE(first.grant, second.grant);
	ASSERT_NE(0, memcmp(first.secret, second.secret, sizeof(first.secret)));
}

MODULE_SIDE(module_refuses_imports)
{
	struct area area = new_area(PAGE);

	module_accepts();
	module_grants(&area, 0, PAGE, WEFT_READ);
}

PEER_SIDE(module_refuses_imports)
{
	struct token good, bad;
	struct rkey_table table;

	peer_connects(1);
	good = peer_takes_token();
	bad = good;
	bad.secret[15] ^= 1;
	peer_is_refused(bad, WEFT_R_TOKEN_DAMAGED);
	token_seal(&bad);
	peer_is_refused(bad, WEFT_R_REVOKED);
	bad = good;
	bad.context ^= 1ULL << 40;
	token_seal(&bad);
	peer_is_refused(bad, WEFT_R_TOKEN_OWNER);
	grant_import(far, IMPORT_ID, &good, &table);
	ASSERT_EQ(WEFT_READ, table.rights);
}

/* Every byte is as it was or inverted. Returns how many are inverted. */
static size_t count_inverted(const uint8_t *data, size_t length, uint64_t seed)
{
	uint8_t *before = map_memory(length);
	size_t count = 0;

	fill(before, length, seed);
	for (size_t i = 0; i < length; i++) {
		uint8_t flipped = data[i] ^ before[i];

		CHECK(flipped == 0 || flipped == 0xff, "byte %zu is out of place", i);
		count += flipped != 0;
	}
	return count;
}

MODULE_SIDE(peer_reads_and_writes_every_rkey)
{
	struct weft_port device = { .size = sizeof(device) };
	uint64_t length, inverted;
	struct area area;
	uint8_t *start;

	OK(weft_query_port(ctx, 0, &device));
	length = 2ULL * device.key_size + 5000;
	area = new_area(length + 3 * PAGE);
	start = area.data + PAGE + HEAD;
	fill(start, length, 1);
	module_accepts();
	pair_send(&length, sizeof(length));
	module_grants(&area, PAGE + HEAD, length, WEFT_READ | WEFT_WRITE);

	pair_recv(&inverted, sizeof(inverted));
	ASSERT_EQ(inverted, count_inverted(start, length, 1));
	ASSERT_TRUE(all_bytes(area.data, PAGE + HEAD, 0) && all_bytes(start + length, PAGE, 0));
}

/* Reads bytes that must equal @expected, and writes them back inverted. */
static size_t peer_inverts(struct rkey rkey, unsigned int qp, const uint8_t *expected,
			   size_t length)
{
	uint8_t data[EDGE];

	memory_read(peer, qp, rkey, data, length);
	ASSERT_EQ(0, memcmp(data, expected, length));
	for (size_t i = 0; i < length; i++)
		data[i] = ~data[i];
	memory_write(peer, qp, rkey, data, length);
	return length;
}

static size_t peer_inverts_edges(const struct rkey_table *table, unsigned int index,
				 const uint8_t *grant)
{
	uint64_t from = rkey_table_start(table, index), to = rkey_table_start(table, index + 1);
	size_t edge = to - from < 2 * EDGE ? (to - from) / 2 : EDGE;
	unsigned int qp = index % peer->ours.qps;
	struct rkey first = table->rkey[index], last = first;

	last.iova += to - from - edge;
	return peer_inverts(first, qp, grant + from, edge) +
	       peer_inverts(last, qp, grant + to - edge, edge);
}

PEER_SIDE(peer_reads_and_writes_every_rkey)
{
	uint64_t length, inverted = 0;
	struct rkey_table table;
	uint8_t *expected;

	peer_connects(3);
	pair_recv(&length, sizeof(length));
	peer_imports(IMPORT_ID, &table);
	ASSERT_EQ(length, table.length);
	ASSERT_EQ(HEAD, table.head);
	ASSERT_EQ(WEFT_READ | WEFT_WRITE, table.rights);
	ASSERT_GE(table.count, 3);
	expected = map_memory(length);
	fill(expected, length, 1);
	for (unsigned int i = 0; i < table.count; i++)
		inverted += peer_inverts_edges(&table, i, expected);
	pair_send(&inverted, sizeof(inverted));
	PUT(far, RELEASE, .release = { .id = IMPORT_ID });
}

/* More rkeys than fit in one frame */
#define MANY_RKEYS_LENGTH ((RKEYS_PER_FRAME + 8) * MIN_MR_SIZE)
/* Starts and ends within an MR */
#define PART_OFFSET 5000
#define PART_LENGTH (MANY_RKEYS_LENGTH - 2 * PART_OFFSET)

MODULE_SIDE(module_reads_and_writes_every_rkey)
{
	struct area area = new_area(MANY_RKEYS_LENGTH);
	weft_handle remote;

	module_connects();
	remote = module_imports(MANY_RKEYS_LENGTH);
	OK(weft_read(ctx, remote, 0, whole(&area)));
	ASSERT_TRUE(has_pattern(area.data, MANY_RKEYS_LENGTH, 1));
	fill(area.data, PART_LENGTH, 2);
	OK(weft_write(ctx, remote, PART_OFFSET, weft_in(area.region, 0, PART_LENGTH)));
	OK(weft_close(ctx, remote));
}

PEER_SIDE(module_reads_and_writes_every_rkey)
{
	uint8_t *start = map_memory(MANY_RKEYS_LENGTH + PAGE) + HEAD;
	uint8_t *expected = map_memory(MANY_RKEYS_LENGTH);
	uint32_t id;

	fill(start, MANY_RKEYS_LENGTH, 1);
	fill(expected, MANY_RKEYS_LENGTH, 1);
	fill(expected + PART_OFFSET, PART_LENGTH, 2);
	peer_accepts();
	id = peer_grants(start, MANY_RKEYS_LENGTH, WEFT_READ | WEFT_WRITE);
	ASSERT_EQ(id, endpoint_expect(far, FRAME_RELEASE)->release.id);
	ASSERT_EQ(0, memcmp(expected, start, MANY_RKEYS_LENGTH));
}

static const uint32_t revoke_reasons[] = {
	WEFT_R_REVOKED, WEFT_R_TOKEN_DAMAGED,  WEFT_R_TOKEN_OWNER,
	WEFT_R_EXPIRED, WEFT_R_GRANT_ENDPOINT, WEFT_R_NO_NAME,
	WEFT_R_NO_CPU,	WEFT_R_HANDED_BACK,    WEFT_R_PEER_RESOURCES,
};

static void module_is_refused(uint32_t reason)
{
	struct weft_token token = module_takes_token();

	FAILS(weft_import(ctx, ep, &token, NULL, NULL), reason);
}

MODULE_SIDE(peer_refuses_and_revokes)
{
	weft_handle remote;
	uint64_t word;

	module_accepts();
	for (size_t i = 0; i < ARRAY_SIZE(revoke_reasons); i++)
		module_is_refused(revoke_reasons[i]);
	module_is_refused(WEFT_R_REVOKED);
	remote = module_imports(PAGE);
	module_pongs(ep);
	module_pongs(ep);
	FAILS(weft_read(ctx, remote, 0, weft_ptr(&word, sizeof(word))), WEFT_R_REVOKED);
	OK(weft_close(ctx, remote));
	module_pongs(ep);
}

PEER_SIDE(peer_refuses_and_revokes)
{
	uint32_t id;

	peer_connects(1);
	for (size_t i = 0; i < ARRAY_SIZE(revoke_reasons); i++)
		peer_revokes(peer_offers_token(), revoke_reasons[i]);
	peer_revokes(peer_offers_token(), UNKNOWN_REASON);
	id = peer_grants(map_memory(PAGE), PAGE, WEFT_READ);
	peer_pings(far);
	peer_revokes(id, WEFT_R_REVOKED);
	/* Neither this nor closing the remote may draw a second RELEASE. */
	PUT(far, REVOKE, .revoke = { id, WEFT_R_REVOKED });
	peer_pings(far);
	peer_pings(far);
}

static void module_starts_revoking(struct area *area)
{
	module_grants(area, 0, PAGE, WEFT_WRITE);
	module_pongs(ep);
	START(2, close, area->grant);
}

static struct rkey peer_is_revoked(void)
{
	struct rkey_table table;

	peer_imports(IMPORT_ID, &table);
	peer_pings(far);
	peer_takes_revoke(IMPORT_ID, WEFT_R_REVOKED);
	return table.rkey[0];
}

MODULE_SIDE(revoke_waits_for_release)
{
	struct area area = new_area(PAGE);

	module_accepts();
	module_starts_revoking(&area);
	pair_barrier();
	ASSERT_FALSE(stray_completion());
	pair_barrier();
	SUCCEEDS(2);
	ASSERT_TRUE(has_pattern(area.data, PAGE, 1));
	module_pongs(ep);
}

PEER_SIDE(revoke_waits_for_release)
{
	uint8_t data[PAGE];
	struct rkey rkey;

	peer_connects(2);
	rkey = peer_is_revoked();
	peer_idle(peer, QUIET_MS);
	/* As if it had been in flight: the rkey must live until RELEASE. */
	fill(data, PAGE, 1);
	memory_write(peer, 1, rkey, data, PAGE);
	peer_barrier();
	peer_barrier();
	PUT(far, RELEASE, .release = { .id = IMPORT_ID });
	peer_pings(far);
}

MODULE_SIDE(revoke_outlasts_a_peer_that_never_releases)
{
	struct area area = new_area(PAGE);
	uint64_t start;

	set_parameter("peer_timeout_ms", SHORT_TIMEOUT_MS);
	module_accepts();
	start = now_ms();
	module_starts_revoking(&area);
	SUCCEEDS(2);
	ASSERT_GE(now_ms() - start, SHORT_TIMEOUT_MS / 2);
	OK(weft_close(ctx, area.region));
	/* The page does not say which of the two this is. */
	ASSERT_LT(weft_watch(ctx, ep), 0);
	ASSERT_TRUE(weft_last_status(ctx)->reason == WEFT_R_PEER_TIMEOUT ||
		    weft_last_status(ctx)->reason == WEFT_R_PROTOCOL);
}

PEER_SIDE(revoke_outlasts_a_peer_that_never_releases)
{
	peer_connects(2);
	peer_is_revoked();
	PEER_WAIT(peer, peer->conn->lost);
}

TEST_HARNESS_MAIN
