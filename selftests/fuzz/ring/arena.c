// SPDX-License-Identifier: GPL-2.0
/*
 * All memory that programs give to the module. It lies so far from the rest of the process
 * that no twisted pointer reaches that.
 */
#include <sys/mman.h>

#include "fuzz.h"

#define STEADY (1ULL << 36)
#define STEADY_SIZE (2 * MIB)
#define SHAKY (STEADY + STEADY_SIZE)
#define READ_ONLY (SHAKY + SHAKY_SIZE)
#define READ_ONLY_SIZE (64 * KIB)
#define HOLE (READ_ONLY + READ_ONLY_SIZE)
#define NOTES (STEADY + 5 * GIB)
#define NOTES_SIZE (256 * KIB)
#define MAX_LIST 48

static void *map_at(uint64_t addr, size_t len)
{
	void *data = mmap((void *)addr, len, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	MUST(data != MAP_FAILED);
	return data;
}

void arena_map(void)
{
	uint64_t *words = map_at(STEADY, HOLE - STEADY);

	/* No word of it looks like a kernel address. */
	fill(words, HOLE - STEADY, 1);
	for (size_t i = 0; i < (HOLE - STEADY) / sizeof(*words); i++)
		words[i] &= ~(1ULL << 55);
	MUST(!mprotect((void *)READ_ONLY, READ_ONLY_SIZE, PROT_READ));
	map_at(NOTES, NOTES_SIZE);
}

/* Mostly short, for speed. The rest lie about a page, max_eager, and the credit limits. */
uint32_t any_length(void)
{
	if (one_in(256))
		return MIB + below(64 * KIB);
	if (one_in(32))
		return 128 * KIB + below(192 * KIB);
	if (one_in(4))
		return below(40 * KIB);
	return one_in(3) ? ONE_OF(0, 1, 8, PAGE - 1, PAGE, PAGE + 1, 8000, 8001) : below(512);
}

/* Aligned for any element, but for one in sixteen */
static uint64_t place_in(uint64_t size, uint64_t len)
{
	uint64_t offset = len < size ? below(size - len + 1) : 0;

	return !turn.earnest && one_in(16) ? offset : offset & ~7ULL;
}

uint64_t bad_pointer(void)
{
	return ONE_OF(0, HOLE, HOLE - 8, 1ULL << 47, 0xffff888000000000, UINT64_MAX - 7);
}

uint64_t any_pointer(uint64_t len)
{
	if (turn.earnest || !one_in(6))
		return STEADY + place_in(STEADY_SIZE, len);
	if (!one_in(4))
		return SHAKY + place_in(SHAKY_SIZE, len);
	return one_in(2) ? READ_ONLY + place_in(READ_ONLY_SIZE, len) : bad_pointer();
}

void *shaky_pages(void)
{
	return (void *)SHAKY;
}

uint64_t note(const void *data, size_t len)
{
	static atomic_size_t used;
	size_t at = atomic_fetch_add(&used, (len + 7) & ~7UL) % (NOTES_SIZE - PAGE);

	plant(data, len);
	memcpy((void *)(NOTES + at), data, len);
	return NOTES + at;
}

const void *note_at(uint64_t addr, size_t len)
{
	return addr - NOTES <= NOTES_SIZE - len ? (void *)addr : NULL;
}

struct weft_buf any_buffer(struct context *context, uint64_t len)
{
	struct object *region = one_in(2) ? need(WEFT_KIND_REGION, context) : NULL;

	if (region && len <= region->len)
		return (struct weft_buf){ place_in(region->len, len), len, region->handle, 0 };
	return (struct weft_buf){ .addr = any_pointer(len), .len = len };
}

struct weft_buf any_buffer_or_list(struct context *context, uint64_t len)
{
	unsigned int count = 1 + below(one_in(4) ? MAX_LIST : 4);
	struct weft_buf list[MAX_LIST];
	size_t size = count * sizeof(*list);

	if (!one_in(6))
		return any_buffer(context, len);
	for (unsigned int left = count; left; left--) {
		uint64_t part = left == 1 ? len : below(2 * len / left + 1);

		list[count - left] = any_buffer(context, part);
		len -= part;
	}
	twist_bytes(list, size);
	return (struct weft_buf){ note(list, size), count, 0, WEFT_BUF_VECTOR };
}
