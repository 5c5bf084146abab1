// SPDX-License-Identifier: GPL-2.0
/* Grants that expire, have a name or serve one endpoint, and slices of remotes */
#include "lib/fixture.h"
#include "lib/steps.h"

#define BYTE(text) weft_ptr(text, 1)

/* Grant a window on the area: by default all of it, with all rights. */
#define GRANT(area, ...) grant_window(area, (struct weft_window){ __VA_ARGS__ })

static int grant_window(struct area *area, struct weft_window window)
{
	window.size = sizeof(window);
	window.region = area->region;
	window.len = window.len ?: area->len;
	window.rights = window.rights ?: ALL_RIGHTS;
	return weft_grant_window(ctx, &window, &area->grant, &area->token);
}

/* Both nodes: import the other's newest grant. */
static weft_handle import_newest(const struct area *area, weft_handle endpoint)
{
	struct weft_token token = peer_token(area);
	weft_handle remote;

	OK(weft_import(ctx, endpoint, &token, &remote, NULL));
	return remote;
}

static char sink;

/* A request for each right, with that as its number */
static void queue_each_right(weft_handle remote, uint64_t len)
{
	QUEUE(WEFT_READ, read, remote, len - 1, BYTE(&sink));
	QUEUE(WEFT_WRITE, write, remote, len - 1, BYTE("w"));
	QUEUE(WEFT_ATOMIC, fetch_add, remote, 0, 8, 1);
}

static void allows_exactly(weft_handle remote, uint64_t len, unsigned int rights)
{
	queue_each_right(remote, len);
	for (unsigned int right = WEFT_READ; right <= WEFT_ATOMIC; right *= 2) {
		if (rights & right)
			SUCCEEDS(right);
		else
			ENDS(right, WEFT_R_GRANT_RIGHTS, WEFT_NO_EFFECT);
	}
	if (rights & WEFT_READ)
		FAILS(weft_read(ctx, remote, len, BYTE(&sink)), WEFT_R_GRANT_RANGE);
}

/* What it never allowed may fail for either reason. */
static void is_revoked(weft_handle remote, uint64_t len, unsigned int rights)
{
	queue_each_right(remote, len);
	for (unsigned int right = WEFT_READ; right <= WEFT_ATOMIC; right *= 2) {
		if (rights & right)
			ENDS(right, WEFT_R_REVOKED, WEFT_NO_EFFECT);
		else
			ASSERT_NE(0, finish(right).status.error);
	}
}

#define WINDOWS 4
#define WINDOW_LEN 3000

ENDPOINT_TEST(windows_keep_their_own_rights_and_are_revoked_one_by_one)
{
	static const unsigned int rights[WINDOWS] = { WEFT_ATOMIC, WEFT_WRITE, ALL_RIGHTS,
						      WEFT_READ };
	struct area area = new_area(WINDOWS * WINDOW_LEN);
	weft_handle grants[WINDOWS], remotes[WINDOWS];

	for (int i = 0; i < WINDOWS; i++) {
		OK(GRANT(&area, .offset = i * WINDOW_LEN, .len = WINDOW_LEN, .rights = rights[i]));
		grants[i] = area.grant;
		remotes[i] = import_newest(&area, ep);
	}
	for (int gone = 0; gone < WINDOWS; gone++) {
		for (int i = gone; i < WINDOWS; i++)
			allows_exactly(remotes[i], WINDOW_LEN, rights[i]);
		pair_barrier();
		FAILS(weft_close(ctx, area.region), WEFT_R_REGION_BUSY);
		OK(weft_revoke(ctx, grants[gone]));
		pair_barrier();
		is_revoked(remotes[gone], WINDOW_LEN, rights[gone]);
	}
	for (int i = 0; i < WINDOWS; i++) {
		const uint8_t *window = area.data + i * WINDOW_LEN;

		ASSERT_EQ(rights[i] & WEFT_ATOMIC ? i + 1 : 0, window[0]);
		ASSERT_EQ(rights[i] & WEFT_WRITE ? 'w' : 0, window[WINDOW_LEN - 1]);
	}
	OK(weft_close(ctx, area.region));
}

static void write_until_expiry(void)
{
	weft_handle brief, remote;
	struct weft_token token;

	pair_recv(&token, sizeof(token));
	brief = look_up(ep, "brief");
	OK(weft_write(ctx, brief, 0, BYTE("a")));
	EVENTUALLY(weft_write(ctx, brief, 0, BYTE("a")));
	STATUS_IS(weft_last_status(ctx), WEFT_R_EXPIRED, EITHER_EFFECT);
	ASSERT_TRUE(names_peer(weft_last_status(ctx)));
	pair_barrier();

	FAILS(weft_write(ctx, brief, 0, BYTE("b")), WEFT_R_EXPIRED);
	FAILS(weft_swap(ctx, brief, 0, 8, 0, NULL), WEFT_R_EXPIRED);
	FAILS(weft_import(ctx, ep, &token, &remote, NULL), WEFT_R_EXPIRED);
	FAILS(weft_lookup(ctx, ep, "brief", &remote, NULL), WEFT_R_NO_NAME);
	OK(weft_write(ctx, look_up(ep, "lasting"), 1, BYTE("c")));
	pair_barrier();
}

ENDPOINT_TEST(expired_window_is_revoked_and_frees_its_name)
{
	struct area area = new_area(PAGE);
	weft_handle brief;
	uint64_t expires;

	pair_barrier();
	if (pair_rank()) {
		write_until_expiry();
		return;
	}
	OK(GRANT(&area, .name = "lasting", .expires = weft_deadline(10 * patience_ms())));
	expires = weft_deadline(scaled(1500, 5000));
	OK(GRANT(&area, .name = "brief", .expires = expires));
	brief = area.grant;
	pair_send(&area.token, sizeof(area.token));
	pair_barrier();
	ASSERT_LE(expires, now_ns());
	pair_barrier();

	ASSERT_STREQ("ac", (char *)area.data);
	OK(GRANT(&area, .name = "brief"));
	OK(weft_revoke(ctx, brief));
	/* The old grant does not take the name along. */
	FAILS(GRANT(&area, .name = "brief"), WEFT_R_NAME_IN_USE);
}

ENDPOINT_TEST(window_for_one_endpoint_is_refused_on_another)
{
	weft_handle other = connect_pair(), remote;
	struct area area = new_area(PAGE);
	struct weft_token token;

	FAILS(GRANT(&area, .endpoint = area.region), WEFT_R_HANDLE_KIND);
	OK(GRANT(&area, .endpoint = ep, .name = "private"));
	token = peer_token(&area);
	FAILS(weft_import(ctx, other, &token, &remote, NULL), WEFT_R_GRANT_ENDPOINT);
	ASSERT_TRUE(names_peer(weft_last_status(ctx)));
	FAILS(weft_lookup(ctx, other, "private", &remote, NULL), WEFT_R_GRANT_ENDPOINT);
	allows_exactly(import_newest(&area, ep), PAGE, ALL_RIGHTS);
	allows_exactly(look_up(ep, "private"), PAGE, ALL_RIGHTS);

	/* Nor does it pass to an endpoint that comes after its own. */
	pair_barrier();
	OK(weft_close(ctx, ep));
	ep = connect_pair();
	FAILS(weft_import(ctx, ep, &token, &remote, NULL), WEFT_R_GRANT_ENDPOINT);
	exchange(other, 1);
}

ENDPOINT_TEST(name_leads_to_its_window_until_that_is_revoked)
{
	struct area area = new_area(2 * PAGE);
	weft_handle first, remote;
	uint64_t len;

	OK(GRANT(&area, .offset = 8, .len = 100, .rights = WEFT_WRITE, .name = "table"));
	first = area.grant;
	OK(GRANT(&area, .rights = WEFT_READ, .name = "table.2"));
	pair_barrier();
	OK(weft_lookup(ctx, ep, "table", &remote, &len));
	ASSERT_EQ(100, len);
	allows_exactly(remote, 100, WEFT_WRITE);
	allows_exactly(look_up(ep, "table.2"), area.len, WEFT_READ);
	FAILS(weft_lookup(ctx, ep, "tab", &remote, NULL), WEFT_R_NO_NAME);
	ASSERT_TRUE(names_peer(weft_last_status(ctx)));
	pair_barrier();
	ASSERT_EQ('w', area.data[107]);

	OK(weft_revoke(ctx, first));
	pair_barrier();
	FAILS(weft_lookup(ctx, ep, "table", &remote, NULL), WEFT_R_NO_NAME);
	pair_barrier();
	OK(GRANT(&area, .name = "table"));
	pair_barrier();
	allows_exactly(look_up(ep, "table"), area.len, ALL_RIGHTS);
}

ENDPOINT_TEST(names_are_checked_and_belong_to_their_context)
{
	struct area area = new_area(PAGE), foreign;
	char longest[WEFT_NAME_SIZE + 1] = "";
	struct weft *own = ctx;
	weft_handle remote;

	memset(longest, 'n', WEFT_NAME_SIZE);
	FAILS(GRANT(&area, .name = longest), WEFT_R_NAME);
	FAILS(weft_lookup(ctx, ep, longest, &remote, NULL), WEFT_R_NAME);
	FAILS(GRANT(&area, .name = "a b"), WEFT_R_NAME);
	FAILS(weft_lookup(ctx, ep, "a b", &remote, NULL), WEFT_R_NAME);
	FAILS(weft_lookup(ctx, ep, "", &remote, NULL), WEFT_R_NAME);
	longest[WEFT_NAME_SIZE - 1] = '\0';
	OK(GRANT(&area, .name = longest));
	FAILS(GRANT(&area, .name = longest), WEFT_R_NAME_IN_USE);

	ctx = new_context();
	foreign = new_area(2 * PAGE);
	OK(GRANT(&foreign, .name = longest));
	OK(GRANT(&foreign, .name = "foreign"));
	ctx = own;
	pair_barrier();
	allows_exactly(look_up(ep, longest), PAGE, ALL_RIGHTS);
	FAILS(weft_lookup(ctx, ep, "foreign", &remote, NULL), WEFT_R_NO_NAME);
}

ENDPOINT_TEST(slice_narrows_range_and_rights_and_cannot_widen_them)
{
	struct area area = share(3 * PAGE, ALL_RIGHTS);
	weft_handle outer, inner, odd;

	OK(weft_slice(ctx, area.remote, PAGE - 8, 1000, WEFT_READ | WEFT_WRITE, &outer));
	START(1, slice, outer, 16, 50, 0);
	inner = SUCCEEDS(1).value;
	allows_exactly(outer, 1000, WEFT_READ | WEFT_WRITE);
	allows_exactly(inner, 50, WEFT_READ | WEFT_WRITE);

	FAILS(weft_slice(ctx, outer, 1, 1000, 0, &odd), WEFT_R_GRANT_RANGE);
	DETAILS(1, 1000, 1000);
	FAILS(weft_slice(ctx, outer, UINT64_MAX, 2, 0, &odd), WEFT_R_GRANT_RANGE);
	FAILS(weft_slice(ctx, outer, 0, 8, WEFT_ATOMIC, &odd), WEFT_R_GRANT_RIGHTS);
	DETAILS(WEFT_ATOMIC, WEFT_READ | WEFT_WRITE);

	OK(weft_slice(ctx, area.remote, 2 * PAGE + 3, 100, WEFT_ATOMIC, &odd));
	FAILS(weft_fetch_add(ctx, odd, 0, 8, 1, NULL), WEFT_R_ATOMIC_ALIGN);
	OK(weft_fetch_add(ctx, odd, 5, 8, 7, NULL));
	pair_barrier();
	ASSERT_EQ('w', area.data[PAGE - 8 + 999]);
	ASSERT_EQ('w', area.data[PAGE - 8 + 16 + 49]);
	ASSERT_EQ(7, area.data[2 * PAGE + 8]);
}

ENDPOINT_TEST(slice_outlives_its_remote_but_not_the_grant)
{
	struct area area = share(PAGE, ALL_RIGHTS);
	weft_handle kept, dropped;

	OK(weft_slice(ctx, area.remote, 8, 16, 0, &kept));
	OK(weft_slice(ctx, area.remote, 8, 16, 0, &dropped));
	OK(weft_close(ctx, dropped));
	allows_exactly(area.remote, PAGE, ALL_RIGHTS);
	OK(weft_close(ctx, area.remote));
	allows_exactly(kept, 16, ALL_RIGHTS);
	pair_barrier();
	OK(weft_revoke(ctx, area.grant));
	pair_barrier();
	is_revoked(kept, 16, ALL_RIGHTS);
}

TEST_HARNESS_MAIN
