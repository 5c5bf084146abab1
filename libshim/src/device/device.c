// SPDX-License-Identifier: MIT
/* Listing the RDMA ports, and choosing one. */
#include <stdio.h>
#include <string.h>

#include "core/context.h"
#include "device/device.h"
#include "device/spec.h"
#include "device/topology.h"
#include "util/parse.h"

/* The criteria for choosing a port, the most important first. A higher score is better. */
enum criterion {
	EXACT_NAME,
	ACTIVE,
	COMMON_PATH,
	NEAR_NODE,
	HARDWARE,
	RATE,
	CRITERIA,
};

struct search {
	const char *root;
	struct device_spec spec;
	unsigned int protocol;
	struct location target;

	struct weft_port best; /* its size is zero until one fits */
	long scores[CRITERIA];
	char seen[128]; /* lists the ports, for when none fits */
};

const char *weft_protocol_name(unsigned int protocol)
{
	static const char *const names[] = {
		[WEFT_PROTO_INFINIBAND] = "InfiniBand",
		[WEFT_PROTO_ROCE_V1] = "RoCEv1",
		[WEFT_PROTO_ROCE_V2] = "RoCEv2",
		[WEFT_PROTO_IWARP] = "iWARP",
	};

	return protocol && protocol < ARRAY_SIZE(names) ? names[protocol] : "unknown";
}

static int describe(struct weft *ctx, const char *root, unsigned int index, struct weft_port *port,
		    struct location *location)
{
	struct weft_device_arg device;
	int err = weft_query_device(ctx, index, &device);

	if (err)
		return err;
	*port = (struct weft_port){
		.size = sizeof(*port),
		.port = device.port,
		.protocol = device.protocol,
		.state = device.state,
		.mtu = device.mtu,
		.key_size = device.key_size,
		.max_qp = device.max_qp,
		.max_mr = device.max_mr,
		.max_sge = device.max_sge,
		.max_reads = device.max_reads,
	};
	memcpy(port->name, device.name, sizeof(port->name));
	weft_locate_port(root, port, location);
	return 0;
}

int weft_query_port(struct weft *ctx, unsigned int index, struct weft_port *port)
{
	struct weft_port found;
	struct location location;

	return describe(ctx, WEFT_SYSFS, index, &found, &location) ?:
		       weft_copy_sized(ctx, port, &found, sizeof(found));
}

/* Returns what is missing, or NULL. */
static const char *locate_target(struct search *search)
{
	const struct device_spec *spec = &search->spec;
	struct location *target = &search->target;

	switch (spec->kind) {
	case SPEC_CPU:
		return weft_locate_cpu(search->root, spec->number, target) ? NULL : "CPU";
	case SPEC_GPU:
		return weft_locate_gpu(search->root, spec->number, target) ? NULL : "NVIDIA GPU";
	case SPEC_PCI:
		return weft_locate_pci(search->root, spec->text + strlen("pci:"), target) ?
			       NULL :
			       "PCI device";
	default:
		return NULL;
	}
}

static bool fits(const struct search *search, const struct weft_port *port)
{
	if (search->protocol && port->protocol != search->protocol)
		return false;
	return search->spec.kind != SPEC_NAME || weft_same_name(port->name, search->spec.text);
}

static void consider(struct search *search, const struct weft_port *port,
		     const struct location *location)
{
	const long scores[CRITERIA] = {
		[EXACT_NAME] = search->spec.kind == SPEC_NAME &&
			       !strcmp(port->name, search->spec.text),
		[ACTIVE] = !!(port->state & WEFT_DEVICE_ACTIVE),
		[COMMON_PATH] = weft_common_path(&search->target, location),
		[NEAR_NODE] = -weft_node_distance(search->root, search->target.node,
						  location->node),
		[HARDWARE] = !(port->state & WEFT_DEVICE_SOFTWARE),
		[RATE] = port->rate_mbps,
	};
	int i = 0;

	while (i < CRITERIA - 1 && scores[i] == search->scores[i])
		i++;
	if (search->best.size && scores[i] <= search->scores[i])
		return;
	search->best = *port;
	memcpy(search->scores, scores, sizeof(scores));
}

static void note_seen(struct search *search, const struct weft_port *port)
{
	size_t len = strlen(search->seen), room = sizeof(search->seen) - len;

	if (snprintf(search->seen + len, room, "%s%s (%s)", len ? ", " : "", port->name,
		     weft_protocol_name(port->protocol)) >= (int)room)
		memcpy(search->seen + sizeof(search->seen) - sizeof("..."), "...", sizeof("..."));
}

static int fail_no_match(struct weft *ctx, const struct search *search)
{
	bool named = search->spec.kind == SPEC_NAME, has_protocol = search->protocol;

	return weft_fail_text(ctx, -ENODEV, named ? WEFT_R_UNKNOWN_DEVICE : WEFT_R_NO_DEVICE,
			      "there is no %s device%s%s: this node has %s",
			      has_protocol ? weft_protocol_name(search->protocol) : "RDMA",
			      named ? " named " : "", named ? search->spec.text : "",
			      search->seen[0] ? search->seen :
						"none (add a software one with weft setup IFACE)");
}

int weft_choose_port_in(struct weft *ctx, const char *root, const char *device,
			unsigned int protocol, struct weft_port *port)
{
	struct search search = { .root = root, .protocol = protocol, .target.node = -1 };
	struct weft_port candidate;
	const char *missing;
	struct location location;
	int err;

	if (!weft_parse_device_spec(device ?: "", &search.spec))
		return weft_fail_text(ctx, -EINVAL, WEFT_OK, "the device must be %s, not '%s'",
				      WEFT_DEVICE_SPEC_FORMS, QUOTED(device));
	if (protocol > WEFT_PROTO_IWARP)
		return weft_fail_text(ctx, -EINVAL, WEFT_OK, "there is no protocol %u", protocol);
	missing = locate_target(&search);
	if (missing)
		return weft_fail_text(ctx, -ENODEV, WEFT_OK,
				      "cannot choose the device nearest to %s: there is no such %s",
				      search.spec.text, missing);
	for (unsigned int i = 0; !(err = describe(ctx, root, i, &candidate, &location)); i++) {
		note_seen(&search, &candidate);
		if (fits(&search, &candidate))
			consider(&search, &candidate, &location);
	}
	if (err != -ENOENT)
		return err;
	if (!search.best.size)
		return fail_no_match(ctx, &search);
	return weft_copy_sized(ctx, port, &search.best, sizeof(search.best));
}

int weft_choose_port(struct weft *ctx, const char *device, unsigned int protocol,
		     struct weft_port *port)
{
	return weft_choose_port_in(ctx, WEFT_SYSFS, device, protocol, port);
}
