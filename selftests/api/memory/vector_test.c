// SPDX-License-Identifier: GPL-2.0
/* Scatter-gather lists */
#include "lib/fixture.h"
#include "lib/steps.h"

/* Between entries, so that no two can be merged */
#define GAP 3

/* Entries lie backwards in one area, and name it by region and by pointer in turn. */
struct list {
	struct area area;
	struct weft_buf entries[WEFT_MAX_VECTOR];
	size_t offsets[WEFT_MAX_VECTOR];
	size_t count, len;
};

static struct weft_buf as_buf(const struct list *list)
{
	return weft_vec(list->entries, list->count);
}

/* With @first the list starts at another of the lengths, and wraps. */
static void make_list(struct list *list, const size_t *lens, size_t count, size_t first)
{
	size_t at;

	list->count = count;
	list->len = 0;
	for (size_t i = 0; i < count; i++)
		list->len += lens[i];
	at = list->len + (count + 1) * GAP;
	list->area = new_area(at);
	for (size_t i = 0; i < count; i++) {
		size_t len = lens[(first + i) % count];

		at -= len + GAP;
		list->offsets[i] = at;
		list->entries[i] = area_part(&list->area, at, len, i % 2);
	}
}

/* Make @image the list's area with @len bytes of a pattern in it, and canaries elsewhere. */
static void draw(const struct list *list, uint8_t *image, size_t len, uint64_t seed)
{
	uint8_t *flat = map_memory(list->len), *next = flat;

	memset(flat, CANARY, list->len);
	fill(flat, len, seed);
	memset(image, CANARY, list->area.len);
	for (size_t i = 0; i < list->count; i++) {
		memcpy(image + list->offsets[i], next, list->entries[i].len);
		next += list->entries[i].len;
	}
	munmap(flat, list->len);
}

static void load(const struct list *list, uint64_t seed)
{
	draw(list, list->area.data, list->len, seed);
}

static void clear(const struct list *list)
{
	memset(list->area.data, CANARY, list->area.len);
}

static bool holds(const struct list *list, size_t len, uint64_t seed)
{
	uint8_t *image = map_memory(list->area.len);

	draw(list, image, len, seed);
	return !memcmp(image, list->area.data, list->area.len);
}

static void write_and_read(const struct list *out, const struct list *in)
{
	struct area shared = share(out->len, WEFT_READ | WEFT_WRITE);
	uint64_t len;

	load(out, 1);
	OK(weft_write(ctx, shared.remote, 0, as_buf(out)));
	clear(in);
	START(1, read, shared.remote, 0, as_buf(in));
	ASSERT_EQ(in->len, SUCCEEDS(1).len);
	ASSERT_TRUE(holds(in, in->len, 1));

	load(out, 2);
	OK(weft_write_imm(ctx, shared.remote, 0, as_buf(out), 0));
	OK(weft_recv_imm(ctx, ep, NULL, &len));
	ASSERT_EQ(out->len, len);
	ASSERT_TRUE(has_pattern(shared.data, len, 2));
}

static void send_and_receive(const struct list *out, const struct list *in)
{
	load(out, 3);
	clear(in);
	START(1, recv, ep, as_buf(in));
	OK(weft_send(ctx, ep, as_buf(out)));
	ASSERT_EQ(in->len, SUCCEEDS(1).len);
	ASSERT_TRUE(holds(in, in->len, 3));

	load(out, 4);
	QUEUE(1, stream_recv, ep, as_buf(in))->flags = WEFT_SQE_WAITALL;
	OK(weft_stream_send(ctx, ep, as_buf(out), NULL));
	ASSERT_EQ(in->len, SUCCEEDS(1).len);
	ASSERT_TRUE(holds(in, in->len, 4));
}

/* The two ends of each transfer are cut in different places. */
static void every_operation(const size_t *lens, size_t count)
{
	static struct list out, in;

	make_list(&out, lens, count, 0);
	make_list(&in, lens, count, count / 2 + 1);
	write_and_read(&out, &in);
	send_and_receive(&out, &in);
}

ENDPOINT_TEST(lists_mix_regions_pointers_and_empty_entries)
{
	const size_t eager[] = { 0, 3, 0, 0, 1, 500, PAGE + 1, 0 };
	const size_t large[] = { 1, 0, PAGE - 1, scaled(LONG_LEN, 20000), 70001, 7, 0 };

	every_operation(eager, ARRAY_SIZE(eager));
	every_operation(large, ARRAY_SIZE(large));
}

NODE_TEST(lists_of_the_most_entries_work_under_a_low_memlock_limit)
{
	/* The sanitizer kernel gets mostly empty ones. */
	const size_t step = scaled(1, 11);
	size_t tiny[WEFT_MAX_VECTOR] = { 0 }, small[WEFT_MAX_VECTOR] = { 0 };

	/* A page for each entry would not fit. */
	become_user(512 * KIB);
	ep = connect_pair();
	for (size_t i = 0; i < WEFT_MAX_VECTOR; i += step) {
		tiny[i] = 1 + i % 7;
		small[i] = step * (1 + i % 61);
	}
	every_operation(tiny, WEFT_MAX_VECTOR);
	every_operation(small, WEFT_MAX_VECTOR);
}

ENDPOINT_TEST(message_fills_only_the_start_of_a_longer_list)
{
	const size_t lens[] = { 10, 100, 20000, 5 }, sizes[] = { 0, 10, 11, 15000 };
	static struct list in;

	make_list(&in, lens, ARRAY_SIZE(lens), 0);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		clear(&in);
		START(1, recv, ep, as_buf(&in));
		OK(weft_send(ctx, ep, patterned(sizes[i], i)));
		ASSERT_EQ(sizes[i], SUCCEEDS(1).len);
		ASSERT_TRUE(holds(&in, sizes[i], i));
	}
	OK(weft_send(ctx, ep, weft_vec(NULL, 0)));
	expect_message(ep, 0, 0);
}

ENDPOINT_TEST(list_is_read_at_submission_and_keeps_its_regions_busy)
{
	struct area area = new_area(PAGE);
	char head[3] = "";
	struct weft_buf entries[] = { weft_ptr(head, 2), whole(&area) };

	START(1, recv, ep, weft_vec(entries, 2));
	memset(entries, 0xff, sizeof(entries));
	FAILS(weft_close(ctx, area.region), WEFT_R_REGION_BUSY);
	pair_barrier();
	OK(weft_send(ctx, ep, weft_ptr("abcd", 4)));
	SUCCEEDS(1);
	ASSERT_STREQ("ab", head);
	ASSERT_STREQ("cd", (char *)area.data);
	OK(weft_close(ctx, area.region));
}

/* Good entries stand on both sides of the bad one. */
static int receive_with(const struct area *good, struct weft_buf bad)
{
	const struct weft_buf entries[] = { whole(good), bad, whole(good) };

	return weft_recv(ctx, ep, weft_vec(entries, ARRAY_SIZE(entries)), NULL);
}

ENDPOINT_TEST(bad_list_is_refused_whole)
{
	static const struct weft_buf empty[WEFT_MAX_VECTOR + 1];
	struct area shared = share(100, WEFT_WRITE), good = new_area(60);
	const struct weft_buf two[] = { whole(&good), whole(&good) };
	weft_handle constant;

	OK(weft_register(ctx, good.data, 1, WEFT_READ, &constant));
	FAILS(weft_send(ctx, ep, weft_vec(empty, ARRAY_SIZE(empty))), WEFT_R_VALUE);
	FAILS(weft_send(ctx, ep, weft_vec(NULL, 1)), WEFT_R_FAULT);
	FAILS(weft_send(ctx, ep, (struct weft_buf){ .flags = 2 }), WEFT_R_FLAGS);
	FAILS(receive_with(&good, weft_vec(two, 2)), WEFT_R_FLAGS);
	FAILS(receive_with(&good, weft_ptr(NULL, 1)), WEFT_R_FAULT);
	FAILS(receive_with(&good, weft_in(ep, 0, 1)), WEFT_R_HANDLE_KIND);
	FAILS(receive_with(&good, weft_in(good.region, 1, 60)), WEFT_R_REGION_RANGE);
	FAILS(receive_with(&good, weft_in(good.region, 0, -60)), WEFT_R_REGION_RANGE);
	FAILS(receive_with(&good, weft_in(constant, 0, 1)), WEFT_R_REGION_RIGHTS);
	FAILS(weft_write(ctx, shared.remote, 0, weft_vec(two, 2)), WEFT_R_GRANT_RANGE);
	DETAILS(0, 120, 100);

	OK(weft_close(ctx, good.region));
	still_works();
}

TEST_HARNESS_MAIN
