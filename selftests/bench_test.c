// SPDX-License-Identifier: GPL-2.0
/* The bandwidth benchmarks of messages run and check their data. No figure is judged. */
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

TEST_HARNESS_MAIN
