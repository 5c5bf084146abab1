// SPDX-License-Identifier: MIT
/* weft info */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "cli.h"

struct info {
	struct weft *ctx; /* NULL if the module cannot be used */
	struct weft_query_arg module;
	struct rlimit memlock;
	char problem[WEFT_ERROR_SIZE];
};

static const char *protocol_name(const struct weft_device_arg *device)
{
	switch (device->protocol) {
	case WEFT_PROTO_INFINIBAND:
		return "InfiniBand";
	case WEFT_PROTO_ROCE_V1:
		return "RoCEv1";
	case WEFT_PROTO_ROCE_V2:
		return "RoCEv2";
	case WEFT_PROTO_IWARP:
		return "iWARP";
	default:
		return "unknown";
	}
}

static void gather(struct info *info)
{
	int err = weft_open(&info->ctx, NULL);

	if (!weft_probe(info->problem, sizeof(info->problem)) && err)
		snprintf(info->problem, sizeof(info->problem), "cannot open a context: %s",
			 strerror(-err));
	if (info->ctx && weft_query(info->ctx, &info->module))
		die("%s", weft_error(info->ctx));
	getrlimit(RLIMIT_MEMLOCK, &info->memlock);
}

static bool get_device(const struct info *info, unsigned int index, struct weft_device_arg *device)
{
	return info->ctx && !weft_query_device(info->ctx, index, device);
}

static void text_module(const struct weft_query_arg *module)
{
	printf("module    interface %u, wire protocol %u, port %u, peer timeout %u ms\n",
	       module->abi_version, module->wire_version, module->port, module->peer_timeout_ms);
	printf("limits    %u ring entries, %u handles, eager messages of %u bytes\n",
	       module->max_entries, module->max_handles, module->max_eager);
}

static void text_device(const struct weft_device_arg *device)
{
	printf("device    %s port %u: %s, %s, MTU %u, keys of %u KiB%s%s\n", device->name,
	       device->port, device->state & WEFT_DEVICE_ACTIVE ? "up" : "down",
	       protocol_name(device), device->mtu, device->key_size / 1024,
	       device->state & WEFT_DEVICE_SOFTWARE ? ", software" : "",
	       device->state & WEFT_DEVICE_STRICT ? ", strict" : "");
}

static void text_info(const struct info *info)
{
	struct weft_device_arg device;

	if (info->ctx)
		text_module(&info->module);
	for (unsigned int i = 0; get_device(info, i, &device); i++)
		text_device(&device);
	if (info->memlock.rlim_cur == RLIM_INFINITY)
		puts("memlock   unlimited");
	else
		printf("memlock   %llu KiB\n", info->memlock.rlim_cur / KIB);
	if (info->problem[0])
		printf("status    unusable: %s\n", info->problem);
	else
		puts("status    ready");
}

static const char *json_bool(bool value)
{
	return value ? "true" : "false";
}

static void json_module(const struct weft_query_arg *module)
{
	printf("{\"abi_version\": %u, \"wire_version\": %u, ", module->abi_version,
	       module->wire_version);
	printf("\"port\": %u, \"peer_timeout_ms\": %u, ", module->port, module->peer_timeout_ms);
	printf("\"max_entries\": %u, \"max_handles\": %u, \"max_eager\": %u}", module->max_entries,
	       module->max_handles, module->max_eager);
}

static void json_device(const struct weft_device_arg *device)
{
	fputs("\n    {\"name\": ", stdout);
	print_json_string(device->name);
	printf(", \"port\": %u, \"protocol\": \"%s\", \"mtu\": %u, \"key_size\": %u, ",
	       device->port, protocol_name(device), device->mtu, device->key_size);
	printf("\"active\": %s, \"software\": %s, \"strict\": %s}",
	       json_bool(device->state & WEFT_DEVICE_ACTIVE),
	       json_bool(device->state & WEFT_DEVICE_SOFTWARE),
	       json_bool(device->state & WEFT_DEVICE_STRICT));
}

static void json_info(const struct info *info)
{
	struct weft_device_arg device;

	printf("{\n  \"usable\": %s,\n  \"problem\": ", json_bool(!info->problem[0]));
	if (info->problem[0])
		print_json_string(info->problem);
	else
		fputs("null", stdout);
	fputs(",\n  \"module\": ", stdout);
	if (info->ctx)
		json_module(&info->module);
	else
		fputs("null", stdout);
	fputs(",\n  \"devices\": [", stdout);
	for (unsigned int i = 0; get_device(info, i, &device); i++) {
		fputs(i ? "," : "", stdout);
		json_device(&device);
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
	weft_exit(info.ctx);
	return info.problem[0] ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command info_command = {
	.name = "info",
	.summary = "show devices and limits, and what is missing",
	.help = "usage: weft info [--json]\n"
		"\n"
		"Show the module, the RDMA devices and the limits. If weft cannot be used, say\n"
		"what is missing and exit with 1.\n"
		"\n"
		"  --json  print one JSON object\n",
	.run = info_main,
};
