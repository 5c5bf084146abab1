// SPDX-License-Identifier: GPL-2.0
/* The ioctls and the mapping, mostly without the library */
#include <stddef.h>
#include <sys/ioctl.h>

#include "lib/fixture.h"
#include "lib/raw.h"

static const struct command {
	unsigned long number;
	uint32_t size;
} commands[] = {
	{ WEFT_IOC_QUERY, sizeof(struct weft_query_arg) },
	{ WEFT_IOC_DEVICE, sizeof(struct weft_device_arg) },
	{ WEFT_IOC_SETUP, sizeof(struct weft_setup_arg) },
	{ WEFT_IOC_ENTER, sizeof(struct weft_enter_arg) },
	{ WEFT_IOC_CANCEL, sizeof(struct weft_cancel_arg) },
	{ WEFT_IOC_EVENTFD, sizeof(struct weft_eventfd_arg) },
	{ WEFT_IOC_REGISTER, sizeof(struct weft_register_arg) },
	{ WEFT_IOC_GRANT, sizeof(struct weft_grant_arg) },
	{ WEFT_IOC_LISTEN, sizeof(struct weft_listen_arg) },
	{ WEFT_IOC_ENDPOINT, sizeof(struct weft_endpoint_arg) },
	{ WEFT_IOC_DMABUF, sizeof(struct weft_dmabuf_arg) },
	{ WEFT_IOC_LEND, sizeof(struct weft_lend_arg) },
	{ WEFT_IOC_BLOB, sizeof(struct weft_blob_arg) },
	{ WEFT_IOC_FIND, sizeof(struct weft_find_arg) },
	{ WEFT_IOC_STATS, sizeof(struct weft_stats_arg) },
	{ WEFT_IOC_END, sizeof(struct weft_end_arg) },
	{ WEFT_IOC_GROUP, sizeof(struct weft_group_arg) },
	{ WEFT_IOC_CREDENTIALS, sizeof(struct weft_credentials_arg) },
	{ WEFT_IOC_GROUP_STATE, sizeof(struct weft_group_state_arg) },
};

#define COMMANDS_END (commands + ARRAY_SIZE(commands))

union any_arg {
	struct weft_arg arg;
	uint8_t bytes[1024];
};

static union any_arg blank_arg(uint32_t size)
{
	union any_arg any = { .bytes = { 0 } };

	any.arg.size = size;
	return any;
}

/* A file in the state that the command needs */
static int file_for(const struct command *command)
{
	return command->number == WEFT_IOC_SETUP ? open_device() : weft_fd(ctx);
}

NODE_TEST(query_describes_the_module)
{
	const uint64_t features = WEFT_FEATURE_FENCE | WEFT_FEATURE_POINTERS |
				  WEFT_FEATURE_VECTORS | WEFT_FEATURE_DMABUF | WEFT_FEATURE_LOCAL |
				  WEFT_FEATURE_POLL | WEFT_FEATURE_GROUPS |
				  WEFT_FEATURE_PRIORITIES | WEFT_FEATURE_RAILS;
	const uint64_t opcodes = (2ULL << WEFT_OP_ALL_TO_ALL_V) - 1;
	struct weft_query_arg info = ARG(weft_query_arg);

	ACCEPTED(open_device(), WEFT_IOC_QUERY, &info);
	EXPECT_EQ(WEFT_ABI_VERSION, info.abi_version);
	EXPECT_EQ(2, info.wire_version);
	EXPECT_EQ(features, info.features & features);
	EXPECT_EQ(opcodes, info.opcodes & opcodes);
	EXPECT_EQ(sizeof(struct weft_sqe), info.sqe_size);
	EXPECT_EQ(sizeof(struct weft_cqe), info.cqe_size);
	EXPECT_LE(1024, info.max_entries);
	EXPECT_LE(1024, info.max_handles);
	EXPECT_EQ(8000, info.max_eager);
	EXPECT_EQ(1, info.devices);
	EXPECT_EQ(293, info.port);
	EXPECT_EQ(file_number("/sys/module/weft/parameters/peer_timeout_ms", ""),
		  info.peer_timeout_ms);
}

NODE_TEST(device_list_has_the_port_and_an_end)
{
	struct weft_port port = { .size = sizeof(port) };
	const uint32_t state = WEFT_DEVICE_ACTIVE | WEFT_DEVICE_SOFTWARE;
	struct weft_device_arg device = ARG(weft_device_arg);

	ACCEPTED(open_device(), WEFT_IOC_DEVICE, &device);
	EXPECT_STREQ(rdma_device(), device.name);
	EXPECT_EQ(1, device.port);
	EXPECT_EQ(on_siw() ? WEFT_PROTO_IWARP : WEFT_PROTO_ROCE_V2, device.protocol);
	EXPECT_EQ(state, device.state & state);
	EXPECT_LE(4096, device.mtu);
	EXPECT_LE(PAGE, device.key_size);
	EXPECT_EQ(1, __builtin_popcount(device.key_size));
	EXPECT_TRUE(device.max_qp && device.max_mr && device.max_sge && device.max_reads);

	FAILS(weft_query_port(ctx, 1, &port), WEFT_R_NOT_FOUND);
	DETAILS(1);
}

NODE_TEST(probe_finds_weft_available)
{
	char why[WEFT_ERROR_SIZE];

	if (weft_probe(why, sizeof(why)))
		FAIL("%s", why);
}

NODE_TEST(unknown_ioctl_is_refused)
{
	union any_arg any = blank_arg(sizeof(any));

	ASSERT_EQ(-1, ioctl(weft_fd(ctx), _IO(WEFT_IOC_TYPE, 200), &any));
	ASSERT_EQ(ENOTTY, errno);
}

NODE_TEST(unreadable_argument_is_refused)
{
	for (const struct command *command = commands; command < COMMANDS_END; command++) {
		ASSERT_EQ(-1, ioctl(file_for(command), command->number, NULL));
		ASSERT_EQ(EFAULT, errno);
	}
}

NODE_TEST(short_argument_is_refused)
{
	for (const struct command *command = commands; command < COMMANDS_END; command++) {
		union any_arg any = blank_arg(command->size - 8);

		/* That would leave no room for a status, which is the next test. */
		if (command->size == sizeof(struct weft_arg))
			continue;
		REFUSED(file_for(command), command->number, &any, WEFT_R_ARG_SIZE);
		DETAILS_OF(&any.arg.status, command->size - 8, command->size);
	}
}

NODE_TEST(argument_without_room_for_a_status_is_not_overrun)
{
	union any_arg any = blank_arg(8);

	ASSERT_EQ(-1, ioctl(weft_fd(ctx), WEFT_IOC_QUERY, &any));
	ASSERT_EQ(EINVAL, errno);
	ASSERT_TRUE(all_bytes(any.bytes + 8, sizeof(any) - 8, 0));
}

NODE_TEST(long_argument_is_accepted_if_its_tail_is_zero)
{
	union {
		struct weft_query_arg info;
		union any_arg any;
	} longer = { .any = blank_arg(sizeof(longer)) };
	size_t known = sizeof(longer.info);

	ACCEPTED(weft_fd(ctx), WEFT_IOC_QUERY, &longer);
	ASSERT_EQ(WEFT_ABI_VERSION, longer.info.abi_version);
	ASSERT_TRUE(all_bytes(longer.any.bytes + known, sizeof(longer) - known, 0));
}

NODE_TEST(long_argument_is_refused_if_its_tail_is_not_zero)
{
	for (const struct command *command = commands; command < COMMANDS_END; command++) {
		union any_arg any = blank_arg(sizeof(any));

		any.bytes[sizeof(any) - 1] = 1;
		REFUSED(file_for(command), command->number, &any, WEFT_R_ARG_SIZE);
		DETAILS_OF(&any.arg.status, sizeof(any), command->size);
	}
}

NODE_TEST(unknown_ioctl_flag_is_refused)
{
	for (const struct command *command = commands; command < COMMANDS_END; command++) {
		union any_arg any = blank_arg(command->size);

		any.arg.flags = 1U << 31;
		REFUSED(file_for(command), command->number, &any, WEFT_R_FLAGS);
		DETAILS_OF(&any.arg.status, 1U << 31);
	}
}

#define RESERVED_REFUSED(command, type, ...)                                                \
	DETAILS_OF(REFUSED(weft_fd(ctx), command, &ARG(type, .reserved = 1, ##__VA_ARGS__), \
			   WEFT_R_RESERVED),                                                \
		   offsetof(struct type, reserved))

NODE_TEST(reserved_ioctl_field_must_be_zero)
{
	RESERVED_REFUSED(WEFT_IOC_ENTER, weft_enter_arg);
	RESERVED_REFUSED(WEFT_IOC_EVENTFD, weft_eventfd_arg, .fd = -1);
	RESERVED_REFUSED(WEFT_IOC_DMABUF, weft_dmabuf_arg, .len = 1, .rights = WEFT_READ);
	RESERVED_REFUSED(WEFT_IOC_LEND, weft_lend_arg);
	RESERVED_REFUSED(WEFT_IOC_BLOB, weft_blob_arg);
	RESERVED_REFUSED(WEFT_IOC_FIND, weft_find_arg, .address.service = SERVICE);
	RESERVED_REFUSED(WEFT_IOC_STATS, weft_stats_arg, .scope = WEFT_SCOPE_CONTEXT);
	RESERVED_REFUSED(WEFT_IOC_GROUP, weft_group_arg, .size = 1);
	RESERVED_REFUSED(WEFT_IOC_CREDENTIALS, weft_credentials_arg);
	RESERVED_REFUSED(WEFT_IOC_GROUP_STATE, weft_group_state_arg);
}

NODE_TEST(most_ioctls_need_the_rings)
{
	int fd = open_device();

	for (const struct command *command = commands; command < COMMANDS_END; command++) {
		union any_arg any = blank_arg(command->size);

		if (command->number > WEFT_IOC_SETUP && command->number != WEFT_IOC_STATS &&
		    command->number != WEFT_IOC_END)
			REFUSED(fd, command->number, &any, WEFT_R_NOT_SET_UP);
	}
	ACCEPTED(fd, WEFT_IOC_END, &ARG(weft_end_arg));
}

NODE_TEST(rings_are_set_up_once)
{
	REFUSED(weft_fd(ctx), WEFT_IOC_SETUP, &ARG(weft_setup_arg), WEFT_R_ALREADY_SET_UP);
}

NODE_TEST(ring_sizes_are_rounded_and_have_defaults)
{
	struct raw rounded = raw_open(5, 33);
	struct raw defaults = raw_open(0, 0);

	EXPECT_EQ(8, rounded.setup.sq_entries);
	EXPECT_EQ(64, rounded.setup.cq_entries);
	EXPECT_EQ(256, defaults.setup.sq_entries);
	EXPECT_EQ(1024, defaults.setup.cq_entries);
}

NODE_TEST(ring_sizes_are_limited)
{
	uint32_t most = query().max_entries;
	struct weft_setup_arg setup = ARG(weft_setup_arg, .sq_entries = most + 1);
	int fd = open_device();

	REFUSED(fd, WEFT_IOC_SETUP, &setup, WEFT_R_VALUE);
	EXPECT_EQ(most + 1, setup.arg.status.detail[0]);
	EXPECT_EQ(most, setup.arg.status.detail[2]);
	REFUSED(fd, WEFT_IOC_SETUP, &ARG(weft_setup_arg, .cq_entries = UINT32_MAX), WEFT_R_VALUE);

	setup = ARG(weft_setup_arg, .sq_entries = most);
	ACCEPTED(fd, WEFT_IOC_SETUP, &setup);
	EXPECT_EQ(most, setup.cq_entries);
}

NODE_TEST(bad_setup_is_refused_and_can_be_corrected)
{
	struct weft_setup_arg setup = ARG(weft_setup_arg, .service_class = WEFT_CLASS_REAL_TIME);
	int fd = open_device();

	REFUSED(fd, WEFT_IOC_SETUP, &ARG(weft_setup_arg, .service_class = WEFT_CLASS_REAL_TIME + 1),
		WEFT_R_VALUE);
	REFUSED(fd, WEFT_IOC_SETUP,
		&ARG(weft_setup_arg, .arg.flags = WEFT_SETUP_POLL, .poll_idle_us = 1000001),
		WEFT_R_VALUE);
	REFUSED(fd, WEFT_IOC_SETUP, &ARG(weft_setup_arg, .device = "absent0"),
		WEFT_R_UNKNOWN_DEVICE);
	snprintf(setup.device, sizeof(setup.device), "%s", rdma_device());
	ACCEPTED(fd, WEFT_IOC_SETUP, &setup);
}

static bool can_map(int fd, size_t len, int flags, off_t offset)
{
	return mmap(NULL, len, PROT_READ | PROT_WRITE, flags, fd, offset) != MAP_FAILED;
}

NODE_TEST(rings_map_only_whole_and_shared)
{
	struct weft_setup_arg setup = ARG(weft_setup_arg);
	int fd = open_device();

	EXPECT_FALSE(can_map(fd, PAGE, MAP_SHARED, 0));
	ACCEPTED(fd, WEFT_IOC_SETUP, &setup);
	EXPECT_FALSE(can_map(fd, setup.map_size, MAP_PRIVATE, 0));
	EXPECT_FALSE(can_map(fd, setup.map_size, MAP_SHARED, PAGE));
	EXPECT_FALSE(can_map(fd, setup.map_size + PAGE, MAP_SHARED, 0));
	EXPECT_FALSE(can_map(fd, setup.map_size - PAGE, MAP_SHARED, 0));
	EXPECT_TRUE(can_map(fd, setup.map_size, MAP_SHARED, 0));
}

NODE_TEST(forked_child_cannot_use_the_context)
{
	struct raw raw = raw_open(4, 4);
	unsigned char resident;
	pid_t child;

	child = spawn();
	if (!child) {
		ASSERT_EQ(-1, mincore(raw.rings, 1, &resident));
		ASSERT_EQ(ENOMEM, errno);
		ASSERT_FALSE(can_map(raw.fd, raw.setup.map_size, MAP_SHARED, 0));
		REFUSED(raw.fd, WEFT_IOC_ENTER, &ARG(weft_enter_arg), WEFT_R_NOT_OWNER);
		_exit(0);
	}
	ASSERT_EQ(0, child_status(child));
	raw_push(&raw, (struct weft_sqe){ .user_data = 1 });
	raw_enter(&raw, 1);
	ASSERT_EQ(1, raw_pop(&raw).user_data);
}

NODE_TEST(ended_context_completes_its_requests_and_takes_no_more)
{
	struct weft_listen_arg listen = ARG(weft_listen_arg, .service = SERVICE);
	struct raw raw = raw_open(4, 4);
	struct weft_cqe cqe;

	ACCEPTED(raw.fd, WEFT_IOC_LISTEN, &listen);
	raw_push(&raw, (struct weft_sqe){ .opcode = WEFT_OP_ACCEPT, .handle = listen.handle });
	raw_enter(&raw, 0);
	ACCEPTED(raw.fd, WEFT_IOC_END, &ARG(weft_end_arg));
	cqe = raw_pop(&raw);
	STATUS_IS(&cqe.status, WEFT_R_CLOSED, WEFT_NO_EFFECT);

	raw_push(&raw, (struct weft_sqe){ .opcode = WEFT_OP_NOP });
	REFUSED(raw.fd, WEFT_IOC_ENTER, &ARG(weft_enter_arg), WEFT_R_CLOSED);
	ASSERT_EQ(1, raw.rings->sq_head);
	ASSERT_EQ(1, raw.rings->cq_tail);
	ACCEPTED(raw.fd, WEFT_IOC_END, &ARG(weft_end_arg));
}

NODE_TEST(eventfd_must_be_one)
{
	FAILS(weft_set_eventfd(ctx, 999), WEFT_R_EVENTFD);
	DETAILS(999);
	FAILS(weft_set_eventfd(ctx, STDERR_FILENO), WEFT_R_EVENTFD);
}

TEST_HARNESS_MAIN
