// SPDX-License-Identifier: MIT
/* weft setup */
#include <errno.h>
#include <glob.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/cli.h"
#include "device/topology.h"
#include "node/rdma_link.h"

#define DEVICES WEFT_SYSFS "/class/infiniband/"
#define VLANS "/proc/net/vlan/"
/* Each try fails only if another program has just taken the name. */
#define NAME_TRIES 8

static bool is_vlan(const char *netdev)
{
	char path[sizeof(VLANS) + IFNAMSIZ];

	snprintf(path, sizeof(path), VLANS "%s", netdev);
	return !access(path, F_OK);
}

static void ask_interface(int fd, unsigned long request, const char *netdev, struct ifreq *answer)
{
	/* The kernel would cut the name short, or at a colon, and find another interface. */
	errno = ENODEV;
	if (snprintf(answer->ifr_name, IFNAMSIZ, "%s", netdev) < IFNAMSIZ && !strchr(netdev, ':') &&
	    !ioctl(fd, request, answer))
		return;
	if (errno == ENODEV)
		die("there is no network interface '%s' (ip link lists them)", netdev);
	die("cannot look at %s: %s", netdev, strerror(errno));
}

/* Whatever RDMA device the interface has, of any driver. @port receives its name. */
static bool find_device(const char *netdev, struct weft_port *port)
{
	struct location location;
	bool found = false;
	glob_t ports;

	if (glob(DEVICES "*/ports/*", 0, NULL, &ports))
		return false;
	for (size_t i = 0; i < ports.gl_pathc && !found; i++) {
		const char *name = ports.gl_pathv[i] + strlen(DEVICES);

		*port = (struct weft_port){ .port = strtoul(strrchr(name, '/') + 1, NULL, 10) };
		snprintf(port->name, sizeof(port->name), "%.*s", (int)strcspn(name, "/"), name);
		weft_locate_port(WEFT_SYSFS, port, &location);
		found = !strcmp(port->netdev, netdev);
	}
	globfree(&ports);
	return found;
}

static void pick_name(char name[WEFT_NAME_SIZE])
{
	char path[sizeof(DEVICES) + WEFT_NAME_SIZE];
	unsigned int number = 0;

	do {
		snprintf(name, WEFT_NAME_SIZE, "rxe%u", number++);
		snprintf(path, sizeof(path), DEVICES "%s", name);
	} while (!access(path, F_OK));
}

static const char *explain(const char *netdev, int err)
{
	switch (err) {
	case -EPERM:
		return is_vlan(netdev) ? "it is a VLAN (give the port under it)" :
					 "only root can (run it with sudo)";
	case -EINVAL:
	case -EPROTONOSUPPORT:
		return "the kernel has no rdma_rxe module, or cannot load it "
		       "(modprobe rdma_rxe says why)";
	default:
		return strerror(-err);
	}
}

static void check_added(const char *netdev, int err)
{
	if (err)
		die("cannot add rxe on %s: %s", netdev, explain(netdev, err));
}

static void repair_device(const char *name, const char *netdev, bool up)
{
	int err;

	if (!up)
		die("cannot repair %s: %s is still down (run ip link set %s up first)", name,
		    netdev, netdev);
	err = rdma_link_delete(name);
	if (err)
		die("cannot repair %s: %s", name, explain(netdev, err));
	check_added(netdev, rdma_link_add(name, "rxe", netdev));
	print_line(stdout, "repaired %s on %s, by deleting it and adding it again", name, netdev);
}

static void add_device(const char *netdev)
{
	struct weft_port port;
	int err = 0;

	for (int tries = 0; tries < NAME_TRIES; tries++) {
		if (find_device(netdev, &port)) {
			print_line(stdout, "%s already has the RDMA device %s", netdev, port.name);
			return;
		}
		pick_name(port.name);
		err = rdma_link_add(port.name, "rxe", netdev);
		if (err != -EEXIST && err != -ENFILE)
			break;
	}
	check_added(netdev, err);
	print_line(stdout, "added %s on %s, until the next boot", port.name, netdev);
}

static int setup_main(int argc, char **argv)
{
	static const struct option options[] = { { "help", no_argument, NULL, 'h' }, {} };
	struct ifreq answer = {};
	struct weft_port port;
	const char *netdev;
	int fd;

	next_option(argc, argv, options);
	netdev = operands(argc, argv, 1, "IFACE")[0];
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		die("cannot make a socket: %s", strerror(errno));
	ask_interface(fd, SIOCGIFHWADDR, netdev, &answer);
	if (answer.ifr_hwaddr.sa_family != ARPHRD_ETHER)
		die("%s is not an Ethernet interface, which rxe needs", netdev);
	ask_interface(fd, SIOCGIFFLAGS, netdev, &answer);
	if (find_device(netdev, &port) && rdma_link_stuck(port.name, netdev))
		repair_device(port.name, netdev, answer.ifr_flags & IFF_UP);
	else
		add_device(netdev);
	if (!(answer.ifr_flags & IFF_UP))
		print_line(stdout, "%s is down: run ip link set %s up, and give it an address",
			   netdev, netdev);
	close(fd);
	return EXIT_SUCCESS;
}

const struct command setup_command = {
	.name = "setup",
	.summary = "add or repair a software RDMA device on an Ethernet port",
	.help = "usage: weft setup IFACE\n"
		"\n"
		"Add rxe, the kernel's software RoCE, on the Ethernet interface IFACE, unless\n"
		"that has an RDMA device already. Needs root, and lasts until the next boot.\n"
		"An rxe device that cannot connect since IFACE went down is made anew.\n",
	.run = setup_main,
};
