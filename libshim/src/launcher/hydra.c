// SPDX-License-Identifier: MIT
/* MPICH's launcher, Hydra, puts no job ID in the environment. Its processes stand in for one. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "launcher/launcher.h"
#include "util/parse.h"

#define MAX_WRAPPERS 32 /* between a proxy and its rank */
#define PROC_TEXT_SIZE 1024

/* The start of /proc/@pid/@file, followed by a zero. Returns its length. */
static size_t read_proc(pid_t pid, const char *file, char text[PROC_TEXT_SIZE])
{
	size_t len = 0;
	FILE *stream;

	snprintf(text, PROC_TEXT_SIZE, "/proc/%d/%s", pid, file);
	stream = fopen(text, "re");
	if (stream) {
		len = fread(text, 1, PROC_TEXT_SIZE - 1, stream);
		fclose(stream);
	}
	text[len] = '\0';
	return len;
}

/* Zero if it cannot be found. */
static pid_t parent_of(pid_t pid)
{
	char text[PROC_TEXT_SIZE];
	const char *field;

	read_proc(pid, "status", text);
	field = strstr(text, "\nPPid:");
	return field ? strtol(field + strlen("\nPPid:"), NULL, 10) : 0;
}

static bool read_control_port(pid_t pid, char address[HOST_SIZE])
{
	char args[PROC_TEXT_SIZE];
	const char *end = args + read_proc(pid, "cmdline", args), *next;

	if (strcmp(basename(args), "hydra_pmi_proxy") != 0)
		return false;
	for (const char *arg = args; (next = arg + strlen(arg) + 1) < end; arg = next) {
		if (!strcmp(arg, "--control-port")) {
			snprintf(address, HOST_SIZE, "%s", next);
			return true;
		}
	}
	return false;
}

/* The proxy is sought among the ancestors, because a wrapper may have closed PMI_FD. */
bool weft_hydra_address(char address[HOST_SIZE])
{
	pid_t pid = getppid();

	for (int depth = 0; pid && depth <= MAX_WRAPPERS; depth++, pid = parent_of(pid))
		if (read_control_port(pid, address))
			return true;
	return false;
}

bool weft_pmi_server(char server[HOST_SIZE])
{
	const char *port = weft_getenv("PMI_PORT"), *number = weft_getenv("PMI_FD");
	socklen_t len = sizeof(struct ucred);
	struct ucred peer;
	uint64_t fd;

	if (port) {
		snprintf(server, HOST_SIZE, "%s", port);
		return true;
	}
	if (!number || !weft_parse_amount(number, &weft_count, &fd) || fd > INT_MAX ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len))
		return false;
	snprintf(server, HOST_SIZE, "%d", peer.pid);
	/* It is zero for a process outside this PID namespace. */
	return peer.pid > 0;
}
