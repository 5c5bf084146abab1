// SPDX-License-Identifier: GPL-2.0
/* A memory cgroup would miss what no process pays for: links, exports, keys and tables. */
#include <glob.h>

#include "lib/node.h"
#include "footprint.h"

#define STEADY_BYTES (16 * KIB)
#define STEADY_MS 30
#define TIDY_MS 200

static long sum_lines(const char *path, long (*bytes_in)(const char *line))
{
	FILE *file = fopen(path, "re");
	char line[512];
	long sum = 0;

	MUST(file);
	while (fgets(line, sizeof(line), file))
		sum += bytes_in(line);
	fclose(file);
	return sum;
}

/* After the name come the objects in use, all objects, and their size. A heading gives zeros. */
static long free_in_slab(const char *line)
{
	char *at = strchrnul(line, ' ');
	long used = strtol(at, &at, 10);
	long all = strtol(at, &at, 10);

	return (all - used) * strtol(at, NULL, 10);
}

/* Until then, the slabs that a CPU holds count as full. These are the caches that weft uses. */
static void shrink_slabs(void)
{
	static glob_t files;

	if (!files.gl_pathc)
		MUST(!glob("/sys/kernel/slab/{kmalloc-*,radix_tree_node}/shrink", GLOB_BRACE, NULL,
			   &files));
	for (size_t i = 0; i < files.gl_pathc; i++)
		write_number(files.gl_pathv[i], 1);
}

static long bytes_now(void)
{
	long kib;

	shrink_slabs();
	write_number("/proc/sys/vm/stat_refresh", 1);
	kib = file_number("/proc/meminfo", "Slab:") + file_number("/proc/meminfo", "VmallocUsed:");
	return kib * (long)KIB - sum_lines("/proc/slabinfo", free_in_slab);
}

static long steady_bytes(unsigned int pause_ms)
{
	uint64_t end = now_ms() + patience_ms();
	long before, after = bytes_now();

	do {
		before = after;
		sleep_ms(pause_ms);
		after = bytes_now();
		if (now_ms() > end)
			FAIL("the kernel's memory never settles: %ld bytes, then %ld", before,
			     after);
	} while (labs(after - before) > STEADY_BYTES);
	return after;
}

/* The shrinkers also hurry kfree_rcu(), which can take seconds. The page cache stays. */
void kernel_tidy(void)
{
	write_number("/proc/sys/vm/drop_caches", 2);
	steady_bytes(TIDY_MS);
}

long kernel_bytes(void)
{
	return steady_bytes(STEADY_MS);
}

static long driver_pages_in(const char *line)
{
	const char *pages = strstr(line, "pages=");

	if (!pages || !(strstr(line, "[rdma_rxe]") || strstr(line, "[siw]")))
		return 0;
	return text_number(pages, "pages=") * (long)PAGE;
}

long driver_bytes(void)
{
	return sum_lines("/proc/vmallocinfo", driver_pages_in);
}
