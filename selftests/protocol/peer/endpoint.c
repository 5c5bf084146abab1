// SPDX-License-Identifier: GPL-2.0
/* Endpoints, their credits, and the frames that cost some. */
#include <stdio.h>
#include <string.h>

#include "peer.h"

static const struct credits initial = { MESSAGE_CREDITS, IMMEDIATE_CREDITS, RTS_CREDITS,
					STREAM_CREDITS };

struct endpoint *endpoint_create(struct peer *peer)
{
	struct endpoint *endpoint = &peer->endpoints[peer->endpoint_count];

	CHECK(peer->endpoint_count < PEER_ENDPOINTS, "out of endpoints");
	/* Counting down keeps the two sides' numbers apart, so that a mix-up shows. */
	*endpoint = (struct endpoint){
		.peer = peer,
		.local = PEER_ENDPOINTS - peer->endpoint_count++,
		.ours = initial,
		.theirs = initial,
		.priority = NORMAL_PRIORITY,
	};
	return endpoint;
}

/* The newest, since a frame that is sent again brings its number with it */
static struct endpoint *endpoint_find(struct peer *peer, const struct frame *frame)
{
	unsigned int count = peer->endpoint_count;

	while (count && peer->endpoints[count - 1].local != frame->endpoint)
		count--;
	CHECK(count, "%s for unknown endpoint %u", frame_name(frame->type), frame->endpoint);
	return &peer->endpoints[count - 1];
}

static struct credits cost_of(const struct frame *frame)
{
	switch (frame->type) {
	case FRAME_MESSAGE:
		return (struct credits){ .messages = MESSAGE_COST + frame_extra(frame) };
	case FRAME_DATA:
		return (struct credits){ .messages = frame->data.paid *
						     (MESSAGE_COST + frame_extra(frame)) };
	case FRAME_RTS:
	case FRAME_DEFER:
		return (struct credits){ .rts = 1 };
	case FRAME_IMMEDIATE:
		return (struct credits){ .immediates = 1 };
	case FRAME_STREAM:
		return (struct credits){ .stream = frame->length };
	default:
		return (struct credits){ 0 };
	}
}

static bool covers(struct credits credits, struct credits cost)
{
	return credits.messages >= cost.messages && credits.immediates >= cost.immediates &&
	       credits.rts >= cost.rts && credits.stream >= cost.stream;
}

static void add(struct credits *credits, struct credits more)
{
	credits->messages += more.messages;
	credits->immediates += more.immediates;
	credits->rts += more.rts;
	credits->stream += more.stream;
}

static void spend(struct credits *credits, struct credits cost)
{
	credits->messages -= cost.messages;
	credits->immediates -= cost.immediates;
	credits->rts -= cost.rts;
	credits->stream -= cost.stream;
}

static void take_credit(struct endpoint *endpoint, const struct frame *frame)
{
	struct credits returned = { 0 }, spent = initial;

	if (frame->type == FRAME_STREAM_CREDIT)
		returned.stream = frame->stream_credit.bytes;
	else
		returned = (struct credits){ frame->credit.messages, frame->credit.immediates,
					     frame->credit.rts, 0 };
	spend(&spent, endpoint->ours);
	CHECK(covers(spent, returned), "%s returns %u, %u, %u and %u, of %u, %u, %u and %u spent",
	      frame_name(frame->type), returned.messages, returned.immediates, returned.rts,
	      returned.stream, spent.messages, spent.immediates, spent.rts, spent.stream);
	add(&endpoint->ours, returned);
}

static struct deferral *deferral_of(struct endpoint *endpoint, uint32_t id)
{
	return &endpoint->deferred[id % PEER_DEFERRALS];
}

/* Books a frame as it arrives. Returns whether it is for the caller to see. */
bool endpoint_account(struct peer *peer, const struct frame *frame)
{
	struct endpoint *endpoint;

	if (frame_is_call(frame->type))
		return true;
	endpoint = endpoint_find(peer, frame);
	CHECK(!endpoint->closed, "%s after the endpoint's last frame", frame_name(frame->type));
	CHECK(covers(endpoint->theirs, cost_of(frame)), "%s beyond the endpoint's credits",
	      frame_name(frame->type));
	spend(&endpoint->theirs, cost_of(frame));
	endpoint->closed = frame->type == FRAME_CLOSE || frame->type == FRAME_REFUSE;
	if (frame->type == FRAME_STREAM || frame->type == FRAME_SHUTDOWN) {
		CHECK(!endpoint->shut_down, "%s after SHUTDOWN", frame_name(frame->type));
		endpoint->shut_down = frame->type == FRAME_SHUTDOWN;
	}
	if (frame->type == FRAME_DEFER) {
		*deferral_of(endpoint, frame->rts.id) = (struct deferral){ frame->rts.id,
									   frame->rts.tag };
		return endpoint->sees_deferrals;
	}
	if (frame->type == FRAME_ABORT && frame->abort.id &&
	    deferral_of(endpoint, frame->abort.id)->id == frame->abort.id)
		return endpoint->sees_deferrals;
	if (frame->type == FRAME_FIRST_BURST)
		return endpoint->sees_first_bursts;
	if (frame->type != FRAME_CREDIT && frame->type != FRAME_STREAM_CREDIT)
		return true;
	take_credit(endpoint, frame);
	return false;
}

/* Returns credits as late as the protocol allows. */
static void deliver(struct endpoint *endpoint, const struct frame *frame)
{
	struct credits *owed = &endpoint->owed, due;

	add(owed, cost_of(frame));
	if (owed->stream >= STREAM_CREDITS / 2) {
		due = (struct credits){ .stream = owed->stream };
		PUT(endpoint, STREAM_CREDIT, .stream_credit = { .bytes = due.stream });
	} else if (owed->messages >= MESSAGE_CREDITS / 2 ||
		   owed->immediates >= IMMEDIATE_CREDITS / 2 || owed->rts >= RTS_CREDITS / 2) {
		due = (struct credits){ owed->messages, owed->immediates, owed->rts, 0 };
		PUT(endpoint, CREDIT, .credit = { due.messages, due.immediates, due.rts });
	} else {
		return;
	}
	peer_flush(endpoint->peer);
	add(&endpoint->theirs, due);
	spend(owed, due);
}

/* The link's next frame that is not a @skipped must be a @type for this endpoint. */
const struct frame *endpoint_expect_after(struct endpoint *endpoint, enum frame_type skipped,
					  enum frame_type type)
{
	const struct frame *frame;

	do {
		frame = peer_next(endpoint->peer);
	} while (frame->type == skipped);
	if (type == FRAME_MESSAGE && frame->type == FRAME_DATA)
		type = FRAME_DATA;
	CHECK(frame->type == type && frame->endpoint == endpoint->local,
	      "expected %s for endpoint %u, got %s for %u, starting %#x %#x", frame_name(type),
	      endpoint->local, frame_name(frame->type), frame->endpoint, frame->revoke.id,
	      frame->revoke.reason);
	deliver(endpoint, frame);
	return frame;
}

const struct frame *endpoint_expect(struct endpoint *endpoint, enum frame_type type)
{
	return endpoint_expect_after(endpoint, FRAME_CREDIT, type);
}

/* Sends CONNECT, and leaves the answer to the caller. */
struct endpoint *endpoint_request(struct peer *peer, const char *service)
{
	struct endpoint *endpoint = endpoint_create(peer);
	struct frame *frame = FRAME(CONNECT, 0,
				    .connect = { .source = endpoint->local, .uid = peer->uid });

	snprintf(frame->connect.service, sizeof(frame->connect.service), "%s", service);
	peer_put(peer, frame);
	return endpoint;
}

struct endpoint *endpoint_accepted(struct endpoint *endpoint)
{
	endpoint->remote = endpoint_expect(endpoint, FRAME_ACCEPT)->accept.source;
	CHECK(endpoint->remote, "ACCEPT from endpoint zero");
	return endpoint;
}

struct endpoint *endpoint_connect(struct peer *peer, const char *service)
{
	return endpoint_accepted(endpoint_request(peer, service));
}

/* Makes the endpoint that a CONNECT, JOIN or AUTH_INIT asks for. All start with their source. */
struct endpoint *endpoint_called(struct peer *peer, const struct frame *frame, enum frame_type type)
{
	struct endpoint *endpoint = endpoint_create(peer);

	CHECK(frame->type == type, "expected %s, got %s", frame_name(type),
	      frame_name(frame->type));
	CHECK(!frame->endpoint && frame->connect.source, "%s from endpoint %u to %u",
	      frame_name(type), frame->connect.source, frame->endpoint);
	endpoint->remote = frame->connect.source;
	return endpoint;
}

/* Takes a CONNECT, and leaves the answer to the caller. */
struct endpoint *endpoint_await(struct peer *peer, const char *service)
{
	const struct frame *frame = peer_next(peer);
	struct endpoint *endpoint = endpoint_called(peer, frame, FRAME_CONNECT);
	char padded[sizeof(frame->connect.service)] = "";

	snprintf(padded, sizeof(padded), "%s", service);
	CHECK(memcmp(frame->connect.service, padded, sizeof(padded)) == 0,
	      "CONNECT names \"%.64s\", not \"%s\" and NULs", frame->connect.service, service);
	return endpoint;
}

struct endpoint *endpoint_welcome(struct endpoint *endpoint)
{
	PUT(endpoint, ACCEPT, .accept = { .source = endpoint->local });
	peer_flush(endpoint->peer);
	return endpoint;
}

struct endpoint *endpoint_accept(struct peer *peer, const char *service)
{
	return endpoint_welcome(endpoint_await(peer, service));
}

void endpoint_put_paying(struct endpoint *endpoint, const struct frame *frame)
{
	struct credits cost = cost_of(frame);

	if (!covers(endpoint->ours, cost))
		peer_flush(endpoint->peer);
	PEER_WAIT(endpoint->peer, covers(endpoint->ours, cost));
	spend(&endpoint->ours, cost);
	peer_put(endpoint->peer, frame);
}

void endpoint_send(struct endpoint *endpoint, uint64_t tag, const void *data, size_t length)
{
	struct frame *frame = FRAME(MESSAGE, endpoint->remote, .message = { .tag = tag });

	CHECK(length <= MAX_EAGER, "%zu bytes need a rendezvous", length);
	memcpy(frame->message.data, data, length);
	frame->length += length;
	endpoint_put_paying(endpoint, frame);
}

/* Takes a MESSAGE of exactly @length bytes, and returns its tag. */
uint64_t endpoint_receive(struct endpoint *endpoint, void *data, size_t length)
{
	const struct frame *frame = endpoint_expect(endpoint, FRAME_MESSAGE);

	CHECK(frame_extra(frame) == length, "expected %zu bytes, got %zu", length,
	      frame_extra(frame));
	memcpy(data, frame->message.data, length);
	if (frame->type == FRAME_MESSAGE)
		return frame->message.tag;
	CHECK(deferral_of(endpoint, frame->data.id)->id == frame->data.id, "DATA without a DEFER");
	return deferral_of(endpoint, frame->data.id)->tag;
}

void endpoint_immediate(struct endpoint *endpoint, uint64_t value, uint64_t length)
{
	endpoint_put_paying(endpoint,
			    FRAME(IMMEDIATE, endpoint->remote, .immediate = { value, length }));
}

void endpoint_send_rts(struct endpoint *endpoint, uint32_t id, uint64_t tag, uint64_t length)
{
	endpoint_put_paying(endpoint, FRAME(RTS, endpoint->remote,
					    .rts = { id, endpoint->priority, tag, length }));
}

void endpoint_write_stream(struct endpoint *endpoint, const uint8_t *data, size_t length)
{
	struct frame frame = { .type = FRAME_STREAM, .endpoint = endpoint->remote };

	for (size_t at = 0; at < length; at += frame.length) {
		frame.length = length - at < MAX_EAGER ? length - at : MAX_EAGER;
		memcpy(frame.body, data + at, frame.length);
		endpoint_put_paying(endpoint, &frame);
	}
}

/* Takes STREAMs that add up to exactly @length bytes. */
void endpoint_read_stream(struct endpoint *endpoint, uint8_t *data, size_t length)
{
	for (size_t at = 0; at < length;) {
		const struct frame *frame = endpoint_expect(endpoint, FRAME_STREAM);

		CHECK(frame->length <= length - at, "the stream runs past %zu bytes", length);
		memcpy(data + at, frame->body, frame->length);
		at += frame->length;
	}
}
