/* SPDX-License-Identifier: MIT */
/* Where things are in the machine. @root is where sysfs is mounted. */
#ifndef WEFT_DEVICE_TOPOLOGY_H
#define WEFT_DEVICE_TOPOLOGY_H

#include <limits.h>
#include <stdbool.h>
#include <weft.h>

#define WEFT_SYSFS "/sys"

struct location {
	int node; /* -1 if unknown */
	char path[PATH_MAX]; /* of a PCI device's directory, or empty */
};

#pragma GCC visibility push(hidden)

/* Each returns false if there is no such thing. */
bool weft_locate_cpu(const char *root, unsigned int cpu, struct location *location);
bool weft_locate_pci(const char *root, const char *address, struct location *location);
bool weft_locate_gpu(const char *root, unsigned int index, struct location *location);
/* From the name and number of @port, fill in what sysfs knows of it. */
void weft_locate_port(const char *root, struct weft_port *port, struct location *location);

/* How much of their PCI paths is shared. More is nearer. */
int weft_common_path(const struct location *a, const struct location *b);
/* The NUMA distance, or INT_MAX if it is unknown. */
int weft_node_distance(const char *root, int from, int to);

#pragma GCC visibility pop

#endif /* WEFT_DEVICE_TOPOLOGY_H */
