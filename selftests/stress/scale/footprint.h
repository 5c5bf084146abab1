/* SPDX-License-Identifier: GPL-2.0 */
/* The memory of this node's kernel, in bytes. */
#ifndef SCALE_FOOTPRINT_H
#define SCALE_FOOTPRINT_H

/* Have the kernel free now what it would otherwise free during a measurement. */
void kernel_tidy(void);
/* Slabs less their free objects, and vmalloc, once that has stopped changing */
long kernel_bytes(void);
/* Of that, the queues of rxe or siw */
long driver_bytes(void);

#endif
