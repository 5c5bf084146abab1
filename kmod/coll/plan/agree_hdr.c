// SPDX-License-Identifier: GPL-2.0
/* Merging agreement headers, and reporting how the ranks disagree. */
#include <linux/build_bug.h>
#include <linux/minmax.h>
#include <linux/string.h>
#include <asm/byteorder.h>

#include "agree_hdr.h"

static_assert(sizeof(struct weft_agree_hdr) == WEFT_AGREE_HDR_SIZE);
static_assert(WEFT_MAX_RANKS <= 1 << 16);

static u64 weft_candidate_field(const struct weft_candidate *candidate, enum weft_field field)
{
	switch (field) {
	case WEFT_FIELD_KIND:
		return candidate->kind;
	case WEFT_FIELD_TYPE:
		return candidate->type;
	case WEFT_FIELD_COUNT:
		return le64_to_cpu(candidate->count);
	case WEFT_FIELD_REDUCTION:
		return candidate->reduction;
	default:
		return le32_to_cpu(candidate->root);
	}
}

/* The first field that differs, or zero. */
static u32 weft_candidate_differs(const struct weft_candidate *a, const struct weft_candidate *b)
{
	for (u32 field = WEFT_FIELD_KIND; field <= WEFT_FIELD_ROOT; field++)
		if (weft_candidate_field(a, field) != weft_candidate_field(b, field))
			return field;
	return 0;
}

/* A total order even if a peer names one rank twice, or merging would not commute. */
static bool weft_candidate_beats(const struct weft_candidate *a, const struct weft_candidate *b)
{
	u32 field = weft_candidate_differs(a, b);

	if (a->votes != b->votes)
		return le32_to_cpu(a->votes) > le32_to_cpu(b->votes);
	if (a->rank != b->rank)
		return le16_to_cpu(a->rank) < le16_to_cpu(b->rank);
	return field && weft_candidate_field(a, field) < weft_candidate_field(b, field);
}

/* The votes saturate: if they wrapped to zero, a disagreement would vanish. */
static void weft_candidate_absorb(struct weft_candidate *to, struct weft_candidate *same)
{
	u64 votes = (u64)le32_to_cpu(to->votes) + le32_to_cpu(same->votes);

	to->votes = cpu_to_le32(min_t(u64, votes, ~0U));
	if (le16_to_cpu(same->rank) < le16_to_cpu(to->rank))
		to->rank = same->rank;
	same->votes = 0;
}

static struct weft_candidate weft_candidate(const struct weft_signature *signature, u32 rank,
					    u32 votes)
{
	return (struct weft_candidate){
		.count = cpu_to_le64(signature->count),
		.root = cpu_to_le32(signature->root),
		.votes = cpu_to_le32(votes),
		.rank = cpu_to_le16(rank),
		.kind = signature->kind,
		.type = signature->type,
		.reduction = signature->reduction,
	};
}

void weft_agree_hdr_init(struct weft_agree_hdr *hdr, const struct weft_signature *signature,
			 u32 rank)
{
	*hdr = (struct weft_agree_hdr){ .candidates[0] = weft_candidate(signature, rank, 1) };
}

/* Keep @candidate if it is one of the best two so far. */
static void weft_agree_hdr_offer(struct weft_agree_hdr *hdr, const struct weft_candidate *candidate)
{
	struct weft_candidate *place = &hdr->candidates[1];

	if (!candidate->votes || !weft_candidate_beats(candidate, place))
		return;
	if (weft_candidate_beats(candidate, &hdr->candidates[0])) {
		*place = hdr->candidates[0];
		place = &hdr->candidates[0];
	}
	*place = *candidate;
	memset(place->reserved, 0, sizeof(place->reserved));
}

/* Merging commutes, so that both partners of a step end with the same header. */
void weft_agree_hdr_merge(struct weft_agree_hdr *to, const struct weft_agree_hdr *other)
{
	struct weft_candidate all[4] = {
		to->candidates[0], to->candidates[1],
		other->candidates[0], other->candidates[1],
	};

	*to = (struct weft_agree_hdr){};
	for (int i = 0; i < 4; i++) {
		for (int j = i + 1; j < 4; j++)
			if (all[i].votes && all[j].votes &&
			    !weft_candidate_differs(&all[i], &all[j]))
				weft_candidate_absorb(&all[i], &all[j]);
		weft_agree_hdr_offer(to, &all[i]);
	}
}

bool weft_agree_hdr_unanimous(const struct weft_agree_hdr *hdr, const struct weft_signature *mine)
{
	struct weft_candidate candidate = weft_candidate(mine, 0, 0);

	return hdr->candidates[0].votes && !hdr->candidates[1].votes &&
	       !weft_candidate_differs(&hdr->candidates[0], &candidate);
}

/* Why a header is not unanimous. The ranks in @detail come from a peer, and may not exist. */
u16 weft_agree_hdr_verdict(const struct weft_agree_hdr *hdr, u64 detail[3])
{
	const struct weft_candidate *most = &hdr->candidates[0], *odd = &hdr->candidates[1];
	u32 field = weft_candidate_differs(most, odd);

	memset(detail, 0, 3 * sizeof(*detail));
	if (!most->votes || !odd->votes || !field)
		return WEFT_R_PROTOCOL;
	if (!most->kind || !odd->kind) {
		detail[0] = le16_to_cpu(most->kind ? odd->rank : most->rank);
		return WEFT_R_RANK_WITHDREW;
	}
	detail[0] = (u64)field << 32 | (u64)le16_to_cpu(most->rank) << 16 | le16_to_cpu(odd->rank);
	detail[1] = weft_candidate_field(odd, field);
	detail[2] = weft_candidate_field(most, field);
	return WEFT_R_MISMATCH;
}
