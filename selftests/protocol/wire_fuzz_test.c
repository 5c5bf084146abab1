// SPDX-License-Identifier: GPL-2.0
/*
 * Mutated frames, on endpoints that have one of everything under way. Each round
 * is a link, and lasts until that is lost. WEFT_SEED chooses other frames, and
 * WEFT_FUZZ_SECONDS sends them for that long in place of a fixed number.
 */
#include "lib/fixture.h"
#include "peer/mutate.h"
#include "support/bystander.h"
#include "support/grants.h"
#include "support/keys.h"
#include "support/leases.h"
#include "support/rendezvous.h"
#include "support/sides.h"

#define FUZZ_SEED 1
#define FUZZ_FRAMES scaled(300, 100)
#define FRAMES_PER_LINK 64
/* Takes the CONNECTs, so that none is mistaken for the next round's */
#define SPARE_SERVICE "spare"

/* The module's buffers. Each is SHORT_LENGTH bytes at the start of a slot. */
enum slot {
	SLOT_GRANT,
	SLOT_FIRST_RECEIVE,
	SLOT_SECOND_RECEIVE,
	SLOT_STREAM,
	SLOT_SOURCE,
	SLOTS
};
#define SLOT_SIZE (3 * PAGE)

static struct weft_buf slot_buffer(const struct area *area, enum slot slot, size_t length)
{
	return weft_in(area->region, slot * SLOT_SIZE, length);
}

/* Returns how many, which are numbered from zero. */
static unsigned int module_starts_everything(const struct area *area, weft_handle remote)
{
	unsigned int count = 0;

	QUEUE(count++, recv, ep, slot_buffer(area, SLOT_FIRST_RECEIVE, SHORT_LENGTH));
	QUEUE(count++, recv, ep, slot_buffer(area, SLOT_SECOND_RECEIVE, SHORT_LENGTH));
	QUEUE(count++, send, ep, slot_buffer(area, SLOT_SOURCE, SHORT_LENGTH));
	QUEUE(count++, stream_recv, ep, slot_buffer(area, SLOT_STREAM, SHORT_LENGTH))->flags =
		WEFT_SQE_WAITALL;
	QUEUE(count++, stream_send, ep, slot_buffer(area, SLOT_SOURCE, 100));
	QUEUE(count++, recv_imm, ep);
	QUEUE(count++, recv_lease, ep);
	QUEUE(count++, fetch_add, remote, 0, 8, 1);
	QUEUE(count++, lookup, ep, "name");
	QUEUE(count++, alloc, ep, PAGE, 0, 0);
	OK(weft_submit(ctx));
	return count;
}

/* However they end, they must. */
static void module_finishes_everything(unsigned int count)
{
	while (count--) {
		struct weft_cqe cqe = finish(count);
		bool has_handle = cqe.opcode == WEFT_OP_LOOKUP || cqe.opcode == WEFT_OP_ALLOC ||
				  cqe.opcode == WEFT_OP_RECV_LEASE;

		ASSERT_TRUE(cqe.opcode != WEFT_OP_RECV || cqe.len <= SHORT_LENGTH);
		if (has_handle && !cqe.status.error)
			OK(weft_close(ctx, cqe.value));
	}
}

static void module_sees_the_endpoint_end(void)
{
	int reason;

	ASSERT_LT(weft_watch(ctx, ep), 0);
	reason = weft_last_status(ctx)->reason;
	CHECK(reason == WEFT_R_PROTOCOL || reason == WEFT_R_DISCONNECTED ||
		      reason == WEFT_R_PEER_CLOSED || reason == WEFT_R_PEER_EXITED,
	      "the endpoint has ended so: %s", weft_error(ctx));
}

/* Returns whether another round follows. */
static bool module_endures_a_round(struct area *area)
{
	weft_handle spare, remote;
	unsigned int requests;
	bool more;

	OK(weft_listen(ctx, SPARE_SERVICE, &spare));
	OK(weft_accept(ctx, listener, &ep));
	module_grants(area, SLOT_GRANT * SLOT_SIZE, SHORT_LENGTH, ALL_RIGHTS);
	remote = module_imports(PAGE);
	requests = module_starts_everything(area, remote);

	pair_recv(&more, sizeof(more));
	module_sees_the_endpoint_end();
	module_finishes_everything(requests);
	OK(weft_close(ctx, remote));
	OK(weft_close(ctx, ep));
	OK(weft_close(ctx, spare));
	OK(weft_close(ctx, area->grant));
	EVENTUALLY(module_lends() == 0);
	return more;
}

static void module_checks_the_slots(const struct area *area)
{
	for (size_t slot = 0; slot < SLOTS; slot++) {
		size_t written = slot == SLOT_SOURCE ? 0 : SHORT_LENGTH;

		CHECK(all_bytes(area->data + slot * SLOT_SIZE + written, SLOT_SIZE - written,
				CANARY),
		      "slot %zu was written where it must not be", slot);
	}
}

MODULE_SIDE(mutated_frames_cost_at_most_the_link)
{
	struct area area = new_area(SLOTS * SLOT_SIZE);
	bool more = true;

	memset(area.data, CANARY, area.len);
	module_admits_the_bystander();
	module_lends();
	module_requires_the_key();
	while (more) {
		more = module_endures_a_round(&area);
		module_checks_the_slots(&area);
		module_checks_the_bystander();
	}
}

/* The frames of module_starts_everything(), and the CTS for our message, in any order */
static void peer_learns_the_ids(struct scene *scene)
{
	uint64_t awaited = FRAME_BIT(RTS) | FRAME_BIT(STREAM) | FRAME_BIT(ATOMIC) |
			   FRAME_BIT(LOOKUP) | FRAME_BIT(ALLOC) | FRAME_BIT(CTS);

	while (awaited) {
		const struct frame *frame = peer_next(peer);

		awaited &= ~(1ULL << frame->type);
		if (frame->type == FRAME_RTS)
			scene->their_message = frame->rts.id;
		else if (frame->type == FRAME_LOOKUP)
			scene->their_lookup = frame->lookup.id;
		else if (frame->type == FRAME_ALLOC)
			scene->their_alloc = frame->alloc.id;
	}
}

/* @memory has a page to grant, and then room for the module's message. */
static void peer_sets_the_scene(struct scene *scene, uint8_t *memory)
{
	struct rkey_table table;

	peer = impostor_create();
	far = connect_link_and_endpoint(peer, 1);
	*scene = (struct scene){
		.endpoint = far->remote,
		.conn = peer->conn->number,
		.service = SPARE_SERVICE,
		.keyed_service = KEYED_SERVICE,
		.import = IMPORT_ID,
		.lease = LEASE_ID,
		.message = MESSAGE_ID,
		.message_length = SHORT_LENGTH,
		.token = peer_takes_token(),
	};
	map_address(scene->their_address, MODULE_IP);
	grant_import(far, IMPORT_ID, &scene->token, &table);
	peer_leases();
	scene->grant_rkey = memory_expose(peer, memory, PAGE);
	scene->cts_rkey = memory_expose_once(peer, memory + PAGE, SHORT_LENGTH);
	scene->their_import = peer_grants(memory, PAGE, ALL_RIGHTS);
	endpoint_send_rts(far, MESSAGE_ID, 0, SHORT_LENGTH);
	peer_learns_the_ids(scene);
}

/* Returns how many frames it has sent. Each has been dealt with before the next goes. */
static unsigned int peer_fuzzes_a_link(uint8_t *memory)
{
	unsigned int sent = 0;
	struct scene scene;
	struct frame frame;

	peer_sets_the_scene(&scene, memory);
	peer->ignore_frames = true;
	peer->expects_loss = true;
	for (; sent < FRAMES_PER_LINK && !peer->conn->lost; sent++) {
		mutate_draw(&frame, &scene);
		peer_put(peer, &frame);
		peer_request_ack(peer);
	}
	if (!peer->got_last)
		peer_abandons_its_link();
	peer_destroy(peer);
	return sent;
}

PEER_SIDE(mutated_frames_cost_at_most_the_link)
{
	uint32_t seed = env_number("WEFT_SEED", FUZZ_SEED, UINT32_MAX);
	uint32_t seconds = env_number("WEFT_FUZZ_SECONDS", 0, TIME_LIMIT_S * 4 / 5);
	uint64_t end = now_ms() + seconds * 1000ULL;
	uint8_t *memory = map_memory(PAGE + SHORT_LENGTH);
	unsigned int frames = 0, links = 0;
	bool more = true;

	dprintf(STDERR_FILENO, "# WEFT_SEED=%u\n", seed);
	peer_connects(1);
	peer_stands_by();
	while (more) {
		/* A round's frames do not depend on when an earlier one lost its link. */
		mutate_seed(seed, links++);
		frames += peer_fuzzes_a_link(memory);
		more = seconds ? now_ms() < end : frames < FUZZ_FRAMES;
		pair_send(&more, sizeof(more));
		peer_checks_the_bystander();
	}
	dprintf(STDERR_FILENO, "# %u frames on %u links\n", frames, links);
	/* Or the frames are all refused out of hand, and reach nothing. */
	ASSERT_TRUE(seconds || frames > 2 * links);
}

TEST_HARNESS_MAIN
