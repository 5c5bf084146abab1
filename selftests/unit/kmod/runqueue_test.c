// SPDX-License-Identifier: MIT
/* The run queue's order against what runqueue.h says. WEFT_SEED=N repeats a seed that failed. */
#include "sched/runqueue.h"

#include <kselftest_harness.h>

#define SEEDS 40
#define CLIENTS 12
#define NODES 8
#define LEAST_STEP 64
#define STEP SZ_256K
#define NO_DEADLINE UINT64_MAX
/* How far a minimum share's account can be from even: in debt, or overpaid by a step */
#define SLACK (WEFT_BURST + (WEFT_MIN_SHARE + 1) * STEP)

#define CHECK(condition)                                                  \
	do {                                                              \
		if (!(condition)) {                                       \
			TH_LOG("WEFT_SEED=%u: not %s", seed, #condition); \
			_exit(KSFT_FAIL);                                 \
		}                                                         \
	} while (0)

struct item {
	struct weft_rq_node node;
	struct client *client;
	u64 seq, bytes;
};

/* A context */
struct client {
	struct weft_sched_entity entity;
	struct item items[NODES];
	u32 step; /* its picks cost between half of this and all */
	u64 bytes;
};

static struct weft_runqueue rq;
static struct client clients[CLIENTS];
static unsigned int seed, last_seed;
static unsigned short random_state[3];
static u64 next_seq, total;

static u32 below(u32 bound)
{
	return nrand48(random_state) % bound;
}

static void open_client(struct client *client, u32 step)
{
	*client = (struct client){ .step = step };
	weft_entity_init(&client->entity);
}

static void next_seed(void)
{
	seed++;
	memcpy(random_state, (unsigned short[]){ seed, seed, seed >> 16 }, sizeof(random_state));
	weft_rq_init(&rq);
	for (int i = 0; i < CLIENTS; i++)
		open_client(&clients[i], STEP >> below(8));
	total = 0;
}

static void first_seed(void)
{
	const char *only = getenv("WEFT_SEED");

	last_seed = only ? strtoul(only, NULL, 0) : SEEDS;
	seed = only ? last_seed - 1 : 0;
	next_seed();
}

static struct weft_sched_attr plain(u8 priority)
{
	return (struct weft_sched_attr){ NO_DEADLINE, .priority = priority, .trusted = true };
}

static struct weft_sched_attr due(u8 priority, u64 deadline)
{
	return (struct weft_sched_attr){ deadline, .priority = priority, .trusted = true };
}

static struct weft_sched_attr untrusted(u32 user, u8 priority)
{
	return (struct weft_sched_attr){ NO_DEADLINE, user, priority, false };
}

static u8 any_priority(void)
{
	return WEFT_PRIORITY_LOW + below(WEFT_PRIORITIES);
}

static struct weft_sched_attr any_sched_attr(void)
{
	return (struct weft_sched_attr){ below(2) ? NO_DEADLINE : below(4), below(3),
					 any_priority(), below(2) };
}

/* Attributes in their order: a priority counts for more than any deadline. */
#define LEVELS (3 * WEFT_PRIORITIES)

static struct weft_sched_attr at_level(u32 level)
{
	const u64 deadlines[] = { NO_DEADLINE, 1ULL << 40, 1 };

	return due(WEFT_PRIORITY_LOW + level / 3, deadlines[level % 3]);
}

static bool outranks(const struct item *a, const struct item *b)
{
	const struct weft_sched_attr *x = &a->node.attr, *y = &b->node.attr;

	return x->priority == y->priority ? x->deadline < y->deadline : x->priority > y->priority;
}

static bool waits(const struct item *item)
{
	return item->node.entity;
}

static struct item *join(struct client *client, int slot, struct weft_sched_attr attr)
{
	struct item *item = &client->items[slot];

	weft_rq_dequeue(&item->node);
	*item = (struct item){ .node.attr = attr, .client = client, .seq = next_seq++ };
	weft_rq_enqueue(&rq, &client->entity, &item->node);
	return item;
}

static void join_some(struct client *client, struct weft_sched_attr attr)
{
	for (int i = below(NODES); i >= 0; i--)
		join(client, i, attr);
}

#define ITEMS (CLIENTS * NODES)

static struct item *item_at(u32 i)
{
	return &clients[i / NODES].items[i % NODES];
}

static struct item *begin(struct weft_rq_choice *pick)
{
	if (!weft_rq_pick(&rq, pick)) {
		ksft_print_msg("WEFT_SEED=%u: nodes wait, and none is picked\n", seed);
		_exit(KSFT_FAIL);
	}
	return container_of(pick->node, struct item, node);
}

static void charge(const struct weft_rq_choice *pick, struct item *item, u32 cost)
{
	weft_rq_charge(&rq, pick, cost);
	item->bytes += cost;
	item->client->bytes += cost;
	total += cost;
}

static u32 any_cost(const struct item *item)
{
	return item->client->step - below(item->client->step / 2);
}

/* A pick whose node stays */
static struct item *serve(void)
{
	struct weft_rq_choice pick;
	struct item *item = begin(&pick);

	charge(&pick, item, any_cost(item));
	return item;
}

/* A pick whose node leaves before the charge */
static struct item *finish(u32 cost)
{
	struct weft_rq_choice pick;
	struct item *item = begin(&pick);

	weft_rq_dequeue(&item->node);
	charge(&pick, item, cost);
	return item;
}

/* Now and then a node ends, and its client has another like it. */
static void run(u64 bytes)
{
	for (u64 end = total + bytes; total < end;) {
		struct weft_rq_choice pick;
		struct item *item = begin(&pick);

		if (!below(4))
			join(item->client, item - item->client->items, item->node.attr);
		charge(&pick, item, any_cost(item));
	}
}

static u64 bytes_of(int first, int count)
{
	u64 sum = 0;

	for (int i = first; i < first + count; i++)
		sum += clients[i].bytes;
	return sum;
}

static bool near(u64 a, u64 b, u64 slack)
{
	return a <= b + slack && b <= a + slack;
}

static bool are_even(int first, int count, u64 slack)
{
	for (int i = 0; i < count * count; i++) {
		if (clients[first + i / count].bytes > clients[first + i % count].bytes + slack)
			return false;
	}
	return true;
}

/* Whether the order, minimum shares aside, allows @item to go now. */
static bool is_first(const struct item *item)
{
	for (u32 i = 0; i < ITEMS; i++) {
		const struct item *other = item_at(i);

		if (!waits(other) || outranks(item, other))
			continue;
		if (outranks(other, item) ||
		    (other->client == item->client && other->seq < item->seq))
			return false;
	}
	return true;
}

TEST(priority_then_deadline_then_age_until_a_burst_has_passed)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		while (total < WEFT_BURST) {
			u32 i = below(ITEMS);

			join(&clients[i / NODES], i % NODES, any_sched_attr());
			if (below(2))
				CHECK(is_first(finish(LEAST_STEP + below(SZ_4K))));
		}
	}
}

TEST(an_entity_serves_equal_nodes_as_they_came)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		struct weft_sched_attr attr = at_level(below(LEVELS));

		for (int picks = 0; picks < 1000; picks++) {
			join(&clients[below(3)], below(NODES), attr);
			CHECK(is_first(below(2) ? serve() : finish(STEP)));
		}
	}
}

TEST(entities_that_tie_get_equal_bytes)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		struct weft_sched_attr attr = any_sched_attr();
		int count = 2 + below(CLIENTS - 1);

		clients[0].step = 2 * LEAST_STEP << below(8);
		for (int i = 0; i < count; i++) {
			attr.user = below(3);
			join_some(&clients[i], attr);
		}
		while (total < SZ_32M) {
			run(SZ_64K);
			CHECK(are_even(0, count, STEP));
		}
	}
}

TEST(entities_that_have_had_the_same_take_turns)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		int count = 2 + below(CLIENTS - 1);
		struct weft_rq_choice pick;

		for (int i = 0; i < count; i++)
			join_some(&clients[i], plain(WEFT_PRIORITY_NORMAL));
		for (int i = 0; i < 3 * count; i++) {
			struct item *item = begin(&pick);

			CHECK(item->client == &clients[i % count]);
			charge(&pick, item, 0);
		}
	}
}

TEST(nodes_of_lower_priority_gain_an_entity_nothing)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		join(&clients[0], 0, plain(WEFT_PRIORITY_LOW));
		join(&clients[0], 1, plain(WEFT_PRIORITY_HIGH));
		join(&clients[1], 0, plain(WEFT_PRIORITY_HIGH));
		while (total < SZ_64M)
			serve();
		CHECK(clients[0].items[0].bytes);
		CHECK(are_even(0, 2, STEP));
	}
}

TEST(an_entity_neither_saves_up_nor_pays_for_the_past)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		u8 priority = any_priority();

		join(&clients[0], 0, plain(priority));
		finish(STEP);
		join(&clients[1], 0, plain(priority));
		run(SZ_16M);
		weft_rq_dequeue(&clients[1].items[0].node);
		join(&clients[1], 0, plain(any_priority()));
		run(SZ_16M);
		for (int i = 0; i < 3; i++) {
			join(&clients[i], 0, plain(priority));
			clients[i].bytes = 0;
		}
		run(SZ_16M);
		CHECK(are_even(0, 3, 2 * STEP));
	}
}

/* @upper clients at one level, and then @lower at levels below it */
static void two_tiers(int upper, int lower, bool alike)
{
	u32 top = 1 + below(LEVELS - 1), level = below(top);

	for (int i = 0; i < upper + lower; i++) {
		struct weft_sched_attr attr = at_level(i < upper ? top :
						       alike	 ? level :
								   below(top));

		attr.user = below(3);
		join_some(&clients[i], attr);
	}
}

TEST(those_passed_over_get_one_byte_for_eight)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		int upper = 1 + below(4), lower = 1 + below(4);

		two_tiers(upper, lower, false);
		while (total < SZ_256M) {
			run(SZ_1M);
			CHECK(near(bytes_of(0, upper), 8 * bytes_of(upper, lower), SLACK));
		}
	}
}

TEST(entities_that_are_passed_over_still_get_equal_bytes)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		int upper = 1 + below(4), lower = 2 + below(4);

		two_tiers(upper, lower, true);
		run(SZ_256M);
		CHECK(are_even(0, upper, STEP));
		CHECK(are_even(upper, lower, STEP));
	}
}

TEST(the_oldest_node_of_an_entity_gets_one_byte_for_eight)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		u32 top = 1 + below(LEVELS - 1);
		const struct item *oldest = join(clients, 0, at_level(below(top)));
		const struct item *urgent = join(clients, 1, at_level(top));

		join(clients, 2, at_level(below(top)));
		while (total < SZ_64M) {
			serve();
			CHECK(near(urgent->bytes, 8 * oldest->bytes, SLACK));
			CHECK(urgent->bytes + oldest->bytes == total);
		}
	}
}

/* One client of user 2 at @priority, against many that are critical. Returns its percentage. */
static u64 part_beside(struct weft_sched_attr others, u8 priority)
{
	for (int i = 1 + below(CLIENTS - 1); i; i--)
		join_some(&clients[i], others);
	join_some(clients, untrusted(2, priority));
	run(SZ_256M);
	return 100 * clients[0].bytes / total;
}

TEST(an_untrusted_user_leaves_another_about_half)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		u8 priority = WEFT_PRIORITY_NORMAL + below(2);

		CHECK(near(52, part_beside(untrusted(1, WEFT_PRIORITY_CRITICAL), priority), 2));
	}
}

TEST(an_untrusted_user_cannot_take_the_other_half_too)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		for (int i = 1; i < CLIENTS; i++)
			join_some(&clients[i],
				  (struct weft_sched_attr){ below(4), 1, 2 + i % 3, false });
		join_some(clients, untrusted(2, WEFT_PRIORITY_NORMAL));
		run(SZ_256M);
		CHECK(100 * clients[0].bytes >= 45 * total);
	}
}

TEST(the_half_is_not_for_low_priority_nor_against_the_trusted_or_oneself)
{
	const struct {
		struct weft_sched_attr others;
		u8 priority;
	} cases[] = {
		{ untrusted(1, WEFT_PRIORITY_CRITICAL), WEFT_PRIORITY_LOW },
		{ plain(WEFT_PRIORITY_CRITICAL), WEFT_PRIORITY_NORMAL },
		{ untrusted(2, WEFT_PRIORITY_CRITICAL), WEFT_PRIORITY_NORMAL },
	};

	for (first_seed(); seed <= last_seed; next_seed()) {
		u32 i = seed % ARRAY_SIZE(cases);

		CHECK(near(100 / 9, part_beside(cases[i].others, cases[i].priority), 1));
	}
}

/* A minimum share may be overpaid, and then go to each other client first. */
#define LONGEST_WAIT (2ULL * CLIENTS * SLACK)

TEST(nobody_starves_behind_ever_earlier_deadlines)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		const struct item *victim = join(clients, 0, due(any_priority(), UINT32_MAX));
		bool own = below(2);

		for (u32 deadline = UINT32_MAX - 1; !victim->bytes; deadline--) {
			join(&clients[own ? 0 : 1 + below(CLIENTS - 1)], 1,
			     due(victim->node.attr.priority, deadline));
			serve();
			CHECK(total < LONGEST_WAIT);
		}
	}
}

TEST(nobody_starves_behind_ever_new_entities)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		u8 priority = WEFT_PRIORITY_LOW + below(2);
		u64 since = 0;

		join(clients, 0, plain(priority));
		if (below(2))
			join(&clients[2], 0, plain(WEFT_PRIORITY_HIGH));
		while (total < 4 * LONGEST_WAIT) {
			struct item *item;

			if (!waits(clients[1].items)) {
				open_client(&clients[1], STEP);
				join(&clients[1], 0, plain(priority));
			}
			item = serve();
			if (item->client == &clients[1])
				weft_rq_dequeue(&item->node);
			if (item->client == clients)
				since = total;
			CHECK(total - since < LONGEST_WAIT);
		}
	}
}

/* The urgent client skips one pick after each burst, maybe just when a minimum share is due. */
TEST(nobody_starves_between_bursts_and_a_minimum_share)
{
	for (u32 phase = 0; phase < 8; phase++) {
		for (first_seed(); seed <= last_seed; next_seed()) {
			struct item *urgent = join(clients, 0, plain(WEFT_PRIORITY_CRITICAL));

			for (int i = 0; i < 3; i++)
				clients[i].step = STEP;
			join(&clients[1], 0, plain(WEFT_PRIORITY_NORMAL));
			join(&clients[2], 0, plain(WEFT_PRIORITY_LOW));
			for (u64 pause = phase * STEP; total < LONGEST_WAIT;) {
				struct weft_rq_choice pick;
				bool pauses = clients[0].bytes >= pause;

				if (pauses) {
					weft_rq_dequeue(&urgent->node);
					pause += WEFT_MIN_SHARE * STEP;
				}
				charge(&pick, begin(&pick), STEP);
				if (pauses)
					join(clients, 0, urgent->node.attr);
			}
			CHECK(clients[1].bytes > total / 32 && clients[2].bytes > total / 32);
		}
	}
}

static void churn(u32 first)
{
	u32 i = first + below(ITEMS - first);

	if (below(2))
		join(&clients[i / NODES], i % NODES, any_sched_attr());
	else
		weft_rq_dequeue(&item_at(i)->node);
}

TEST(nobody_starves_whatever_the_others_do)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		const struct item *victim = join(clients, 0, any_sched_attr());
		bool own = below(2);
		u64 since = 0;

		while (total < SZ_1G) {
			churn(own ? 1 : NODES);
			if (serve() == victim)
				since = total;
			CHECK(total - since < (own ? WEFT_MIN_SHARE + 1 : 1) * LONGEST_WAIT);
		}
	}
}

static u32 count_waiting(void)
{
	u32 count = 0;

	for (u32 i = 0; i < ITEMS; i++)
		count += waits(item_at(i));
	return count;
}

static bool looking_changes_nothing(void)
{
	static unsigned char before[sizeof(rq) + sizeof(clients)], after[sizeof(before)];
	struct weft_rq_choice pick;

	memcpy(mempcpy(before, &rq, sizeof(rq)), clients, sizeof(clients));
	weft_rq_pick(&rq, &pick);
	memcpy(mempcpy(after, &rq, sizeof(rq)), clients, sizeof(clients));
	return !memcmp(before, after, sizeof(before));
}

TEST(nodes_may_come_and_go_even_between_pick_and_charge)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		struct weft_rq_choice pick;

		for (int picks = 0; picks < 2000; picks++) {
			struct item *item;

			churn(0);
			CHECK(looking_changes_nothing());
			CHECK(weft_rq_empty(&rq) == !count_waiting());
			if (weft_rq_empty(&rq))
				continue;
			item = begin(&pick);
			CHECK(waits(item) && pick.entity == &item->client->entity);
			if (below(2))
				weft_rq_dequeue(&item->node);
			for (int i = below(3); i; i--)
				churn(0);
			charge(&pick, item, below(WEFT_BURST + 1));
		}
		for (u32 left = count_waiting(); left; left--)
			finish(STEP);
		CHECK(!count_waiting() && !weft_rq_pick(&rq, &pick));
	}
}

TEST_HARNESS_MAIN
