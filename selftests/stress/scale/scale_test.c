// SPDX-License-Identifier: GPL-2.0
/*
 * Two nodes with one rail. WEFT_SCALE=1 also prints sizes and times.
 *
 * All that is made stays until the last size is taken, since the kernel frees
 * some memory late, and that would be taken off the next size.
 */
#include "lib/fixture.h"
#include "footprint.h"
#include "team.h"
#include "timing.h"

/* Other users of the kernel's memory may move a difference by this much. */
#define NOISE (256 * (long)KIB)
/* No object is smaller, so a measure that gives less is blind. */
#define LEAST_SIZE 64
#define TEAM_ENDPOINTS 16
#define CLUSTER 1024L

struct sizes {
	long link, driver, context, endpoint;
};

#define REPORT(...)                                          \
	do {                                                 \
		if (env_flag("WEFT_SCALE"))                  \
			dprintf(STDOUT_FILENO, __VA_ARGS__); \
	} while (0)

/* Both nodes. Neither goes on while the other looks. */
static long bytes_at_rest(void)
{
	long bytes = kernel_bytes();

	pair_barrier();
	return bytes;
}

static void measure_link(struct sizes *sizes)
{
	long before;

	drop_links();
	kernel_tidy();
	sizes->driver = -driver_bytes();
	before = bytes_at_rest();
	ep = connect_pair();
	sizes->link = bytes_at_rest() - before;
	sizes->driver += driver_bytes();
}

static void start_processes(struct team *team, struct sizes *sizes)
{
	long before;

	team_fork(team, &endpoints, MAX_TEAM, SERVER_IP);
	before = bytes_at_rest();
	team_step(team, &open_step, (struct range){});
	sizes->context = (bytes_at_rest() - before) / MAX_TEAM;
	team_connect(team, TEAM_ENDPOINTS);
	team_grow(team, TEAM_ENDPOINTS);
}

/* Adds to @bytes what each stage took. */
static void grow_measured(struct team *team, unsigned int objects, long *bytes)
{
	long before = bytes_at_rest(), after;

	for (int stage = 0; team->kind->add[stage].name; stage++, before = after) {
		team_stage(team, &team->kind->add[stage], objects);
		after = bytes_at_rest();
		bytes[stage] += after - before;
	}
	team->objects = objects;
}

static void check_growth(const struct kind *kind, const struct step *step, long few, long many)
{
	REPORT("# %-10s %-13s %9ld %9ld\n", kind->name, step->name, few / FEW, many / MANY);
	if (!step->run[pair_rank()])
		return;
	if (many / MANY > (few + few / 4 + NOISE) / FEW)
		FAIL("%s, %s: %ld bytes each at %d, but %ld at %d", kind->name, step->name,
		     few / FEW, FEW, many / MANY, MANY);
	if (many / MANY < LEAST_SIZE)
		FAIL("%s, %s: %ld bytes for %d cannot be right", kind->name, step->name, many,
		     MANY);
}

/* Returns the size of what the first stage makes. */
static long start_crowd(struct team *team, const struct kind *kind)
{
	long few[MAX_STAGES] = {}, many[MAX_STAGES];

	team_start(team, kind, 1, SERVER_IP, MANY);
	grow_measured(team, FEW, few);
	memcpy(many, few, sizeof(many));
	grow_measured(team, MANY, many);
	for (int stage = 0; kind->add[stage].name; stage++)
		check_growth(kind, &kind->add[stage], few[stage], many[stage]);
	return many[0] / MANY;
}

static void report_cluster(const struct sizes *sizes, long queue_pairs)
{
	long peers = CLUSTER - 1, links = peers * sizes->link, mib = MIB;
	long processes = MAX_TEAM * (sizes->context + peers * sizes->endpoint);

	REPORT("# a context with default rings: %ld bytes\n", sizes->context);
	REPORT("# a new link: %ld queue pairs and %ld bytes (%ld the driver's queues)\n",
	       queue_pairs, sizes->link, sizes->driver);
	REPORT("# a node of %ld: %ld queue pairs and %ld MiB for links (%ld MiB the driver's)\n",
	       CLUSTER, peers * queue_pairs, links / mib, peers * sizes->driver / mib);
	REPORT("# %d processes, each with an endpoint to every node: %ld MiB more\n", MAX_TEAM,
	       processes / mib);
	REPORT("# or to every process of every node: %ld MiB more\n",
	       MAX_TEAM * (sizes->context + peers * MAX_TEAM * sizes->endpoint) / mib);
}

static void check_works(const struct team *team)
{
	team_round(team, team->size > 1 ? TEAM_ENDPOINTS : BATCH);
	team_step(team, &team->kind->check, (struct range){ 0, team->objects });
}

RDMA_NODE_TEST(ten_thousand_of_each_work_in_linear_memory_on_the_same_queue_pairs)
{
	struct team teams[NR_KINDS + 1];
	struct sizes sizes = {};
	long queue_pairs, size;

	measure_link(&sizes);
	queue_pairs = device_objects("qp");
	ASSERT_LT(0, queue_pairs);
	start_processes(&teams[NR_KINDS], &sizes);
	REPORT("# %-24s %9d %9d\n", "bytes on this node, at", FEW, MANY);
	for (int i = 0; i < NR_KINDS; i++) {
		size = start_crowd(&teams[i], kinds[i]);
		if (kinds[i] == &endpoints)
			sizes.endpoint = size;
	}
	for (int i = 0; i < ARRAY_SIZE(teams); i++)
		check_works(&teams[i]);
	ASSERT_EQ(queue_pairs, device_objects("qp"));
	report_cluster(&sizes, queue_pairs);

	for (int i = 0; i < ARRAY_SIZE(teams); i++)
		team_end(&teams[i]);
	if (env_flag("WEFT_SCALE"))
		print_times();
	renew_context();
	drop_links();
}

TEST_HARNESS_MAIN
