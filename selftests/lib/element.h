/* SPDX-License-Identifier: GPL-2.0 */
/* Input for reductions, and its result. An element is its bits, in the low end of a word. */
#ifndef SELFTESTS_ELEMENT_H
#define SELFTESTS_ELEMENT_H

#include <weft.h>

#include "reference.h"
#include "util.h"

bool reduces(enum weft_type type, enum weft_reduction reduction);

/*
 * What @rank brings to element number @key, and what @ranks of them come to.
 * Floats are such that nothing rounds, so any order gives the same.
 */
uint64_t element_of(enum weft_type type, enum weft_reduction reduction, uint64_t key,
		    unsigned int rank);
uint64_t element_reduced(enum weft_type type, enum weft_reduction reduction, uint64_t key,
			 unsigned int ranks);

#endif
