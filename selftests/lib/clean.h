/* SPDX-License-Identifier: GPL-2.0 */
/* For tests that begin with no link and must leave nothing behind. All are for both nodes. */
#ifndef SELFTESTS_CLEAN_H
#define SELFTESTS_CLEAN_H

#include "util.h"

#define SHORT_TIMEOUT_MS scaled(2000, 8000)

/* How many pages the node had pinned at the start */
extern long clean_pages;

void start_clean(void);
/* The same, and then make ep on a link that has the short peer timeout. */
void connect_with_short_timeout(void);

/* With a new context, the device's objects and the pinned pages are as at the start. */
void check_clean(void);
/* The same, and then a new link works. */
void end_clean(void);

#endif
