// SPDX-License-Identifier: MIT
/* weft info */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "common/cli.h"
#include "device/device.h"
#include "device/spec.h"
#include "node/rdma_link.h"

struct device {
	struct weft_port port;
	char problem[WEFT_ERROR_SIZE]; /* what its state does not show, if anything */
};

struct info {
	struct weft *ctx; /* NULL if the module cannot be used */
	struct weft_query_arg module;
	struct device *devices;
	unsigned int nr_devices;
	struct rlimit memlock;
	struct weft_port chosen; /* has a name if the configuration wants a device */
	bool same_node; /* that path works, whatever the problem */
	char problem[WEFT_ERROR_SIZE];
};

static void examine(struct device *device)
{
	const struct weft_port *port = &device->port;

	if (!rdma_link_stuck(port->name, port->netdev))
		return;
	snprintf(device->problem, sizeof(device->problem),
		 "%s cannot connect, since its management queue pair failed, as it can when %s "
		 "goes down (%srun weft setup %s as root)",
		 port->name, port->netdev,
		 port->state & WEFT_DEVICE_ACTIVE ? "" : "bring it up, then ", port->netdev);
}

static void gather_devices(struct info *info)
{
	struct weft_port port = { .size = sizeof(port) };

	while (!weft_query_port(info->ctx, info->nr_devices, &port)) {
		struct device device = { .port = port };

		examine(&device);
		info->devices = reallocarray(info->devices, info->nr_devices + 1, sizeof(device));
		if (!info->devices)
			die("out of memory");
		info->devices[info->nr_devices++] = device;
	}
}

/* Some port is up. The node has a problem only if every usable port that is up has one. */
static void gather_stuck(struct info *info)
{
	for (unsigned int i = 0; i < info->nr_devices; i++) {
		const struct device *device = &info->devices[i];

		if (!(device->port.state & WEFT_DEVICE_ACTIVE) ||
		    (info->chosen.name[0] && strcmp(info->chosen.name, device->port.name) != 0))
			continue;
		if (!snprintf(info->problem, sizeof(info->problem), "%s", device->problem))
			return;
	}
}

static void gather_configured(struct info *info, int problem)
{
	struct weft_options options = { .size = sizeof(options) };

	if (weft_load_options(&options, NULL, 0))
		return;
	info->chosen.size = sizeof(info->chosen);
	if (weft_wants_device(&options) &&
	    weft_choose_port(info->ctx, options.device, options.protocol, &info->chosen))
		return;
	info->same_node = (!problem || problem == -ENODEV || problem == -ENETDOWN) &&
			  (info->module.features & WEFT_FEATURE_LOCAL) &&
			  !(options.flags & WEFT_SETUP_NO_LOCAL);
}

static void gather(struct info *info)
{
	/* A bad configuration must not hide the devices that it could name. */
	const struct weft_options plain = { .size = sizeof(plain), .flags = WEFT_OPTIONS_EXACT };
	int problem = weft_probe(info->problem, sizeof(info->problem));

	getrlimit(RLIMIT_MEMLOCK, &info->memlock);
	if (weft_open(&info->ctx, &plain))
		return;
	if (weft_query(info->ctx, &info->module))
		die("%s", weft_error(info->ctx));
	gather_devices(info);
	gather_configured(info, problem);
	if (!problem)
		gather_stuck(info);
}

static void text_module(const struct weft_query_arg *module)
{
	printf("module    interface %u, wire protocol %u, port %u, peer timeout %u ms\n",
	       module->abi_version, module->wire_version, module->port, module->peer_timeout_ms);
	printf("limits    %u ring entries, %u handles, eager messages of %u bytes\n",
	       module->max_entries, module->max_handles, module->max_eager);
}

static void text_device(const struct weft_port *device, const char *problem)
{
	print_name(stdout, "device    ", device->name);
	printf(" port %u: %s, %s, MTU %u", device->port,
	       device->state & WEFT_DEVICE_ACTIVE ? "up" : "down",
	       weft_protocol_name(device->protocol), device->mtu);
	if (device->rate_mbps)
		printf(", %g Gb/s", device->rate_mbps / 1000.0);
	print_name(stdout, ", on ", device->netdev);
	print_name(stdout, ", PCI ", device->pci);
	if (device->numa_node >= 0)
		printf(", NUMA node %d", device->numa_node);
	printf("%s%s\n", device->state & WEFT_DEVICE_SOFTWARE ? ", software" : "",
	       device->state & WEFT_DEVICE_STRICT ? ", strict" : "");
	printf("          %u queue pairs, %u keys of %u KiB, %u SGEs, %u reads in flight\n",
	       device->max_qp, device->max_mr, device->key_size / 1024, device->max_sge,
	       device->max_reads);
	if (*problem)
		print_line(stdout, "          %s", problem);
}

static void text_info(const struct info *info)
{
	if (info->ctx)
		text_module(&info->module);
	for (unsigned int i = 0; i < info->nr_devices; i++)
		text_device(&info->devices[i].port, info->devices[i].problem);
	if (info->chosen.name[0])
		print_line(stdout, "chosen    %s", info->chosen.name);
	if (info->memlock.rlim_cur == RLIM_INFINITY)
		puts("memlock   unlimited");
	else
		printf("memlock   %llu KiB\n", info->memlock.rlim_cur / KIB);
	if (info->problem[0])
		print_line(stdout, "status    %s: %s",
			   info->same_node ? "this node only" : "unusable", info->problem);
	else
		puts("status    ready");
}

static const char *json_bool(bool value)
{
	return value ? "true" : "false";
}

static void json_number_or_null(const char *before, long long number)
{
	fputs(before, stdout);
	if (number >= 0)
		printf("%lld", number);
	else
		fputs("null", stdout);
}

static void json_module(const struct weft_query_arg *module)
{
	printf("{\"abi_version\": %u, \"wire_version\": %u, ", module->abi_version,
	       module->wire_version);
	printf("\"port\": %u, \"peer_timeout_ms\": %u, ", module->port, module->peer_timeout_ms);
	printf("\"max_entries\": %u, \"max_handles\": %u, \"max_eager\": %u}", module->max_entries,
	       module->max_handles, module->max_eager);
}

static void json_device(const struct weft_port *device, const char *problem)
{
	fputs("\n    {\"name\": ", stdout);
	print_json_string(device->name);
	printf(", \"port\": %u, \"protocol\": \"%s\", \"mtu\": %u, \"key_size\": %u, ",
	       device->port, weft_protocol_name(device->protocol), device->mtu, device->key_size);
	printf("\"max_qp\": %u, \"max_mr\": %u, \"max_sge\": %u, \"max_reads\": %u", device->max_qp,
	       device->max_mr, device->max_sge, device->max_reads);
	json_number_or_null(", \"rate_mbps\": ", device->rate_mbps ?: -1LL);
	json_number_or_null(", \"numa_node\": ", device->numa_node);
	print_json_text(", \"pci\": ", device->pci);
	print_json_text(", \"netdev\": ", device->netdev);
	print_json_text(", \"problem\": ", problem);
	printf(", \"active\": %s, \"software\": %s, \"strict\": %s}",
	       json_bool(device->state & WEFT_DEVICE_ACTIVE),
	       json_bool(device->state & WEFT_DEVICE_SOFTWARE),
	       json_bool(device->state & WEFT_DEVICE_STRICT));
}

static void json_info(const struct info *info)
{
	printf("{\n  \"usable\": %s,\n  \"same_node\": %s", json_bool(!info->problem[0]),
	       json_bool(info->same_node));
	print_json_text(",\n  \"problem\": ", info->problem);
	print_json_text(",\n  \"chosen\": ", info->chosen.name);
	fputs(",\n  \"module\": ", stdout);
	if (info->ctx)
		json_module(&info->module);
	else
		fputs("null", stdout);
	fputs(",\n  \"devices\": [", stdout);
	for (unsigned int i = 0; i < info->nr_devices; i++) {
		fputs(i ? "," : "", stdout);
		json_device(&info->devices[i].port, info->devices[i].problem);
	}
	if (info->memlock.rlim_cur == RLIM_INFINITY)
		puts("],\n  \"memlock\": null\n}");
	else
		printf("],\n  \"memlock\": %llu\n}\n", (unsigned long long)info->memlock.rlim_cur);
}

static int info_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	void (*print)(const struct info *info) = text_info;
	struct info info = {};

	while (next_option(argc, argv, options) == 'j')
		print = json_info;
	operands(argc, argv, 0, "");
	gather(&info);
	print(&info);
	free(info.devices);
	weft_exit(info.ctx);
	return info.problem[0] ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command info_command = {
	.name = "info",
	.summary = "show devices and limits, and what is missing",
	.help = "usage: weft info [--json]\n"
		"\n"
		"Show the module, the RDMA devices and the limits. If other nodes cannot be\n"
		"reached, say what is missing and exit with 1.\n"
		"\n"
		"  --json  print one JSON object\n",
	.run = info_main,
};
