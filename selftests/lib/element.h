/* SPDX-License-Identifier: GPL-2.0 */
/* The reference for reductions. An element is its bits, in the low end of a word. */
#ifndef SELFTESTS_ELEMENT_H
#define SELFTESTS_ELEMENT_H

#include <weft.h>

#include "util.h"

struct format {
	unsigned int width;
	bool is_signed;
	/* Bits, and zero for an integer */
	unsigned int exponent, fraction;
};

/* By &enum weft_type */
extern const struct format formats[WEFT_F64 + 1];

bool reduces(enum weft_type type, enum weft_reduction reduction);

/*
 * What @rank brings to element number @key, and what @ranks of them come to.
 * Floats are such that only an average's division rounds, so any order gives the same.
 */
uint64_t element_of(enum weft_type type, enum weft_reduction reduction, uint64_t key,
		    unsigned int rank);
uint64_t element_reduced(enum weft_type type, enum weft_reduction reduction, uint64_t key,
			 unsigned int ranks);

#endif
