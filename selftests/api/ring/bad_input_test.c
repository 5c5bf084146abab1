// SPDX-License-Identifier: GPL-2.0
/* Each mistake gets its own reason, and costs one request but not the endpoint. */
#include <endian.h>

#include "lib/fixture.h"

/* Where the protocol puts things in a token */
#define TOKEN_VERSION 4
#define TOKEN_SECRET 32
#define TOKEN_SECRET_SIZE 16
#define TOKEN_CRC 60

/* Both nodes: the area is untouched, and remote and endpoint still work. */
static void unharmed(const struct area *area)
{
	still_works();
	ASSERT_TRUE(all_bytes(area->data, area->len, 0));
	OK(weft_read(ctx, area->remote, 0, weft_in(area->region, 0, 8)));
}

ENDPOINT_TEST(stale_handle_is_refused_and_not_reused)
{
	struct area area = share(PAGE, ALL_RIGHTS);
	weft_handle region = new_area(PAGE).region;
	weft_handle remote = share(PAGE, ALL_RIGHTS).remote;

	OK(weft_close(ctx, region));
	OK(weft_close(ctx, remote));
	for (int i = 0; i < 8; i++)
		new_area(PAGE);

	FAILS(weft_write(ctx, remote, 0, whole(&area)), WEFT_R_HANDLE);
	DETAILS(remote, WEFT_KIND_REMOTE);
	FAILS(weft_write(ctx, area.remote, 0, weft_in(region, 0, 1)), WEFT_R_HANDLE);
	DETAILS(region, WEFT_KIND_REGION);
	FAILS(weft_close(ctx, region), WEFT_R_HANDLE);
	DETAILS(region, WEFT_KIND_ANY);
	FAILS(weft_send(ctx, 0, NOTHING), WEFT_R_HANDLE);
	FAILS(weft_send(ctx, WEFT_ANY, NOTHING), WEFT_R_HANDLE);
	unharmed(&area);
}

ENDPOINT_TEST(handle_means_nothing_in_another_context)
{
	struct weft *own = ctx;

	ctx = new_context();
	FAILS(weft_send(ctx, ep, NOTHING), WEFT_R_HANDLE);
	ctx = own;
	still_works();
}

ENDPOINT_TEST(handle_of_the_wrong_kind_is_refused)
{
	struct area area = share(PAGE, ALL_RIGHTS);

	FAILS(weft_write(ctx, ep, 0, whole(&area)), WEFT_R_HANDLE_KIND);
	DETAILS(ep, WEFT_KIND_REMOTE, WEFT_KIND_ENDPOINT);
	FAILS(weft_send(ctx, area.remote, NOTHING), WEFT_R_HANDLE_KIND);
	DETAILS(area.remote, WEFT_KIND_ENDPOINT, WEFT_KIND_REMOTE);
	FAILS(weft_send(ctx, ep, weft_in(area.grant, 0, 1)), WEFT_R_HANDLE_KIND);
	DETAILS(area.grant, WEFT_KIND_REGION, WEFT_KIND_GRANT);
	unharmed(&area);
}

ENDPOINT_TEST(range_outside_the_grant_is_refused)
{
	struct area area = new_area(3 * PAGE);
	struct weft_buf two = weft_ptr("xx", 2);

	/* The region goes on beyond the grant. */
	offer(&area, PAGE, 100, ALL_RIGHTS);
	area.remote = take();
	FAILS(weft_write(ctx, area.remote, 99, two), WEFT_R_GRANT_RANGE);
	DETAILS(99, 2, 100);
	FAILS(weft_write(ctx, area.remote, UINT64_MAX, two), WEFT_R_GRANT_RANGE);
	FAILS(weft_write_imm(ctx, area.remote, 100, two, 1), WEFT_R_GRANT_RANGE);
	FAILS(weft_read(ctx, area.remote, 0, weft_in(area.region, 0, 101)), WEFT_R_GRANT_RANGE);
	FAILS(weft_swap(ctx, area.remote, 96, 8, 1, NULL), WEFT_R_GRANT_RANGE);
	DETAILS(96, 8, 100);
	unharmed(&area);
}

ENDPOINT_TEST(range_outside_the_region_is_refused)
{
	struct area area = share(PAGE, ALL_RIGHTS);
	struct weft_token token;
	weft_handle grant;

	FAILS(weft_write(ctx, area.remote, 0, weft_in(area.region, PAGE - 1, 2)),
	      WEFT_R_REGION_RANGE);
	DETAILS(PAGE - 1, 2, PAGE);
	FAILS(weft_send(ctx, ep, weft_in(area.region, UINT64_MAX, 2)), WEFT_R_REGION_RANGE);
	FAILS(weft_recv(ctx, ep, weft_in(area.region, 1, PAGE), NULL), WEFT_R_REGION_RANGE);
	FAILS(weft_grant(ctx, area.region, 1, PAGE, WEFT_READ, &grant, &token),
	      WEFT_R_REGION_RANGE);
	DETAILS(1, PAGE, PAGE);
	FAILS(weft_grant(ctx, area.region, UINT64_MAX, 2, WEFT_READ, &grant, &token),
	      WEFT_R_REGION_RANGE);
	unharmed(&area);
}

ENDPOINT_TEST(right_that_the_grant_lacks_is_refused)
{
	struct area readable = share(PAGE, WEFT_READ);
	struct area writable = share(PAGE, WEFT_WRITE);

	FAILS(weft_write(ctx, readable.remote, 0, weft_ptr("x", 1)), WEFT_R_GRANT_RIGHTS);
	DETAILS(WEFT_WRITE, WEFT_READ);
	FAILS(weft_write_imm(ctx, readable.remote, 0, weft_ptr("x", 1), 1), WEFT_R_GRANT_RIGHTS);
	FAILS(weft_read(ctx, writable.remote, 0, whole(&writable)), WEFT_R_GRANT_RIGHTS);
	DETAILS(WEFT_READ, WEFT_WRITE);
	FAILS(weft_swap(ctx, writable.remote, 0, 8, 1, NULL), WEFT_R_GRANT_RIGHTS);
	DETAILS(WEFT_ATOMIC, WEFT_WRITE);
	unharmed(&readable);
}

ENDPOINT_TEST(right_that_the_region_lacks_is_refused)
{
	static const char constant[8];
	struct area area = share(PAGE, ALL_RIGHTS);
	weft_handle region, grant;
	struct weft_token token;

	OK(weft_register(ctx, (void *)constant, sizeof(constant), WEFT_READ, &region));
	FAILS(weft_grant(ctx, region, 0, 8, WEFT_WRITE, &grant, &token), WEFT_R_REGION_RIGHTS);
	DETAILS(WEFT_WRITE, WEFT_READ);
	FAILS(weft_read(ctx, area.remote, 0, weft_in(region, 0, 8)), WEFT_R_REGION_RIGHTS);
	FAILS(weft_recv(ctx, ep, weft_in(region, 0, 8), NULL), WEFT_R_REGION_RIGHTS);
	OK(weft_write(ctx, area.remote, 0, weft_in(region, 0, 8)));
	unharmed(&area);
}

NODE_TEST(empty_ranges_and_unknown_rights_are_refused)
{
	struct area area = new_area(PAGE);
	weft_handle handle;

	FAILS(weft_register(ctx, area.data, 0, WEFT_READ, &handle), WEFT_R_VALUE);
	FAILS(weft_grant(ctx, area.region, 0, 0, WEFT_READ, &handle, &area.token), WEFT_R_VALUE);
	FAILS(weft_register(ctx, area.data, PAGE, WEFT_READ | 0x100, &handle), WEFT_R_FLAGS);
	DETAILS(0x100);
	FAILS(weft_grant(ctx, area.region, 0, 1, 0x100, &handle, &area.token), WEFT_R_FLAGS);
}

ENDPOINT_TEST(bad_pointer_is_refused_and_pins_nothing)
{
	struct area area = share(16 * PAGE, ALL_RIGHTS);
	uint8_t *readable = map_memory(area.len);
	uint8_t *hole = readable + area.len - PAGE;
	weft_handle handle;

	MUST(!mprotect(readable, area.len, PROT_READ));
	MUST(!mprotect(hole, PAGE, PROT_NONE));
	FAILS(weft_register(ctx, readable, area.len, WEFT_READ, &handle), WEFT_R_FAULT);
	FAILS(weft_register(ctx, readable, PAGE, WEFT_WRITE, &handle), WEFT_R_FAULT);
	FAILS(weft_register(ctx, (void *)-PAGE, 2 * PAGE, WEFT_READ, &handle), WEFT_R_FAULT);
	FAILS(weft_send(ctx, ep, weft_ptr(hole, 10)), WEFT_R_FAULT);
	DETAILS((uintptr_t)hole, 10);
	FAILS(weft_send(ctx, ep, weft_ptr(readable, area.len)), WEFT_R_FAULT);
	FAILS(weft_recv(ctx, ep, weft_ptr(readable, 10), NULL), WEFT_R_FAULT);
	FAILS(weft_read(ctx, area.remote, 0, weft_ptr(readable, 10)), WEFT_R_FAULT);
	FAILS(weft_write(ctx, area.remote, 0, weft_ptr(hole - 5, 10)), WEFT_R_FAULT);
	START(1, import, ep, (struct weft_token *)hole);
	ENDS(1, WEFT_R_FAULT, WEFT_NO_EFFECT);
	ASSERT_EQ(area.len, pinned_bytes());
	unharmed(&area);
}

ENDPOINT_TEST(unknown_or_misplaced_request_flag_is_refused)
{
	struct area area = share(PAGE, ALL_RIGHTS);
	struct weft_cqe cqe;

	QUEUE(1, write, area.remote, 0, weft_ptr("x", 1))->flags = 0x8000 | WEFT_SQE_FENCE;
	cqe = ENDS(1, WEFT_R_FLAGS, WEFT_NO_EFFECT);
	DETAILS_OF(&cqe.status, 0x8000);
	QUEUE(2, recv, ep, NOTHING)->flags = WEFT_SQE_FENCE;
	QUEUE(2, recv, ep, NOTHING)->flags = WEFT_SQE_SYNC;
	QUEUE(2, recv, ep, NOTHING)->flags = WEFT_SQE_WAITALL;
	QUEUE(2, send, ep, NOTHING)->flags = WEFT_SQE_TRUNCATE;
	QUEUE(2, send, ep, NOTHING)->flags = WEFT_SQE_NOWAIT;
	QUEUE(2, stream_recv, ep, whole(&area))->flags = WEFT_SQE_TRUNCATE;
	QUEUE(2, send, ep, NOTHING)->flags = WEFT_SQE_PRIVATE;
	for (int i = 0; i < 7; i++)
		ENDS(2, WEFT_R_FLAGS, WEFT_NO_EFFECT);
	unharmed(&area);
}

NODE_TEST(full_ring_costs_no_request)
{
	REOPEN_WITH(.sq_entries = 4, .cq_entries = 4);
	ep = connect_pair();
	for (int i = 0; i < 4; i++)
		QUEUE(1, recv, ep, NOTHING);
	ASSERT_EQ(NULL, weft_get_sqe(ctx));
	ASSERT_EQ(4, weft_submit(ctx));
	QUEUE(2, nop);
	FAILS(weft_submit(ctx), WEFT_R_RING_FULL);
	DETAILS(4, 4, 0);

	OK(weft_cancel(ctx, 1));
	for (int i = 0; i < 4; i++)
		ENDS(1, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
	SUCCEEDS(2);
	pair_barrier();
	still_works();
}

static int try_import(const struct weft_token *token)
{
	weft_handle remote;

	return weft_import(ctx, ep, token, &remote, NULL);
}

static struct weft_token altered(struct weft_token token, size_t at, uint8_t bits)
{
	token.bytes[at] ^= bits;
	return token;
}

/* With the checksum to match: CRC-32, as in zlib */
static struct weft_token sealed(struct weft_token token)
{
	uint32_t crc = UINT32_MAX;

	for (int i = 0; i < TOKEN_CRC; i++) {
		crc ^= token.bytes[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	crc = htole32(~crc);
	memcpy(token.bytes + TOKEN_CRC, &crc, sizeof(crc));
	return token;
}

ENDPOINT_TEST(token_damaged_in_any_byte_is_refused)
{
	struct area area = share(PAGE, ALL_RIGHTS);
	struct weft_token good = peer_token(&area);

	for (size_t at = 0; at < WEFT_TOKEN_SIZE; at++) {
		struct weft_token token = altered(good, at, 1 << at % 8);
		int err = try_import(&token);

		/* Another version may keep its checksum elsewhere. */
		if (at / 2 == TOKEN_VERSION / 2 && err == -EPROTONOSUPPORT)
			FAILS(err, WEFT_R_TOKEN_VERSION);
		else
			FAILS(err, WEFT_R_TOKEN_DAMAGED);
	}
	OK(try_import(&good));
	unharmed(&area);
}

ENDPOINT_TEST(token_of_a_later_version_is_refused)
{
	struct area area = share(PAGE, ALL_RIGHTS);
	struct weft_token token = sealed(altered(peer_token(&area), TOKEN_VERSION, 1 ^ 2));

	FAILS(try_import(&token), WEFT_R_TOKEN_VERSION);
	DETAILS(2, 1);
	unharmed(&area);
}

ENDPOINT_TEST(token_with_a_wrong_secret_looks_revoked)
{
	struct area area = share(PAGE, ALL_RIGHTS);
	struct weft_token good = peer_token(&area);

	for (size_t i = 0; i < TOKEN_SECRET_SIZE; i++) {
		struct weft_token token = sealed(altered(good, TOKEN_SECRET + i, 1));

		FAILS(try_import(&token), WEFT_R_REVOKED);
	}
	unharmed(&area);
}

ENDPOINT_TEST(token_of_another_context_is_refused)
{
	struct area area = share(PAGE, ALL_RIGHTS);
	struct weft *own = ctx;
	struct weft_token token;
	struct area other;

	ctx = new_context();
	other = new_area(PAGE);
	OK(weft_grant(ctx, other.region, 0, PAGE, ALL_RIGHTS, &other.grant, &other.token));
	ctx = own;

	token = peer_token(&other);
	FAILS(try_import(&token), WEFT_R_TOKEN_OWNER);
	ASSERT_TRUE(names_peer(weft_last_status(ctx)));
	FAILS(try_import(&area.token), WEFT_R_TOKEN_OWNER);
	unharmed(&area);
}

TEST_HARNESS_MAIN
