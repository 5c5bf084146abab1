// SPDX-License-Identifier: GPL-2.0
/* Pinning memory, granting it and taking it back */
#include "lib/churn.h"
#include "lib/fixture.h"
#include "lib/steps.h"

ENDPOINT_TEST(grants_on_one_region_are_independent)
{
	struct area area = new_area(3 * PAGE);
	weft_handle first_grant, first, second;
	char text[4] = "";

	offer(&area, 10, PAGE, WEFT_WRITE);
	first_grant = area.grant;
	first = take();
	offer(&area, PAGE, PAGE + 5, WEFT_READ | WEFT_WRITE);
	second = take();

	/* Offsets count from the start of each grant, and these two overlap. */
	OK(weft_write(ctx, first, PAGE - 10, weft_ptr("abc", 4)));
	OK(weft_read(ctx, second, 0, weft_ptr(text, 4)));
	ASSERT_STREQ("abc", text);
	pair_barrier();
	OK(weft_revoke(ctx, first_grant));
	pair_barrier();
	FAILS(weft_write(ctx, first, PAGE - 10, weft_ptr("X", 1)), WEFT_R_REVOKED);
	ASSERT_TRUE(names_peer(weft_last_status(ctx)));
	OK(weft_write(ctx, second, 1, weft_ptr("B", 1)));
	pair_barrier();
	ASSERT_STREQ("aBc", (char *)area.data + PAGE);
}

ENDPOINT_TEST(token_serves_many_imports_until_it_is_revoked)
{
	struct area area = share(PAGE, ALL_RIGHTS);
	struct weft_token token = peer_token(&area);
	weft_handle second, third;

	OK(weft_import(ctx, ep, &token, &second, NULL));
	OK(weft_import(ctx, connect_pair(), &token, &third, NULL));
	OK(weft_close(ctx, area.remote));
	OK(weft_write(ctx, second, 0, weft_ptr("a", 1)));
	OK(weft_write(ctx, third, 1, weft_ptr("b", 1)));
	pair_barrier();
	ASSERT_STREQ("ab", (char *)area.data);

	OK(weft_revoke(ctx, area.grant));
	pair_barrier();
	FAILS(weft_read(ctx, second, 0, whole(&area)), WEFT_R_REVOKED);
	FAILS(weft_fetch_add(ctx, third, 0, 8, 1, NULL), WEFT_R_REVOKED);
	FAILS(weft_import(ctx, ep, &token, &third, NULL), WEFT_R_REVOKED);
	still_works();
}

ENDPOINT_TEST(nothing_lands_after_a_revoke_under_a_streaming_writer)
{
	const size_t len = scaled(MIB, 128 * KIB);

	for (int round = 0; round < 3; round++) {
		struct area area = share(len, WEFT_WRITE);
		struct weft_status status;

		if (pair_rank()) {
			fill(area.data, len, 1);
			status = stream_until_failure(WEFT_OP_WRITE, area.remote, whole(&area));
			STATUS_IS(&status, WEFT_R_REVOKED, EITHER_EFFECT);
			still_works();
			continue;
		}
		pair_barrier();
		OK(weft_revoke(ctx, area.grant));
		ASSERT_NE(0, area.data[len - 1]);
		memset(area.data, CANARY, len);
		still_works();
		ASSERT_TRUE(all_bytes(area.data, len, CANARY));
	}
}

/* Side 1 streams writes, or else long messages, into memory of side 0. */
static void reuse_memory_after_exit(bool by_message)
{
	const size_t len = scaled(MIB, 128 * KIB);
	struct area area = share(len, WEFT_WRITE);

	if (pair_rank() && by_message) {
		fill(area.data, len, 1);
		pair_barrier();
		while (!weft_send(ctx, ep, whole(&area)))
			;
	} else if (pair_rank()) {
		fill(area.data, len, 1);
		stream_until_failure(WEFT_OP_WRITE, area.remote, whole(&area));
	} else {
		for (int i = 0; by_message && i < 64; i++)
			START(i, recv, ep, weft_ptr(area.data, len));
		pair_barrier();
		if (by_message)
			SUCCEEDS(0);
		ASSERT_NE(0, area.data[len - 1]);
		renew_context();
		ASSERT_EQ(0, pinned_bytes());
		memset(area.data, CANARY, len);
	}
	ep = connect_pair();
	still_works();
	ASSERT_TRUE(pair_rank() || all_bytes(area.data, len, CANARY));
}

ENDPOINT_TEST(nothing_lands_after_exit_under_a_streaming_peer)
{
	for (int round = 0; round < 4; round++)
		reuse_memory_after_exit(round % 2);
}

static void stream_as_bystander(size_t len)
{
	struct weft_status status;
	struct area area;

	ctx = new_context();
	ep = connect_pair();
	area = share(len, WEFT_WRITE);
	fill(area.data, len, 1);
	status = stream_until_failure(WEFT_OP_WRITE, area.remote, whole(&area));
	/* Only the end that the test itself brings about */
	STATUS_IS(&status, WEFT_R_PEER_CLOSED, EITHER_EFFECT);
}

ENDPOINT_TEST(revoked_remote_fails_its_request_and_no_other_process)
{
	const size_t len = 64 * KIB;
	struct area revoked = share(PAGE, WEFT_WRITE);
	weft_handle first = ep, second;
	struct area streamed;
	pid_t child;

	if (!pair_rank()) {
		second = ep = connect_pair();
		streamed = share(len, WEFT_WRITE);
		ep = first;
		pair_barrier();
		OK(weft_revoke(ctx, revoked.grant));
		still_works();
		still_works();
		streamed.data[0] = 0;
		EVENTUALLY(__atomic_load_n(streamed.data, __ATOMIC_RELAXED));
		OK(weft_close(ctx, second));
		return;
	}
	child = spawn();
	if (!child) {
		stream_as_bystander(len);
		_exit(0);
	}
	/* The child has the side channel, so messages mark the steps. */
	still_works();
	FAILS(weft_write(ctx, revoked.remote, 0, whole(&revoked)), WEFT_R_REVOKED);
	still_works();
	ASSERT_EQ(0, child_status(child));
}

ENDPOINT_TEST(region_is_busy_while_a_grant_or_a_request_uses_it)
{
	struct area area = share(PAGE, WEFT_READ);

	START(1, recv, ep, whole(&area));
	FAILS(weft_close(ctx, area.region), WEFT_R_REGION_BUSY);
	OK(weft_revoke(ctx, area.grant));
	FAILS(weft_close(ctx, area.region), WEFT_R_REGION_BUSY);
	OK(weft_cancel(ctx, 1));
	ENDS(1, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
	ASSERT_EQ(PAGE, pinned_bytes());
	OK(weft_close(ctx, area.region));
	ASSERT_EQ(0, pinned_bytes());
}

ENDPOINT_TEST(region_keeps_its_pages_when_the_mapping_goes)
{
	struct area area = share(2 * PAGE, WEFT_READ);
	uint8_t *copy = map_memory(area.len);

	fill(area.data, area.len, pair_rank());
	MUST(!munmap(area.data, area.len));
	pair_barrier();
	OK(weft_read(ctx, area.remote, 0, weft_ptr(copy, area.len)));
	ASSERT_TRUE(has_pattern(copy, area.len, !pair_rank()));
}

NODE_TEST(low_memlock_limit_is_named_and_charges_nothing)
{
	uint8_t *large = map_memory(MIB);
	struct area smaller;
	weft_handle region;

	become_user(64 * KIB);
	ep = connect_pair();
	new_area(16 * KIB);

	FAILS(weft_register(ctx, large, MIB, ALL_RIGHTS, &region), WEFT_R_MEMLOCK);
	DETAILS(MIB, 64 * KIB, 16 * KIB);
	SAYS("1 MiB");
	SAYS("RLIMIT_MEMLOCK is 64 KiB");
	SAYS("16 KiB");
	ASSERT_EQ(16 * KIB, pinned_bytes());

	smaller = share(48 * KIB, WEFT_WRITE);
	ASSERT_EQ(64 * KIB, pinned_bytes());
	fill(smaller.data + PAGE, 100, pair_rank());
	OK(weft_write(ctx, smaller.remote, 0, weft_in(smaller.region, PAGE, 100)));
	pair_barrier();
	ASSERT_TRUE(has_pattern(smaller.data, 100, !pair_rank()));
}

static void peer_writes(const struct area *area, weft_handle remote, const char *text)
{
	OK(weft_write(ctx, remote, 0, weft_ptr(text, strlen(text) + 1)));
	pair_barrier();
	ASSERT_STREQ(text, (char *)area->data);
	pair_barrier();
}

ENDPOINT_TEST(fork_harms_neither_parent_nor_child_of_half_a_page)
{
	const size_t half = PAGE / 2;
	struct area area = { .data = map_memory(PAGE) };
	weft_handle remote;
	pid_t child;

	OK(weft_register(ctx, area.data, half, WEFT_WRITE, &area.region));
	offer(&area, 0, half, WEFT_WRITE);
	remote = take();
	child = spawn();
	if (!child) {
		memset(area.data, 'c', PAGE);
		raise(SIGSTOP);
		ASSERT_TRUE(all_bytes(area.data, PAGE, 'c'));
		weft_exit(ctx);
		_exit(0);
	}
	memset(area.data, 'p', PAGE);
	await_stop(child);
	pair_barrier();
	peer_writes(&area, remote, "while the child lives");

	kill(child, SIGCONT);
	ASSERT_EQ(0, child_status(child));
	peer_writes(&area, remote, "after the child's exit");
	ASSERT_TRUE(all_bytes(area.data + half, half, 'p'));
	EVENTUALLY(pinned_bytes() == PAGE);
}

RDMA_ENDPOINT_TEST(large_region_works_at_every_boundary_between_keys)
{
	/* Both odd, and together past a page, so that nothing lines up by chance */
	const size_t skew = 1234, offset = 3333, head = (skew + offset) % PAGE;
	/* More keys than one frame holds */
	const size_t keys = scaled(34, 4), reach = 61;
	struct weft_port device = { .size = sizeof(device) };
	struct area area = { 0 };
	size_t len, at[34 + 1];
	uint8_t piece[2 * 61];

	OK(weft_query_port(ctx, 0, &device));
	len = (keys - 1) * device.key_size + 777;
	at[0] = 0;
	for (size_t i = 1; i < keys; i++)
		at[i] = i * device.key_size - head - reach;
	at[keys] = len - sizeof(piece);

	if (!pair_rank()) {
		area.data = map_memory(skew + offset + len + 1) + skew;
		OK(weft_register(ctx, area.data, offset + len + 1, ALL_RIGHTS, &area.region));
		offer(&area, offset, len, ALL_RIGHTS);
		pair_barrier();
		for (size_t i = 0; i <= keys; i++) {
			const uint8_t *landed = area.data + offset + at[i];

			ASSERT_TRUE(has_pattern(landed, sizeof(piece), i));
			ASSERT_EQ(0, landed[-1] | landed[sizeof(piece)]);
		}
		return;
	}
	area.remote = take();
	for (size_t i = 0; i <= keys; i++) {
		fill(piece, sizeof(piece), i);
		OK(weft_write(ctx, area.remote, at[i], weft_ptr(piece, sizeof(piece))));
	}
	for (size_t i = 0; i <= keys; i++) {
		OK(weft_read(ctx, area.remote, at[i], weft_ptr(piece, sizeof(piece))));
		ASSERT_TRUE(has_pattern(piece, sizeof(piece), i));
	}
	OK(weft_read(ctx, area.remote, len - 1, weft_ptr(piece, 1)));
	ASSERT_EQ(piece[sizeof(piece) - 1], piece[0]);
	pair_barrier();
}

RDMA_NODE_TEST(registration_churn_leaves_nothing_behind)
{
	churn(scaled(10000, 500));
}

TEST_HARNESS_MAIN
