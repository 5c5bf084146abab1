/* SPDX-License-Identifier: MIT */
/* Parsing and resolving "host:service". */
#ifndef WEFT_CONNECT_ADDRESS_H
#define WEFT_CONNECT_ADDRESS_H

#include <weft.h>

#define MAX_ADDRESSES 16 /* the most addresses of one host that are tried */

#pragma GCC visibility push(hidden)

int weft_copy_service(struct weft *ctx, char to[WEFT_NAME_SIZE], const char *service);
int weft_resolve_all(struct weft *ctx, const char *host_service, struct weft_address *addresses,
		     int max);

#pragma GCC visibility pop

#endif /* WEFT_CONNECT_ADDRESS_H */
