// SPDX-License-Identifier: MIT
/* Choosing a device on made-up sysfs trees, and what a context then asks of the module. */
#include "device/device.h"
#include "fake.h"
#include "scratch.h"

#define TEXT(...) format((char[PATH_MAX]){}, __VA_ARGS__)
#define ROOT "."

/* Two switches under one host bridge, and further bridges on other nodes */
#define SWITCH_A "pci0000:10/0000:10:01.0/0000:11:00.0"
#define SWITCH_B "pci0000:10/0000:10:02.0/0000:21:00.0"

static struct weft_device_arg ports[8];
static unsigned int port_count, port_queries;
static struct weft_setup_arg setup;

int __real_weft_ioctl(struct weft *ctx, unsigned long request, struct weft_arg *arg);

int __wrap_weft_ioctl(struct weft *ctx, unsigned long request, struct weft_arg *arg)
{
	if (request == WEFT_IOC_SETUP)
		setup = *(struct weft_setup_arg *)arg;
	return __real_weft_ioctl(ctx, request, arg);
}

int __wrap_weft_query_device(struct weft *ctx, unsigned int index, struct weft_device_arg *info)
{
	port_queries++;
	if (index >= port_count)
		return -ENOENT;
	*info = ports[index];
	return 0;
}

static __attribute__((format(printf, 2, 3))) char *format(char *text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(text, PATH_MAX, format, args);
	va_end(args);
	return text;
}

/* All links here are three levels down. */
static void link_device(const char *link, const char *path)
{
	make_parents(link);
	if (symlink(TEXT("../../../devices/%s", path), link))
		abort();
}

static void add_pci(const char *path, int node, const char *vendor, const char *class)
{
	put_file(TEXT("devices/%s/numa_node", path), TEXT("%d\n", node));
	put_file(TEXT("devices/%s/vendor", path), vendor);
	put_file(TEXT("devices/%s/class", path), class);
	link_device(TEXT("bus/pci/devices%s", strrchr(path, '/')), path);
}

static void add_gpu(const char *path, int node)
{
	add_pci(path, node, "0x10de\n", "0x030200\n");
}

static struct weft_device_arg *add_port(const char *name, unsigned int protocol, const char *rate)
{
	struct weft_device_arg *port = &ports[port_count++];

	snprintf(port->name, sizeof(port->name), "%s", name);
	port->port = 1;
	port->protocol = protocol;
	port->state = WEFT_DEVICE_ACTIVE;
	put_file(TEXT("class/infiniband/%s/ports/1/rate", name), rate);
	return port;
}

static void add_nic(const char *name, unsigned int protocol, const char *path, int node)
{
	add_pci(path, node, "0x15b3\n", "0x020700\n");
	add_port(name, protocol, "100 Gb/sec (4X EDR)\n");
	link_device(TEXT("class/infiniband/%s/device", name), path);
}

/* There is no node 1. Node 3 has no NIC, and lies nearer to 2 than to 0. */
static void add_machine(void)
{
	put_file("devices/system/node/node0/distance", "10 21 31\n");
	put_file("devices/system/node/node2/distance", "21 10 12\n");
	put_file("devices/system/node/node3/distance", "31 12 10\n");
	put_file("devices/system/cpu/cpu0/node0", "");
	put_file("devices/system/cpu/cpu16/node2", "");
	put_file("devices/system/cpu/cpu32/node3", "");

	add_nic("a", WEFT_PROTO_INFINIBAND, SWITCH_A "/0000:12:00.0/0000:13:00.0", 0);
	add_nic("b", WEFT_PROTO_ROCE_V2, SWITCH_B "/0000:22:00.0/0000:23:00.0", 0);
	add_nic("c", WEFT_PROTO_INFINIBAND, "pci0000:80/0000:80:01.0/0000:81:00.0", 2);

	add_gpu("pci10000:00/10000:00:01.0", 0);
	add_gpu(SWITCH_B "/0000:22:01.0/0000:24:00.0", 0);
	add_gpu("pci2000:c0/2000:c0:01.0/2000:c1:00.0", 3);
	add_pci(SWITCH_A "/0000:12:01.0/0000:14:00.0", 0, "0x10de\n", "0x030000\n");
	/* Its sound card, and the board's own display */
	add_pci(SWITCH_A "/0000:12:01.0/0000:14:00.1", 0, "0x10de\n", "0x040300\n");
	add_pci("pci0000:00/0000:00:02.0", 0, "0x1a03\n", "0x030000\n");
}

static struct weft_port chosen;

/* The name of the device, or else the error */
static const char *choose(const char *device, unsigned int protocol)
{
	static struct weft *ctx;

	if (!ctx && weft_open(&ctx, NULL))
		abort();
	chosen.size = sizeof(chosen);
	if (weft_choose_port_in(ctx, ROOT, device, protocol, &chosen))
		return weft_error(ctx);
	return chosen.name;
}

TEST_F(scratch, pci_path_comes_before_numa_distance)
{
	add_machine();
	EXPECT_STREQ("a", choose("pci:0000:14:00.1", 0));
	EXPECT_STREQ("b", choose("pci:24:00.0", 0));
	EXPECT_STREQ("c", choose("pci:81:00.0", 0));
	EXPECT_STREQ("c", choose("pci:2000:c1:00.0", 0));
	put_file("devices/" SWITCH_B "/0000:22:01.0/0000:24:00.0/numa_node", "2\n");
	EXPECT_STREQ("b", choose("pci:24:00.0", 0));
}

TEST_F(scratch, gpus_count_in_bus_order)
{
	add_machine();
	EXPECT_STREQ("a", choose("cuda:0", 0));
	EXPECT_STREQ("b", choose("CUDA:1", 0));
	EXPECT_STREQ("c", choose("cuda:2", 0));
	EXPECT_STREQ("a", choose("cuda:3", 0));
	EXPECT_HAS(choose("cuda:4", 0), "nearest to cuda:4: there is no such NVIDIA GPU");
}

TEST_F(scratch, cpu_goes_by_numa_distance)
{
	add_machine();
	EXPECT_STREQ("a", choose("cpu:0", 0));
	EXPECT_STREQ("c", choose("cpu:16", 0));
	EXPECT_STREQ("c", choose("cpu:32", 0));
	put_file("devices/system/node/node3/distance", "12 31 10\n");
	EXPECT_STREQ("a", choose("cpu:32", 0));
}

TEST_F(scratch, port_that_is_down_comes_last)
{
	add_machine();
	ports[1].state = 0;
	EXPECT_STREQ("a", choose("cuda:1", 0));
	EXPECT_STREQ("b", choose("b", 0));
	EXPECT_STREQ("b", choose(NULL, WEFT_PROTO_ROCE_V2));
}

TEST_F(scratch, protocol_narrows_the_choice)
{
	add_machine();
	EXPECT_STREQ("a", choose("cuda:1", WEFT_PROTO_INFINIBAND));
	EXPECT_STREQ("b", choose("cpu:16", WEFT_PROTO_ROCE_V2));
}

TEST_F(scratch, without_numa_hardware_and_then_rate_decide)
{
	put_file("devices/system/cpu/cpu0/online", "1\n");
	add_port("soft", WEFT_PROTO_ROCE_V2, "400 Gb/sec\n")->state |= WEFT_DEVICE_SOFTWARE;
	add_port("slow", WEFT_PROTO_ROCE_V2, "2.5 Gb/sec (1X SDR)\n");
	EXPECT_STREQ("slow", choose("cpu:0", 0));
	EXPECT_EQ(2500, chosen.rate_mbps);
	EXPECT_EQ(-1, chosen.numa_node);
	EXPECT_STREQ("", chosen.pci);
	add_port("fast", WEFT_PROTO_ROCE_V2, "25 Gb/sec (1X EDR)\n");
	EXPECT_STREQ("fast", choose("cpu:0", 0));
}

TEST_F(scratch, software_device_is_where_its_interface_is)
{
	add_machine();
	add_pci("pci2000:c0/2000:c0:02.0", 3, "0x1af4\n", "0x020000\n");
	put_file("devices/pci2000:c0/2000:c0:02.0/virtio1/status", "");
	link_device("class/net/eth1/device", "pci2000:c0/2000:c0:02.0/virtio1");
	add_port("siw0", WEFT_PROTO_IWARP, "")->max_qp = 102400;
	put_file("class/infiniband/siw0/ports/1/gids/0",
		 "5254:0077:0102:0000:0000:0000:0000:0000\n");
	put_file("class/net/eth0/address", "52:54:00:77:00:02\n");
	put_file("class/net/eth1.7/address", "52:54:00:77:01:02\n");
	put_file("class/net/eth1/address", "52:54:00:77:01:02\n");
	EXPECT_STREQ("siw0", choose("cpu:32", 0));
	EXPECT_STREQ("eth1", chosen.netdev);
	EXPECT_STREQ("2000:c0:02.0", chosen.pci);
	EXPECT_EQ(3, chosen.numa_node);
	EXPECT_EQ(102400, chosen.max_qp);
}

TEST_F(scratch, name_in_the_same_case_wins)
{
	add_port("ib0", WEFT_PROTO_INFINIBAND, "");
	add_port("IB0", WEFT_PROTO_INFINIBAND, "");
	EXPECT_STREQ("IB0", choose("IB0", 0));
	EXPECT_STREQ("ib0", choose("Ib0", 0));
}

TEST_F(scratch, no_match_says_what_there_is)
{
	EXPECT_HAS(choose("a", 0), "this node has none (add a software one with weft setup IFACE)");
	add_machine();
	EXPECT_STREQ("there is no RDMA device named d: "
		     "this node has a (InfiniBand), b (RoCEv2), c (InfiniBand)",
		     choose("d", 0));
	EXPECT_HAS(choose(NULL, WEFT_PROTO_IWARP), "there is no iWARP device: ");
	EXPECT_HAS(choose("a", WEFT_PROTO_ROCE_V1), "there is no RoCEv1 device named a: ");
	EXPECT_HAS(choose("cpu:1", 0), "cpu:1: there is no such CPU");
	EXPECT_HAS(choose("pci:99:00.0", 0), "pci:0000:99:00.0: there is no such PCI device");
	EXPECT_HAS(choose("gpu:0", 0), "not 'gpu:0'");
	EXPECT_HAS(choose(NULL, 5), "there is no protocol 5");
}

TEST_F(scratch, description_may_grow_but_not_shrink)
{
	struct {
		struct weft_port known;
		uint32_t later;
	} port = { .known.size = sizeof(port), .later = 1 };
	struct weft *ctx;

	add_port("made-up", WEFT_PROTO_IWARP, "");
	ASSERT_EQ(0, weft_open(&ctx, NULL));
	EXPECT_EQ(0, weft_query_port(ctx, 0, &port.known));
	EXPECT_STREQ("made-up", port.known.name);
	EXPECT_EQ(sizeof(port), port.known.size);
	EXPECT_EQ(0, port.later);
	EXPECT_EQ(-ENOENT, weft_query_port(ctx, 1, &port.known));
	port.known.size = sizeof(port.known) - 1;
	EXPECT_FAILS(ctx, weft_query_port(ctx, 0, &port.known), EINVAL, WEFT_R_ARG_SIZE);
}

TEST_F(scratch, open_without_a_wish_looks_at_no_device)
{
	struct weft *ctx;

	setenv("WEFT_DEVICE", "ANY", 1);
	ASSERT_EQ(0, weft_open(&ctx, NULL));
	EXPECT_EQ(0, port_queries);
	EXPECT_STREQ("", setup.device);
}

TEST_F(scratch, open_passes_the_configuration_on)
{
	const struct weft_options options = { .size = sizeof(options), .sq_entries = 8 };
	struct weft_pool_stats stats = { .size = sizeof(stats) };
	struct weft *ctx;

	add_port("first", WEFT_PROTO_INFINIBAND, "");
	add_port("second", WEFT_PROTO_IWARP, "");
	put_file("weft.conf", "[context]\nprotocol = iwarp\ncq_entries = 16\nmax_message = 1K\n"
			      "service_class = real_time\npoll = on\npoll_idle = 1 ms\n"
			      "same_node = off\nconnect_timeout = 1 h\n[pool]\nclasses = 512\n");
	setenv("WEFT_CONFIG", "weft.conf", 1);
	ASSERT_EQ(0, weft_open(&ctx, &options));
	EXPECT_STREQ("second", setup.device);
	EXPECT_EQ(WEFT_SETUP_POLL | WEFT_SETUP_NO_LOCAL, setup.arg.flags);
	EXPECT_EQ(8, setup.sq_entries);
	EXPECT_EQ(16, setup.cq_entries);
	EXPECT_EQ(1024, setup.max_message);
	EXPECT_EQ(WEFT_CLASS_REAL_TIME, setup.service_class);
	EXPECT_EQ(1000, setup.poll_idle_us);
	EXPECT_EQ(0, weft_pool_stats(ctx, 0, &stats));
	EXPECT_EQ(512, stats.block_size);
}

static void complete_oldest(void)
{
	fake_complete(0);
}

TEST_F(scratch, connect_timeout_becomes_the_deadline)
{
	uint64_t earliest = weft_deadline(3600000);
	const struct weft_blob blob = {};
	struct weft *ctx;

	setenv("WEFT_CONNECT_TIMEOUT", "1 h", 1);
	fake.on_sleep = complete_oldest;
	ASSERT_EQ(0, weft_open(&ctx, NULL));
	EXPECT_EQ(0, weft_connect_blob(ctx, &blob, NULL));
	EXPECT_LE(earliest, fake.last.deadline);
	EXPECT_GE(weft_deadline(3600000), fake.last.deadline);
}

TEST_F(scratch, failed_open_and_the_probe_say_why)
{
	static const struct {
		const char *variable, *value, *says;
		int result;
	} cases[] = {
		{ "WEFT_DEVICE", "absent0", "no RDMA device named absent0", -ENODEV },
		{ "WEFT_SQ_ENTRIES", "many", "WEFT_SQ_ENTRIES: sq_entries takes", -EINVAL },
		{ "WEFT_CONFIG", "weft.conf", "weft.conf:2: unknown key 'speed'", -EINVAL },
	};
	char why[WEFT_ERROR_SIZE];
	struct weft *ctx;

	put_file("weft.conf", "[context]\nspeed = fast\n");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		setenv(cases[i].variable, cases[i].value, 1);
		EXPECT_EQ(cases[i].result, weft_open_why(&ctx, NULL, why, sizeof(why)));
		EXPECT_EQ(NULL, ctx);
		EXPECT_HAS(why, cases[i].says);
		EXPECT_EQ(cases[i].result, weft_probe(why, sizeof(why)));
		EXPECT_HAS(why, cases[i].says);
	}
}

TEST_HARNESS_MAIN
