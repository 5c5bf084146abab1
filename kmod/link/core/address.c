// SPDX-License-Identifier: GPL-2.0
/* This node's own addresses, and which RDMA device each belongs to. */
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/ipv6.h>

#include "link.h"

#define WEFT_MAX_ADDRESSES	255

struct weft_addresses {
	int count;
	struct in6_addr ips[WEFT_MAX_ADDRESSES];
};

void weft_sockaddr(const struct weft_node_address *address, u16 port,
		   struct sockaddr_storage *storage)
{
	struct sockaddr_in6 *in6 = (struct sockaddr_in6 *)storage;
	struct sockaddr_in *in4 = (struct sockaddr_in *)storage;

	memset(storage, 0, sizeof(*storage));
	if (ipv6_addr_v4mapped(&address->ip)) {
		in4->sin_family = AF_INET;
		in4->sin_port = htons(port);
		in4->sin_addr.s_addr = address->ip.s6_addr32[3];
	} else {
		in6->sin6_family = AF_INET6;
		in6->sin6_port = htons(port);
		in6->sin6_addr = address->ip;
		in6->sin6_scope_id = address->scope_id;
	}
}

/* @ifindex becomes the scope of a link-local address. */
struct weft_node_address weft_address_from(const struct sockaddr_storage *storage, int ifindex)
{
	struct weft_node_address address = {};

	if (storage->ss_family == AF_INET) {
		ipv6_addr_set_v4mapped(((const struct sockaddr_in *)storage)->sin_addr.s_addr,
				       &address.ip);
		return address;
	}
	address.ip = ((const struct sockaddr_in6 *)storage)->sin6_addr;
	if (ipv6_addr_type(&address.ip) & IPV6_ADDR_LINKLOCAL)
		address.scope_id = ifindex;
	return address;
}

/* Set a status whose details are the peer's address and @detail. */
int weft_address_status(const struct weft_node_address *address, struct weft_status *status,
			u16 reason, u64 detail)
{
	u64 details[3] = { 0, 0, detail };

	memcpy(details, &address->ip, sizeof(address->ip));
	return weft_status_set(status, reason, details);
}

bool weft_address_is_unicast(const struct weft_node_address *address)
{
	__be32 ip4 = address->ip.s6_addr32[3];

	if (ipv6_addr_v4mapped(&address->ip))
		return ip4 && !ipv4_is_multicast(ip4) && !ipv4_is_lbcast(ip4);
	if (ipv6_addr_type(&address->ip) & IPV6_ADDR_LINKLOCAL && !address->scope_id)
		return false;
	return !ipv6_addr_any(&address->ip) && !ipv6_addr_is_multicast(&address->ip);
}

bool weft_address_is_local(const struct weft_node_address *address)
{
	__be32 ip4 = address->ip.s6_addr32[3];
	struct net_device *dev;
	bool local;

	if (ipv6_addr_v4mapped(&address->ip))
		return ipv4_is_loopback(ip4) || inet_addr_type(&init_net, ip4) == RTN_LOCAL;
	if (ipv6_addr_loopback(&address->ip))
		return true;

	rcu_read_lock();
	dev = dev_get_by_index_rcu(&init_net, address->scope_id);
	local = IS_ENABLED(CONFIG_IPV6) && (dev || !address->scope_id) &&
		ipv6_chk_addr(&init_net, &address->ip, dev, !!dev);
	rcu_read_unlock();
	return local;
}

static void weft_addresses_add(struct weft_addresses *own, struct net_device *dev)
{
	struct in_device *in4 = __in_dev_get_rcu(dev);
	struct inet6_dev *in6 = __in6_dev_get(dev);
	const struct inet6_ifaddr *ifa6;
	const struct in_ifaddr *ifa4;

	if (in4) {
		in_dev_for_each_ifa_rcu(ifa4, in4) {
			if (own->count < WEFT_MAX_ADDRESSES)
				ipv6_addr_set_v4mapped(ifa4->ifa_local, &own->ips[own->count++]);
		}
	}
	if (!in6)
		return;
	read_lock_bh(&in6->lock);
	list_for_each_entry(ifa6, &in6->addr_list, if_list) {
		if (own->count < WEFT_MAX_ADDRESSES && ifa6->scope != IFA_LINK &&
		    !(ifa6->flags & IFA_F_TENTATIVE))
			own->ips[own->count++] = ifa6->addr;
	}
	read_unlock_bh(&in6->lock);
}

/* This node's addresses, except loopback and IPv6 link-local ones. The caller frees the list. */
static struct weft_addresses *weft_addresses_own(void)
{
	struct weft_addresses *own = kzalloc(sizeof(*own), GFP_KERNEL);
	struct net_device *dev;

	if (!own)
		return NULL;
	rcu_read_lock();
	for_each_netdev_rcu(&init_net, dev) {
		if (netif_running(dev) && !(dev->flags & IFF_LOOPBACK))
			weft_addresses_add(own, dev);
	}
	rcu_read_unlock();
	return own;
}

static int weft_probe_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	return 0;
}

/*
 * Returns a number for the RDMA port that has @ip, with the driver id in the top byte, or
 * zero. Unless @device is empty, the port must belong to that device. Binding is the only test
 * that sees through VLANs, bonds and IPoIB.
 */
static u32 weft_address_port(const struct in6_addr *ip, const char *device)
{
	struct weft_node_address address = { .ip = *ip };
	struct sockaddr_storage storage;
	struct rdma_cm_id *id;
	u32 port = 0;

	id = rdma_create_id(&init_net, weft_probe_event, NULL, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return 0;
	weft_sockaddr(&address, 0, &storage);
	if (!rdma_bind_addr(id, (struct sockaddr *)&storage) && id->device &&
	    (device[0] ? !strcmp(dev_name(&id->device->dev), device) :
			 weft_device_exists(dev_name(&id->device->dev))))
		port = id->device->ops.driver_id << 24 | (u16)id->device->index << 8 |
		       (u8)id->port_num;
	rdma_destroy_id(id);
	return port;
}

/* List the addresses of one RDMA device, or of all if @device is empty. @ports may be NULL. */
int weft_addresses_list(const char *device, struct in6_addr *list, u32 *ports, int room)
{
	struct weft_addresses *own = weft_addresses_own();
	int count = 0;
	u32 port;

	if (!own)
		return -ENOMEM;
	for (int i = 0; i < own->count && count < room; i++) {
		port = weft_address_port(&own->ips[i], device);
		if (port && ports)
			ports[count] = port;
		if (port)
			list[count++] = own->ips[i];
	}
	kfree(own);
	return count;
}

/* Higher for a longer common prefix, which suggests a neighbour. Zero across families. */
int weft_address_nearness(const struct in6_addr *a, const struct in6_addr *b)
{
	if (ipv6_addr_v4mapped(a) != ipv6_addr_v4mapped(b))
		return 0;
	return 1 + ipv6_addr_diff(a, b);
}

static int weft_addresses_nearness(const struct weft_addresses *own, const struct in6_addr *ip)
{
	int best = 0;

	for (int i = 0; i < own->count; i++)
		best = max(best, weft_address_nearness(&own->ips[i], ip));
	return best;
}

/* Sort another node's addresses, those nearest to ours first. The sort is stable. */
void weft_addresses_sort(struct in6_addr *list, int count)
{
	struct weft_addresses *own = weft_addresses_own();

	for (int i = 1; own && i < count; i++) {
		for (int j = i; j && weft_addresses_nearness(own, &list[j]) >
				     weft_addresses_nearness(own, &list[j - 1]); j--)
			swap(list[j], list[j - 1]);
	}
	kfree(own);
}

/*
 * Choose the source address for a link that is bound to a device. For other links @from is
 * left alone, and routing or the address's scope decides.
 */
int weft_address_source(const struct weft_link *link, struct sockaddr_storage *from)
{
	struct weft_node_address source = {};
	struct weft_addresses *own;
	int best = 0, nearness;

	if (!link->bound_dev[0] || link->address.scope_id)
		return 0;
	own = weft_addresses_own();
	for (int i = 0; own && i < own->count; i++) {
		nearness = weft_address_nearness(&own->ips[i], &link->address.ip);
		if (nearness > best && weft_address_port(&own->ips[i], link->bound_dev)) {
			best = nearness;
			source.ip = own->ips[i];
		}
	}
	kfree(own);
	/* rdma_cm would also resolve a different local address, and rxe then loses its GSI QP. */
	if (weft_address_is_local(&link->address) &&
	    !ipv6_addr_equal(&source.ip, &link->address.ip))
		return -EADDRNOTAVAIL;
	weft_sockaddr(&source, 0, from);
	return best ? 0 : -EADDRNOTAVAIL;
}
