// SPDX-License-Identifier: MIT
/*
 * Runs the channels of all ranks in random order. A send is done only when it is
 * received, which is the worst case, and keeps each pair's messages in order.
 */
#include "world.h"

struct network {
	const struct stage *stage;
	struct channel *channels;
	struct channel **ready;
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

static void wake(struct network *net, struct channel *channel, u32 clock)
{
	channel->clock = max(channel->clock, clock);
	if (!channel->sending && !channel->receiving)
		net->ready[net->nr_ready++] = channel;
}

static void match(struct network *net, struct channel *from, struct channel *to)
{
	u32 sender = from->rank->plan.rank, receiver = to->rank->plan.rank;
	u32 clock = max(from->began, to->began) + 1;

	if (!from->sending || from->step.send.peer != receiver || !to->receiving ||
	    to->step.receive.peer != sender)
		return;
	net->stage->deliver(from, to);
	account(&net->traffic, sender, receiver, from->step.send.len);
	net->traffic.steps = max(net->traffic.steps, clock);
	from->sending = false;
	to->receiving = false;
	wake(net, from, clock);
	wake(net, to, clock);
}

/* The same channel of another rank. */
static struct channel *partner(const struct network *net, struct channel *channel, u32 peer)
{
	u32 me = channel->rank->plan.rank;

	REQUIRE(peer < world.job->size && peer != me, "no such peer");
	return channel + ((long)peer - me) * net->stage->channels;
}

static void advance(struct network *net, struct channel *channel)
{
	struct weft_step *step = &channel->step;

	do {
		if (step->reduce.len)
			net->stage->reduce(channel);
		channel->done = !net->stage->next(channel);
		if (channel->done)
			return;
		REQUIRE(channel->at < 1 << 24, "steps without end");
	} while (!step->send.len && !step->receive.len);

	channel->began = channel->clock;
	channel->sending = step->send.len;
	channel->receiving = step->receive.len;
	if (channel->sending)
		match(net, channel, partner(net, channel, step->send.peer));
	if (channel->receiving)
		match(net, partner(net, channel, step->receive.peer), channel);
}

struct traffic sim_network(const struct stage *stage)
{
	u32 size = world.job->size, count = size * stage->channels;
	u64 seed = world.job->seed + sim_mix(world.job->schedule);
	struct network net = {
		.stage = stage,
		.channels = sim_alloc(count, sizeof(struct channel)),
		.ready = sim_alloc(count, sizeof(struct channel *)),
		.traffic.sent = sim_alloc(size, sizeof(u64)),
		.traffic.exports = sim_alloc(size, sizeof(u64)),
		.traffic.imports = sim_alloc(size, sizeof(u64)),
	};

	for (u32 i = 0; i < count; i++) {
		net.channels[i].rank = &world.ranks[i / stage->channels];
		net.channels[i].segment = i % stage->channels;
		wake(&net, &net.channels[i], 0);
	}
	while (net.nr_ready) {
		u32 pick = sim_below(&seed, net.nr_ready);
		struct channel *channel = net.ready[pick];

		net.ready[pick] = net.ready[--net.nr_ready];
		advance(&net, channel);
	}
	for (u32 i = 0; i < count; i++)
		REQUIRE(net.channels[i].done, "deadlock");
	return net.traffic;
}
