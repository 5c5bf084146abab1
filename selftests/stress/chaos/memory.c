// SPDX-License-Identifier: GPL-2.0
/* The exchanges on the host's memory. */
#include <inttypes.h>

#include "talk.h"

#define RACING_WRITES 3

static void write_all(struct talk *talk)
{
	parcels_move(talk, WEFT_OP_WRITE);
	tell(talk, NULL, 0);
}

static void read_all(struct talk *talk)
{
	parcels_move(talk, WEFT_OP_READ);
	tell(talk, NULL, 0);
}

static void await_guest(struct talk *talk)
{
	hear(talk, NULL, 0);
	for_each_parcel(parcel, talk)
		parcel->here = WEFT_DONE;
}

const struct exchange writes = { "writes", FROM_GUEST, .guest = write_all, .host = await_guest };
const struct exchange reads = { "reads", FROM_HOST, .guest = read_all, .host = await_guest };

static void write_with_immediates(struct talk *talk)
{
	parcels_move(talk, WEFT_OP_WRITE_IMM);
}

/* They come in any order, but each after its data. */
static void take_immediates(struct talk *talk)
{
	for (unsigned int i = 0; i < talk->count; i++) {
		struct request request;
		struct parcel *parcel;
		uint64_t index;

		ISSUE(&request, talk->priority, recv_imm, talk->endpoint);
		index = succeeds(&request) - talk->parcels[0].label;
		if (index >= talk->count || talk->parcels[index].here == WEFT_DONE)
			WRONG("immediate %llu came twice, or was never sent", request.cqe.value);
		parcel = &talk->parcels[index];
		moves(&request, parcel->len);
		parcel->here = WEFT_DONE;
		parcel_check(talk, parcel);
	}
}

const struct exchange immediates = { "writes with immediate", FROM_GUEST,
				     .guest = write_with_immediates, .host = take_immediates };

/* The same for all of a round, so that their order does not change which values they see */
static uint64_t addend(const struct talk *talk)
{
	return talk->parcels[0].seed + 1ULL;
}

static void add(struct talk *talk)
{
	unsigned int seen = 0;

	for_each_parcel(parcel, talk)
		ISSUE(&parcel->request, parcel->priority, fetch_add, talk->area.remote, COUNTER,
		      sizeof(uint64_t), addend(talk));
	for_each_parcel(parcel, talk) {
		uint64_t ahead = succeeds(&parcel->request) - talk->given;
		uint64_t place = ahead / addend(talk);

		if (ahead % addend(talk) || place >= talk->count || seen & 1U << place)
			WRONG("one of %u that add %" PRIu64 " to %" PRIu64 " found %llu",
			      talk->count, addend(talk), talk->given, parcel->request.cqe.value);
		seen |= 1U << place;
	}
	talk->given += talk->count * addend(talk);
	tell(talk, NULL, 0);
}

static void check_total(struct talk *talk)
{
	uint64_t total;

	hear(talk, NULL, 0);
	talk->taken += talk->count * addend(talk);
	memcpy(&total, talk->area.data + COUNTER, sizeof(total));
	if (total != talk->taken)
		WRONG("the total is %" PRIu64 ", not %" PRIu64, total, talk->taken);
}

const struct exchange fetch_adds = { "fetch-adds", NO_DATA, .guest = add, .host = check_total };

static void write_through(struct talk *talk, weft_handle remote, struct request *request)
{
	ISSUE(request, any_priority(&talk->dice), write, remote, 0,
	      parcel_buf(talk, talk->parcels));
}

static void write_until_revoked(struct talk *talk)
{
	struct request request, racing[RACING_WRITES];
	struct weft_token token;
	weft_handle remote;

	hear(talk, &token, sizeof(token));
	ISSUE(&request, talk->priority, import, talk->endpoint, &token);
	remote = succeeds(&request);
	moves(&request, talk->parcels[0].len);
	write_through(talk, remote, &request);
	moves(&request, talk->parcels[0].len);

	tell(talk, NULL, 0);
	for (unsigned int i = 0; i < RACING_WRITES; i++)
		write_through(talk, remote, &racing[i]);
	for (unsigned int i = 0; i < RACING_WRITES; i++)
		may_fail(&racing[i], WEFT_R_REVOKED, WEFT_OK);

	hear(talk, NULL, 0);
	write_through(talk, remote, &request);
	must_fail(&request, WEFT_R_REVOKED);
	close_handle(remote);
	tell(talk, NULL, 0);
}

/* The racing writes bring the same bytes again, so they show only if they land after the wipe. */
static void grant_and_revoke(struct talk *talk)
{
	struct parcel *parcel = talk->parcels;
	struct weft_token token;
	weft_handle grant;

	OK(weft_grant(ctx, talk->area.region, parcel->offset, parcel->len, WEFT_WRITE, &grant,
		      &token));
	tell(talk, &token, sizeof(token));
	await_guest(talk);
	close_handle(grant);
	parcel_clear(talk, parcel);
	tell(talk, NULL, 0);
	hear(talk, NULL, 0);
}

const struct exchange revocation = { "grant, import and revoke", FROM_GUEST, .one_parcel = true,
				     .guest = write_until_revoked, .host = grant_and_revoke };
