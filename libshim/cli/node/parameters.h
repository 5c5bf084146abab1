/* SPDX-License-Identifier: MIT */
/* The settings that are module parameters, in the directory @dir. A failure ends the program. */
#ifndef WEFT_CLI_PARAMETERS_H
#define WEFT_CLI_PARAMETERS_H

#include "config/config.h"

#define PARAMETERS_DIR "/sys/module/weft/parameters"

static inline bool parameter_given(const struct config *config, const struct setting *setting)
{
	return setting->parameter && config->given[weft_setting_index(setting)];
}

/* Returns false if the module is not loaded. */
bool parameters_read(const char *dir, struct config *config);
/* Write those that are given, and return how many. */
int parameters_write(const char *dir, const struct config *config);

#endif /* WEFT_CLI_PARAMETERS_H */
