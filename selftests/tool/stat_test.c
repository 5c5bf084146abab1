// SPDX-License-Identifier: GPL-2.0
/* The counters, and weft stat. */
#include <pty.h>
#include <sys/prctl.h>

#include "lib/fixture.h"

#define LONG_MESSAGE 20000
/* Would clear the screen, and end a JSON string. */
#define ODD_NAME "a\"\\\033[2J\n\xff"

static int try_query(struct weft_stats_arg info)
{
	return weft_query_stats(ctx, &info);
}

static struct weft_stats_arg ask(struct weft_stats_arg info)
{
	OK(weft_query_stats(ctx, &info));
	return info;
}

#define TRY(kind, ...) try_query((struct weft_stats_arg){ .scope = WEFT_SCOPE_##kind, __VA_ARGS__ })
#define ASK(kind, ...) ask((struct weft_stats_arg){ .scope = WEFT_SCOPE_##kind, __VA_ARGS__ })

static struct weft_stats of_context(void)
{
	return ASK(CONTEXT).stats;
}

static struct weft_stats of_endpoint(void)
{
	return ASK(ENDPOINT, .endpoint = ep).stats;
}

static struct weft_stats of_link(void)
{
	return ASK(LINK, .link = ASK(ENDPOINT, .endpoint = ep).link).stats;
}

static struct weft_stats (*const scopes[])(void) = { of_context, of_endpoint, of_link };

static struct weft_buf part(const struct area *area, size_t len)
{
	return weft_in(area->region, 0, len);
}

/* Both nodes: what mixed_work() adds, apart from WEFT_STAT_OTHER */
static const struct weft_stats mixed = {
	.ops = { [WEFT_STAT_READ] = 3,
		 [WEFT_STAT_WRITE] = 5,
		 [WEFT_STAT_SEND] = 2,
		 [WEFT_STAT_RECV] = 2,
		 [WEFT_STAT_ATOMIC] = 4 },
	.bytes = { [WEFT_STAT_READ] = 3 * 1000,
		   [WEFT_STAT_WRITE] = 5 * 700,
		   [WEFT_STAT_SEND] = 100 + LONG_MESSAGE,
		   [WEFT_STAT_RECV] = 100 + LONG_MESSAGE,
		   [WEFT_STAT_ATOMIC] = 4 * 8 },
};

static void mixed_work(const struct area *area)
{
	for (int i = 0; i < 3; i++)
		OK(weft_read(ctx, area->remote, 0, part(area, 1000)));
	for (int i = 0; i < 5; i++)
		OK(weft_write(ctx, area->remote, 0, part(area, 700)));
	for (int i = 0; i < 4; i++)
		OK(weft_fetch_add(ctx, area->remote, 0, 8, 1, NULL));
	exchange(ep, 100);
	exchange(ep, LONG_MESSAGE);
	pair_barrier();
}

/* A link outlives a test, so only differences are exact. */
ENDPOINT_TEST(every_scope_counts_operations_and_bytes_by_type)
{
	struct weft_stats before[ARRAY_SIZE(scopes)], after;
	struct area area = share(PAGE, ALL_RIGHTS);

	for (size_t i = 0; i < ARRAY_SIZE(scopes); i++)
		before[i] = scopes[i]();
	mixed_work(&area);
	for (size_t i = 0; i < ARRAY_SIZE(scopes); i++) {
		after = scopes[i]();
		for (int type = 0; type < WEFT_STAT_TYPES; type++) {
			ASSERT_EQ(mixed.ops[type], after.ops[type] - before[i].ops[type])
			TH_LOG("scope %zu, type %d", i + 1, type);
			ASSERT_EQ(mixed.bytes[type], after.bytes[type] - before[i].bytes[type])
			TH_LOG("scope %zu, type %d", i + 1, type);
		}
		ASSERT_EQ(before[i].errors, after.errors);
	}
}

ENDPOINT_TEST(endpoints_count_apart_and_the_context_counts_all)
{
	weft_handle second = connect_pair();
	uint64_t others = of_context().ops[WEFT_STAT_OTHER];

	exchange(ep, 10);
	exchange(second, 300);
	START(1, nop);
	SUCCEEDS(1);
	ASSERT_EQ(10, of_endpoint().bytes[WEFT_STAT_SEND]);
	ASSERT_EQ(300, ASK(ENDPOINT, .endpoint = second).stats.bytes[WEFT_STAT_SEND]);
	ASSERT_EQ(others + 1, of_context().ops[WEFT_STAT_OTHER]);
	pair_barrier();
	OK(weft_close(ctx, second));
	ASSERT_EQ(-ENOENT, TRY(ENDPOINT, .endpoint = second));
	ASSERT_EQ(310, of_context().bytes[WEFT_STAT_RECV]);
}

ENDPOINT_TEST(a_failure_counts_as_an_error_and_as_nothing_else)
{
	uint64_t link_errors = of_link().errors;
	char byte;

	START(1, recv, ep, weft_ptr(&byte, 1));
	OK(weft_cancel(ctx, 1));
	ENDS(1, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
	FAILS(weft_send(ctx, ep + 1000, NOTHING), WEFT_R_HANDLE);
	ASSERT_EQ(2, of_context().errors);
	ASSERT_EQ(1, of_endpoint().errors);
	ASSERT_EQ(link_errors + 1, of_link().errors);
	ASSERT_EQ(0, of_context().ops[WEFT_STAT_RECV] + of_context().ops[WEFT_STAT_SEND]);
	ASSERT_EQ(0, of_context().latency_max);
}

static void check_latencies(struct weft_stats stats, uint64_t slowest_seen)
{
	ASSERT_LT(0, stats.latency_p50);
	ASSERT_LE(stats.latency_p50, stats.latency_p90);
	ASSERT_LE(stats.latency_p90, stats.latency_p99);
	ASSERT_LE(stats.latency_p99, stats.latency_max + stats.latency_max / 4);
	ASSERT_LT(0, stats.latency_mean);
	ASSERT_LE(stats.latency_mean, stats.latency_max);
	ASSERT_LE(stats.latency_max, slowest_seen);
}

/* Node 1 makes nine reads, and a send that node 0 holds up for longer than all of them. */
ENDPOINT_TEST(latencies_are_ordered_and_show_one_slow_request)
{
	struct area area = share(PAGE, ALL_RIGHTS);
	uint64_t start = now_ns(), reads, held;

	if (!pair_rank()) {
		pair_barrier();
		OK(weft_recv(ctx, ep, whole(&area), NULL));
		return;
	}
	for (int i = 0; i < 9; i++)
		OK(weft_read(ctx, area.remote, 0, part(&area, 8)));
	reads = now_ns() - start;
	QUEUE(1, send, ep, part(&area, 8))->flags = WEFT_SQE_SYNC;
	OK(weft_submit(ctx));
	held = 2 * reads / NSEC_PER_MSEC + 1;
	sleep_ms(held);
	pair_barrier();
	SUCCEEDS(1);

	check_latencies(of_context(), now_ns() - start);
	check_latencies(of_endpoint(), now_ns() - start);
	check_latencies(of_link(), UINT64_MAX);
	ASSERT_LE(of_endpoint().latency_p50, reads + reads / 4);
	ASSERT_GE(of_endpoint().latency_p99, held * NSEC_PER_MSEC);
	ASSERT_GE(of_endpoint().latency_mean, of_endpoint().latency_max / 10);
}

static bool writes_and_has_bandwidth(const struct area *area, size_t scope)
{
	OK(weft_write(ctx, area->remote, 0, whole(area)));
	return scopes[scope]().bandwidth;
}

ENDPOINT_TEST(bandwidth_rises_and_falls_and_the_peak_stays)
{
	struct area area = share(4 * PAGE, ALL_RIGHTS);
	struct weft_stats busy;

	ASSERT_EQ(0, of_endpoint().peak_bandwidth);
	for (size_t i = 0; i < ARRAY_SIZE(scopes); i++)
		EVENTUALLY(writes_and_has_bandwidth(&area, i));
	pair_barrier();
	for (size_t i = 0; i < ARRAY_SIZE(scopes); i++) {
		busy = scopes[i]();
		ASSERT_LE(busy.bandwidth, busy.peak_bandwidth);
		EVENTUALLY(!scopes[i]().bandwidth);
		ASSERT_LT(0, busy.peak_bandwidth);
		ASSERT_LE(busy.peak_bandwidth, scopes[i]().peak_bandwidth);
	}
	/* No more than all the bytes in a tenth of a second */
	ASSERT_LE(of_endpoint().peak_bandwidth, 10 * of_endpoint().bytes[WEFT_STAT_WRITE]);
}

NODE_TEST(uptime_follows_the_clock)
{
	uint64_t start = now_ns(), before;

	renew_context();
	ep = connect_pair();
	for (size_t i = 0; i < ARRAY_SIZE(scopes); i++) {
		before = scopes[i]().uptime;
		sleep_ms(50);
		ASSERT_GE(scopes[i]().uptime, before + 50 * NSEC_PER_MSEC);
	}
	before = of_context().uptime;
	ASSERT_LE(before, now_ns() - start);
	before = of_endpoint().uptime;
	ASSERT_LT(before, of_context().uptime);
}

ENDPOINT_TEST(cpu_time_grows_with_work_and_not_with_sleep)
{
	struct area area = share(PAGE, ALL_RIGHTS);
	uint64_t context = of_context().cpu_time, link = of_link().cpu_time;

	mixed_work(&area);
	ASSERT_GT(of_context().cpu_time, context);
	ASSERT_GT(of_link().cpu_time, link);
	ASSERT_EQ(0, of_endpoint().cpu_time);

	renew_context();
	START(1, nop);
	SUCCEEDS(1);
	context = of_context().cpu_time;
	sleep_ms(100);
	ASSERT_EQ(context, of_context().cpu_time);
}

ENDPOINT_TEST(each_is_described_and_found_by_stepping)
{
	struct weft_stats_arg own = ASK(CONTEXT), first, link;
	struct weft_endpoint_arg endpoint;
	weft_handle second = connect_pair();

	ASSERT_EQ(getpid(), own.pid);
	ASSERT_EQ(0, own.uid);
	ASSERT_STREQ("stat_test", own.command);
	ASSERT_EQ(own.context,
		  ASK(CONTEXT, .arg.flags = WEFT_STATS_NEXT, .context = own.context - 1).context);

	first = ASK(ENDPOINT, .arg.flags = WEFT_STATS_NEXT, .context = own.context);
	ASSERT_EQ(ep, first.endpoint);
	ASSERT_EQ(second, ASK(ENDPOINT, .arg.flags = WEFT_STATS_NEXT, .endpoint = ep).endpoint);
	ASSERT_EQ(-ENOENT, TRY(ENDPOINT, .arg.flags = WEFT_STATS_NEXT, .endpoint = second));

	OK(weft_query_endpoint(ctx, ep, &endpoint));
	link = ASK(LINK, .arg.flags = WEFT_STATS_NEXT, .link = first.link - 1);
	ASSERT_EQ(first.link, link.link);
	ASSERT_EQ(WEFT_PATH_RDMA, first.path);
	ASSERT_STREQ(SERVICE, first.peer.service);
	ASSERT_STREQ(rdma_device(), first.device);
	ASSERT_STREQ(rdma_device(), link.device);
	ASSERT_EQ(0, memcmp(endpoint.peer.ip, first.peer.ip, sizeof(first.peer.ip)));
	ASSERT_EQ(0, memcmp(endpoint.peer.ip, link.peer.ip, sizeof(link.peer.ip)));

	FAILS(try_query((struct weft_stats_arg){ .scope = WEFT_SCOPE_RAIL + 1 }), WEFT_R_VALUE);
	FAILS(TRY(CONTEXT, .arg.flags = 2), WEFT_R_FLAGS);
}

ENDPOINT_TEST(a_rail_is_described_and_counts_the_writes_over_it)
{
	struct weft_stats_arg link = ASK(LINK, .link = ASK(ENDPOINT, .endpoint = ep).link), rail;
	struct area area = share(16 * PAGE, ALL_RIGHTS);
	uint64_t before = ASK(RAIL, .link = link.link, .rail = 1).rail_stats.bytes;

	OK(weft_write(ctx, area.remote, 0, whole(&area)));
	rail = ASK(RAIL, .arg.flags = WEFT_STATS_NEXT, .link = link.link);
	ASSERT_EQ(1, rail.rail);
	ASSERT_EQ(before + area.len, rail.rail_stats.bytes);
	ASSERT_LT(0, rail.rail_stats.window);
	ASSERT_GE(1000, rail.rail_stats.utilization);
	ASSERT_STREQ(rdma_device(), rail.device);
	ASSERT_EQ(0, memcmp(link.peer.ip, rail.peer.ip, sizeof(link.peer.ip)));
	ASSERT_EQ(-ENOENT, TRY(RAIL, .arg.flags = WEFT_STATS_NEXT, .link = link.link, .rail = 1));
	ASSERT_EQ(-ENOENT, TRY(RAIL, .link = UINT32_MAX, .rail = 1));
	pair_barrier();
}

/* Each statement of @python holds, where "report" is what weft stat --json gives. */
static void check_json(const char *python)
{
	shell("weft stat --json | python3 -IS -c 'import json, sys\nreport = json.load(sys.stdin)\n"
	      "ours = [p for p in report[\"processes\"] if p[\"pid\"] == %d]\n%s'",
	      getpid(), python);
}

static void look_as_nobody(struct weft_stats_arg roots)
{
	uint32_t own;

	drop_privileges(8 * MIB);
	ctx = new_context();
	own = ASK(CONTEXT).context;
	ASSERT_EQ(NOBODY, ASK(CONTEXT).uid);
	FAILS(TRY(CONTEXT, .context = roots.context), WEFT_R_NOT_FOUND);
	FAILS(TRY(ENDPOINT, .context = roots.context, .endpoint = ep), WEFT_R_NOT_FOUND);
	FAILS(TRY(LINK, .link = roots.link), WEFT_R_NOT_FOUND);
	FAILS(TRY(LINK, .arg.flags = WEFT_STATS_NEXT), WEFT_R_NOT_FOUND);
	FAILS(TRY(RAIL, .link = roots.link, .rail = 1), WEFT_R_NOT_FOUND);
	ASSERT_EQ(own, ASK(CONTEXT, .arg.flags = WEFT_STATS_NEXT).context);
	FAILS(TRY(CONTEXT, .arg.flags = WEFT_STATS_NEXT, .context = own), WEFT_R_NOT_FOUND);
	check_json("assert len(ours) == 1 and ours == report[\"processes\"], report\n"
		   "assert not report[\"links\"], report");
}

ENDPOINT_TEST(a_user_sees_only_their_own_and_root_sees_all)
{
	struct weft_stats_arg own = ASK(ENDPOINT, .context = ASK(CONTEXT).context, .endpoint = ep);
	pid_t child = spawn();
	int status;

	if (!child) {
		look_as_nobody(own);
		MUST(!raise(SIGSTOP));
		_exit(0);
	}
	ASSERT_EQ(child, waitpid(child, &status, WUNTRACED));
	ASSERT_TRUE(WIFSTOPPED(status));
	own = ASK(CONTEXT, .arg.flags = WEFT_STATS_NEXT, .context = own.context);
	ASSERT_EQ(child, own.pid);
	ASSERT_EQ(NOBODY, own.uid);
	kill(child, SIGCONT);
	ASSERT_EQ(0, child_status(child));
}

ENDPOINT_TEST(the_tool_gives_the_counts_as_json)
{
	struct area area = share(PAGE, ALL_RIGHTS);
	struct weft *second = new_context();

	mixed_work(&area);
	check_json(
		"assert ours == report[\"processes\"], report\n"
		"(process,) = ours\n"
		"busy, idle = process[\"contexts\"]\n"
		"(endpoint,) = busy[\"endpoints\"]\n"
		"assert not idle[\"endpoints\"] and not any(idle[\"ops\"].values()), idle\n"
		"for row in busy, endpoint:\n"
		"  assert (row[\"ops\"][\"write\"], row[\"bytes\"][\"read\"]) == (5, 3000), row\n"
		"  assert 0 < row[\"latency_ns\"][\"max\"] < row[\"uptime_ns\"], row\n"
		"(link,) = [k for k in report[\"links\"] if k[\"link\"] == endpoint[\"link\"]]\n"
		"assert link[\"peer\"] == endpoint[\"peer\"] in (\"10.77.0.1\", \"10.77.0.2\")\n"
		"(rail,) = link[\"rails\"]\n"
		"assert rail[\"source\"] != rail[\"peer\"] == link[\"peer\"], rail\n"
		"assert rail[\"state\"] == \"up\" and rail[\"device\"] == link[\"device\"], rail\n"
		"assert rail[\"bytes\"] >= 6500 and 0 <= rail[\"utilization\"] <= 1, rail\n"
		"assert (endpoint[\"path\"], endpoint[\"service\"]) == (\"rdma\", \"" SERVICE
		"\")");
	ASSERT_STREQ("3\n", shell("weft stat --json --count 3 --interval 0.01 | wc -l"));
	weft_exit(second);
}

ENDPOINT_TEST(the_tool_gives_one_table_to_a_pipe)
{
	const char *table;
	char text[128];

	exchange(ep, 3 * KIB);
	table = shell("weft stat");
	snprintf(text, sizeof(text), "\nprocess %d stat_test, user root\n context %u ", getpid(),
		 ASK(CONTEXT).context);
	CONTAINS(table, text);
	snprintf(text, sizeof(text), "\n  endpoint %-5u %6llu   6.0K      0 ", ep,
		 2 + of_endpoint().ops[WEFT_STAT_OTHER]);
	CONTAINS(table, text);
	snprintf(text, sizeof(text), "10.77.0.%d, service " SERVICE ", link %u\n", 2 - pair_rank(),
		 ASK(ENDPOINT, .endpoint = ep).link);
	CONTAINS(table, text);
	CONTAINS(table, "\nlink ");
	snprintf(text, sizeof(text), "\nrail %u.1 ", ASK(ENDPOINT, .endpoint = ep).link);
	CONTAINS(table, text);
	snprintf(text, sizeof(text), "  10.77.0.%d to 10.77.0.%d, %s\n", 1 + pair_rank(),
		 2 - pair_rank(), rdma_device());
	CONTAINS(table, text);
	ASSERT_EQ(NULL, strchr(table, '\033'));
	ASSERT_EQ(NULL, strstr(table, " weft, user"));
}

NODE_TEST(the_tool_escapes_the_name_of_a_process)
{
	MUST(!prctl(PR_SET_NAME, ODD_NAME));
	renew_context();
	CONTAINS(shell("weft stat"), " a\"\\x5c\\x1b[2J\\x0a\\xff, user root\n");
	check_json("assert ours[0][\"command\"] == \"a\\\"\\\\\\x1b[2J\\n\\xff\", ours");
}

NODE_TEST(the_tool_redraws_on_a_terminal_until_it_is_interrupted)
{
	struct winsize size = { .ws_row = 24, .ws_col = 80 };
	int master, terminal, frames = 0;
	char *line = NULL;
	size_t room = 0;
	FILE *screen;
	pid_t tool;

	MUST(!openpty(&master, &terminal, NULL, NULL, &size));
	tool = spawn();
	if (!tool) {
		MUST(dup2(terminal, STDOUT_FILENO) >= 0 && signal(SIGINT, SIG_DFL) != SIG_ERR);
		MUST(!execlp("weft", "weft", "stat", "--interval", "0.01", NULL));
	}
	close(terminal);
	screen = fdopen(master, "r");
	while (frames < 3) {
		MUST(screen && getline(&line, &room, screen) > 0);
		frames += !strncmp(line, "\033[H\033[J", 6) && strstr(line, "UPTIME");
	}
	kill(tool, SIGINT);
	ASSERT_EQ(128 + SIGINT, child_status(tool));
	free(line);
	fclose(screen);
}

TEST_HARNESS_MAIN
