// SPDX-License-Identifier: GPL-2.0
/* The limits of a user and of a cgroup. Those that take long to reach are in soak_test. */
#include "lib/fixture.h"
#include "lib/network.h"
#include "lib/raw.h"

#define CGROUPS "/sys/fs/cgroup"

/* Run @fill as another user, in a child that then keeps what it has. */
static pid_t hold_as_nobody(void (*fill)(void))
{
	pid_t child = spawn();

	if (!child) {
		drop_privileges(8 * MIB);
		fill();
		raise(SIGSTOP);
		_exit(0);
	}
	await_stop(child);
	return child;
}

static void release(pid_t child)
{
	kill(child, SIGCONT);
	ASSERT_EQ(0, child_status(child));
}

#define CONTEXTS 3

static void take_all_contexts(void)
{
	int fd = open_device();

	for (int i = 0; i < CONTEXTS; i++)
		ctx = new_context();
	DETAILS_OF(REFUSED(fd, WEFT_IOC_SETUP, &ARG(weft_setup_arg), WEFT_R_LIMIT),
		   WEFT_LIMIT_CONTEXTS, CONTEXTS);
	renew_context();
}

SOLO_TEST(user_past_its_contexts_is_refused_and_another_is_not)
{
	pid_t child;

	set_parameter("user_contexts", CONTEXTS);
	child = hold_as_nobody(take_all_contexts);
	renew_context();
	release(child);
	/* An exit gives them back. */
	release(hold_as_nobody(take_all_contexts));
}

/* More than the module has workers for */
#define DEAD_LINKS 300

static void dial_nowhere(void)
{
	static struct weft_address addresses[DEAD_LINKS];
	char text[64];

	ctx = new_context();
	for (int i = 1; i < DEAD_LINKS; i++) {
		snprintf(text, sizeof(text), "[fd77::dead:%x]:" SERVICE, i);
		OK(weft_resolve(ctx, text, &addresses[i]));
		START(i, connect, &addresses[i]);
	}
	/* It waits behind the others, and the other user finds it there. */
	OK(weft_resolve(ctx, peer_service("nothing"), &addresses[0]));
	START(0, connect, &addresses[0]);
	FAILS(weft_connect(ctx, "[fd77::dead:ffff]:" SERVICE, NULL), WEFT_R_LIMIT);
	DETAILS(WEFT_LIMIT_USER_LINKS, DEAD_LINKS);
}

RDMA_NODE_TEST(user_who_dials_dead_addresses_up_to_its_limit_holds_up_no_other)
{
	const char *retry = "/proc/sys/net/ipv6/neigh/eth0/retrans_time_ms";
	pid_t child;

	drop_links();
	set_parameter("user_links", DEAD_LINKS);
	/* None of them gives up while the test lasts. */
	set_parameter("peer_timeout_ms", 4 * patience_ms());
	undo_later("echo %" PRId64 " >%s; ip neigh flush to fd77::dead:0/112",
		   file_number(retry, ""), retry);
	write_number(retry, patience_ms());
	child = pair_rank() ? hold_as_nobody(dial_nowhere) : 0;

	ep = connect_pair();
	exchange(ep, 64 * KIB);
	if (child)
		release(child);
	renew_context();
	drop_links();
}

static char cgroup[64];

/* This process, with a new context. The two sides may be on one node. */
static void enter_cgroup(void)
{
	snprintf(cgroup, sizeof(cgroup), CGROUPS "/limit%d", pair_rank());
	shell("echo +memory +rdma >" CGROUPS "/cgroup.subtree_control && mkdir %1$s && "
	      "echo %2$d >%1$s/cgroup.procs",
	      cgroup, getpid());
	undo_later("timeout %d sh -c 'until rmdir %s; do sleep 0.1; done'", patience_ms() / 1000,
		   cgroup);
	renew_context();
}

static const char *control(const char *name)
{
	static char path[128];

	snprintf(path, sizeof(path), "%s/%s", cgroup, name);
	return path;
}

static long kernel_bytes(void)
{
	return file_number(control("memory.stat"), "\nkernel ");
}

#define IMPORTS scaled(3000, 1000)
#define BATCH 100

static void import_often(const struct weft_token *token)
{
	for (size_t done = 0; done < IMPORTS; done += BATCH) {
		for (int i = 0; i < BATCH; i++)
			QUEUE(1, import, ep, token);
		for (int i = 0; i < BATCH; i++)
			SUCCEEDS(1);
	}
}

/* The owner makes no call meanwhile, so none of it is allocated by its own thread. */
RDMA_NODE_TEST(owners_cgroup_pays_for_what_importers_make_it_keep)
{
	struct weft_token token;
	struct area area;
	long before = 0;

	if (!pair_rank())
		enter_cgroup();
	ep = connect_pair();
	area = share(PAGE, WEFT_READ);
	token = peer_token(&area);
	if (!pair_rank())
		before = kernel_bytes();
	pair_barrier();
	if (pair_rank())
		import_often(&token);
	pair_barrier();
	if (!pair_rank())
		EVENTUALLY(kernel_bytes() > before + 200 * IMPORTS);
	pair_barrier();
}

#define FLOODED 24
#define EAGER_LEN 8000

static void flood(const weft_handle *endpoints)
{
	static char data[EAGER_LEN];

	for (int i = 0; i < FLOODED; i++) {
		for (int sent = 0; sent < 30; sent++)
			OK(weft_send(ctx, endpoints[i], weft_ptr(data, sizeof(data))));
		/* The answer shows that all have arrived, and that the endpoint is alive. */
		FAILS(weft_lookup(ctx, endpoints[i], "nothing", NULL, NULL), WEFT_R_NO_NAME);
	}
}

/* A stopped child takes the flood, in a cgroup with room for a part of it. */
static pid_t start_cramped_receiver(void)
{
	pid_t child = spawn();

	if (!child) {
		enter_cgroup();
		OK(weft_listen(ctx, "cramped", NULL));
		raise(SIGSTOP);
		_exit(0);
	}
	await_stop(child);
	snprintf(cgroup, sizeof(cgroup), CGROUPS "/limit%d", pair_rank());
	write_number(control("memory.max"), file_number(control("memory.current"), "") + MIB);
	return child;
}

RDMA_ENDPOINT_TEST(full_cgroup_pays_for_a_flood_takes_no_new_caller_and_kills_nobody)
{
	weft_handle endpoints[FLOODED] = {};
	pid_t child = pair_rank() ? 0 : start_cramped_receiver();

	pair_barrier();
	for (int i = 0; pair_rank() && i < FLOODED; i++)
		OK(weft_connect(ctx, peer_service("cramped"), &endpoints[i]));
	if (pair_rank()) {
		flood(endpoints);
		/* Each overdraft leaves part of a page, which may still hold an endpoint. */
		EVENTUALLY(weft_connect(ctx, peer_service("cramped"), NULL));
		ASSERT_EQ(WEFT_R_PEER_RESOURCES, weft_last_status(ctx)->reason);
	}
	exchange(ep, 64 * KIB);
	if (pair_rank())
		return;
	ASSERT_EQ(0, file_number(control("memory.events"), "oom_kill "));
	ASSERT_LT(FLOODED * 30 * EAGER_LEN, file_number(control("memory.current"), ""));
	write_number(control("memory.max"), GIB);
	release(child);
}

static long registrations(void)
{
	return file_number(control("rdma.current"), "hca_object=");
}

static size_t enter_rdma_cgroup(int most)
{
	struct weft_device_arg device = ARG(weft_device_arg);

	enter_cgroup();
	shell("echo %s hca_object=%d >%s", rdma_device(), most, control("rdma.max"));
	/* Linux keeps a limit past its cgroup's removal, and oopses when the device goes. */
	undo_later("echo %s hca_object=max >%s", rdma_device(), control("rdma.max"));
	ACCEPTED(weft_fd(ctx), WEFT_IOC_DEVICE, &device);
	return device.key_size;
}

RDMA_SOLO_TEST(grants_and_quotas_count_against_the_rdma_cgroup)
{
	size_t key_size = enter_rdma_cgroup(3);
	struct area area = new_area(2 * key_size);
	weft_handle second;

	OK(weft_grant(ctx, area.region, 0, area.len, WEFT_READ, &area.grant, &area.token));
	ASSERT_EQ(2, registrations());
	FAILS(weft_grant(ctx, area.region, 0, area.len, WEFT_READ, &second, &area.token),
	      WEFT_R_CGROUP);
	DETAILS(2, 1);
	SAYS("rdma.max");
	FAILS(weft_lend(ctx, 2 * key_size, 0, NULL), WEFT_R_CGROUP);
	ASSERT_EQ(2, registrations());

	OK(weft_close(ctx, area.grant));
	OK(weft_lend(ctx, 2 * key_size, 0, NULL));
	ASSERT_EQ(2, registrations());
	OK(weft_lend(ctx, 3 * key_size, 0, NULL));
	OK(weft_lend(ctx, key_size, 0, NULL));
	ASSERT_EQ(1, registrations());
	/* The file stays open. */
	MUST(dup(weft_fd(ctx)) >= 0);
	renew_context();
	ASSERT_EQ(0, registrations());
}

RDMA_NODE_TEST(grant_that_is_charged_for_a_device_outlives_it)
{
	struct area area;

	drop_links();
	enter_rdma_cgroup(1);
	area = new_area(PAGE);
	OK(weft_grant(ctx, area.region, 0, area.len, WEFT_READ, &area.grant, &area.token));
	ASSERT_EQ(1, registrations());
	cause_fault(DELETED_DEVICE, 0);
	undo_last();
	OK(weft_close(ctx, area.grant));
	ASSERT_EQ(0, registrations());
}

TEST_HARNESS_MAIN
