// SPDX-License-Identifier: GPL-2.0
#include "bystander.h"
#include "grants.h"

struct bystander bystander;

void module_admits_the_bystander(void)
{
	module_accepts();
	bystander.ep = ep;
	bystander.area = new_area(2 * PAGE);
	fill(bystander.area.data, PAGE, BYSTANDER_SEED);
	module_grants(&bystander.area, 0, PAGE + sizeof(uint64_t), ALL_RIGHTS);
}

void peer_stands_by(void)
{
	bystander.far = far;
	bystander.token = peer_takes_token();
	grant_import(far, IMPORT_ID, &bystander.token, &bystander.table);
	peer_request_ack(peer);
}

void module_checks_the_bystander(void)
{
	const uint8_t *data = bystander.area.data;

	module_pongs(bystander.ep);
	REQUIRE(has_pattern(data, PAGE, BYSTANDER_SEED));
	REQUIRE(all_bytes(data + PAGE + sizeof(uint64_t), PAGE - sizeof(uint64_t), 0));
}

void peer_turns_to_the_bystander(void)
{
	far = bystander.far;
	peer = far->peer;
}

void peer_checks_the_bystander(void)
{
	uint8_t data[PAGE];

	peer_turns_to_the_bystander();
	memory_read(peer, 0, bystander.table.rkey[0], data, PAGE);
	REQUIRE(has_pattern(data, PAGE, BYSTANDER_SEED));
	PUT(far, ATOMIC, .atomic = { IMPORT_ID, ATOMIC_FETCH_ADD, 8, .offset = PAGE, .value = 1 });
	REQUIRE_EQ(bystander.checks, peer_takes_rpc_reply(WEFT_OK));
	bystander.checks++;
	peer_pings(far);
	/* With all acknowledged, the module leaves it alone for longer. */
	peer_request_ack(peer);
}

struct peer *impostor_create(void)
{
	struct peer *impostor = peer_create(PEER_IP);

	impostor->ours.incarnation = bystander.far->peer->ours.incarnation;
	return impostor;
}

void impostor_awaits_its_loss(struct peer *impostor, const char *what)
{
	uint64_t deadline = now_ms() + patience_ms();

	while (!impostor->conn->lost) {
		peer_step(impostor, deadline, what);
		peer_attend(bystander.far->peer);
	}
}

void peer_abandons_its_link(void)
{
	conn_drop(peer);
	if (link_connect_qp(peer, MODULE_IP, 0) != REFUSAL_NONE)
		return;
	peer->conn->up = true;
	peer_end_link(peer);
}
