// SPDX-License-Identifier: GPL-2.0
/* The benchmarks of messages and collectives run and check their data. No figure is judged. */
#include "lib/fixture.h"

static void gives_a_figure(const char *host, const char *name)
{
	const char *output = shell("weft bench --iters 10 --size %zu %s:" SERVICE " %s",
				   scaled(MIB, 64 * KIB), host, name);

	CONTAINS(output, name);
	CONTAINS(output, "MiB/s");
	ASSERT_TRUE(strtod(output + strlen(name), NULL) > 0);
}

NODE_TEST(plain_bw_runs_under_the_default_memlock_limit)
{
	drop_privileges(8 * MIB);
	if (pair_rank())
		gives_a_figure("node0", "plain_bw");
	else
		shell("weft bench --listen " SERVICE);
}

NODE_TEST(local_bw_runs_on_one_node)
{
	pid_t server = shell_start("exec weft bench --listen " SERVICE);

	gives_a_figure("localhost", "local_bw");
	ASSERT_EQ(0, child_status(server));
}

NODE_TEST(local_bw_is_refused_between_nodes)
{
	CONTAINS(shell("! weft bench %s 2>&1",
		       pair_rank() ? "node0:" SERVICE " local_bw" : "--listen " SERVICE),
		 "local_bw needs the same-node path");
}

SOLO_TEST(server_ignores_other_clients_and_serves_each_of_its_own_in_turn)
{
	pid_t server = shell_start("exec weft bench --listen " SERVICE), clients[2];
	weft_handle silent;

	EVENTUALLY(!weft_connect(ctx, "localhost:" SERVICE, &silent));
	CONTAINS(shell("! weft send /dev/null localhost:" SERVICE " 2>&1"), "send goes with recv");
	/* The one that waits must not be counted among the other's connections. */
	for (int i = 0; i < 2; i++)
		clients[i] = shell_start("exec weft bench --timeout 600 localhost:" SERVICE
					 " connect");
	ASSERT_EQ(0, child_status(server));
	shell("weft bench --listen " SERVICE);
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, child_status(clients[i]));
}

/* The tool checks the elements itself. Returns its output, which only rank 0 has. */
static const char *bench_collective(const char *name, const char *options)
{
	const char *output = shell("weft bench %s --timeout %d %s", name, patience_ms() / 1000,
				   options);

	ASSERT_EQ(pair_rank() == 0, *output != '\0');
	return output;
}

NODE_TEST(allreduce_covers_its_default_sizes_under_the_default_memlock_limit)
{
	static const char *const modes[] = { "--iters 1", "--iters 1 --regions" };

	drop_privileges(8 * MIB);
	for (int i = 0; i < 2; i++) {
		const char *output = bench_collective("allreduce", modes[i]);

		if (!pair_rank())
			CONTAINS(output, " 2097152       524288 ");
	}
}

static double number_after(const char *json, const char *key)
{
	CONTAINS(json, key);
	return strtod(strstr(json, key) + strlen(key), NULL);
}

/* As far as it was printed */
static bool is_near(const char *json, const char *key, double expected)
{
	double found = number_after(json, key);

	return found >= expected * 0.999 && found <= expected * 1.001;
}

NODE_TEST(each_collective_gives_the_figures_of_nccl_tests)
{
	static const struct {
		const char *name;
		const char *options;
		long size;
		double bus_share; /* with two ranks */
	} cases[] = {
		{ "allreduce", "--size 20001 --type bfloat16 --op avg --overlap", 20000, 1 },
		{ "allgather", "--size 20001 --type uint8 --in-place", 20000, 0.5 },
		{ "reducescatter", "--size 20001 --type int64 --op min --in-place", 20000, 0.5 },
		{ "broadcast", "--size 20001 --root 1 --regions", 20000, 1 },
		{ "reduce", "--size 20001 --type float16 --op prod --root 1", 20000, 1 },
		{ "gather", "--size 1 --type float64", 16, 0.5 },
		{ "scatter", "--size 20001 --root 1 --in-place --regions", 20000, 0.5 },
		{ "alltoall", "--size 20001 --in-place", 20000, 0.5 },
		{ "barrier", "", 0, 0 },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		char options[128];
		const char *json;
		double algbw;

		snprintf(options, sizeof(options), "--json --iters 2 %s", cases[i].options);
		json = bench_collective(cases[i].name, options);
		if (pair_rank())
			continue;
		algbw = (double)cases[i].size / number_after(json, "\"value\":") / 1000;
		ASSERT_EQ(cases[i].size, (long)number_after(json, "\"size\":"));
		ASSERT_TRUE(is_near(json, "\"algbw\":", algbw));
		ASSERT_TRUE(is_near(json, "\"busbw\":", algbw * cases[i].bus_share));
		CONTAINS(json, "\"wrong\": 0");
	}
}

TEST_HARNESS_MAIN
