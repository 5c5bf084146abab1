/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of grants and imports share. */
#ifndef WIRE_GRANTS_H
#define WIRE_GRANTS_H

#include "sides.h"

#define IMPORT_ID 0xabcd0001
#define HEAD 123

void peer_is_refused(struct token token, uint32_t reason);
void module_grants_a_page(void);

#endif
