/* SPDX-License-Identifier: MIT */
/**
 * DOC: Configuration
 *
 * None is needed. A setting comes from &struct weft_options, else from its
 * variable, such as WEFT_DEVICE, else from the file that WEFT_CONFIG names or
 * /etc/weft.conf, else from its default. The command "weft config" prints them all.
 * Unless a device is chosen, routing picks one for each connection.
 */
#ifndef WEFT_CONFIG_H
#define WEFT_CONFIG_H

#ifndef WEFT_H
#error "include <weft.h> instead"
#endif

/* In &weft_options.flags: read no variable and no file, so that zero means the default. */
#define WEFT_OPTIONS_EXACT 0x10000U

#define WEFT_PATH_SIZE 256 /* with the closing NUL */

/**
 * struct weft_options - how to open a context
 * @size: sizeof(struct weft_options)
 * @sq_entries: how many requests can be prepared between two submissions.
 *	Rounded up to a power of two; 256 by default.
 * @cq_entries: bounds the requests in flight plus the completions not yet read.
 *	Rounded up likewise; four times @sq_entries by default.
 * @flags: %WEFT_SETUP_POLL, %WEFT_SETUP_NO_LOCAL, %WEFT_SETUP_ANYONE and %WEFT_OPTIONS_EXACT
 * @service_class: &enum weft_class; best effort by default
 * @poll_idle_us: how long the polling thread spins on an empty ring; 10 ms by default
 * @max_message: the longest message that the context may send; any by default
 * @device: a device's name, "cpu:N", "pci:ADDRESS" or "cuda:N" for the nearest
 *	one, or "any". By default routing picks one for each connection.
 * @protocol: the &enum weft_protocol that the device must speak; any by default
 * @connect_timeout_ms: bounds each blocking connect; none by default
 * @pool: the context's pool of buffers
 * @key_file: holds the key for all listens, connects and joins that are given
 *	none: 1 to 64 bytes, as text from any editor or in binary. By default, or
 *	with "none", no key.
 *
 * Whatever is zero here comes from a WEFT_* variable, else from the
 * configuration file, else from its default.
 */
struct weft_options {
	uint32_t size;
	uint32_t sq_entries;
	uint32_t cq_entries;
	uint32_t flags;
	uint32_t service_class;
	uint32_t poll_idle_us;
	uint64_t max_message;
	char device[WEFT_NAME_SIZE];
	uint32_t protocol;
	uint32_t connect_timeout_ms;
	struct weft_pool_options pool;
	char key_file[WEFT_PATH_SIZE];
};

/**
 * weft_open_why() - open a context, or say why not
 * @ctx: receives the context, or NULL after a failure
 * @options: or NULL for those of the variables and the file
 * @why: receives an error text, which names the variable or the file and line at fault
 * @size: of @why; %WEFT_ERROR_SIZE is enough
 *
 * Return: as weft_open().
 */
int weft_open_why(struct weft **ctx, const struct weft_options *options, char *why, size_t size);

/**
 * weft_load_options() - complete options from the variables and the file
 * @options: in and out; unchanged after a failure
 * @why: receives an error text after a failure
 * @size: of @why; %WEFT_ERROR_SIZE is enough
 *
 * This is the first step of weft_open(). It sets %WEFT_OPTIONS_EXACT, so what
 * the caller changes afterwards stands, even if it is changed to zero.
 *
 * Return: zero, -EINVAL for a bad setting, -E2BIG for options that this library
 * does not know, or the negative errno of reading the file.
 */
int weft_load_options(struct weft_options *options, char *why, size_t size);

/**
 * struct weft_port - one port of an RDMA device, and where it is in the machine
 * @size: in: sizeof(struct weft_port)
 * @port: its number on the device
 * @protocol: &enum weft_protocol
 * @state: WEFT_DEVICE_*
 * @mtu: in bytes
 * @rate_mbps: in megabits a second, or zero if unknown
 * @numa_node: or -1 if unknown
 * @key_size: the most bytes that one memory registration (MR) covers
 * @max_qp: how many queue pairs the device offers
 * @max_mr: how many MRs the device offers
 * @max_sge: how many gather entries weft puts in a work request
 * @max_reads: how many reads a queue pair has in flight
 * @name: the device's
 * @netdev: the network interface under a RoCE or iWARP port, or empty
 * @pci: the PCI address of the device, else of that interface, or empty
 */
struct weft_port {
	uint32_t size;
	uint32_t port;
	uint32_t protocol;
	uint32_t state;
	uint32_t mtu;
	uint32_t rate_mbps;
	int32_t numa_node;
	uint32_t key_size;
	uint32_t max_qp;
	uint32_t max_mr;
	uint32_t max_sge;
	uint32_t max_reads;
	char name[WEFT_NAME_SIZE];
	char netdev[16];
	char pci[24];
};

/**
 * weft_query_port() - list the ports of the RDMA devices
 * @ctx: the context
 * @index: counts ports over all devices, from zero
 * @port: receives the description; set its size first
 *
 * Return: zero, -ENOENT past the last port, or another negative errno.
 */
int weft_query_port(struct weft *ctx, unsigned int index, struct weft_port *port);

/**
 * weft_choose_port() - find the port that weft_open() would choose
 * @ctx: any context; it keeps the device that it has
 * @device: as in &struct weft_options, or NULL for any
 * @protocol: &enum weft_protocol, or zero for any
 * @port: receives the description; set its size first
 *
 * Of the ports that fit, one that is up wins, then the longest PCI path in
 * common with the target, the least NUMA distance, hardware over software, the
 * highest rate and the lowest index.
 *
 * Return: zero, -ENODEV if no port fits or the target is not there, -EINVAL if
 * @device is malformed, or another negative errno.
 */
int weft_choose_port(struct weft *ctx, const char *device, unsigned int protocol,
		     struct weft_port *port);

#endif /* WEFT_CONFIG_H */
