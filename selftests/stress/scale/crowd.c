// SPDX-License-Identifier: GPL-2.0
/* Object N has N as its request's number and its tag, and the Nth slot of the area. */
#include "lib/node.h"
#include "lib/pair.h"
#include "crowd.h"

#define ROOM (MANY + BATCH)
#define SLOT 64UL
/* A prime, so that it scrambles a range and leaves nothing out */
#define STRIDE 7919
#define HOUR_MS 3600000
/* So many messages take all of an endpoint's credit. */
#define CREDIT (256 * KIB / (64 + SLOT))

static const struct kind *my_kind;
static char service[32];
static struct weft_address address;
static const char *server_host;
static struct area area;
static weft_handle listener, stalled;
static weft_handle handles[ROOM], grants[ROOM];
static struct weft_token tokens[ROOM];

static unsigned int end_of(struct range range)
{
	return range.first + range.count;
}

static uint8_t *slot_data(uint64_t i)
{
	return area.data + i * SLOT;
}

static struct weft_buf slot(uint64_t i)
{
	return weft_in(area.region, i * SLOT, SLOT);
}

/* Any @count calls in a row give each of that many objects once. */
static unsigned int next_of(unsigned int count)
{
	static uint64_t turn;

	return turn++ * STRIDE % count;
}

static void in_batches(struct range all, void (*run)(struct range range))
{
	for (unsigned int done = 0; done < all.count; done += BATCH) {
		unsigned int left = all.count - done;

		run((struct range){ all.first + done, left < BATCH ? left : BATCH });
	}
}

/* The next @count completions, which last until the next call */
static const struct weft_cqe *reap(unsigned int count, int reason, int outcome)
{
	static struct weft_cqe cqes[BATCH];
	int got = OK(weft_wait(ctx, cqes, count, count, patience_ms()));

	if (got != count)
		FAIL("%s: only %d of %u requests completed", my_kind->name, got, count);
	for (int i = 0; i < got; i++)
		STATUS_IS(&cqes[i].status, reason, outcome);
	return cqes;
}

static void reap_all(struct range range)
{
	reap(range.count, WEFT_OK, WEFT_DONE);
}

static void reap_handles(struct range range)
{
	const struct weft_cqe *cqes = reap(range.count, WEFT_OK, WEFT_DONE);

	for (unsigned int i = 0; i < range.count; i++)
		handles[cqes[i].user_data] = cqes[i].value;
}

static void take_slot(uint64_t i, uint64_t sent_from)
{
	if (!has_pattern(slot_data(i), SLOT, sent_from))
		FAIL("%s: slot %zu lacks the data of %zu", my_kind->name, i, sent_from);
	memset(slot_data(i), 0, SLOT);
}

static void reap_messages(struct range range, bool by_tag)
{
	const struct weft_cqe *cqes = reap(range.count, WEFT_OK, WEFT_DONE);

	for (const struct weft_cqe *cqe = cqes; cqe < cqes + range.count; cqe++)
		take_slot(cqe->user_data, by_tag ? cqe->user_data : cqe->tag);
}

static void close_each(const weft_handle *list, struct range range)
{
	for (unsigned int i = range.first; i < end_of(range); i++)
		QUEUE(i, close, list[i]);
	reap_all(range);
}

static void close_handles(struct range range)
{
	close_each(handles, range);
}

static void cancel_each(struct range range)
{
	for (unsigned int i = range.first; i < end_of(range); i++)
		OK(weft_cancel(ctx, i));
	reap(range.count, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
}

static void queue_send(weft_handle endpoint, unsigned int i)
{
	QUEUE(i, send_tag, endpoint, slot(i), i);
}

void crowd_init(const struct kind *kind, const char *host, unsigned int number)
{
	/* That one is the parent's. */
	ctx = NULL;
	my_kind = kind;
	server_host = host;
	snprintf(service, sizeof(service), "scale-%u", number);
}

static void open_context(struct range unused)
{
	REOPEN_WITH(.cq_entries = my_kind->cq_entries);
}

static void start_listening(struct range all)
{
	area = new_area(all.count * SLOT);
	OK(weft_listen(ctx, service, &listener));
}

static void fill_slots(struct range all)
{
	char text[64];

	area = new_area(all.count * SLOT);
	for (unsigned int i = all.first; i < end_of(all); i++)
		fill(slot_data(i), SLOT, i);
	snprintf(text, sizeof(text), "%s:%s", server_host, service);
	OK(weft_resolve(ctx, text, &address));
}

static void accept_each(struct range range)
{
	for (unsigned int i = range.first; i < end_of(range); i++)
		QUEUE(i, accept, listener);
	reap_handles(range);
}

static void connect_each(struct range range)
{
	for (unsigned int i = range.first; i < end_of(range); i++)
		QUEUE(i, connect, &address);
	reap_handles(range);
}

static weft_handle one_endpoint(void)
{
	(pair_rank() == SERVER ? accept_each : connect_each)((struct range){ 0, 1 });
	return handles[0];
}

static void meet(struct range unused)
{
	ep = one_endpoint();
}

const struct step open_step = { "open", { open_context, open_context } };
const struct step listen_step = { "listen", { start_listening, fill_slots } };
const struct step connect_step = { "connect", { meet, meet } };

static void receive_from_any(struct range range)
{
	for (unsigned int i = range.first; i < end_of(range); i++)
		QUEUE(i, recv, WEFT_ANY, slot(i));
	reap_messages(range, false);
}

static void send_spread(struct range range)
{
	for (unsigned int i = range.first; i < end_of(range); i++)
		queue_send(handles[next_of(range.first)], i);
	reap_all(range);
}

static void receive_on_each(struct range range)
{
	for (unsigned int i = range.first; i < end_of(range); i++)
		QUEUE(i, recv, handles[i], slot(i));
	reap_messages(range, false);
}

static void send_on_each(struct range range)
{
	for (unsigned int i = range.first; i < end_of(range); i++)
		queue_send(handles[i], i);
	reap_all(range);
}

static void hear_all(struct range all)
{
	in_batches(all, receive_on_each);
}

static void call_all(struct range all)
{
	in_batches(all, send_on_each);
}

const struct kind endpoints = {
	.name = "endpoints",
	.add = { { "connect", { accept_each, connect_each } } },
	.remove = { { "close", { close_handles, close_handles } } },
	.use = { "send", { receive_from_any, send_spread } },
	.check = { "check", { hear_all, call_all } },
};

static void register_each(struct range range)
{
	for (unsigned int i = range.first; i < end_of(range); i++)
		OK(weft_register(ctx, slot_data(i), SLOT, ALL_RIGHTS, &handles[i]));
}

static void grant_each(struct range range)
{
	for (unsigned int i = range.first; i < end_of(range); i++)
		OK(weft_grant(ctx, handles[i], 0, SLOT, ALL_RIGHTS, &grants[i], &tokens[i]));
}

static struct weft_buf tokens_of(struct range range)
{
	return weft_ptr(&tokens[range.first], range.count * sizeof(*tokens));
}

static void send_tokens(struct range range)
{
	OK(weft_send(ctx, ep, tokens_of(range)));
}

static void import_each(struct range range)
{
	OK(weft_recv(ctx, ep, tokens_of(range), NULL));
	for (unsigned int i = range.first; i < end_of(range); i++)
		QUEUE(i, import, ep, &tokens[i]);
	reap_handles(range);
}

static void revoke_each(struct range range)
{
	close_each(grants, range);
}

static void queue_write(unsigned int i)
{
	QUEUE(i, write, handles[i], 0, slot(i));
}

static void write_spread(struct range range)
{
	for (unsigned int i = range.first; i < end_of(range); i++)
		queue_write(next_of(range.first));
	reap_all(range);
}

static void write_each(struct range range)
{
	for (unsigned int i = range.first; i < end_of(range); i++)
		queue_write(i);
	reap_all(range);
}

static void write_all(struct range all)
{
	in_batches(all, write_each);
	OK(weft_send(ctx, ep, NOTHING));
}

static void inspect_all(struct range all)
{
	OK(weft_recv(ctx, ep, NOTHING, NULL));
	for (unsigned int i = all.first; i < end_of(all); i++)
		take_slot(i, i);
}

const struct kind regions = {
	.name = "regions",
	.add = {
		{ "register", { [SERVER] = register_each } },
		{ "grant", { [SERVER] = grant_each } },
		{ "import", { send_tokens, import_each } },
	},
	.remove = {
		{ "revoke", { [SERVER] = revoke_each } },
		{ "close remote", { [CLIENT] = close_handles } },
		{ "close region", { [SERVER] = close_handles } },
	},
	.use = { "write", { [CLIENT] = write_spread } },
	.check = { "check", { inspect_all, write_all } },
};

/* No deadline comes, and they are in another order than the receives. */
static void post_receives(struct range range)
{
	uint64_t earliest = weft_deadline(HOUR_MS);

	for (unsigned int i = range.first; i < end_of(range); i++)
		QUEUE(i, recv_tag, ep, slot(i), i, UINT64_MAX)->deadline =
			earliest + (uint64_t)i * STRIDE % ROOM * 100 * NSEC_PER_MSEC;
	OK(weft_submit(ctx));
}

static void reap_tagged(struct range range)
{
	reap_messages(range, true);
}

static void receive_tagged(struct range range)
{
	post_receives(range);
	reap_tagged(range);
}

static void send_tagged(struct range range)
{
	for (unsigned int i = range.first; i < end_of(range); i++)
		queue_send(ep, i);
	reap_all(range);
}

static void reap_all_tagged(struct range all)
{
	in_batches(all, reap_tagged);
}

static void send_all_tags(struct range all)
{
	for (unsigned int i = all.first; i < end_of(all); i++) {
		queue_send(ep, next_of(all.count));
		if ((i + 1) % BATCH == 0 || i + 1 == all.count)
			reap(i % BATCH + 1, WEFT_OK, WEFT_DONE);
	}
}

const struct kind receives = {
	.name = "receives",
	.cq_entries = ROOM,
	.add = { { "post", { [SERVER] = post_receives } } },
	.remove = { { "cancel", { [SERVER] = cancel_each } } },
	.use = { "send", { receive_tagged, send_tagged } },
	.check = { "check", { reap_all_tagged, send_all_tags } },
};

static void send_fillers(struct range range)
{
	for (unsigned int i = range.first; i < end_of(range); i++)
		queue_send(stalled, 0);
	reap_all(range);
}

/* Any later send on that endpoint stays queued, until the server receives. */
static void stall(struct range unused)
{
	stalled = one_endpoint();
	if (pair_rank() == CLIENT)
		in_batches((struct range){ 0, CREDIT }, send_fillers);
}

static void post_sends(struct range range)
{
	for (unsigned int i = range.first; i < end_of(range); i++)
		queue_send(stalled, i);
	OK(weft_submit(ctx));
}

/* The fillers come first, and then the queued sends in order. */
static void receive_stalled(struct range range)
{
	for (unsigned int i = 0; i < range.count; i++)
		QUEUE(i, recv, stalled, slot(i));
	reap_all(range);
	for (unsigned int i = range.first; i < end_of(range); i++)
		take_slot(i - range.first, i < CREDIT ? 0 : i - CREDIT);
}

static void drain(struct range all)
{
	in_batches((struct range){ 0, CREDIT + all.count }, receive_stalled);
}

static void reap_sends(struct range all)
{
	in_batches(all, reap_all);
}

const struct kind sends = {
	.name = "sends",
	.cq_entries = ROOM,
	.prepare = { "stall", { stall, stall } },
	.add = { { "queue", { [CLIENT] = post_sends } } },
	.remove = { { "cancel", { [CLIENT] = cancel_each } } },
	.use = { "send", { receive_tagged, send_tagged } },
	.check = { "check", { drain, reap_sends } },
};

const struct kind *const kinds[NR_KINDS] = { &endpoints, &regions, &receives, &sends };
