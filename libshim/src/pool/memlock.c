// SPDX-License-Identifier: MIT
/* The memlock limit and its use, found out without pinning anything. */
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "pool/state.h"

/* The kernel's PROC_USER_INIT_INO */
#define INITIAL_USER_NS 0xeffffffdU

/* The module honours CAP_IPC_LOCK only in the initial user namespace. */
static bool is_exempt(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct caps[_LINUX_CAPABILITY_U32S_3] = {};
	struct stat ns;

	if (syscall(SYS_capget, &header, caps) ||
	    !(caps[CAP_TO_INDEX(CAP_IPC_LOCK)].effective & CAP_TO_MASK(CAP_IPC_LOCK)))
		return false;
	return stat("/proc/thread-self/ns/user", &ns) || ns.st_ino == INITIAL_USER_NS;
}

static uint64_t pinned_by_process(void)
{
	static const char label[] = "VmPin:";
	FILE *file = fopen("/proc/thread-self/status", "re");
	uint64_t kib = 0;
	char line[128];

	if (!file)
		return 0;
	while (fgets(line, sizeof(line), file)) {
		if (!strncmp(line, label, strlen(label))) {
			kib = strtoull(line + strlen(label), NULL, 10);
			break;
		}
	}
	fclose(file);
	return kib << 10;
}

struct memlock weft_memlock_read(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur == RLIM_INFINITY || is_exempt())
		return (struct memlock){ .limit = UINT64_MAX };
	return (struct memlock){
		.limit = limit.rlim_cur - limit.rlim_cur % getpagesize(),
		.used = pinned_by_process(),
	};
}
