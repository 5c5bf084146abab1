// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <libgen.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "netem.h"
#include "port.h"

#define RUN(...) run((const char *[]){ __VA_ARGS__, NULL })

const char *port_name(unsigned int rail)
{
	static const char *const names[RAILS] = { "eth0", "eth1" };

	return names[rail];
}

/* With no shell, which would double the cost */
static void run(const char **words)
{
	pid_t child = spawn();
	int status;

	if (!child) {
		MUST(freopen("/dev/null", "w", stdout));
		execvp(words[0], (char **)words);
		FAIL("%s: %s", words[0], strerror(errno));
	}
	status = child_status(child);
	if (status)
		FAIL("%s %s %s has ended with %d", words[0], words[1], words[2], status);
	beat();
}

/* Reads or writes the interface's flags. */
static int flags_ioctl(unsigned int rail, unsigned long command, int flags)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = { .ifr_flags = flags };

	snprintf(request.ifr_name, IFNAMSIZ, "%s", port_name(rail));
	MUST(fd >= 0 && !ioctl(fd, command, &request));
	close(fd);
	return request.ifr_flags;
}

void port_prepare(unsigned int rail)
{
	char path[64];

	if (!if_nametoindex(port_name(rail)))
		FAIL("there is no %s: run this with scripts/vm --rails %u", port_name(rail), RAILS);
	netem_set(port_name(rail), &(struct netem){});
	/* A port that goes down would lose its IPv6 address for good. */
	snprintf(path, sizeof(path), "/proc/sys/net/ipv6/conf/%s/keep_addr_on_down",
		 port_name(rail));
	write_number(path, 1);
}

void port_set_up(unsigned int rail, bool up)
{
	int flags = flags_ioctl(rail, SIOCGIFFLAGS, 0);

	flags_ioctl(rail, SIOCSIFFLAGS, up ? flags | IFF_UP : flags & ~IFF_UP);
}

static bool names_port(const char *path, unsigned int rail)
{
	FILE *file = fopen(path, "re");
	char name[IFNAMSIZ];

	MUST(file && fscanf(file, "%15s", name) == 1);
	fclose(file);
	return !strcmp(name, port_name(rail));
}

/* A device that was added again may have the name that the other rail's had. */
void port_delete_device(unsigned int rail)
{
	glob_t found;
	size_t i = 0;

	if (glob("/sys/class/infiniband/*/parent", 0, NULL, &found))
		FAIL("there is no rxe device");
	while (!names_port(found.gl_pathv[i], rail))
		if (++i == found.gl_pathc)
			FAIL("%s has no rxe device", port_name(rail));
	RUN("rdma", "link", "delete", basename(dirname(found.gl_pathv[i])));
	globfree(&found);
}

/* Without a carrier, the new device's first packet would kill it again. */
void port_mend(unsigned int rail)
{
	EVENTUALLY(flags_ioctl(rail, SIOCGIFFLAGS, 0) & IFF_RUNNING);
	RUN("weft", "setup", port_name(rail));
}
