/* SPDX-License-Identifier: GPL-2.0 */
/* The vector unit: which reduction kernels it can run, and the FPU sections that they run in. */
#ifndef WEFT_FPU_H
#define WEFT_FPU_H

#include "kernels.h"

/* Chosen at module load, from the widest set and the base set. */
extern struct weft_kernels weft_kernels;

void weft_kernels_init(void);
const struct weft_kernels *weft_widest_kernels(void);

/*
 * Between these two calls, floats round to nearest even, keep subnormals and never trap, and
 * the process's FPU state is preserved. A section is short, and must not sleep, fault or nest.
 */
void weft_fpu_begin(void);
void weft_fpu_end(void);

#endif
