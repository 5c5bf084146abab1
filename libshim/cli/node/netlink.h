/* SPDX-License-Identifier: MIT */
/* Requests to the RDMA core over netlink, which gives an errno and needs no iproute2. */
#ifndef WEFT_CLI_NETLINK_H
#define WEFT_CLI_NETLINK_H

#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct netlink_request {
	struct nlmsghdr header;
	char attributes[128];
};

/* A list of attributes, or the value of one. Empty if it is not there. */
struct netlink_span {
	const char *data;
	size_t len;
};

/* Returns true if it needs no more of the answers. */
typedef bool netlink_visit(struct netlink_span answer, void *arg);

struct netlink_request netlink_start(enum rdma_nldev_command command, uint16_t flags);
void netlink_put(struct netlink_request *request, uint16_t type, const void *value, size_t len);
/* Returns zero or a negative errno. @visit may be NULL. */
int netlink_ask(const struct netlink_request *request, netlink_visit *visit, void *arg);

/* The value of the next attribute of @type. @list is left with those after it. */
struct netlink_span netlink_next(struct netlink_span *list, uint16_t type);
/* Copy the value of the first. False unless it is there and fits. */
bool netlink_get(struct netlink_span list, uint16_t type, void *value, size_t size);

#endif /* WEFT_CLI_NETLINK_H */
