// SPDX-License-Identifier: MIT
/* Opening and ending a context. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "config/config.h"
#include "connect/key.h"
#include "core/context.h"
#include "device/device.h"
#include "device/spec.h"
#include "pool/pool.h"

static int explain_open(struct weft *ctx, int err)
{
	switch (err) {
	case -ENOENT:
	case -ENODEV:
	case -ENXIO:
		return weft_fail_text(ctx, -ENOENT, WEFT_OK,
				      "the weft module is not loaded, or %s is missing "
				      "(load it with modprobe weft, as root)",
				      WEFT_DEVICE_PATH);
	case -EACCES:
	case -EPERM:
		return weft_fail_text(ctx, -EACCES, WEFT_OK,
				      "no permission to open %s "
				      "(join the group weft: run usermod -aG weft USER as root, "
				      "then log in again)",
				      WEFT_DEVICE_PATH);
	default:
		return weft_fail_text(ctx, err, WEFT_OK, "cannot open %s: %s", WEFT_DEVICE_PATH,
				      strerror(-err));
	}
}

/* Without a device spec, routing decides, and the node needs no device at all. */
static int choose_device(struct weft *ctx, const struct weft_options *options,
			 char name[WEFT_NAME_SIZE])
{
	struct weft_port port = { .size = sizeof(port) };
	int err;

	if (!weft_wants_device(options))
		return 0;
	err = weft_choose_port(ctx, options->device, options->protocol, &port);
	if (err)
		return err;
	memcpy(name, port.name, WEFT_NAME_SIZE);
	/* Clear the -ENOENT that ended the list of ports. */
	return weft_fail_status(ctx, &(struct weft_status){});
}

static struct ring *alloc_ring(void)
{
	struct ring *ring;

	ring = mmap(NULL, sizeof(*ring), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
	if (ring == MAP_FAILED)
		return NULL;
	if (madvise(ring, sizeof(*ring), MADV_WIPEONFORK)) {
		munmap(ring, sizeof(*ring));
		return NULL;
	}
	return ring;
}

static int map_rings(struct weft *ctx, const struct weft_setup_arg *setup)
{
	void *map = MAP_FAILED;

	ctx->ring = alloc_ring();
	if (ctx->ring)
		map = mmap(NULL, setup->map_size, PROT_READ | PROT_WRITE, MAP_SHARED, ctx->fd, 0);
	if (map == MAP_FAILED)
		return weft_fail_text(ctx, -errno, WEFT_OK, "cannot map the rings: %m");
	*ctx->ring = (struct ring){
		.shared = map,
		.sqes = map + setup->sq_offset,
		.cqes = map + setup->cq_offset,
		.sq_entries = setup->sq_entries,
		.cq_entries = setup->cq_entries,
		.map_size = setup->map_size,
	};
	return 0;
}

static int set_up(struct weft *ctx, const struct weft_options *options)
{
	struct weft_setup_arg setup = {
		.arg.size = sizeof(setup),
		.arg.flags = options->flags & ~WEFT_OPTIONS_EXACT,
		.sq_entries = options->sq_entries,
		.cq_entries = options->cq_entries,
		.max_message = options->max_message,
		.service_class = options->service_class,
		.poll_idle_us = options->poll_idle_us,
	};
	int err;

	ctx->polled = options->flags & WEFT_SETUP_POLL;
	ctx->timeout_ms = WEFT_FOREVER;
	ctx->connect_timeout_ms = options->connect_timeout_ms;
	ctx->fd = open(WEFT_DEVICE_PATH, O_RDWR | O_CLOEXEC);
	if (ctx->fd < 0)
		return explain_open(ctx, -errno);
	err = choose_device(ctx, options, setup.device);
	if (!err)
		err = weft_ioctl(ctx, WEFT_IOC_SETUP, &setup.arg);
	if (!err)
		err = map_rings(ctx, &setup);
	if (!err && weft_wants_key(options))
		err = weft_key_load(ctx, options->key_file);
	return err ?: weft_pool_open(ctx, &options->pool);
}

int weft_open_why(struct weft **ctx, const struct weft_options *options, char *why, size_t size)
{
	struct config config = {};
	int err = weft_config_load(&config, options);

	*ctx = NULL;
	if (err)
		return weft_copy_why(why, size, config.why, err);
	*ctx = calloc(1, sizeof(**ctx));
	if (!*ctx)
		return weft_copy_why(why, size, "out of memory", -ENOMEM);
	err = set_up(*ctx, &config.options);
	if (!err)
		return weft_copy_why(why, size, "", 0);
	weft_copy_why(why, size, weft_error(*ctx), err);
	weft_exit(*ctx);
	*ctx = NULL;
	return err;
}

int weft_open(struct weft **ctx, const struct weft_options *options)
{
	return weft_open_why(ctx, options, NULL, 0);
}

void weft_exit(struct weft *ctx)
{
	struct weft_end_arg end = { .arg.size = sizeof(end) };

	if (!ctx)
		return;
	/* A mapped lease or a forked child may keep the file open. */
	if (ctx->ring && ctx->ring->shared)
		weft_ioctl(ctx, WEFT_IOC_END, &end.arg);
	weft_pool_exit(ctx);
	if (ctx->ring) {
		/* In a forked child, something else may be mapped where the rings were. */
		if (ctx->ring->shared)
			munmap(ctx->ring->shared, ctx->ring->map_size);
		explicit_bzero(&ctx->ring->key, sizeof(ctx->ring->key));
		munmap(ctx->ring, sizeof(*ctx->ring));
	}
	if (ctx->fd >= 0)
		close(ctx->fd);
	free(ctx);
}
