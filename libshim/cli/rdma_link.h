/* SPDX-License-Identifier: MIT */
#ifndef WEFT_RDMA_LINK_H
#define WEFT_RDMA_LINK_H

/* As "rdma link add @name type @type netdev @netdev". Returns zero or a negative errno. */
int rdma_link_add(const char *name, const char *type, const char *netdev);

#endif /* WEFT_RDMA_LINK_H */
