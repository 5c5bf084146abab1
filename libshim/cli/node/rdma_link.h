/* SPDX-License-Identifier: MIT */
#ifndef WEFT_CLI_RDMA_LINK_H
#define WEFT_CLI_RDMA_LINK_H

#include <stdbool.h>

/* As "rdma link add @name type @type netdev @netdev". Returns zero or a negative errno. */
int rdma_link_add(const char *name, const char *type, const char *netdev);
/* As "rdma link delete @name"; likewise. */
int rdma_link_delete(const char *name);

/*
 * Whether @name, on @netdev, is an rxe device whose management queue pair has failed, as after
 * the interface went down. Nothing connects through it until it is made anew. Any user may ask.
 * It can take three seconds to say yes.
 */
bool rdma_link_stuck(const char *name, const char *netdev);

#endif /* WEFT_CLI_RDMA_LINK_H */
