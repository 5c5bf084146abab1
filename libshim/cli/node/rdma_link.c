// SPDX-License-Identifier: MIT
/* Adding, deleting and examining a software RDMA device. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "device/topology.h"
#include "node/cm_probe.h"
#include "node/netlink.h"
#include "node/rdma_link.h"

/* Of the kernel's enum ib_qp_type and enum ib_qp_state, which its uAPI headers lack */
#define QP_TYPE_GSI 1
#define QP_STATE_ERROR 6

struct device_search {
	const char *name;
	uint32_t index;
	bool found;
};

static void put_text(struct netlink_request *request, uint16_t type, const char *text)
{
	netlink_put(request, type, text, strlen(text) + 1);
}

int rdma_link_add(const char *name, const char *type, const char *netdev)
{
	struct netlink_request request = netlink_start(RDMA_NLDEV_CMD_NEWLINK, 0);

	put_text(&request, RDMA_NLDEV_ATTR_DEV_NAME, name);
	put_text(&request, RDMA_NLDEV_ATTR_LINK_TYPE, type);
	put_text(&request, RDMA_NLDEV_ATTR_NDEV_NAME, netdev);
	return netlink_ask(&request, NULL, NULL);
}

static bool match_device(struct netlink_span device, void *arg)
{
	struct device_search *search = arg;
	char name[WEFT_NAME_SIZE + 1] = "";

	search->found = netlink_get(device, RDMA_NLDEV_ATTR_DEV_NAME, name, WEFT_NAME_SIZE) &&
			!strcmp(name, search->name) &&
			netlink_get(device, RDMA_NLDEV_ATTR_DEV_INDEX, &search->index,
				    sizeof(uint32_t));
	return search->found;
}

/* Requests name a device by its index, which only the list of all devices gives. */
static int find_index(const char *name, uint32_t *index)
{
	const struct netlink_request list = netlink_start(RDMA_NLDEV_CMD_GET, NLM_F_DUMP);
	struct device_search search = { .name = name };
	int err = netlink_ask(&list, match_device, &search);

	*index = search.index;
	return search.found ? 0 : err ?: -ENODEV;
}

int rdma_link_delete(const char *name)
{
	struct netlink_request request = netlink_start(RDMA_NLDEV_CMD_DELLINK, 0);
	uint32_t index;
	int err = find_index(name, &index);

	if (err)
		return err;
	netlink_put(&request, RDMA_NLDEV_ATTR_DEV_INDEX, &index, sizeof(index));
	return netlink_ask(&request, NULL, NULL);
}

static bool find_gsi_state(struct netlink_span answer, void *state)
{
	struct netlink_span qp, table = netlink_next(&answer, RDMA_NLDEV_ATTR_RES_QP);
	uint8_t type;

	while ((qp = netlink_next(&table, RDMA_NLDEV_ATTR_RES_QP_ENTRY)).len)
		if (netlink_get(qp, RDMA_NLDEV_ATTR_RES_TYPE, &type, 1) && type == QP_TYPE_GSI)
			return netlink_get(qp, RDMA_NLDEV_ATTR_RES_STATE, state, 1);
	return false;
}

/* No other driver has this attribute. */
static bool is_rxe(const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), WEFT_SYSFS "/class/infiniband/%s/parent", name);
	return !access(path, F_OK);
}

static bool gsi_failed(uint32_t index)
{
	struct netlink_request request = netlink_start(RDMA_NLDEV_CMD_RES_QP_GET, NLM_F_DUMP);
	uint8_t state = 0;

	netlink_put(&request, RDMA_NLDEV_ATTR_DEV_INDEX, &index, sizeof(index));
	return !netlink_ask(&request, find_gsi_state, &state) && state == QP_STATE_ERROR;
}

/*
 * After a failed send, Linux 6.1 moves the QP from error back to ready-to-send, but rxe's
 * receive side stays in error. The QP looks healthy and receives nothing, which only a
 * probe reveals.
 */
bool rdma_link_stuck(const char *name, const char *netdev)
{
	uint32_t index;

	return is_rxe(name) && !find_index(name, &index) &&
	       (gsi_failed(index) || cm_probe_unanswered(index, netdev));
}
