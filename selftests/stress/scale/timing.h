/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SCALE_TIMING_H
#define SCALE_TIMING_H

/* Both nodes: time each step against a baseline. The server prints the table. */
void print_times(void);

#endif
