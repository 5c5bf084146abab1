// SPDX-License-Identifier: MIT
/* Reading the places of CPUs, PCI devices and RDMA ports from sysfs. */
#include <dirent.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device/topology.h"

#define PCI_VENDOR_NVIDIA 0x10de
#define PCI_CLASS_VGA 0x0300
#define PCI_CLASS_3D 0x0302

#define ATTRIBUTE_SIZE 4096

/* A path that lasts to the end of the block. One that is too long names nothing. */
#define PATH(...) make_path((char[PATH_MAX]){}, __VA_ARGS__)

static __attribute__((format(printf, 2, 3))) char *make_path(char *path, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (vsnprintf(path, PATH_MAX, format, args) >= PATH_MAX)
		*path = '\0';
	va_end(args);
	return path;
}

/* The first line, or nothing if it cannot be read. */
static char *read_text(const char *path, char *text, int size)
{
	FILE *file = fopen(path, "re");

	if (!file || !fgets(text, size, file))
		*text = '\0';
	if (file)
		fclose(file);
	text[strcspn(text, "\n")] = '\0';
	return text;
}

static long read_number(const char *path)
{
	char text[32];

	return *read_text(path, text, sizeof(text)) ? strtol(text, NULL, 0) : -1;
}

/* The attribute reads "2.5 Gb/sec (1X SDR)", whatever the locale. */
static uint32_t read_rate(const char *path)
{
	char text[64], *end;
	uint32_t rate = strtoul(read_text(path, text, sizeof(text)), &end, 10) * 1000;

	return *end == '.' ? rate + strtoul(end + 1, NULL, 10) * 100 : rate;
}

/* Follow @link, then climb to the PCI device: virtio, for one, adds a level below it. */
static bool locate_device(const char *link, struct location *location)
{
	char *slash;

	if (!realpath(link, location->path))
		location->path[0] = '\0';
	for (; (slash = strrchr(location->path, '/')); *slash = '\0') {
		if (!fnmatch("????*:??:??.[0-7]", slash + 1, 0)) {
			location->node = read_number(PATH("%s/numa_node", location->path));
			return true;
		}
	}
	location->node = -1;
	return false;
}

bool weft_locate_pci(const char *root, const char *address, struct location *location)
{
	return locate_device(PATH("%s/bus/pci/devices/%s", root, address), location);
}

static bool is_gpu(const char *devices, const char *address)
{
	long class;

	if (read_number(PATH("%s/%s/vendor", devices, address)) != PCI_VENDOR_NVIDIA)
		return false;
	class = read_number(PATH("%s/%s/class", devices, address)) >> 8;
	return class == PCI_CLASS_VGA || class == PCI_CLASS_3D;
}

/* Only the domain varies in length. */
static int bus_order(const struct dirent **a, const struct dirent **b)
{
	int longer = (int)strlen((*a)->d_name) - (int)strlen((*b)->d_name);

	return longer ?: strcmp((*a)->d_name, (*b)->d_name);
}

bool weft_locate_gpu(const char *root, unsigned int index, struct location *location)
{
	const char *devices = PATH("%s/bus/pci/devices", root);
	struct dirent **entries = NULL;
	int count = scandir(devices, &entries, NULL, bus_order);
	bool found = false;

	for (int i = 0; i < count; i++) {
		if (!found && is_gpu(devices, entries[i]->d_name) && !index--)
			found = weft_locate_pci(root, entries[i]->d_name, location);
		free(entries[i]);
	}
	free(entries);
	return found;
}

/* The N of the next entry named nodeN, or -1 after the last. */
static int next_node(DIR *dir)
{
	struct dirent *entry;

	while ((entry = readdir(dir)))
		if (!fnmatch("node[0-9]*", entry->d_name, 0))
			return strtol(entry->d_name + strlen("node"), NULL, 10);
	return -1;
}

bool weft_locate_cpu(const char *root, unsigned int cpu, struct location *location)
{
	DIR *dir = opendir(PATH("%s/devices/system/cpu/cpu%u", root, cpu));

	if (!dir)
		return false;
	location->path[0] = '\0';
	location->node = next_node(dir);
	closedir(dir);
	return true;
}

/* An iWARP port names no interface, but its GID starts with that one's MAC address. */
static void find_netdev(const char *root, const char *gid_path, struct weft_port *port)
{
	const char *net = PATH("%s/class/net", root);
	char gid[64] = "", mac[32], text[64];
	struct dirent *entry;
	DIR *dir;

	read_text(gid_path, gid, sizeof(gid));
	snprintf(mac, sizeof(mac), "%.2s:%.2s:%.2s:%.2s:%.2s:%.2s", gid, gid + 2, gid + 5, gid + 7,
		 gid + 10, gid + 12);
	/* A GID that is not set would lead to the loopback interface. */
	dir = strcmp(mac, "00:00:00:00:00:00") != 0 ? opendir(net) : NULL;
	if (!dir)
		return;
	while ((entry = readdir(dir))) {
		read_text(PATH("%s/%s/address", net, entry->d_name), text, sizeof(text));
		if (strcmp(text, mac) != 0)
			continue;
		/* A VLAN or a bond shares the address, and has no device. */
		if (!*port->netdev || !access(PATH("%s/%s/device", net, entry->d_name), F_OK))
			snprintf(port->netdev, sizeof(port->netdev), "%.*s",
				 (int)sizeof(port->netdev) - 1, entry->d_name);
	}
	closedir(dir);
}

void weft_locate_port(const char *root, struct weft_port *port, struct location *location)
{
	const char *device = PATH("%s/class/infiniband/%s", root, port->name);

	port->rate_mbps = read_rate(PATH("%s/ports/%u/rate", device, port->port));
	/* rxe names its interface even while that has no GID. */
	if (!*read_text(PATH("%s/parent", device), port->netdev, sizeof(port->netdev)))
		read_text(PATH("%s/ports/%u/gid_attrs/ndevs/0", device, port->port), port->netdev,
			  sizeof(port->netdev));
	if (!*port->netdev)
		find_netdev(root, PATH("%s/ports/%u/gids/0", device, port->port), port);
	/* A software device is where its interface is. */
	if (locate_device(PATH("%s/device", device), location) ||
	    locate_device(PATH("%s/class/net/%s/device", root, port->netdev), location))
		snprintf(port->pci, sizeof(port->pci), "%s", strrchr(location->path, '/') + 1);
	port->numa_node = location->node;
}

int weft_common_path(const struct location *a, const struct location *b)
{
	int levels = 0;
	size_t i;

	for (i = 0; a->path[i] && a->path[i] == b->path[i]; i++)
		levels += a->path[i] == '/';
	/* Here a path ends as a level does. */
	return levels + (i && strchr("/", a->path[i]) && strchr("/", b->path[i]));
}

/* A row of distances has a column for each node that exists, and numbers may be skipped. */
static int node_column(const char *nodes, int node)
{
	DIR *dir = opendir(nodes);
	int column = 0;

	if (!dir)
		return 0;
	for (int other; (other = next_node(dir)) >= 0;)
		column += other < node;
	closedir(dir);
	return column;
}

int weft_node_distance(const char *root, int from, int to)
{
	const char *nodes = PATH("%s/devices/system/node", root);
	char row[ATTRIBUTE_SIZE], *at;
	long distance = 0;

	if (from < 0 || to < 0)
		return INT_MAX;
	at = read_text(PATH("%s/node%d/distance", nodes, from), row, sizeof(row));
	for (int column = node_column(nodes, to); column >= 0; column--)
		distance = strtol(at, &at, 10);
	return distance > 0 ? distance : INT_MAX;
}
