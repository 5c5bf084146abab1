// SPDX-License-Identifier: GPL-2.0
#include <linux/build_bug.h>
#include <linux/minmax.h>
#include <linux/string.h>
#include <asm/byteorder.h>

#include "agree_hdr.h"

static_assert(sizeof(struct weft_ballot) == WEFT_BALLOT_SIZE);
static_assert(WEFT_MAX_RANKS <= 1 << 16);

static u64 weft_choice_field(const struct weft_choice *choice, enum weft_field field)
{
	switch (field) {
	case WEFT_FIELD_KIND:
		return choice->kind;
	case WEFT_FIELD_TYPE:
		return choice->type;
	case WEFT_FIELD_COUNT:
		return le64_to_cpu(choice->count);
	case WEFT_FIELD_REDUCTION:
		return choice->reduction;
	default:
		return le32_to_cpu(choice->root);
	}
}

/* The first field that differs, or zero. */
static u32 weft_choice_differs(const struct weft_choice *a, const struct weft_choice *b)
{
	for (u32 field = WEFT_FIELD_KIND; field <= WEFT_FIELD_ROOT; field++)
		if (weft_choice_field(a, field) != weft_choice_field(b, field))
			return field;
	return 0;
}

/* A total order even if a peer names one rank twice, or merging would not commute. */
static bool weft_choice_beats(const struct weft_choice *a, const struct weft_choice *b)
{
	u32 field = weft_choice_differs(a, b);

	if (a->votes != b->votes)
		return le32_to_cpu(a->votes) > le32_to_cpu(b->votes);
	if (a->rank != b->rank)
		return le16_to_cpu(a->rank) < le16_to_cpu(b->rank);
	return field && weft_choice_field(a, field) < weft_choice_field(b, field);
}

/* The votes saturate: if they wrapped to zero, a disagreement would vanish. */
static void weft_choice_absorb(struct weft_choice *to, struct weft_choice *same)
{
	u64 votes = (u64)le32_to_cpu(to->votes) + le32_to_cpu(same->votes);

	to->votes = cpu_to_le32(min_t(u64, votes, ~0U));
	if (le16_to_cpu(same->rank) < le16_to_cpu(to->rank))
		to->rank = same->rank;
	same->votes = 0;
}

static struct weft_choice weft_choice(const struct weft_signature *signature, u32 rank, u32 votes)
{
	return (struct weft_choice){
		.count = cpu_to_le64(signature->count),
		.root = cpu_to_le32(signature->root),
		.votes = cpu_to_le32(votes),
		.rank = cpu_to_le16(rank),
		.kind = signature->kind,
		.type = signature->type,
		.reduction = signature->reduction,
	};
}

void weft_ballot_cast(struct weft_ballot *ballot, const struct weft_signature *signature, u32 rank)
{
	*ballot = (struct weft_ballot){ .choices[0] = weft_choice(signature, rank, 1) };
}

/* Keep @choice if it is one of the best two so far. */
static void weft_ballot_offer(struct weft_ballot *ballot, const struct weft_choice *choice)
{
	struct weft_choice *place = &ballot->choices[1];

	if (!choice->votes || !weft_choice_beats(choice, place))
		return;
	if (weft_choice_beats(choice, &ballot->choices[0])) {
		*place = ballot->choices[0];
		place = &ballot->choices[0];
	}
	*place = *choice;
	memset(place->reserved, 0, sizeof(place->reserved));
}

/* It commutes, so that partners in a vote end with the same ballot. */
void weft_ballot_merge(struct weft_ballot *to, const struct weft_ballot *other)
{
	struct weft_choice all[4] = {
		to->choices[0], to->choices[1], other->choices[0], other->choices[1],
	};

	*to = (struct weft_ballot){};
	for (int i = 0; i < 4; i++) {
		for (int j = i + 1; j < 4; j++)
			if (all[i].votes && all[j].votes && !weft_choice_differs(&all[i], &all[j]))
				weft_choice_absorb(&all[i], &all[j]);
		weft_ballot_offer(to, &all[i]);
	}
}

bool weft_ballot_unanimous(const struct weft_ballot *ballot, const struct weft_signature *mine)
{
	struct weft_choice choice = weft_choice(mine, 0, 0);

	return ballot->choices[0].votes && !ballot->choices[1].votes &&
	       !weft_choice_differs(&ballot->choices[0], &choice);
}

/* Why a ballot is not unanimous. The ranks in @detail are a peer's word, and may not exist. */
u16 weft_ballot_verdict(const struct weft_ballot *ballot, u64 detail[3])
{
	const struct weft_choice *most = &ballot->choices[0], *odd = &ballot->choices[1];
	u32 field = weft_choice_differs(most, odd);

	memset(detail, 0, 3 * sizeof(*detail));
	if (!most->votes || !odd->votes || !field)
		return WEFT_R_PROTOCOL;
	if (!most->kind || !odd->kind) {
		detail[0] = le16_to_cpu(most->kind ? odd->rank : most->rank);
		return WEFT_R_RANK_WITHDREW;
	}
	detail[0] = (u64)field << 32 | (u64)le16_to_cpu(most->rank) << 16 | le16_to_cpu(odd->rank);
	detail[1] = weft_choice_field(odd, field);
	detail[2] = weft_choice_field(most, field);
	return WEFT_R_MISMATCH;
}
