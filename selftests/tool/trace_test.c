// SPDX-License-Identifier: GPL-2.0
/* The tracepoints, through a tracefs instance of the test's own. */
#include "lib/fixture.h"
#include "lib/network.h"
#include "lib/rails.h"

#define TRACEFS "/sys/kernel/tracing"
#define INSTANCE TRACEFS "/instances/weft-test"
#define REQUEST 987654321

static void start_tracing(void)
{
	if (access(TRACEFS "/instances", F_OK)) {
		shell("mount -t tracefs tracefs " TRACEFS);
		undo_later("umount " TRACEFS);
	}
	shell("mkdir " INSTANCE);
	undo_later("rmdir " INSTANCE);
	/* Orders the events of different CPUs. */
	shell("echo mono >" INSTANCE "/trace_clock; echo 1 >" INSTANCE "/events/weft/enable");
}

/* Keep only those of @event in which the field @name has @value. */
static void keep(const char *event, const char *name, unsigned int value)
{
	shell("echo '%s == %u' >" INSTANCE "/events/weft/%s/filter", name, value, event);
}

/* Each event so far on a line: its name, and its fields */
static const char *events(const char *name)
{
	return shell("sed -n 's/^[^#].*: \\(%s: .*\\)/\\1 /p' " INSTANCE "/trace", name);
}

/* The number that @key has in the first line of @text, in decimal or with 0x */
static uint64_t field(const char *text, const char *key)
{
	const char *at = strstr(text, key);

	if (!at || at > strchrnul(text, '\n'))
		FAIL("no \"%s\" in the first line of: %s", key, text);
	return strtoull(at + strlen(key), NULL, 0);
}

/* The first line of @text is @event of the request. Returns the rest. */
static const char *expect_step(const char *text, const char *event, uint32_t context)
{
	if (strncmp(text, event, strlen(event)) != 0)
		FAIL("expected %s at the start of: %s", event, text);
	ASSERT_EQ(context, field(text, " ctx="));
	ASSERT_EQ(REQUEST, field(text, " user_data="));
	return strchr(text, '\n') + 1;
}

ENDPOINT_TEST(a_write_is_traced_from_submission_to_completion)
{
	struct area area = share(PAGE, ALL_RIGHTS);
	uint32_t context = describe_endpoint(ep).context;
	const char *text;

	/* The first write may have to fetch a key. */
	OK(weft_write(ctx, area.remote, 0, weft_in(area.region, 0, 8)));
	start_tracing();
	keep("weft_submit", "opcode", WEFT_OP_WRITE);
	keep("weft_complete", "opcode", WEFT_OP_WRITE);
	QUEUE(1, nop);
	START(REQUEST, write, area.remote, 0, weft_in(area.region, 0, 8));
	SUCCEEDS(1);
	SUCCEEDS(REQUEST);

	CONTAINS(events("weft_submit"), " opcode=");
	CONTAINS(events("weft_complete"), " opcode=");
	text = events("weft_\\(submit\\|post\\|complete\\)");
	text = expect_step(text, "weft_submit:", context);
	text = expect_step(text, "weft_post:", context);
	text = expect_step(text, "weft_complete:", context);
	ASSERT_STREQ("", text);
	pair_barrier();
}

/* The different states that @link or its rails have been in, each on a line, sorted */
static const char *states_of(const char *event, uint32_t link)
{
	return shell("sed -n '/%s:.* link=%u /s/.* state=\\([^ ]*\\).*/\\1/p' " INSTANCE
		     "/trace | sort -u",
		     event, link);
}

NODE_TEST(a_link_is_traced_from_its_start_to_its_end)
{
	char while_up[256];
	uint32_t link;

	drop_links();
	start_tracing();
	ep = connect_pair();
	still_works();
	link = describe_endpoint(ep).link;
	CONTAINS(events("weft_link_state"), pair_rank() ? "10.77.0.1" : "10.77.0.2");
	CONTAINS(events("weft_link_state"), " reason=");
	snprintf(while_up, sizeof(while_up), "%s", states_of("weft_link_state", link));
	ASSERT_STRNE("", while_up);

	pair_barrier();
	OK(weft_close(ctx, ep));
	drop_links();
	ASSERT_LT(strlen(while_up), strlen(states_of("weft_link_state", link)));
}

NODE_TEST(a_rail_that_breaks_is_traced_while_its_link_stays_up)
{
	uint32_t link;

	drop_links();
	start_tracing();
	ep = connect_pair();
	still_works();
	link = describe_endpoint(ep).link;
	CONTAINS(states_of("weft_rail_state", link), pair_rank() ? "dialling\n" : "answering\n");
	CONTAINS(states_of("weft_rail_state", link), "up\n");
	ASSERT_EQ(NULL, strstr(states_of("weft_rail_state", link), "down"));
	pair_barrier();

	disarm_later();
	write_number(BREAK_AFTER, pair_rank());
	still_works();
	EVENTUALLY(strstr(states_of("weft_rail_state", link), "down\n"));
	CONTAINS(events("weft_rail_state"), " rail=");
	CONTAINS(events("weft_rail_state"), " reason=");
	ASSERT_EQ(NULL, strstr(states_of("weft_link_state", link), "down"));
	pair_barrier();
	/* Later tests get a link that has had no fault. */
	renew_context();
	drop_links();
}

TEST_HARNESS_MAIN
