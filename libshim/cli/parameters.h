/* SPDX-License-Identifier: MIT */
/* The settings that are module parameters, in the directory @dir. A failure ends the program. */
#ifndef WEFT_PARAMETERS_H
#define WEFT_PARAMETERS_H

#include "../src/config.h"

#define PARAMETERS_DIR "/sys/module/weft/parameters"

/* Returns false if the module is not loaded. */
bool parameters_read(const char *dir, struct config *config);
/* Write those that a variable or the file gave, and return how many. */
int parameters_write(const char *dir, const struct config *config);

#endif /* WEFT_PARAMETERS_H */
