// SPDX-License-Identifier: MIT
/* The scheduler's order against what line.h says of it. WEFT_SEED=N repeats a seed that failed. */
#include "line.h"

#include <kselftest_harness.h>

#define SEEDS 40
#define CLIENTS 12
#define TICKETS 8
#define LEAST_STEP 64
#define STEP SZ_256K
#define NO_DEADLINE UINT64_MAX
/* How far a floor's account can be from even: in debt, or overpaid by a step */
#define SLACK (WEFT_BURST + (WEFT_FLOOR + 1) * STEP)

#define CHECK(condition)                                                  \
	do {                                                              \
		if (!(condition)) {                                       \
			TH_LOG("WEFT_SEED=%u: not %s", seed, #condition); \
			_exit(KSFT_FAIL);                                 \
		}                                                         \
	} while (0)

struct job {
	struct weft_ticket ticket;
	struct client *client;
	u64 arrival, bytes;
};

/* A context */
struct client {
	struct weft_share share;
	struct job jobs[TICKETS];
	u32 step; /* its turns cost between half of this and all */
	u64 bytes;
};

static struct weft_line line;
static struct client clients[CLIENTS];
static unsigned int seed, last_seed;
static unsigned short random_state[3];
static u64 arrivals, total;

static u32 below(u32 bound)
{
	return nrand48(random_state) % bound;
}

static void open_client(struct client *client, u32 step)
{
	*client = (struct client){ .step = step };
	weft_share_init(&client->share);
}

static void next_seed(void)
{
	seed++;
	memcpy(random_state, (unsigned short[]){ seed, seed, seed >> 16 }, sizeof(random_state));
	weft_line_init(&line);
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

static struct weft_urgency plain(u8 priority)
{
	return (struct weft_urgency){ NO_DEADLINE, .priority = priority, .trusted = true };
}

static struct weft_urgency due(u8 priority, u64 deadline)
{
	return (struct weft_urgency){ deadline, .priority = priority, .trusted = true };
}

static struct weft_urgency untrusted(u32 user, u8 priority)
{
	return (struct weft_urgency){ NO_DEADLINE, user, priority, false };
}

static u8 any_priority(void)
{
	return WEFT_PRIORITY_LOW + below(WEFT_PRIORITIES);
}

static struct weft_urgency any_urgency(void)
{
	return (struct weft_urgency){ below(2) ? NO_DEADLINE : below(4), below(3), any_priority(),
				      below(2) };
}

/* Urgencies in their order: a priority counts for more than any deadline. */
#define LEVELS (3 * WEFT_PRIORITIES)

static struct weft_urgency at_level(u32 level)
{
	const u64 deadlines[] = { NO_DEADLINE, 1ULL << 40, 1 };

	return due(WEFT_PRIORITY_LOW + level / 3, deadlines[level % 3]);
}

static bool outranks(const struct job *a, const struct job *b)
{
	const struct weft_urgency *x = &a->ticket.urgency, *y = &b->ticket.urgency;

	return x->priority == y->priority ? x->deadline < y->deadline : x->priority > y->priority;
}

static bool waits(const struct job *job)
{
	return job->ticket.share;
}

static struct job *join(struct client *client, int slot, struct weft_urgency urgency)
{
	struct job *job = &client->jobs[slot];

	weft_line_leave(&job->ticket);
	*job = (struct job){ .ticket.urgency = urgency, .client = client, .arrival = arrivals++ };
	weft_line_join(&line, &client->share, &job->ticket);
	return job;
}

static void join_some(struct client *client, struct weft_urgency urgency)
{
	for (int i = below(TICKETS); i >= 0; i--)
		join(client, i, urgency);
}

#define JOBS (CLIENTS * TICKETS)

static struct job *job_at(u32 i)
{
	return &clients[i / TICKETS].jobs[i % TICKETS];
}

static struct job *begin(struct weft_turn *turn)
{
	if (!weft_line_next(&line, turn)) {
		ksft_print_msg("WEFT_SEED=%u: tickets wait, and none has a turn\n", seed);
		_exit(KSFT_FAIL);
	}
	return container_of(turn->ticket, struct job, ticket);
}

static void charge(const struct weft_turn *turn, struct job *job, u32 cost)
{
	weft_line_charge(&line, turn, cost);
	job->bytes += cost;
	job->client->bytes += cost;
	total += cost;
}

static u32 any_cost(const struct job *job)
{
	return job->client->step - below(job->client->step / 2);
}

/* A turn whose ticket stays */
static struct job *serve(void)
{
	struct weft_turn turn;
	struct job *job = begin(&turn);

	charge(&turn, job, any_cost(job));
	return job;
}

/* A turn whose ticket leaves in it */
static struct job *finish(u32 cost)
{
	struct weft_turn turn;
	struct job *job = begin(&turn);

	weft_line_leave(&job->ticket);
	charge(&turn, job, cost);
	return job;
}

/* Now and then a ticket ends, and its client has another like it. */
static void run(u64 bytes)
{
	for (u64 end = total + bytes; total < end;) {
		struct weft_turn turn;
		struct job *job = begin(&turn);

		if (!below(4))
			join(job->client, job - job->client->jobs, job->ticket.urgency);
		charge(&turn, job, any_cost(job));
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

/* Whether the order, floors aside, allows @job to go now. */
static bool is_first(const struct job *job)
{
	for (u32 i = 0; i < JOBS; i++) {
		const struct job *other = job_at(i);

		if (!waits(other) || outranks(job, other))
			continue;
		if (outranks(other, job) ||
		    (other->client == job->client && other->arrival < job->arrival))
			return false;
	}
	return true;
}

TEST(priority_then_deadline_then_arrival_until_a_burst_has_passed)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		while (total < WEFT_BURST) {
			u32 i = below(JOBS);

			join(&clients[i / TICKETS], i % TICKETS, any_urgency());
			if (below(2))
				CHECK(is_first(finish(LEAST_STEP + below(SZ_4K))));
		}
	}
}

TEST(a_share_serves_equal_tickets_as_they_came)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		struct weft_urgency urgency = at_level(below(LEVELS));

		for (int turns = 0; turns < 1000; turns++) {
			join(&clients[below(3)], below(TICKETS), urgency);
			CHECK(is_first(below(2) ? serve() : finish(STEP)));
		}
	}
}

TEST(shares_that_tie_get_equal_bytes)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		struct weft_urgency urgency = any_urgency();
		int count = 2 + below(CLIENTS - 1);

		clients[0].step = 2 * LEAST_STEP << below(8);
		for (int i = 0; i < count; i++) {
			urgency.user = below(3);
			join_some(&clients[i], urgency);
		}
		while (total < SZ_32M) {
			run(SZ_64K);
			CHECK(are_even(0, count, STEP));
		}
	}
}

TEST(shares_that_have_had_the_same_take_turns)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		int count = 2 + below(CLIENTS - 1);
		struct weft_turn turn;

		for (int i = 0; i < count; i++)
			join_some(&clients[i], plain(WEFT_PRIORITY_NORMAL));
		for (int i = 0; i < 3 * count; i++) {
			struct job *job = begin(&turn);

			CHECK(job->client == &clients[i % count]);
			charge(&turn, job, 0);
		}
	}
}

TEST(tickets_of_lower_priority_gain_a_share_nothing)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		join(&clients[0], 0, plain(WEFT_PRIORITY_LOW));
		join(&clients[0], 1, plain(WEFT_PRIORITY_HIGH));
		join(&clients[1], 0, plain(WEFT_PRIORITY_HIGH));
		while (total < SZ_64M)
			serve();
		CHECK(clients[0].jobs[0].bytes);
		CHECK(are_even(0, 2, STEP));
	}
}

TEST(a_share_neither_saves_up_nor_pays_for_the_past)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		u8 priority = any_priority();

		join(&clients[0], 0, plain(priority));
		finish(STEP);
		join(&clients[1], 0, plain(priority));
		run(SZ_16M);
		weft_line_leave(&clients[1].jobs[0].ticket);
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
		struct weft_urgency urgency = at_level(i < upper ? top :
						       alike	 ? level :
								   below(top));

		urgency.user = below(3);
		join_some(&clients[i], urgency);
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

TEST(shares_that_are_passed_over_still_get_equal_bytes)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		int upper = 1 + below(4), lower = 2 + below(4);

		two_tiers(upper, lower, true);
		run(SZ_256M);
		CHECK(are_even(0, upper, STEP));
		CHECK(are_even(upper, lower, STEP));
	}
}

TEST(the_oldest_ticket_of_a_share_gets_one_byte_for_eight)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		u32 top = 1 + below(LEVELS - 1);
		const struct job *oldest = join(clients, 0, at_level(below(top)));
		const struct job *urgent = join(clients, 1, at_level(top));

		join(clients, 2, at_level(below(top)));
		while (total < SZ_64M) {
			serve();
			CHECK(near(urgent->bytes, 8 * oldest->bytes, SLACK));
			CHECK(urgent->bytes + oldest->bytes == total);
		}
	}
}

/* One client of user 2 at @priority, against many that are critical. Returns its part in percent. */
static u64 part_beside(struct weft_urgency others, u8 priority)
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
				  (struct weft_urgency){ below(4), 1, 2 + i % 3, false });
		join_some(clients, untrusted(2, WEFT_PRIORITY_NORMAL));
		run(SZ_256M);
		CHECK(100 * clients[0].bytes >= 45 * total);
	}
}

TEST(the_half_is_not_for_low_priority_nor_against_the_trusted_or_oneself)
{
	const struct {
		struct weft_urgency others;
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

/* A floor may be overpaid, and then go to each other client first. */
#define LONGEST_WAIT (2ULL * CLIENTS * SLACK)

TEST(nobody_starves_behind_ever_earlier_deadlines)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		const struct job *victim = join(clients, 0, due(any_priority(), UINT32_MAX));
		bool own = below(2);

		for (u32 deadline = UINT32_MAX - 1; !victim->bytes; deadline--) {
			join(&clients[own ? 0 : 1 + below(CLIENTS - 1)], 1,
			     due(victim->ticket.urgency.priority, deadline));
			serve();
			CHECK(total < LONGEST_WAIT);
		}
	}
}

TEST(nobody_starves_behind_ever_new_shares)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		u8 priority = WEFT_PRIORITY_LOW + below(2);
		u64 since = 0;

		join(clients, 0, plain(priority));
		if (below(2))
			join(&clients[2], 0, plain(WEFT_PRIORITY_HIGH));
		while (total < 4 * LONGEST_WAIT) {
			struct job *job;

			if (!waits(clients[1].jobs)) {
				open_client(&clients[1], STEP);
				join(&clients[1], 0, plain(priority));
			}
			job = serve();
			if (job->client == &clients[1])
				weft_line_leave(&job->ticket);
			if (job->client == clients)
				since = total;
			CHECK(total - since < LONGEST_WAIT);
		}
	}
}

/* The urgent client pauses for one turn after each burst, which may be just when a floor is due. */
TEST(nobody_starves_between_bursts_and_a_floor)
{
	for (u32 phase = 0; phase < 8; phase++) {
		for (first_seed(); seed <= last_seed; next_seed()) {
			struct job *urgent = join(clients, 0, plain(WEFT_PRIORITY_CRITICAL));

			for (int i = 0; i < 3; i++)
				clients[i].step = STEP;
			join(&clients[1], 0, plain(WEFT_PRIORITY_NORMAL));
			join(&clients[2], 0, plain(WEFT_PRIORITY_LOW));
			for (u64 pause = phase * STEP; total < LONGEST_WAIT;) {
				struct weft_turn turn;
				bool pauses = clients[0].bytes >= pause;

				if (pauses) {
					weft_line_leave(&urgent->ticket);
					pause += WEFT_FLOOR * STEP;
				}
				charge(&turn, begin(&turn), STEP);
				if (pauses)
					join(clients, 0, urgent->ticket.urgency);
			}
			CHECK(clients[1].bytes > total / 32 && clients[2].bytes > total / 32);
		}
	}
}

static void churn(u32 first)
{
	u32 i = first + below(JOBS - first);

	if (below(2))
		join(&clients[i / TICKETS], i % TICKETS, any_urgency());
	else
		weft_line_leave(&job_at(i)->ticket);
}

TEST(nobody_starves_whatever_the_others_do)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		const struct job *victim = join(clients, 0, any_urgency());
		bool own = below(2);
		u64 since = 0;

		while (total < SZ_1G) {
			churn(own ? 1 : TICKETS);
			if (serve() == victim)
				since = total;
			CHECK(total - since < (own ? WEFT_FLOOR + 1 : 1) * LONGEST_WAIT);
		}
	}
}

static u32 count_waiting(void)
{
	u32 count = 0;

	for (u32 i = 0; i < JOBS; i++)
		count += waits(job_at(i));
	return count;
}

static bool looking_changes_nothing(void)
{
	static unsigned char before[sizeof(line) + sizeof(clients)], after[sizeof(before)];
	struct weft_turn turn;

	memcpy(mempcpy(before, &line, sizeof(line)), clients, sizeof(clients));
	weft_line_next(&line, &turn);
	memcpy(mempcpy(after, &line, sizeof(line)), clients, sizeof(clients));
	return !memcmp(before, after, sizeof(before));
}

TEST(tickets_may_come_and_go_even_within_a_turn)
{
	for (first_seed(); seed <= last_seed; next_seed()) {
		struct weft_turn turn;

		for (int turns = 0; turns < 2000; turns++) {
			struct job *job;

			churn(0);
			CHECK(looking_changes_nothing());
			CHECK(weft_line_empty(&line) == !count_waiting());
			if (weft_line_empty(&line))
				continue;
			job = begin(&turn);
			CHECK(waits(job) && turn.share == &job->client->share);
			if (below(2))
				weft_line_leave(&job->ticket);
			for (int i = below(3); i; i--)
				churn(0);
			charge(&turn, job, below(WEFT_BURST + 1));
		}
		for (u32 left = count_waiting(); left; left--)
			finish(STEP);
		CHECK(!count_waiting() && !weft_line_next(&line, &turn));
	}
}

TEST_HARNESS_MAIN
