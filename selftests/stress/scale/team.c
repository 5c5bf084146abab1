// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>
#include <sys/socket.h>

#include "lib/node.h"
#include "lib/pair.h"
#include "team.h"

/* A fork keeps the step's address. Without a step, the child exits. */
struct order {
	const struct step *step;
	struct range range;
};

struct span {
	uint64_t began, ended;
};

static _Noreturn void obey(int channel)
{
	struct order order;
	struct span span;

	for (;;) {
		MUST(read(channel, &order, sizeof(order)) == sizeof(order));
		if (!order.step)
			_exit(EXIT_SUCCESS);
		span.began = now_ns();
		order.step->run[pair_rank()](order.range);
		span.ended = now_ns();
		MUST(write(channel, &span, sizeof(span)) == sizeof(span));
	}
}

void team_fork(struct team *team, const struct kind *kind, unsigned int size, const char *host)
{
	const struct timeval bound = { .tv_sec = 2 * patience_ms() / 1000 };
	static unsigned int crowds;
	int ends[2];

	*team = (struct team){ .kind = kind, .size = size };
	for (unsigned int i = 0; i < size; i++, crowds++) {
		MUST(!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends));
		MUST(!setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &bound, sizeof(bound)));
		team->pids[i] = spawn();
		if (!team->pids[i]) {
			crowd_init(kind, host, crowds);
			obey(ends[1]);
		}
		close(ends[1]);
		team->channels[i] = ends[0];
	}
}

static void tell_all(const struct team *team, struct order order)
{
	for (unsigned int i = 0; i < team->size; i++)
		MUST(send(team->channels[i], &order, sizeof(order), MSG_NOSIGNAL) == sizeof(order));
}

static uint64_t step_here(const struct team *team, struct order order)
{
	struct span all = { UINT64_MAX, 0 }, span;

	tell_all(team, order);
	for (unsigned int i = 0; i < team->size; i++) {
		if (read(team->channels[i], &span, sizeof(span)) != sizeof(span))
			FAIL("%s: process %u failed or hangs in \"%s\" of %u from %u",
			     team->kind->name, i, order.step->name, order.range.count,
			     order.range.first);
		all.began = MIN(all.began, span.began);
		all.ended = MAX(all.ended, span.ended);
	}
	return all.ended - all.began;
}

uint64_t team_step(const struct team *team, const struct step *step, struct range range)
{
	uint64_t here = step->run[pair_rank()] ? step_here(team, (struct order){ step, range }) : 0;
	uint64_t there = pair_sum(here) - here;

	return MAX(here, there);
}

void team_connect(const struct team *team, unsigned int most)
{
	struct range all = { 0, most + BATCH };

	team_step(team, &listen_step, all);
	team_step(team, &connect_step, all);
	team_step(team, &team->kind->prepare, all);
}

void team_start(struct team *team, const struct kind *kind, unsigned int size, const char *host,
		unsigned int most)
{
	team_fork(team, kind, size, host);
	team_step(team, &open_step, (struct range){});
	team_connect(team, most);
}

void team_stage(const struct team *team, const struct step *step, unsigned int objects)
{
	for (unsigned int first = team->objects; first < objects; first += BATCH)
		team_step(team, step, (struct range){ first, MIN(objects - first, BATCH) });
}

void team_grow(struct team *team, unsigned int objects)
{
	for (const struct step *step = team->kind->add; step->name; step++)
		team_stage(team, step, objects);
	team->objects = objects;
}

static void round_step(struct round *round, const struct team *team, const struct step *step,
		       unsigned int batch)
{
	uint64_t ns = team_step(team, step, (struct range){ team->objects, batch });

	round->names[round->steps] = step->name;
	round->us[round->steps++] = (double)ns / 1000 / batch / team->size;
}

struct round team_round(const struct team *team, unsigned int batch)
{
	struct round round = {};

	for (const struct step *step = team->kind->add; step->name; step++)
		round_step(&round, team, step, batch);
	for (const struct step *step = team->kind->remove; step->name; step++)
		round_step(&round, team, step, batch);
	round_step(&round, team, &team->kind->use, batch);
	return round;
}

void team_end(struct team *team)
{
	tell_all(team, (struct order){});
	for (unsigned int i = 0; i < team->size; i++) {
		if (child_status(team->pids[i]))
			FAIL("%s: process %u has failed", team->kind->name, i);
		close(team->channels[i]);
	}
	pair_barrier();
}
