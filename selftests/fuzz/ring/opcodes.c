// SPDX-License-Identifier: GPL-2.0
/* A valid request of each opcode. */
#include <sys/param.h>

#include "lib/reference.h"
#include "fuzz.h"

#define LONGEST_BLOCK (320 * KIB)

static void set_buffer(struct weft_sqe *sqe, struct weft_buf buf)
{
	sqe->addr = buf.addr;
	sqe->len = buf.len;
	sqe->region = buf.region;
	sqe->buf_flags = buf.flags;
}

static void set_note(struct weft_sqe *sqe, const void *data, size_t len)
{
	sqe->addr = note(data, len);
	sqe->len = len;
}

static void fill_blob(struct weft_sqe *sqe, struct object *listener)
{
	struct weft_blob blob = twisted_blob(&listener->blob);

	set_note(sqe, &blob, sizeof(blob));
}

static void fill_address(struct weft_sqe *sqe, struct object *listener)
{
	struct weft_address address = own_address(turn.context, listener->name);

	twist_bytes(&address, sizeof(address));
	set_note(sqe, &address, sizeof(address));
	sqe->out_len = listener->key_len;
	sqe->out_addr = listener->key_len ? note(listener->name, listener->key_len) : 0;
}

static struct context *owner_behind(struct object *endpoint)
{
	return (far_end(endpoint) ?: endpoint)->context;
}

static void fill_token(struct weft_sqe *sqe, struct object *endpoint)
{
	bool any_owner = !turn.earnest && one_in(16);
	struct object *grant = need(WEFT_KIND_GRANT, any_owner ? NULL : owner_behind(endpoint));
	struct weft_token token = grant ? twisted_token(&grant->token) : (struct weft_token){ 0 };

	set_note(sqe, &token, sizeof(token));
}

static void fill_name(struct weft_sqe *sqe, struct object *endpoint)
{
	struct object *grant = need(WEFT_KIND_GRANT, owner_behind(endpoint));
	char name[WEFT_NAME_SIZE] = "nameless";
	size_t len;

	if (grant && grant->name[0])
		memcpy(name, grant->name, sizeof(name));
	len = strnlen(name, sizeof(name));
	twist_bytes(name, len);
	set_note(sqe, name, len);
}

static void fill_range(struct weft_sqe *sqe, struct object *remote)
{
	sqe->len = MIN(turn.len, remote->len);
	sqe->offset = one_in(4) ? remote->len - sqe->len : below(remote->len - sqe->len + 1);
}

static void fill_rw(struct weft_sqe *sqe, struct object *remote)
{
	fill_range(sqe, remote);
	set_buffer(sqe, any_buffer_or_list(turn.context, sqe->len));
	sqe->value = sqe->opcode == WEFT_OP_WRITE_IMM ? roll() : 0;
}

static void fill_slice(struct weft_sqe *sqe, struct object *remote)
{
	fill_range(sqe, remote);
	sqe->value = one_in(3) ? below(ALL_RIGHTS + 1) : 0;
}

static void fill_atomic(struct weft_sqe *sqe, struct object *remote)
{
	sqe->len = ONE_OF(4, 8);
	sqe->offset = below(MIN(remote->len / sqe->len, 4)) * sqe->len;
	sqe->value = below(4);
	sqe->compare = sqe->opcode == WEFT_OP_CAS ? below(4) : 0;
}

static void fill_tag(struct weft_sqe *sqe, struct object *target)
{
	sqe->tag = turn.tag;
}

static void fill_match(struct weft_sqe *sqe, struct object *endpoint)
{
	sqe->tag = turn.tag;
	sqe->tag_mask = ONE_OF(0, 1, UINT64_MAX, UINT64_MAX);
}

static void fill_bytes(struct weft_sqe *sqe, struct object *endpoint)
{
	set_buffer(sqe, any_buffer_or_list(turn.context, one_in(8) ? any_length() : turn.len));
}

static void fill_send(struct weft_sqe *sqe, struct object *endpoint)
{
	fill_bytes(sqe, endpoint);
	fill_tag(sqe, endpoint);
}

static void fill_recv(struct weft_sqe *sqe, struct object *endpoint)
{
	fill_bytes(sqe, endpoint);
	fill_match(sqe, endpoint);
}

static void fill_term(struct weft_sqe *sqe, struct object *target)
{
	sqe->value = !turn.earnest && one_in(2) ? ONE_OF(1, 10, 100, 1000) : 0;
}

static void fill_alloc(struct weft_sqe *sqe, struct object *endpoint)
{
	if (!owner_behind(endpoint)->lends && (turn.earnest || !one_in(8)))
		lend(owner_behind(endpoint));
	sqe->len = 8 + MIN(turn.len, LONGEST_BLOCK);
	sqe->offset = one_in(2) ? 1U << below(31) : 0;
	fill_term(sqe, endpoint);
}

/* Mostly in earnest: one rank's mistake leaves the group out of step. */
static void set_tensors(struct weft_sqe *sqe, uint64_t in_len, uint64_t out_len)
{
	struct weft_buf in, out;

	turn.earnest = !one_in(16);
	in = any_buffer(turn.context, in_len);
	out = any_buffer(turn.context, out_len);
	if (in_len == out_len && one_in(4))
		out = in;
	else if (turn.earnest && in.region == out.region)
		out = (struct weft_buf){ .addr = any_pointer(out_len), .len = out_len };
	turn.earnest = false;

	set_buffer(sqe, in);
	sqe->out_addr = out.addr;
	sqe->out_len = out.len;
	sqe->out_region = out.region;
}

/* Returns the size of an element. */
static unsigned int set_type(struct weft_sqe *sqe)
{
	const struct format *format = &formats[turn.shape % COUNT(formats)];

	sqe->type = format->type;
	if (opcodes[sqe->opcode].traits & REDUCES)
		sqe->reduction = WEFT_SUM +
				 (turn.shape >> 8) % (format->fraction ? WEFT_AVERAGE : WEFT_XOR);
	return format->bits / 8;
}

static void fill_collective(struct weft_sqe *sqe, struct object *member)
{
	unsigned int traits = opcodes[sqe->opcode].traits, width = set_type(sqe);
	uint64_t block = MIN(turn.len, LONGEST_BLOCK) / width * width;

	sqe->root = traits & ROOTED ? (turn.shape >> 16) % member->ranks : 0;
	set_tensors(sqe, block * (traits & IN_BLOCKS ? member->ranks : 1),
		    block * (traits & OUT_BLOCKS ? member->ranks : 1));
}

/* Each two ranks trade equal counts. */
static void fill_counts(struct weft_sqe *sqe, struct object *member)
{
	uint64_t width = set_type(sqe), unit = MIN(turn.len, LONGEST_BLOCK) / width / 2;
	uint64_t counts[SEATS] = { 0 }, total = 0;

	for (unsigned int rank = 0; rank < member->ranks; rank++) {
		counts[rank] = unit * ((rank + member->rank + (turn.shape >> 16)) % 3);
		total += counts[rank] * width;
	}
	sqe->value = note(counts, sizeof(counts));
	twist_bytes(counts, sizeof(counts));
	sqe->compare = note(counts, sizeof(counts));
	set_tensors(sqe, total, total);
}

#define FENCE WEFT_SQE_FENCE
#define NOWAIT WEFT_SQE_NOWAIT
#define ENDPOINT WEFT_KIND_ENDPOINT
#define REMOTE WEFT_KIND_REMOTE

#define ROW(name, weight, ...) [WEFT_OP_##name] = { { #name, weight }, .target = __VA_ARGS__ }
#define COLLECTIVE(name, how) ROW(name, 8, WEFT_KIND_GROUP, fill_collective, .traits = (how))

/* clang-format off */
const struct opcode_row opcodes[] = {
	ROW(NOP, 2, WEFT_KIND_ANY),
	ROW(CLOSE, 24, WEFT_KIND_ANY),
	ROW(CONNECT, 6, WEFT_KIND_LISTENER, fill_address, WEFT_SQE_PRIVATE, CONNECTS,
	    WEFT_OP_ACCEPT, ENDPOINT),
	ROW(CONNECT_BLOB, 6, KIND_BLOB, fill_blob, WEFT_SQE_PRIVATE, CONNECTS,
	    WEFT_OP_ACCEPT, ENDPOINT),
	ROW(ACCEPT, 3, WEFT_KIND_LISTENER, .makes = ENDPOINT),
	ROW(WATCH, 4, ENDPOINT),
	ROW(IMPORT, 10, ENDPOINT, fill_token, .makes = REMOTE),
	ROW(LOOKUP, 8, ENDPOINT, fill_name, .makes = REMOTE),
	ROW(SLICE, 6, REMOTE, fill_slice, .makes = REMOTE),
	ROW(READ, 28, REMOTE, fill_rw, FENCE),
	ROW(WRITE, 28, REMOTE, fill_rw, FENCE),
	ROW(WRITE_IMM, 16, REMOTE, fill_rw, FENCE, .partner = WEFT_OP_RECV_IMM),
	ROW(RECV_IMM, 4, ENDPOINT, NULL, NOWAIT, FROM_ANY),
	ROW(FETCH_ADD, 6, REMOTE, fill_atomic, FENCE),
	ROW(SWAP, 6, REMOTE, fill_atomic, FENCE),
	ROW(CAS, 6, REMOTE, fill_atomic, FENCE),
	ROW(SEND, 36, ENDPOINT, fill_send, FENCE | WEFT_SQE_SYNC, .partner = WEFT_OP_RECV),
	ROW(RECV, 20, ENDPOINT, fill_recv, NOWAIT | WEFT_SQE_TRUNCATE, FROM_ANY, WEFT_OP_SEND),
	ROW(PROBE, 6, ENDPOINT, fill_match, NOWAIT, FROM_ANY, WEFT_OP_SEND),
	ROW(STREAM_SEND, 16, ENDPOINT, fill_bytes, FENCE, .partner = WEFT_OP_STREAM_RECV),
	ROW(STREAM_RECV, 12, ENDPOINT, fill_bytes, NOWAIT | WEFT_SQE_WAITALL,
	    .partner = WEFT_OP_STREAM_SEND),
	ROW(SHUTDOWN, 2, ENDPOINT, NULL, FENCE, .partner = WEFT_OP_STREAM_RECV),
	ROW(ALLOC, 8, ENDPOINT, fill_alloc, .makes = KIND_LEASE),
	ROW(RENEW, 5, KIND_LEASE, fill_term),
	ROW(HAND_BACK, 8, KIND_LEASE, fill_tag, FENCE, .partner = WEFT_OP_RECV_LEASE),
	ROW(RECV_LEASE, 3, ENDPOINT, NULL, NOWAIT, FROM_ANY, .makes = KIND_KERNEL_REGION),
	ROW(BARRIER, 5, WEFT_KIND_GROUP),
	COLLECTIVE(ALL_REDUCE, REDUCES),
	COLLECTIVE(ALL_GATHER, OUT_BLOCKS),
	COLLECTIVE(REDUCE_SCATTER, REDUCES | IN_BLOCKS),
	COLLECTIVE(BROADCAST, ROOTED),
	COLLECTIVE(REDUCE, REDUCES | ROOTED),
	COLLECTIVE(GATHER, ROOTED | OUT_BLOCKS),
	COLLECTIVE(SCATTER, ROOTED | IN_BLOCKS),
	COLLECTIVE(ALL_TO_ALL, IN_BLOCKS | OUT_BLOCKS),
	ROW(ALL_TO_ALL_V, 8, WEFT_KIND_GROUP, fill_counts),
};
/* clang-format on */

const unsigned int nr_opcodes = COUNT(opcodes);

static void vary(struct weft_sqe *sqe, const struct opcode_row *row)
{
	if (one_in(3))
		sqe->flags |= roll() & row->flags;
	if (one_in(2))
		sqe->priority = below(WEFT_PRIORITY_CRITICAL + 1);
	if (one_in(12))
		sqe->deadline = now_ns() + ONE_OF(0, 1, 5, 20, 100, 5000) * NSEC_PER_MSEC;
	if (row->traits & FROM_ANY && one_in(4))
		sqe->handle = WEFT_ANY;
}

struct request *post(struct context *context, unsigned int opcode, struct object *target,
		     unsigned int flags)
{
	const struct opcode_row *row = &opcodes[opcode];
	struct weft_sqe sqe = { .opcode = opcode, .flags = flags };
	struct context *outer = turn.context;

	if (opcode != WEFT_OP_NOP && !(row->traits & CONNECTS))
		sqe.handle = target->handle;
	if (!turn.earnest)
		vary(&sqe, row);
	turn.context = context;
	if (row->fill)
		row->fill(&sqe, target);
	turn.context = outer;
	return submit(context, &sqe, target);
}

/* Now and then a rank stays away. */
static void run_collective(unsigned int opcode, struct object *member)
{
	struct request *last = NULL;

	for (unsigned int left = member->ranks; left && member; left--, member = member->peer) {
		if (one_in(128))
			continue;
		last = post(member->context, opcode, member, 0);
		result_now(last);
	}
	if (last && one_in(2))
		enter(last->context, 1);
}

void run_opcode(unsigned int opcode)
{
	const struct opcode_row *row = &opcodes[opcode];
	struct object *target = need(row->target, NULL), *other;
	bool partner_first = one_in(2);
	struct request *request;

	if (!target)
		return;
	if (row->target == WEFT_KIND_GROUP) {
		run_collective(opcode, target);
		return;
	}
	other = row->partner && !one_in(6) ? far_end(target) : NULL;
	if (other && partner_first)
		post(other->context, row->partner, other, 0);
	request = post(row->traits & CONNECTS ? any_context() : target->context, opcode, target, 0);
	if (other && !partner_first)
		post(other->context, row->partner, other, 0);
	if (request && request->owed && one_in(4))
		enter(request->context, 1);
}
