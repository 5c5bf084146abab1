// SPDX-License-Identifier: MIT
/* Reducing one element. Averages use the module's kernels, and all else is a sum of words. */
#include "coll/reduce/kernels.h"
#include "world.h"

static void average(struct cell *to, const struct cell *left, const struct cell *right,
		    struct weft_weights weights, struct cell result)
{
	const struct cell *operands[] = { NULL, left, right };
	_Alignas(16) u8 bytes[WEFT_OPERANDS][16] = {};

	for (int i = 1; i < WEFT_OPERANDS && operands[i]; i++)
		for (size_t part = 0; part < 1U << weights.widen[i]; part++)
			memcpy(bytes[i] + part * world.width, &operands[i][part].value,
			       world.width);
	weft_kernels_base.average[world.job->call.type](bytes[0], bytes[1], bytes[2], 1, weights);
	for (size_t part = 0; part < 1U << weights.widen[0]; part++) {
		result.value = 0;
		memcpy(&result.value, bytes[0] + part * world.width, world.width);
		to[part] = result;
	}
}

void sim_combine(struct cell *to, const struct cell *left, const struct cell *right,
		 struct weft_weights weights)
{
	struct cell result = *left, other = right ? *right : (struct cell){};

	REQUIRE(result.ranks == weights.left && other.ranks == weights.right, "wrong weights");
	result.ranks += other.ranks;
	result.value += other.value;
	result.bits = sim_mix((u64)result.bits << 32 | other.bits);
	if (sim_averages())
		average(to, left, right, weights, result);
	else
		*to = result;
}
