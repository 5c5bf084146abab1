// SPDX-License-Identifier: GPL-2.0
/* Tokens, and both ends of a series of RKEYS. */
#include <inttypes.h>

#include "peer.h"

struct token grant_token(const struct peer *peer)
{
	struct token token = {
		.magic = TOKEN_MAGIC,
		.version = TOKEN_VERSION,
		.incarnation = peer->ours.incarnation,
		.context = 1,
		.grant = 1,
	};

	draw_random(token.secret, sizeof(token.secret));
	token_seal(&token);
	return token;
}

/* The offset in the grant at which an MR starts; past the last MR, the grant's length. */
uint64_t rkey_table_start(const struct rkey_table *table, unsigned int index)
{
	if (index == table->count)
		return table->length;
	return index ? (uint64_t)index * table->mr_size - table->head : 0;
}

static void count_rkeys(struct rkey_table *table)
{
	uint64_t count;

	CHECK(table->mr_size >= MIN_MR_SIZE && is_power_of_two(table->mr_size), "mr_size is %u",
	      table->mr_size);
	CHECK(table->length && table->head < table->mr_size, "head is %u and length %" PRIu64,
	      table->head, table->length);
	count = (table->head + table->length + table->mr_size - 1) / table->mr_size;
	CHECK(count <= sizeof(table->rkey) / sizeof(table->rkey[0]),
	      "no room for %" PRIu64 " rkeys", count);
	table->count = count;
}

/* Returns how many rkeys there are now. */
static unsigned int take_rkeys(const struct conn *conn, struct rkey_table *table,
			       unsigned int taken, const struct frame *frame)
{
	CHECK(frame->rkeys.conn == conn->number, "RKEYS for connection %u, not %u",
	      frame->rkeys.conn, conn->number);
	CHECK(frame->rkeys.id == table->id, "RKEYS for import %u", frame->rkeys.id);
	CHECK(frame->rkeys.rights == table->rights && frame->rkeys.length == table->length &&
		      frame->rkeys.head == table->head && frame->rkeys.mr_size == table->mr_size,
	      "RKEYS disagree about their grant");
	CHECK(taken + frame_extra(frame) < table->count, "more than %u rkeys", table->count);
	for (size_t i = 0; i <= frame_extra(frame); i++)
		table->rkey[taken++] = frame->rkeys.rkey[i];
	return taken;
}

/* Takes the RKEYS that answer an IMPORT, a LOOKUP or an ALLOC, or that follow a new connection. */
void grant_take(struct endpoint *endpoint, uint32_t id, struct rkey_table *table)
{
	const struct frame *frame = endpoint_expect(endpoint, FRAME_RKEYS);
	const struct conn *conn = endpoint->peer->conn;
	unsigned int taken;

	*table = (struct rkey_table){
		.id = id,
		.rights = frame->rkeys.rights,
		.length = frame->rkeys.length,
		.head = frame->rkeys.head,
		.mr_size = frame->rkeys.mr_size,
	};
	count_rkeys(table);
	taken = take_rkeys(conn, table, 0, frame);
	while (taken < table->count)
		taken = take_rkeys(conn, table, taken, endpoint_expect(endpoint, FRAME_RKEYS));
}

void grant_import(struct endpoint *endpoint, uint32_t id, const struct token *token,
		  struct rkey_table *table)
{
	PUT(endpoint, IMPORT, .import = { .id = id, .token = *token });
	grant_take(endpoint, id, table);
}

static void put_rkeys(struct endpoint *endpoint, const struct rkey_table *table, unsigned int first)
{
	struct frame *frame = FRAME(RKEYS, endpoint->remote,
				    .rkeys = { table->id, table->rights, table->length, table->head,
					       .mr_size = table->mr_size });
	unsigned int count = 0;

	frame->rkeys.conn = endpoint->peer->conn->number;
	for (; count < RKEYS_PER_FRAME && first + count < table->count; count++)
		frame->rkeys.rkey[count] = table->rkey[first + count];
	frame->length += (count - 1) * sizeof(struct rkey);
	peer_put(endpoint->peer, frame);
}

/* Registers on the present connection. The caller sets @table's id, rights, length and mr_size. */
void grant_expose(struct peer *peer, uint8_t *start, struct rkey_table *table)
{
	table->head = (uintptr_t)start % MIN_MR_SIZE;
	count_rkeys(table);
	for (unsigned int i = 0; i < table->count; i++) {
		uint64_t from = rkey_table_start(table, i), to = rkey_table_start(table, i + 1);

		table->rkey[i] = memory_expose(peer, start + from, to - from);
	}
}

void grant_put(struct endpoint *endpoint, const struct rkey_table *table)
{
	for (unsigned int first = 0; first < table->count; first += RKEYS_PER_FRAME)
		put_rkeys(endpoint, table, first);
	peer_flush(endpoint->peer);
}
