/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each test runs on both nodes at once, holds the code of both, and passes if
 * it passes on both. NODE_TEST() starts with a context in ctx; ENDPOINT_TEST()
 * also with ep, which node 1 dialled.
 *
 * In a cluster of one node the two sides are two processes there, and use the
 * same-node path. Tests that cannot do so are in the fixture "rdma", which
 * "-F rdma" leaves out.
 */
#ifndef SELFTESTS_FIXTURE_H
#define SELFTESTS_FIXTURE_H

#include <signal.h>

#include <kselftest_harness.h>

#include "client.h"
#include "node.h"
#include "pair.h"

#define TIME_LIMIT_S (patience_ms() / 1000 * 5)

#define NODE_TEST(name) TEST_IN(weft, name, 0)
#define ENDPOINT_TEST(name) TEST_IN(weft, name, TEST_CONNECTED)
#define RDMA_NODE_TEST(name) TEST_IN(rdma, name, 0)
#define RDMA_ENDPOINT_TEST(name) TEST_IN(rdma, name, TEST_CONNECTED)
/* Each node by itself: with two connected processes, or with one process */
#define SAME_NODE_TEST(name) TEST_IN(weft, name, TEST_CONNECTED | TEST_FORKED)
#define SOLO_TEST(name) TEST_IN(weft, name, TEST_SOLO)
#define RDMA_SOLO_TEST(name) TEST_IN(rdma, name, TEST_SOLO)

enum {
	TEST_CONNECTED = 1,
	TEST_FORKED = 2,
	TEST_SOLO = 4,
};

#define TEST_IN(fixture, name, how)                     \
	static void name(void);                         \
	TEST_F_TIMEOUT(fixture, name, 2 * TIME_LIMIT_S) \
	{                                               \
		run_test(name, how);                    \
	}                                               \
	static void name(void)

/* What the harness's assertions look for. Here they find it in any function. */
static struct __test_metadata *_metadata;

static void set_current_test(struct __test_metadata *test)
{
	_metadata = test;
}

/* Runs in the test's parent, so also after a crash. */
static void clean_up(struct undo_log *undo)
{
	/* The harness gives each test a process group: end what it left behind. */
	signal(SIGTERM, SIG_IGN);
	kill(0, SIGTERM);
	kill(0, SIGCONT);
	signal(SIGTERM, SIG_DFL);

	undo_use(undo);
	undo_all();
}

#define DEFINE_FIXTURE(name)                 \
	FIXTURE(name)                        \
	{                                    \
		struct undo_log undo;        \
	};                                   \
	FIXTURE_SETUP(name)                  \
	{                                    \
		set_current_test(_metadata); \
		undo_use(&self->undo);       \
	}                                    \
	FIXTURE_TEARDOWN_PARENT(name)        \
	{                                    \
		clean_up(&self->undo);       \
	}

DEFINE_FIXTURE(weft)
DEFINE_FIXTURE(rdma)

static void meet_other_side(unsigned int how)
{
	const char *nodes = getenv("WORLD_SIZE");

	if (how & TEST_FORKED || (nodes && !strcmp(nodes, "1")))
		pair_fork();
	else
		pair_open(_metadata->name);
}

static void run_test(void (*test)(void), unsigned int how)
{
	/* Comes before the harness's own time limit, which skips the teardown. */
	alarm(TIME_LIMIT_S);
	if (!(how & TEST_SOLO))
		meet_other_side(how);
	ctx = new_context();
	if (how & TEST_CONNECTED)
		ep = connect_pair();
	test();
	ASSERT_FALSE(stray_completion());
	if (!(how & TEST_SOLO))
		pair_close();
}

#endif
