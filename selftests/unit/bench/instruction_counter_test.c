// SPDX-License-Identifier: GPL-2.0
/* The benchmarks' instruction counter, with this file in the place of QEMU. */
#include <stdlib.h>

#include "bench/tally.c" /* NOLINT(bugprone-suspicious-include) */
#include "kselftest_harness.h"

#define USER 0x7f0000001000
#define CORE 0xffffffff81000000
#define DRIVER 0xffffffffc0000000
#define WEFT 0xffffffffc0100000
#define WEFT_END 0xffffffffc0120000

struct qemu_plugin_tb {
	uint64_t address;
	size_t length;
};

static translated_fn *translate;

uint64_t qemu_plugin_tb_vaddr(const struct qemu_plugin_tb *block)
{
	return block->address;
}

size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *block)
{
	return block->length;
}

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, translated_fn *translated)
{
	translate = translated;
}

void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb *block, runs_fn *runs, int flags,
					  void *data)
{
	runs(0, data);
}

TEST(the_kernel_is_charged_to_whoever_ran_last)
{
	struct qemu_plugin_tb blocks[] = {
		{ USER, 1 },	   { CORE, 2 },	   { WEFT, 4 },	 { CORE, 8 },
		{ CORE, 16 },	   { DRIVER, 32 }, { CORE, 64 }, { WEFT_END - 1, 128 },
		{ WEFT_END, 256 }, { CORE, 512 },
	};
	struct tally seen = { .layout = { DRIVER, WEFT, WEFT_END } };
	char share[] = "share=/tmp/weft-tally-XXXXXX", path[64];
	char *argv[] = { "rank=1", share }, *dir = mkdtemp(strchr(share, '/'));
	int fd;

	ASSERT_NE(NULL, dir);
	ASSERT_EQ(0, qemu_plugin_install(0, NULL, 2, argv));
	snprintf(path, sizeof(path), "%s/tally.1", dir);
	fd = open(path, O_RDWR);
	unlink(path);
	rmdir(dir);
	ASSERT_EQ(sizeof(seen.layout), pwrite(fd, &seen.layout, sizeof(seen.layout), 0));
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		translate(0, &blocks[i]);
	ASSERT_EQ(sizeof(seen), pread(fd, &seen, sizeof(seen), 0));
	EXPECT_EQ(1, seen.instructions[PART_USER]);
	EXPECT_EQ(4 + 128, seen.instructions[PART_MODULE]);
	EXPECT_EQ(2 + 8 + 16, seen.instructions[PART_KERNEL]);
	EXPECT_EQ(32 + 64 + 256 + 512, seen.instructions[PART_OTHER]);
}

TEST_HARNESS_MAIN
