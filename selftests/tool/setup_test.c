// SPDX-License-Identifier: GPL-2.0
/* Choosing a device, and weft info, weft config and weft setup against the real kernel. */
#include "lib/fixture.h"

#define CONFIG "/tmp/weft-setup-test.conf"
#define PARAMETERS "/sys/module/weft/parameters/"
#define MODPROBE "/proc/sys/kernel/modprobe"
#define KEEP_ADDRESSES "/proc/sys/net/ipv6/conf/eth0/keep_addr_on_down"
#define IS_STUCK "rdma resource show qp | grep -q 'GSI.*ERR'"
#define IPV6_ROUTE "fd77::/64 dev eth0 proto kernel metric 256"
#define FAILING " 2>&1; test $? = 1"

static const char *own_protocol(void)
{
	return on_siw() ? "iWARP" : "RoCEv2";
}

static void use_config(const char *text)
{
	undo_later("rm -f " CONFIG);
	shell("umask 022; printf '%s' >" CONFIG, text);
	setenv("WEFT_CONFIG", CONFIG, 1);
}

/* The context's own statistics name the device that it chose. */
static void check_device(const char *name)
{
	struct weft_stats_arg stats = { .scope = WEFT_SCOPE_CONTEXT };

	OK(weft_query_stats(ctx, &stats));
	ASSERT_STREQ(name, stats.device);
}

/* The PCI address of eth0, which has a virtio level below it */
static const char *ethernet_address(void)
{
	static char address[32];

	snprintf(address, sizeof(address), "%s",
		 shell("printf %%s $(basename $(realpath /sys/class/net/eth0/device/..))"));
	return address;
}

NODE_TEST(info_says_where_the_device_is)
{
	const char *address = ethernet_address(), *output = shell("weft info");

	CONTAINS(output, own_protocol());
	CONTAINS(output, "on eth0");
	CONTAINS(output, address);
	shell("WEFT_DEVICE=cpu:0 weft info --json | python3 -IS -c 'import json, sys; "
	      "info = json.load(sys.stdin); port = info[\"devices\"][0]; "
	      "assert info[\"chosen\"] == port[\"name\"] and info[\"same_node\"]; "
	      "assert port[\"pci\"] == \"%s\" and port[\"netdev\"] == \"eth0\"; "
	      "assert all(port[key] > 0 for key in "
	      "\"mtu rate_mbps max_qp max_mr max_sge max_reads\".split())'",
	      address);
}

NODE_TEST(device_chosen_by_name_carries_the_endpoint)
{
	struct weft_options options = { .size = sizeof(options) };
	struct weft_endpoint_arg endpoint;

	check_device("");
	snprintf(options.device, sizeof(options.device), "%s", rdma_device());
	weft_exit(ctx);
	ASSERT_EQ(0, weft_open(&ctx, &options));
	weft_set_timeout(ctx, patience_ms());
	check_device(rdma_device());
	ep = connect_pair();
	exchange(ep, MIB);
	OK(weft_query_endpoint(ctx, ep, &endpoint));
	ASSERT_STREQ(rdma_device(), endpoint.device);
}

NODE_TEST(device_is_chosen_by_protocol_and_by_nearness)
{
	char pci[WEFT_NAME_SIZE];
	const char *const wishes[][2] = {
		{ "WEFT_PROTOCOL", own_protocol() },
		{ "WEFT_DEVICE", "cpu:0" },
		{ "WEFT_DEVICE", pci },
	};

	snprintf(pci, sizeof(pci), "pci:%s", ethernet_address());
	for (size_t i = 0; i < ARRAY_SIZE(wishes); i++) {
		setenv(wishes[i][0], wishes[i][1], 1);
		renew_context();
		check_device(rdma_device());
		unsetenv(wishes[i][0]);
	}
}

NODE_TEST(wish_that_nothing_meets_is_explained)
{
	const struct weft_options options = { .size = sizeof(options), .device = "absent0" };
	struct weft *other;
	const char *output;

	ASSERT_EQ(-ENODEV, weft_open(&other, &options));
	output = shell("WEFT_DEVICE=absent0 weft info" FAILING);
	CONTAINS(output, "unusable: there is no RDMA device named absent0");
	CONTAINS(output, "on eth0");
	CONTAINS(shell("WEFT_PROTOCOL=infiniband weft info" FAILING), "no InfiniBand device");
	CONTAINS(shell("WEFT_DEVICE=cuda:0 weft info" FAILING), "no such NVIDIA GPU");
}

NODE_TEST(file_reaches_the_context_and_leaves_the_module_alone)
{
	const unsigned int timeout_ms = query().peer_timeout_ms;
	static char message[KIB + 1];

	use_config("[context]\\nmax_message = 1K\\n[link]\\npeer_timeout = 77 s\\n");
	renew_context();
	ep = connect_pair();
	FAILS(weft_send(ctx, ep, weft_ptr(message, sizeof(message))), WEFT_R_TOO_LONG);
	exchange(ep, KIB);
	ASSERT_EQ(timeout_ms, query().peer_timeout_ms);
}

NODE_TEST(config_shows_the_module_and_applies_the_link_section)
{
	set_parameter("peer_timeout_ms", 41000);
	set_parameter("retry_count", 6);
	set_parameter("max_mtu", 2048);
	CONTAINS(shell("weft config"), "peer_timeout = 41 s\nretry_count = 6\nmax_mtu = 2 KiB\n");

	use_config("[link]\\npeer_timeout = 1 min\\nmax_mtu = none\\n");
	CONTAINS(shell("weft config"), "# the module has 41 s");
	ASSERT_STREQ("peer_timeout = 1 min\nmax_mtu = none\n", shell("weft config --apply"));
	ASSERT_EQ(60000, query().peer_timeout_ms);
	ASSERT_EQ(6, file_number(PARAMETERS "retry_count", ""));
	ASSERT_EQ(0, file_number(PARAMETERS "max_mtu", ""));
	ASSERT_EQ(NULL, strchr(shell("weft config"), '#'));
}

NODE_TEST(config_applies_the_strategy_and_the_types_of_service)
{
	static const char changed[] = "strategy = latency\nclass_tos = 0,104,8,184\n";

	CONTAINS(shell("weft config"), "strategy = adaptive\nclass_tos = 0,0,0,0\n");
	undo_later("echo adaptive >" PARAMETERS "strategy");
	undo_later("echo 0,0,0,0 >" PARAMETERS "class_tos");
	use_config("[link]\\nstrategy = Latency\\nclass_tos = 0, 104, 8, 184\\n");
	ASSERT_STREQ(changed, shell("weft config --apply"));
	unsetenv("WEFT_CONFIG");
	CONTAINS(shell("weft config"), changed);
}

NODE_TEST(apply_changes_nothing_for_a_bad_file_or_an_ordinary_user)
{
	set_parameter("retry_count", 6);
	use_config("[link]\\nretry_count = 5\\nmax_mtu = 1500\\n");
	CONTAINS(shell("weft config --apply" FAILING), CONFIG ":3: max_mtu takes");
	unsetenv("WEFT_CONFIG");
	drop_privileges(8 * MIB);
	CONTAINS(shell("WEFT_LINK_RETRY_COUNT=5 weft config --apply" FAILING), "only root");
	ASSERT_EQ(6, file_number(PARAMETERS "retry_count", ""));
}

NODE_TEST(setup_leaves_a_device_and_refuses_what_is_not_ethernet)
{
	const char *output = shell("weft setup eth0");

	CONTAINS(output, "eth0 already has");
	CONTAINS(output, rdma_device());
	CONTAINS(shell("weft setup lo" FAILING), "lo is not an Ethernet interface");
	CONTAINS(shell("weft setup eth9" FAILING), "no network interface 'eth9'");
	ASSERT_EQ(1, query().devices);
}

static void remove_device(void)
{
	undo_later("test -e /sys/class/infiniband/%1$s || rdma link add %1$s type %2$s netdev eth0",
		   rdma_device(), on_siw() ? "siw" : "rxe");
	shell("rdma link delete %s", rdma_device());
}

NODE_TEST(without_a_device_info_suggests_setup_which_needs_root)
{
	const char *output;

	remove_device();
	drop_privileges(8 * MIB);
	output = shell("weft info" FAILING);
	CONTAINS(output, "this node only");
	CONTAINS(output, "the same-node path works without one");
	CONTAINS(output, "weft setup IFACE");
	CONTAINS(shell("weft setup eth0" FAILING), "only root");
	ASSERT_EQ(0, query().devices);
}

/* A stock kernel that runs siw has not loaded rxe, so it can be made to miss it. */
static void fail_to_load_rxe(void)
{
	undo_later("test ! -e /sys/module/rdma_rxe || rmmod rdma_rxe");
	set_file_text(MODPROBE, "/bin/false");
	CONTAINS(shell("weft setup eth0" FAILING), "no rdma_rxe module");
	undo_last();
}

NODE_TEST(setup_adds_a_device_that_reaches_the_other_node)
{
	remove_device();
	if (on_siw() && !shell_status("test \"$WEFT_KERNEL\" != debug"))
		fail_to_load_rxe();
	undo_later("test ! -e /sys/class/infiniband/rxe0 || rdma link delete rxe0");
	CONTAINS(shell("weft setup eth0"), "added rxe0 on eth0");
	CONTAINS(shell("weft setup eth0"), "eth0 already has the RDMA device rxe0");
	ASSERT_EQ(1, query().devices);
	CONTAINS(shell("weft info"), "ready");
	pair_barrier();
	ep = connect_pair();
	exchange(ep, MIB);
}

/* Returns whether that leaves the device stuck. siw never is, nor an idle rxe on Linux 6.1. */
static bool take_interface_down(void)
{
	set_file_number(KEEP_ADDRESSES, 1);
	undo_later("ip link set eth0 up; ! " IS_STUCK
		   " || { rdma link delete rxe0; rdma link add rxe0 type rxe netdev eth0; }");
	shell("ip link set eth0 down");
	return !shell_status(IS_STUCK);
}

static void bring_interface_up(void)
{
	struct weft_port device = { .size = sizeof(device) };

	shell("ip link set eth0 up");
	EVENTUALLY(!weft_query_port(ctx, 0, &device) && device.state & WEFT_DEVICE_ACTIVE);
}

/* It changes when a device is made anew. */
static long device_index(void)
{
	return strtol(shell("rdma dev show %s", rdma_device()), NULL, 10);
}

static void look_at_stuck_device_as_nobody(void)
{
	pid_t child = spawn();
	const char *output;

	if (child) {
		ASSERT_EQ(0, child_status(child));
		return;
	}
	drop_privileges(8 * MIB);
	output = shell("weft info" FAILING);
	CONTAINS(output, "this node only: rxe0 cannot connect, since its management queue pair");
	CONTAINS(output, "(run weft setup eth0 as root)");
	shell("weft info --json | python3 -IS -c 'import json, sys; info = json.load(sys.stdin); "
	      "assert not info[\"usable\"] and info[\"same_node\"]; "
	      "assert info[\"problem\"] == info[\"devices\"][0][\"problem\"]; "
	      "assert \"weft setup eth0\" in info[\"problem\"]'");
	CONTAINS(shell("weft setup eth0" FAILING), "cannot repair rxe0: only root");
	_exit(0);
}

NODE_TEST(info_finds_a_device_stuck_after_its_interface_was_down_and_setup_repairs_it)
{
	const long before = device_index();
	bool stuck;

	drop_links();
	stuck = take_interface_down();
	if (stuck) {
		CONTAINS(shell("weft info" FAILING), "(bring it up, then run weft setup eth0");
		CONTAINS(shell("weft setup eth0" FAILING), "eth0 is still down");
	}
	bring_interface_up();
	if (stuck)
		look_at_stuck_device_as_nobody();
	ASSERT_EQ(before, device_index());
	CONTAINS(shell("weft setup eth0"), stuck ? "repaired rxe0 on eth0" : "eth0 already has");
	ASSERT_EQ(stuck, device_index() != before);
	CONTAINS(shell("weft info"), "ready");
	pair_barrier();
	ep = connect_pair();
	exchange(ep, MIB);
}

ENDPOINT_TEST(endpoint_carries_on_once_setup_has_repaired_the_device)
{
	exchange(ep, KIB);
	pair_barrier();
	if (pair_rank()) {
		take_interface_down();
		bring_interface_up();
		shell("weft setup eth0");
	}
	pair_barrier();
	exchange(ep, MIB);
}

/* A link's disconnect finds no route. On Linux 6.1 the failed pair then reads as RTS. */
static void fail_a_management_send(void)
{
	undo_later("ip route replace " IPV6_ROUTE "; weft setup eth0");
	FAILS(weft_connect(ctx, "[fd77::1]:nobody", &ep), WEFT_R_NO_SERVICE);
	shell("ip route delete " IPV6_ROUTE);
	await_no_link();
	shell("ip route add " IPV6_ROUTE);
}

NODE_TEST(info_finds_a_device_stuck_after_a_failed_send_and_setup_repairs_it)
{
	weft_handle listener;

	drop_links();
	OK(weft_listen(ctx, "somebody", &listener));
	pair_barrier();
	if (pair_rank() && !on_siw()) {
		fail_a_management_send();
		look_at_stuck_device_as_nobody();
		CONTAINS(shell("weft setup eth0"), "repaired rxe0 on eth0");
	}
	CONTAINS(shell("weft setup eth0"), "eth0 already has");
	CONTAINS(shell("weft info"), "ready");
	pair_barrier();
	ep = connect_pair();
	exchange(ep, MIB);
}

TEST_HARNESS_MAIN
