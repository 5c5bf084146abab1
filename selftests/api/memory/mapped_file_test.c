// SPDX-License-Identifier: GPL-2.0
/* Data that is received into a mapped file reaches the disk, or the mapping is refused. */
#include <fcntl.h>
#include <sys/mman.h>

#include "lib/fixture.h"
#include "lib/steps.h"

#define FILE_LEN MIB

static char path[64];

/* Of a file on a new ext4. NULL if the test is skipped. */
static uint8_t *map_disk_file(void)
{
	int side = pair_rank(), fd;
	uint8_t *map;

	if (env_flag("WEFT_SLOW"))
		SKIP(return NULL, "the sanitizer kernel has no ext4");
	snprintf(path, sizeof(path), "/run/disk%d/file", side);
	undo_later("umount -l /run/disk%d; rm -r /run/disk%d /run/image%d", side, side, side);
	shell("modprobe -a loop ext4 crc32c_generic && cd /run && mkdir disk%d && "
	      "mkfs.ext4 -q -b 4096 image%d 16M && mount -o loop image%d disk%d",
	      side, side, side, side);
	MUST((fd = open(path, O_RDWR | O_CREAT, 0600)) >= 0);
	MUST(write(fd, map_memory(FILE_LEN), FILE_LEN) == FILE_LEN && !fsync(fd));
	map = mmap(NULL, FILE_LEN, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	MUST(map != MAP_FAILED);
	return map;
}

NODE_TEST(region_in_a_mapped_file_can_only_be_read)
{
	uint8_t *map = map_disk_file(), *mixed = map_memory(2 * PAGE);
	int fd = open(path, O_RDWR), shared = memfd_create("shared", 0);

	if (!map)
		return;
	FAILS(weft_register(ctx, map, FILE_LEN, WEFT_WRITE, NULL), WEFT_R_FILE_MAPPING);
	DETAILS((uintptr_t)map, FILE_LEN);
	SAYS("plain pointer");
	FAILS(weft_register(ctx, map, FILE_LEN, WEFT_ATOMIC, NULL), WEFT_R_FILE_MAPPING);
	MUST(mmap(mixed + PAGE, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) !=
	     MAP_FAILED);
	FAILS(weft_register(ctx, mixed, PAGE + 1, WEFT_WRITE, NULL), WEFT_R_FILE_MAPPING);
	ASSERT_EQ(0, pinned_bytes());

	OK(weft_register(ctx, mixed, PAGE, WEFT_WRITE, NULL));
	OK(weft_register(ctx, map, FILE_LEN, WEFT_READ, NULL));
	/* Neither of these has a disk to reach. */
	map = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	OK(weft_register(ctx, map, PAGE, WEFT_WRITE, NULL));
	MUST(!ftruncate(shared, PAGE));
	map = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, shared, 0);
	OK(weft_register(ctx, map, PAGE, WEFT_WRITE, NULL));
}

static void is_on_the_disk(uint8_t *map, size_t len, uint64_t seed)
{
	uint8_t *copy = map_memory(FILE_LEN);
	int fd = open(path, O_RDONLY | O_DIRECT);

	MUST(!msync(map, FILE_LEN, MS_SYNC));
	MUST(read(fd, copy, FILE_LEN) == FILE_LEN && !close(fd));
	ASSERT_TRUE(has_pattern(copy, len, seed));
}

ENDPOINT_TEST(what_a_plain_pointer_receives_is_durable_amid_writeback)
{
	static const size_t lengths[] = { 100, 20000, FILE_LEN, FILE_LEN };
	struct area area = share(FILE_LEN, WEFT_READ);
	uint8_t *map = map_disk_file();

	if (!map)
		return;
	if (!spawn())
		for (;; sleep_ms(5))
			msync(map, FILE_LEN, MS_SYNC);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		START(1, recv, ep, weft_ptr(map, FILE_LEN));
		OK(weft_send(ctx, ep, patterned(lengths[i], i)));
		SUCCEEDS(1);
		is_on_the_disk(map, lengths[i], i);

		fill(area.data, FILE_LEN, 10 + i);
		pair_barrier();
		OK(weft_read(ctx, area.remote, 0, weft_ptr(map, lengths[i])));
		is_on_the_disk(map, lengths[i], 10 + i);
		pair_barrier();
	}
}

TEST_HARNESS_MAIN
