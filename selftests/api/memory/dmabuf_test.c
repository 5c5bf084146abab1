// SPDX-License-Identifier: GPL-2.0
/* Regions on a dma-buf. With strict=1 the CPU cannot reach them, as if they were a GPU's. */
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "lib/fixture.h"
#include "lib/heap.h"
#include "lib/steps.h"

#define UDMABUF "/dev/udmabuf"
#define HUGE_PAGES "/proc/sys/vm/nr_hugepages"
#define HUGE_PAGE (2 * MIB)
#define BUFFER_LEN MIB
#define AREA_LEN scaled(LONG_LEN, 70000)
#define READ_WRITE (WEFT_READ | WEFT_WRITE)
/* Where data starts in an area, which leaves room for canaries */
#define SKEW 77

struct dmabuf {
	int fd;
	uint8_t *data;
};

/* Of the lab's kernels only Debian's 6.1 has no exporter. */
static bool lacks(const char *exporter)
{
	const char *kernel = getenv("WEFT_KERNEL");

	if (!access(exporter, F_OK))
		return false;
	if (!kernel || strcmp(kernel, "6.1") != 0)
		FAIL("%s: %s", exporter, strerror(errno));
	SKIP(return true, "this kernel has no %s", exporter);
}

static uint8_t *map_shared(int fd, size_t len)
{
	void *data = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	MUST(data != MAP_FAILED);
	return data;
}

/* It starts within a huge page, and is seen through the memfd, so wrong pages would show. */
static struct dmabuf from_memfd(unsigned int flags)
{
	struct udmabuf_create create = { .offset = 5 * PAGE, .size = BUFFER_LEN };
	int memfd = memfd_create("dmabuf", MFD_ALLOW_SEALING | flags);
	int exporter = open(UDMABUF, O_RDWR);
	struct dmabuf buffer;

	MUST(memfd >= 0 && exporter >= 0);
	MUST(!ftruncate(memfd, HUGE_PAGE) && !fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK));
	buffer.data = map_shared(memfd, HUGE_PAGE) + create.offset;
	memset(buffer.data, 0, BUFFER_LEN);
	create.memfd = memfd;
	buffer.fd = ioctl(exporter, UDMABUF_CREATE, &create);
	MUST(buffer.fd >= 0);
	return buffer;
}

static struct dmabuf from_heap(void)
{
	int fd = heap_alloc(BUFFER_LEN);

	return (struct dmabuf){ fd, map_shared(fd, BUFFER_LEN) };
}

static struct area area_in(struct dmabuf buffer, size_t offset, unsigned int rights)
{
	struct area area = { .data = buffer.data + offset, .len = AREA_LEN + 2 * SKEW };

	OK(weft_register_dmabuf(ctx, buffer.fd, offset, area.len, rights, &area.region));
	return area;
}

static struct weft_buf middle(const struct area *area, size_t len)
{
	return weft_in(area->region, SKEW, len);
}

/* Both sides at once: from the one's @local to the other's @target, and back by a read */
static void transfer(const struct area *local, const struct area *target, size_t len)
{
	static uint64_t seed;
	uint8_t *here = local->data + SKEW, *there = target->data + SKEW;

	fill(here, len, ++seed);
	paint(there, len);
	pair_barrier();
	OK(weft_write_imm(ctx, target->remote, SKEW, middle(local, len), 0));
	OK(weft_recv_imm(ctx, ep, NULL, NULL));
	ASSERT_TRUE(has_landed(there, len, seed));
	paint(here, len);
	OK(weft_read(ctx, target->remote, SKEW, middle(local, len)));
	ASSERT_TRUE(has_landed(here, len, seed));
	pair_barrier();

	paint(there, len);
	QUEUE(1, recv, ep, middle(target, len));
	OK(weft_send_tag(ctx, ep, middle(local, len), 0, WEFT_SQE_SYNC));
	ASSERT_EQ(len, SUCCEEDS(1).len);
	ASSERT_TRUE(has_landed(there, len, seed));
}

static void every_pairing(struct dmabuf buffer)
{
	const size_t len = AREA_LEN + 2 * SKEW;
	struct area locals[] = { area_in(buffer, PAGE + 1, READ_WRITE), new_area(len) };
	struct area targets[] = { area_in(buffer, BUFFER_LEN - len, READ_WRITE), new_area(len) };

	MUST(!close(buffer.fd));
	for (int t = 0; t < 2; t++) {
		offer(&targets[t], 0, len, READ_WRITE);
		targets[t].remote = take();
		for (int l = 0; l < 2; l++) {
			transfer(&locals[l], &targets[t], 7);
			transfer(&locals[l], &targets[t], AREA_LEN);
		}
	}
	OK(weft_revoke(ctx, targets[0].grant));
	OK(weft_close(ctx, targets[0].region));
	OK(weft_close(ctx, locals[0].region));
}

ENDPOINT_TEST(udmabuf_pairs_with_itself_and_with_ordinary_memory)
{
	if (!lacks(UDMABUF))
		every_pairing(from_memfd(0));
}

ENDPOINT_TEST(huge_udmabuf_pairs_with_itself_and_with_ordinary_memory)
{
	if (lacks(UDMABUF))
		return;
	/* Once on each node, for up to two sides */
	if (!pair_forked() || !pair_rank())
		set_file_number(HUGE_PAGES, 2);
	pair_barrier();
	every_pairing(from_memfd(MFD_HUGETLB));
}

ENDPOINT_TEST(system_heap_pairs_with_itself_and_with_ordinary_memory)
{
	if (!lacks(SYSTEM_HEAP))
		every_pairing(from_heap());
}

NODE_TEST(dmabuf_does_not_count_against_the_memlock_limit)
{
	struct dmabuf buffer;
	struct area local, target;

	if (lacks(UDMABUF))
		return;
	buffer = from_memfd(0);
	become_user(64 * KIB);
	ep = connect_pair();
	local = area_in(buffer, 0, READ_WRITE);
	target = area_in(buffer, BUFFER_LEN / 2, READ_WRITE);
	offer(&target, 0, target.len, READ_WRITE);
	target.remote = take();
	transfer(&local, &target, AREA_LEN);
	ASSERT_EQ(0, pinned_bytes());
}

ENDPOINT_TEST(atomics_need_the_cpu_to_reach_the_dmabuf)
{
	struct area area;
	uint64_t old;

	if (lacks(SYSTEM_HEAP))
		return;
	area = area_in(from_heap(), PAGE - 3, ALL_RIGHTS);
	if (strict_mode()) {
		FAILS(weft_grant(ctx, area.region, 0, 64, ALL_RIGHTS, NULL, &area.token),
		      WEFT_R_REGION_RIGHTS);
		return;
	}
	*(uint64_t *)(area.data + 3) = 40;
	offer(&area, 0, 64, WEFT_ATOMIC);
	area.remote = take();
	FAILS(weft_fetch_add(ctx, area.remote, 0, 8, 1, NULL), WEFT_R_ATOMIC_ALIGN);
	OK(weft_fetch_add(ctx, area.remote, 3, 8, 2, &old));
	ASSERT_EQ(40, old);
	pair_barrier();
	ASSERT_EQ(42, *(uint64_t *)(area.data + 3));
}

static void copies_work(const struct area *area)
{
	OK(weft_recv(ctx, ep, whole(area), NULL));
	ASSERT_TRUE(has_pattern(area->data, 100, 1));
	OK(weft_stream_recv(ctx, ep, middle(area, 100), WEFT_SQE_WAITALL, NULL));
	OK(weft_stream_send(ctx, ep, middle(area, 100), NULL));
	expect_stream(ep, 100, 2);
}

static void copies_fail_and_lose_nothing(const struct area *area)
{
	FAILS(weft_recv(ctx, ep, whole(area), NULL), WEFT_R_NO_CPU);
	FAILS(weft_stream_recv(ctx, ep, whole(area), 0, NULL), WEFT_R_NO_CPU);
	FAILS(weft_stream_send(ctx, ep, whole(area), NULL), WEFT_R_NO_CPU);
	ASSERT_TRUE(all_bytes(area->data, area->len, 0));
	expect_message(ep, 100, 1);
	expect_stream(ep, 100, 2);
}

ENDPOINT_TEST(eager_receives_and_streams_need_the_cpu_to_reach_the_dmabuf)
{
	struct area area;

	if (lacks(UDMABUF))
		return;
	area = area_in(from_memfd(0), 1, READ_WRITE);
	OK(weft_send(ctx, ep, patterned(100, 1)));
	OK(weft_stream_send(ctx, ep, patterned(100, 2), NULL));
	if (strict_mode())
		copies_fail_and_lose_nothing(&area);
	else
		copies_work(&area);
}

ENDPOINT_TEST(short_send_is_eager_only_if_the_cpu_reaches_the_dmabuf)
{
	struct area area;

	if (lacks(UDMABUF))
		return;
	area = area_in(from_memfd(0), 1, WEFT_READ);
	fill(area.data + SKEW, 100, 1);
	START(1, send, ep, middle(&area, 100));
	if (!strict_mode())
		SUCCEEDS(1);
	flush_link();
	ASSERT_FALSE(stray_completion());
	pair_barrier();
	expect_message(ep, 100, 1);
	if (strict_mode())
		SUCCEEDS(1);
}

/* Write from a dma-buf to ordinary memory of the same context. */
static int write_to_self(struct dmabuf buffer, const char *host)
{
	struct area from = area_in(buffer, 0, WEFT_READ), to = new_area(PAGE);
	int err;

	fill(from.data + SKEW, PAGE, 1);
	publish(&to, "target", WEFT_WRITE);
	err = weft_write(ctx, look_up(connect_self(host).dialled, "target"), 0,
			 middle(&from, PAGE));
	ASSERT_TRUE(err ? all_bytes(to.data, PAGE, 0) : has_pattern(to.data, PAGE, 1));
	return err;
}

RDMA_SOLO_TEST(same_node_path_needs_the_cpu_to_reach_the_dmabuf)
{
	struct dmabuf buffer;

	if (lacks(UDMABUF))
		return;
	buffer = from_memfd(0);
	if (strict_mode())
		FAILS(write_to_self(buffer, "localhost"), WEFT_R_NO_CPU);
	else
		OK(write_to_self(buffer, "localhost"));
	REOPEN_WITH(.flags = WEFT_SETUP_NO_LOCAL);
	OK(write_to_self(buffer, pair_host(pair_rank())));
}

SOLO_TEST(collectives_need_the_cpu_to_reach_the_dmabuf)
{
	struct weft_group *alone;
	struct area area;
	int err;

	if (lacks(UDMABUF))
		return;
	area = area_in(from_memfd(0), 1, READ_WRITE);
	OK(weft_join_at(ctx, "localhost:" SERVICE, 0, 1, &alone));
	err = weft_all_reduce(alone, patterned(100, 1), middle(&area, 100), WEFT_U8, WEFT_SUM);
	if (strict_mode()) {
		FAILS(err, WEFT_R_NO_CPU);
	} else {
		OK(err);
		ASSERT_TRUE(has_pattern(area.data + SKEW, 100, 1));
	}
	weft_leave(alone);
}

static int try_register(int fd, uint64_t offset, uint64_t len, unsigned int rights)
{
	weft_handle region;

	return weft_register_dmabuf(ctx, fd, offset, len, rights, &region);
}

SOLO_TEST(descriptor_must_be_a_dmabuf)
{
	const int others[] = { 999, weft_fd(ctx), memfd_create("plain", 0) };

	FAILS(try_register(-1, 0, 1, WEFT_READ), WEFT_R_DMABUF);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		FAILS(try_register(others[i], 0, 1, WEFT_READ), WEFT_R_DMABUF);
		DETAILS(others[i]);
	}
}

SOLO_TEST(part_must_lie_within_the_dmabuf)
{
	int fd;

	if (lacks(SYSTEM_HEAP))
		return;
	fd = from_heap().fd;
	FAILS(try_register(fd, 0, 0, WEFT_READ), WEFT_R_VALUE);
	FAILS(try_register(fd, 1, BUFFER_LEN, WEFT_READ), WEFT_R_REGION_RANGE);
	FAILS(try_register(fd, UINT64_MAX, 2, WEFT_READ), WEFT_R_REGION_RANGE);
	FAILS(try_register(fd, 0, 1, 0x100), WEFT_R_FLAGS);
	OK(try_register(fd, BUFFER_LEN - 1, 1, WEFT_READ));
}

TEST_HARNESS_MAIN
