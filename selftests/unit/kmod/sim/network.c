// SPDX-License-Identifier: MIT
/*
 * Runs the tracks of all ranks in random order. A send is done only when it is
 * received, which is the worst case, and keeps each pair's messages in order.
 */
#include "world.h"

struct network {
	const struct stage *stage;
	struct track *tracks;
	struct track **ready;
	u32 nr_ready;
	struct traffic traffic;
};

static void account(struct traffic *traffic, u32 from, u32 to, u32 len)
{
	traffic->messages++;
	traffic->total += len;
	traffic->sent[from] += len;
	if (world.node[from] == world.node[to])
		return;
	traffic->across += len;
	traffic->exports[world.node[from]] += len;
	traffic->imports[world.node[to]] += len;
}

static void wake(struct network *net, struct track *track, u32 clock)
{
	track->clock = max(track->clock, clock);
	if (!track->sending && !track->receiving)
		net->ready[net->nr_ready++] = track;
}

static void match(struct network *net, struct track *from, struct track *to)
{
	u32 sender = from->rank->plan.rank, receiver = to->rank->plan.rank;
	u32 clock = max(from->began, to->began) + 1;

	if (!from->sending || from->round.send.peer != receiver || !to->receiving ||
	    to->round.receive.peer != sender)
		return;
	net->stage->deliver(from, to);
	account(&net->traffic, sender, receiver, from->round.send.len);
	net->traffic.steps = max(net->traffic.steps, clock);
	from->sending = false;
	to->receiving = false;
	wake(net, from, clock);
	wake(net, to, clock);
}

/* The same track of another rank. */
static struct track *partner(const struct network *net, struct track *track, u32 peer)
{
	u32 me = track->rank->plan.rank;

	REQUIRE(peer < world.job->size && peer != me, "no such peer");
	return track + ((long)peer - me) * net->stage->tracks;
}

static void advance(struct network *net, struct track *track)
{
	struct weft_round *round = &track->round;

	do {
		if (round->fold.len)
			net->stage->fold(track);
		track->done = !net->stage->next(track);
		if (track->done)
			return;
		REQUIRE(track->at < 1 << 24, "rounds without end");
	} while (!round->send.len && !round->receive.len);

	track->began = track->clock;
	track->sending = round->send.len;
	track->receiving = round->receive.len;
	if (track->sending)
		match(net, track, partner(net, track, round->send.peer));
	if (track->receiving)
		match(net, partner(net, track, round->receive.peer), track);
}

struct traffic sim_network(const struct stage *stage)
{
	u32 size = world.job->size, count = size * stage->tracks;
	u64 seed = world.job->seed + sim_mix(world.job->schedule);
	struct network net = {
		.stage = stage,
		.tracks = sim_alloc(count, sizeof(struct track)),
		.ready = sim_alloc(count, sizeof(struct track *)),
		.traffic.sent = sim_alloc(size, sizeof(u64)),
		.traffic.exports = sim_alloc(size, sizeof(u64)),
		.traffic.imports = sim_alloc(size, sizeof(u64)),
	};

	for (u32 i = 0; i < count; i++) {
		net.tracks[i].rank = &world.ranks[i / stage->tracks];
		net.tracks[i].slice = i % stage->tracks;
		wake(&net, &net.tracks[i], 0);
	}
	while (net.nr_ready) {
		u32 pick = sim_below(&seed, net.nr_ready);
		struct track *track = net.ready[pick];

		net.ready[pick] = net.ready[--net.nr_ready];
		advance(&net, track);
	}
	for (u32 i = 0; i < count; i++)
		REQUIRE(net.tracks[i].done, "deadlock");
	return net.traffic;
}
