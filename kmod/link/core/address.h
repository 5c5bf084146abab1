/* SPDX-License-Identifier: GPL-2.0 */
/* Node addresses. None of these functions takes a link's lock. */
#ifndef WEFT_ADDRESS_H
#define WEFT_ADDRESS_H

#include <linux/in6.h>
#include <linux/socket.h>

#include "base/status.h"

struct weft_link;

struct weft_node_address {
	struct in6_addr ip;
	u32 scope_id;
};

void weft_sockaddr(const struct weft_node_address *address, u16 port,
		   struct sockaddr_storage *storage);
struct weft_node_address weft_address_from(const struct sockaddr_storage *storage, int ifindex);
int weft_address_status(const struct weft_node_address *address, struct weft_status *status,
			u16 reason, u64 detail);
bool weft_address_is_unicast(const struct weft_node_address *address);
bool weft_address_is_local(const struct weft_node_address *address);
int weft_addresses_list(const char *device, struct in6_addr *list, u32 *ports, int room);
int weft_address_nearness(const struct in6_addr *a, const struct in6_addr *b);
void weft_addresses_sort(struct in6_addr *list, int count);
int weft_address_source(const struct weft_link *link, struct sockaddr_storage *from);

#endif
