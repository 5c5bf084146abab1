/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each test runs on both nodes at once, holds the code of both, and passes if
 * it passes on both. NODE_TEST() starts with a context in ctx; ENDPOINT_TEST()
 * also with ep, which node 1 dialled.
 */
#ifndef SELFTESTS_FIXTURE_H
#define SELFTESTS_FIXTURE_H

#include <signal.h>

#include <kselftest_harness.h>

#include "client.h"
#include "node.h"
#include "pair.h"

#define TIME_LIMIT_S (patience_ms() / 1000 * 5)

#define NODE_TEST(name) PAIRED_TEST(name, false)
#define ENDPOINT_TEST(name) PAIRED_TEST(name, true)

#define PAIRED_TEST(name, connected)                 \
	static void name(void);                      \
	TEST_F_TIMEOUT(weft, name, 2 * TIME_LIMIT_S) \
	{                                            \
		run_test(name, connected);           \
	}                                            \
	static void name(void)

/* What the harness's assertions look for. Here they find it in any function. */
static struct __test_metadata *_metadata;

static void set_current_test(struct __test_metadata *test)
{
	_metadata = test;
}

FIXTURE(weft)
{
	struct undo_log undo;
};

FIXTURE_SETUP(weft)
{
	set_current_test(_metadata);
	undo_use(&self->undo);
}

/* Runs in the test's parent, so also after a crash. */
FIXTURE_TEARDOWN_PARENT(weft)
{
	/* The harness gives each test a process group: end what it left behind. */
	signal(SIGTERM, SIG_IGN);
	kill(0, SIGTERM);
	kill(0, SIGCONT);
	signal(SIGTERM, SIG_DFL);

	undo_use(&self->undo);
	undo_all();
}

static void run_test(void (*test)(void), bool connected)
{
	/* Comes before the harness's own time limit, which skips the teardown. */
	alarm(TIME_LIMIT_S);
	pair_open(_metadata->name);
	ctx = new_context();
	if (connected)
		ep = connect_pair();
	test();
	ASSERT_FALSE(stray_completion());
	pair_close();
}

#endif
