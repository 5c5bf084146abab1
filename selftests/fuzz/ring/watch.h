/* SPDX-License-Identifier: GPL-2.0 */
/* The parent's side: running a program, and watching it and the kernel. */
#ifndef FUZZ_WATCH_H
#define FUZZ_WATCH_H

#include "program.h"

#define SAY(format, ...) dprintf(STDERR_FILENO, "# " format "\n", ##__VA_ARGS__)

void watch_start(void);
/* Both say what went wrong, and return whether all is well. */
bool watch_program(const struct program *program);
bool node_is_clean(void);

#endif
