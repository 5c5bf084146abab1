// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "talk.h"

#define MOST_PER_PEER 2
/* The sanitizer kernel must have time left to mend its rails. */
#define PER_PEER scaled(MOST_PER_PEER, 1)
#define MOST_REST_MS scaled(40, 1200)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares its argument */
#define for_each_talk(each) for (struct talk *each = talks; each < talks + nr_talks; each++)

static const struct exchange *const exchanges[] = {
	&writes, &reads, &immediates, &fetch_adds, &revocation, &messages, &stream, &connection,
	&withdrawn_writes, &withdrawn_reads, &withdrawn_send,
	/* These come twice as often. */
	&writes, &reads, &immediates, &fetch_adds, &messages
};

static struct talk talks[RANKS * MOST_PER_PEER];
static unsigned int nr_talks;

void tell(struct talk *talk, const void *data, size_t len)
{
	struct request request;

	ISSUE(&request, talk->priority, send_tag, talk->endpoint, weft_ptr(data, len),
	      NOTE | talk->round);
	moves(&request, len);
}

void hear(struct talk *talk, void *data, size_t len)
{
	struct request request;

	ISSUE(&request, talk->priority, recv_tag, talk->endpoint, weft_ptr(data, len),
	      NOTE | talk->round, EXACT);
	moves(&request, len);
}

/* The first rounds go through the table, so that no run leaves an exchange out. */
static const struct exchange *plan_round(struct talk *talk)
{
	const struct exchange *exchange;
	uint64_t pick;

	talk->dice = dice_for(DICE_TALK, talk->id, talk->round);
	pick = talk->round < ARRAY_SIZE(exchanges) ? talk->id + talk->round : roll(&talk->dice);
	exchange = exchanges[pick % ARRAY_SIZE(exchanges)];
	current->round = talk->round;
	current->doing = exchange->name;
	talk->hosting = one_in(&talk->dice, 2) == (my_rank < talk->peer);
	talk->endpoint = talk->hosting ? talk->accepted : talk->dialled;
	talk->priority = any_priority(&talk->dice);
	parcels_plan(talk, exchange->one_parcel ? 1 : between(&talk->dice, 1, MAX_PARCELS));
	return exchange;
}

/* Each returns whether the talk goes on. */
static bool host_round(struct talk *talk, const struct exchange *exchange)
{
	bool go;

	task_nap(between(&talk->dice, 0, MOST_REST_MS));
	go = !board->stop || talk->round < ARRAY_SIZE(exchanges);
	if (go && exchange->data == FROM_HOST)
		parcels_pack(talk);
	tell(talk, &go, sizeof(go));
	if (go)
		exchange->host(talk);
	return go;
}

static bool guest_round(struct talk *talk, const struct exchange *exchange)
{
	bool go = false;

	hear(talk, &go, sizeof(go));
	if (go && exchange->data == FROM_GUEST)
		parcels_pack(talk);
	if (go)
		exchange->guest(talk);
	return go;
}

static void converse(void *arg)
{
	struct talk *talk = arg;

	for (bool go = true; go; talk->round++) {
		const struct exchange *exchange = plan_round(talk);

		go = talk->hosting ? host_round(talk, exchange) : guest_round(talk, exchange);
		for_each_parcel(parcel, talk)
			parcel_clear(talk, parcel);
	}
}

/* Of the service and the grant that @owner has for it. It lasts until the next call. */
static const char *name_of(const struct talk *talk, unsigned int owner)
{
	static char name[32];

	snprintf(name, sizeof(name), "talk-%u-%u-%u", owner, my_rank + talk->peer - owner,
		 talk->number);
	return name;
}

static void listen_for(unsigned int peer, unsigned int number)
{
	struct talk *talk = &talks[nr_talks++];

	talk->id = (number * RANKS + MIN(my_rank, peer)) * RANKS + MAX(my_rank, peer);
	talk->peer = peer;
	talk->number = number;
	talk->area = parcels_area();
	publish(&talk->area, name_of(talk, my_rank), ALL_RIGHTS);
	OK(weft_listen(ctx, name_of(talk, my_rank), &talk->listener));
}

void talks_listen(void)
{
	for (unsigned int peer = 0; peer < RANKS; peer++)
		for (unsigned int number = 0; peer != my_rank && number < PER_PEER; number++)
			listen_for(peer, number);
}

/* Both sides dial, so each later connect finds a link, and need not make one in an outage. */
void talks_connect(void)
{
	char place[2 * WEFT_NAME_SIZE];

	for_each_talk(talk) {
		snprintf(place, sizeof(place), "node%u:%s", talk->peer % NODES,
			 name_of(talk, talk->peer));
		OK(weft_resolve(ctx, place, &talk->address));
		OK(weft_connect(ctx, place, &talk->dialled));
	}
	for_each_talk(talk)
		OK(weft_accept(ctx, talk->listener, &talk->accepted));
}

void talks_start(void)
{
	for_each_talk(talk) {
		talk->area.remote = look_up(talk->dialled, name_of(talk, talk->peer));
		task_create(name_of(talk, my_rank), converse, talk)->node = talk->peer % NODES;
	}
}

static void finds_nothing(struct weft_sqe *sqe)
{
	sqe->flags |= WEFT_SQE_NOWAIT;
	ENDS(0, WEFT_R_WOULD_WAIT, WEFT_NO_EFFECT);
}

void talks_check(void)
{
	char byte;

	for_each_talk(talk) {
		parcels_check_area(talk);
		if (memcmp(talk->area.data + COUNTER, &talk->taken, sizeof(talk->taken)) != 0)
			FAIL("rank %u: a fetch-add of rank %u came late", my_rank, talk->peer);
		finds_nothing(QUEUE(0, recv, talk->dialled, NOTHING));
		finds_nothing(QUEUE(0, recv, talk->accepted, NOTHING));
		finds_nothing(QUEUE(0, recv_imm, talk->accepted));
		finds_nothing(QUEUE(0, stream_recv, talk->accepted, weft_ptr(&byte, 1)));
	}
}
