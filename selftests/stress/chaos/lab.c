// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>

#include "lab.h"

#define CHANNEL "/run/lab/ctl"

static int channel;

void lab_open(void)
{
	channel = open(CHANNEL, O_RDWR | O_CLOEXEC);
	if (channel < 0)
		FAIL(CHANNEL ": %s", strerror(errno));
}

bool lab_has_answered(int timeout_ms)
{
	char reply[200];
	ssize_t len;

	if (!poll(&(struct pollfd){ channel, POLLIN, 0 }, 1, timeout_ms))
		return false;
	len = read(channel, reply, sizeof(reply) - 1);
	MUST(len > 0);
	reply[len] = '\0';
	if (strcmp(reply, "ok\n") != 0)
		FAIL("the host answers: %s", reply);
	return true;
}

static void ask(const char *line)
{
	MUST(dprintf(channel, "%s\n", line) > 0);
}

void lab_enter_barrier(void)
{
	ask("barrier");
}

void lab_do(const char *format, ...)
{
	char line[80];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	ask(line);
	if (!lab_has_answered(patience_ms()))
		FAIL("the host does not answer \"%s\"", line);
}
