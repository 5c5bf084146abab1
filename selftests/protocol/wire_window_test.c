// SPDX-License-Identifier: GPL-2.0
/* Grants with a name, an endpoint or an expiry. */
#include "lib/fixture.h"
#include "support/grants.h"
#include "support/sides.h"

#define WINDOW_NAME "table.1"
#define WINDOW_LENGTH 1000
#define WINDOW_MS 300

static void module_opens(const struct area *area, struct weft_window window)
{
	struct weft_token token;
	weft_handle grant;

	window.size = sizeof(window);
	window.region = area->region;
	window.offset = HEAD;
	window.len = WINDOW_LENGTH;
	window.rights = WEFT_READ;
	OK(weft_grant_window(ctx, &window, &grant, &token));
	OK(weft_send(ctx, ep, weft_ptr(&token, sizeof(token))));
	module_pongs(ep);
}

MODULE_SIDE(module_opens_windows)
{
	struct area area = new_area(PAGE);
	weft_handle other;

	fill(area.data + HEAD, WINDOW_LENGTH, 1);
	module_accepts();
	OK(weft_accept(ctx, listener, &other));
	module_opens(&area, (struct weft_window){ .name = WINDOW_NAME });
	module_opens(&area, (struct weft_window){ .endpoint = other });
	module_opens(&area, (struct weft_window){ .expires = weft_deadline(WINDOW_MS) });
}

static void peer_looks_up(void)
{
	uint8_t data[WINDOW_LENGTH];
	struct rkey_table table;

	peer_takes_token();
	PUT(far, LOOKUP, .lookup = { .id = IMPORT_ID, .name = "table" });
	peer_takes_revoke(IMPORT_ID, WEFT_R_NO_NAME);
	PUT(far, RELEASE, .release = { .id = IMPORT_ID });
	PUT(far, LOOKUP, .lookup = { .id = IMPORT_ID, .name = WINDOW_NAME });
	grant_take(far, IMPORT_ID, &table);
	ASSERT_EQ(WINDOW_LENGTH, table.length);
	ASSERT_EQ(WEFT_READ, table.rights);
	memory_read(peer, 0, table.rkey[0], data, sizeof(data));
	ASSERT_TRUE(has_pattern(data, sizeof(data), 1));
	PUT(far, RELEASE, .release = { .id = IMPORT_ID });
}

static void peer_imports_only_over(struct endpoint *allowed)
{
	struct token token = peer_takes_token();
	struct rkey_table table;

	peer_is_refused(token, WEFT_R_GRANT_ENDPOINT);
	grant_import(allowed, IMPORT_ID, &token, &table);
}

static void peer_outstays(void)
{
	struct token token = peer_takes_token();

	/* A slow node gets no RKEYS first. */
	PUT(far, IMPORT, .import = { .id = IMPORT_ID, .token = token });
	ASSERT_EQ(WEFT_R_EXPIRED,
		  endpoint_expect_after(far, FRAME_RKEYS, FRAME_REVOKE)->revoke.reason);
	PUT(far, RELEASE, .release = { .id = IMPORT_ID });
	peer_is_refused(token, WEFT_R_EXPIRED);
}

PEER_SIDE(module_opens_windows)
{
	struct endpoint *other;

	peer_connects(1);
	other = endpoint_connect(peer, SERVICE);
	peer_looks_up();
	peer_pings(far);
	peer_imports_only_over(other);
	peer_pings(far);
	peer_outstays();
	peer_pings(far);
}

MODULE_SIDE(module_looks_up_names)
{
	uint8_t data[WINDOW_LENGTH];
	weft_handle remote;
	uint64_t length;

	module_accepts();
	FAILS(weft_lookup(ctx, ep, WINDOW_NAME, &remote, &length), WEFT_R_NO_NAME);
	OK(weft_lookup(ctx, ep, WINDOW_NAME, &remote, &length));
	ASSERT_EQ(WINDOW_LENGTH, length);
	OK(weft_read(ctx, remote, 0, weft_ptr(data, sizeof(data))));
	ASSERT_TRUE(has_pattern(data, sizeof(data), 1));
	OK(weft_close(ctx, remote));
}

static uint32_t peer_takes_lookup(void)
{
	const struct frame *frame = endpoint_expect(far, FRAME_LOOKUP);
	const char padded[sizeof(frame->lookup.name)] = WINDOW_NAME;

	ASSERT_EQ(0, memcmp(padded, frame->lookup.name, sizeof(padded)));
	return frame->lookup.id;
}

PEER_SIDE(module_looks_up_names)
{
	uint8_t *data = map_memory(PAGE) + HEAD;
	uint32_t id;

	fill(data, WINDOW_LENGTH, 1);
	peer_connects(1);
	peer_revokes(peer_takes_lookup(), WEFT_R_NO_NAME);
	id = peer_exports(peer_takes_lookup(), data, WINDOW_LENGTH, WEFT_READ);
	ASSERT_EQ(id, endpoint_expect(far, FRAME_RELEASE)->release.id);
}

TEST_HARNESS_MAIN
