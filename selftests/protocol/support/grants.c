// SPDX-License-Identifier: GPL-2.0
#include "grants.h"

void peer_is_refused(struct token token, uint32_t reason)
{
	PUT(far, IMPORT, .import = { .id = IMPORT_ID, .token = token });
	peer_takes_revoke(IMPORT_ID, reason);
	PUT(far, RELEASE, .release = { .id = IMPORT_ID });
}

void module_grants_a_page(void)
{
	struct area area = new_area(PAGE);

	module_grants(&area, 0, PAGE, ALL_RIGHTS);
}
