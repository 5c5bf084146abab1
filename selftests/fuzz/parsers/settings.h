/* SPDX-License-Identifier: MIT */
/* What holds for a configuration, whether it comes from a file or a variable. */
#ifndef PARSERS_SETTINGS_H
#define PARSERS_SETTINGS_H

#include "config/config.h"
#include "fuzz.h"

/* The defaults, to lay an input over */
struct config default_config(void);
int read_text(struct config *config, const void *text, size_t len);
/* As weft config does. The caller frees it. */
char *print_text(const struct config *config);
/* After a reader returned @err for the source of this @name. Returns whether that is success. */
bool check_outcome(const struct config *config, int err, const char *name);
/* Calls @take with some values that each setting accepts. */
void each_example(void (*take)(const struct setting *setting, const char *value));

#endif /* PARSERS_SETTINGS_H */
