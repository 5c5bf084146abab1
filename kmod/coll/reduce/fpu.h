/* SPDX-License-Identifier: GPL-2.0 */
/* The vector unit: which loops it can run, and the sections that they run in. */
#ifndef WEFT_FPU_H
#define WEFT_FPU_H

#include "kernels.h"

/* Chosen at load, from the widest set and the base one. */
extern struct weft_kernels weft_kernels;

void weft_kernels_init(void);
const struct weft_kernels *weft_widest_kernels(void);

/*
 * Between the two, floats round to nearest even, keep subnormals and trap on nothing, and the
 * process's own state is safe. A section is short, and must not sleep, fault or nest.
 */
void weft_fpu_begin(void);
void weft_fpu_end(void);

#endif
