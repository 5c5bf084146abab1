// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel lets "space" units pass and then fails "times" allocations. That
 * picks a page, but a slab object counts with its size. So for those "interval"
 * is used, which fails one when a hidden count reaches a multiple of it. The
 * count cannot be reset, and stands still while "times" is zero. Every arming
 * here ends in a failure, if need be a provoked one, so that between two the
 * count equals "interval". An interval of 1, as after the boot, counts nothing.
 */
#include <sys/ioctl.h>

#include "lib/node.h"
#include "lib/raw.h"
#include "injector.h"

#define DEBUGFS "/sys/kernel/debug/"
/* Frames from the injector up to the module. Those of a queue pair on rxe are about 12. */
#define DEPTH 14
#define MAX_DEPTH 32

static const char *const directories[] = { [SLAB] = "failslab", [PAGES] = "fail_page_alloc" };

struct range {
	uint64_t start, end;
};

static int provoker;

static const char *path_of(enum allocator allocator, const char *name)
{
	static char path[96];

	snprintf(path, sizeof(path), DEBUGFS "%s/%s", directories[allocator], name);
	return path;
}

static FILE *open_file(const char *path, const char *mode)
{
	FILE *file = fopen(path, mode);

	if (!file)
		FAIL("%s: %s (this needs scripts/vm --kernel debug)", path, strerror(errno));
	return file;
}

static void set(enum allocator allocator, const char *name, uint64_t value)
{
	FILE *file = open_file(path_of(allocator, name), "w");

	MUST(fprintf(file, "%" PRIu64 "\n", value) > 0 && !fclose(file));
}

static unsigned int get(enum allocator allocator, const char *name)
{
	return file_number(path_of(allocator, name), "");
}

/* The size includes the data, but that kernel has no other module whose text could lie there. */
static struct range module_text(void)
{
	FILE *modules = open_file("/proc/modules", "r");
	struct range text = { 0 };
	char line[256];

	while (fgets(line, sizeof(line), modules)) {
		const char *address = strstr(line, " 0x");

		if (strncmp(line, "weft ", strlen("weft ")) != 0 || !address)
			continue;
		text.start = strtoull(address, NULL, 16);
		text.end = text.start + text_number(line, "weft ");
	}
	fclose(modules);
	if (!text.start)
		FAIL("/proc/modules gives no address for weft");
	return text;
}

/* @symbol is as /proc/kallsyms has it after the address. */
static struct range kernel_function(const char *symbol)
{
	FILE *symbols = open_file("/proc/kallsyms", "r");
	struct range text = { 0 };
	char line[256], *rest;

	while ((!text.start || text.end == text.start) && fgets(line, sizeof(line), symbols)) {
		text.end = strtoull(line, &rest, 16);
		if (!strcmp(rest, symbol))
			text.start = text.end;
	}
	fclose(symbols);
	if (!text.start)
		FAIL("/proc/kallsyms gives no address for%s", symbol);
	return text;
}

/* These settings last until the next boot. */
static void exempt_others(void)
{
	/* rxe gets its queues from it, and it answers a failure with a call trace. */
	struct range noisy = kernel_function(" T vmalloc_user_noprof\n");

	for (enum allocator allocator = SLAB; allocator <= PAGES; allocator++) {
		set(allocator, "reject-start", noisy.start);
		set(allocator, "reject-end", noisy.end);
	}
	/* The sanitizers' own records would count as the module's. */
	shell("for cache in /sys/kernel/slab/*; do case $cache in "
	      "*/kmemleak_*|*/debug_objects*) ;; "
	      "*) echo 1 >$cache/failslab || exit ;; esac; done");
	set(SLAB, "cache-filter", 1);
}

/* Makes one slab allocation, for a list that then cannot be read. Returns whether it failed. */
static bool provoke(void)
{
	struct weft_group_arg group = ARG(weft_group_arg, .size = 1);

	MUST(ioctl(provoker, WEFT_IOC_GROUP, &group) && (errno == EFAULT || errno == ENOMEM));
	return errno == ENOMEM;
}

/* Returns whether the failure was another allocation's. */
static bool await_slab_failure(void)
{
	for (unsigned int left = get(SLAB, "interval"); get(SLAB, "times"); left--) {
		if (!left)
			FAIL("no allocation fails: is WEFT_SWEEP_DEPTH too small?");
		if (provoke())
			return false;
	}
	return true;
}

void injector_open(void)
{
	struct range text = module_text();

	provoker = raw_open(1, 1).fd;
	for (enum allocator allocator = SLAB; allocator <= PAGES; allocator++) {
		set(allocator, "require-start", text.start);
		set(allocator, "require-end", text.end);
		set(allocator, "stacktrace-depth",
		    env_number("WEFT_SWEEP_DEPTH", DEPTH, MAX_DEPTH));
		set(allocator, "verbose", 0);
		set(allocator, "ignore-gfp-wait", 0);
	}
	set(PAGES, "ignore-gfp-highmem", 0);
	set(PAGES, "min-order", 0);
	set(PAGES, "times", 0);
	if (!strstr(shell("cat %s", path_of(SLAB, "cache-filter")), "Y"))
		exempt_others();

	undo_later("for f in failslab fail_page_alloc; do echo 0 >" DEBUGFS "$f/probability; done");
	set(PAGES, "probability", 100);
	set(SLAB, "probability", 100);
	/* It is armed after the boot, and after a test that has failed. */
	await_slab_failure();
}

void injector_arm(enum allocator allocator, unsigned int nth)
{
	unsigned int count = get(SLAB, "interval");

	if (allocator == SLAB)
		set(SLAB, "interval", (count > 1 ? count : 0) + nth);
	else
		set(PAGES, "space", nth);
	set(allocator, "times", 1);
}

bool injector_disarm(enum allocator allocator)
{
	bool failed;

	if (allocator == SLAB)
		return await_slab_failure();
	set(PAGES, "probability", 0);
	failed = !get(PAGES, "times");
	set(PAGES, "times", 0);
	set(PAGES, "probability", 100);
	return failed;
}

unsigned int injector_next(enum allocator allocator, unsigned int nth)
{
	/* It had at least so many pages, and their number is a power of two. */
	unsigned int pages = allocator == PAGES ? get(PAGES, "space") : 1;

	return nth + (pages > 1 ? pages - 1 : 1);
}
