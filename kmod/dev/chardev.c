// SPDX-License-Identifier: GPL-2.0
/* /dev/weft: the file operations, and the checks that all ioctls share. */
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "base/compat.h"
#include "coll/group/coll.h"
#include "dev.h"
#include "link/cm/cm.h"
#include "ops/connect/connect.h"
#include "ops/rma/rma.h"
#include "ring/ring.h"

static_assert(sizeof(struct weft_status) == 32);
static_assert(sizeof(struct weft_buf) == 24);
static_assert(sizeof(struct weft_address) == 88);
static_assert(sizeof(struct weft_sqe) == 128);
static_assert(sizeof(struct weft_cqe) == 96);
static_assert(sizeof(struct weft_rings) == 256);
static_assert(sizeof(struct weft_arg) == 40);
static_assert(sizeof(struct weft_query_arg) == 96);
static_assert(sizeof(struct weft_device_arg) == 144);
static_assert(sizeof(struct weft_setup_arg) == 152);
static_assert(sizeof(struct weft_enter_arg) == 56);
static_assert(sizeof(struct weft_cancel_arg) == 48);
static_assert(sizeof(struct weft_eventfd_arg) == 48);
static_assert(sizeof(struct weft_register_arg) == 64);
static_assert(sizeof(struct weft_grant_arg) == 208);
static_assert(sizeof(struct weft_listen_arg) == 184);
static_assert(sizeof(struct weft_endpoint_arg) == 232);
static_assert(sizeof(struct weft_dmabuf_arg) == 72);
static_assert(sizeof(struct weft_lend_arg) == 64);
static_assert(sizeof(struct weft_blob_arg) == 312);
static_assert(sizeof(struct weft_find_arg) == 392);
static_assert(sizeof(struct weft_stats_arg) == 528);
static_assert(sizeof(struct weft_end_arg) == 40);
static_assert(sizeof(struct weft_member) == 16);
static_assert(sizeof(struct weft_group_arg) == 64);
static_assert(sizeof(struct weft_credentials_arg) == 56);
static_assert(sizeof(struct weft_group_state_arg) == 80);

union weft_any_arg {
	struct weft_arg arg;
	struct weft_query_arg query;
	struct weft_device_arg device;
	struct weft_setup_arg setup;
	struct weft_enter_arg enter;
	struct weft_cancel_arg cancel;
	struct weft_eventfd_arg eventfd;
	struct weft_register_arg reg;
	struct weft_grant_arg grant;
	struct weft_listen_arg listen;
	struct weft_endpoint_arg endpoint;
	struct weft_dmabuf_arg dmabuf;
	struct weft_lend_arg lend;
	struct weft_blob_arg blob;
	struct weft_find_arg find;
	struct weft_stats_arg stats;
	struct weft_group_arg group;
	struct weft_credentials_arg credentials;
	struct weft_group_state_arg group_state;
};

static int weft_query_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	struct weft_query_arg *query = container_of(arg, struct weft_query_arg, arg);

	query->abi_version = WEFT_ABI_VERSION;
	query->wire_version = WEFT_WIRE_VERSION;
	query->features = WEFT_FEATURE_FENCE | WEFT_FEATURE_POINTERS | WEFT_FEATURE_VECTORS |
			  WEFT_FEATURE_DMABUF | WEFT_FEATURE_LOCAL | WEFT_FEATURE_POLL |
			  WEFT_FEATURE_GROUPS | WEFT_FEATURE_PRIORITIES | WEFT_FEATURE_RAILS |
			  WEFT_FEATURE_KEYS | WEFT_FEATURE_USERS;
	query->opcodes = weft_opcodes();
	query->sqe_size = sizeof(struct weft_sqe);
	query->cqe_size = sizeof(struct weft_cqe);
	query->max_entries = WEFT_MAX_ENTRIES;
	query->max_handles = WEFT_MAX_HANDLES;
	query->max_eager = WEFT_MAX_EAGER;
	query->devices = weft_devices_count();
	query->port = weft_port;
	query->peer_timeout_ms = weft_peer_timeout_ms();
	return 0;
}

static int weft_device_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	return weft_devices_describe(container_of(arg, struct weft_device_arg, arg));
}

static int weft_end_ioctl(struct weft_context *ctx, struct weft_arg *arg)
{
	weft_context_quit(ctx);
	return 0;
}

enum {
	WEFT_NEEDS_RINGS = BIT(0),
	WEFT_LOCKED = BIT(1),		/* runs under the context's lock */
	WEFT_REPLIES = BIT(2),		/* has fields to copy out */
	WEFT_SECRET = BIT(3),		/* must not stay on the stack */
	WEFT_CONTROL = WEFT_NEEDS_RINGS | WEFT_LOCKED,
};

static const struct weft_ioctl {
	int (*run)(struct weft_context *ctx, struct weft_arg *arg);
	u32 size;
	u32 traits;
	u32 flags;
} weft_ioctls[] = {
#define WEFT_IOCTL(cmd, run, arg, ...) \
	[_IOC_NR(cmd)] = { run, sizeof(struct arg), __VA_ARGS__ }
	WEFT_IOCTL(WEFT_IOC_QUERY, weft_query_ioctl, weft_query_arg, WEFT_REPLIES),
	WEFT_IOCTL(WEFT_IOC_DEVICE, weft_device_ioctl, weft_device_arg, WEFT_REPLIES),
	WEFT_IOCTL(WEFT_IOC_SETUP, weft_setup_ioctl, weft_setup_arg, WEFT_LOCKED | WEFT_REPLIES,
		   WEFT_SETUP_POLL | WEFT_SETUP_NO_LOCAL | WEFT_SETUP_ANYONE),
	WEFT_IOCTL(WEFT_IOC_ENTER, weft_enter_ioctl, weft_enter_arg, WEFT_NEEDS_RINGS),
	WEFT_IOCTL(WEFT_IOC_CANCEL, weft_cancel_ioctl, weft_cancel_arg,
		   WEFT_CONTROL, WEFT_CANCEL_ALL),
	WEFT_IOCTL(WEFT_IOC_EVENTFD, weft_eventfd_ioctl, weft_eventfd_arg, WEFT_NEEDS_RINGS),
	WEFT_IOCTL(WEFT_IOC_REGISTER, weft_register_ioctl, weft_register_arg,
		   WEFT_NEEDS_RINGS | WEFT_REPLIES),
	WEFT_IOCTL(WEFT_IOC_GRANT, weft_grant_ioctl, weft_grant_arg, WEFT_CONTROL | WEFT_REPLIES),
	WEFT_IOCTL(WEFT_IOC_LISTEN, weft_listen_ioctl, weft_listen_arg,
		   WEFT_CONTROL | WEFT_REPLIES | WEFT_SECRET, WEFT_LISTEN_PRIVATE),
	WEFT_IOCTL(WEFT_IOC_ENDPOINT, weft_endpoint_ioctl, weft_endpoint_arg,
		   WEFT_CONTROL | WEFT_REPLIES),
	WEFT_IOCTL(WEFT_IOC_DMABUF, weft_dmabuf_ioctl, weft_dmabuf_arg,
		   WEFT_NEEDS_RINGS | WEFT_REPLIES),
	WEFT_IOCTL(WEFT_IOC_LEND, weft_lend_ioctl, weft_lend_arg, WEFT_CONTROL | WEFT_REPLIES),
	WEFT_IOCTL(WEFT_IOC_BLOB, weft_blob_ioctl, weft_blob_arg,
		   WEFT_CONTROL | WEFT_REPLIES, WEFT_LISTEN_PRIVATE),
	WEFT_IOCTL(WEFT_IOC_FIND, weft_find_ioctl, weft_find_arg,
		   WEFT_CONTROL | WEFT_REPLIES, WEFT_FIND_BLOB),
	WEFT_IOCTL(WEFT_IOC_STATS, weft_stats_ioctl, weft_stats_arg, WEFT_REPLIES, WEFT_STATS_NEXT),
	WEFT_IOCTL(WEFT_IOC_END, weft_end_ioctl, weft_end_arg, 0),
	WEFT_IOCTL(WEFT_IOC_GROUP, weft_group_ioctl, weft_group_arg, WEFT_CONTROL | WEFT_REPLIES),
	WEFT_IOCTL(WEFT_IOC_CREDENTIALS, weft_credentials_ioctl, weft_credentials_arg,
		   WEFT_NEEDS_RINGS | WEFT_REPLIES),
	WEFT_IOCTL(WEFT_IOC_GROUP_STATE, weft_group_state_ioctl, weft_group_state_arg,
		   WEFT_CONTROL | WEFT_REPLIES),
};

static int weft_ioctl_run(struct weft_context *ctx, const struct weft_ioctl *ioctl,
			  struct weft_arg *arg)
{
	int err;

	if (arg->flags & ~ioctl->flags)
		return weft_fail(&arg->status, WEFT_R_FLAGS, arg->flags & ~ioctl->flags);
	if (!weft_context_is_current(ctx))
		return weft_fail(&arg->status, WEFT_R_NOT_OWNER);
	weft_context_note_clock(ctx);
	/* Pairs with the release in weft_setup_publish(). */
	if ((ioctl->traits & WEFT_NEEDS_RINGS) && !smp_load_acquire(&ctx->rings))
		return weft_fail(&arg->status, WEFT_R_NOT_SET_UP);
	if (!(ioctl->traits & WEFT_LOCKED))
		return ioctl->run(ctx, arg);

	if (mutex_lock_killable(&ctx->lock))
		return weft_fail(&arg->status, WEFT_R_INTERRUPTED);
	err = ioctl->run(ctx, arg);
	mutex_unlock(&ctx->lock);
	return err;
}

static int weft_ioctl_serve(struct weft_context *ctx, const struct weft_ioctl *ioctl,
			    struct weft_arg __user *user, union weft_any_arg *any)
{
	u32 size;
	int err;

	if (get_user(size, &user->size))
		return -EFAULT;
	if (size < sizeof(*user))
		return -EINVAL;

	err = -E2BIG;
	if (size >= ioctl->size && size <= PAGE_SIZE)
		err = copy_struct_from_user(any, ioctl->size, user, size);
	if (err == -EFAULT)
		return err;

	memset(&any->arg.status, 0, sizeof(any->arg.status));
	if (err)
		err = weft_fail(&any->arg.status, WEFT_R_ARG_SIZE, size, ioctl->size);
	else
		err = weft_ioctl_run(ctx, ioctl, &any->arg);

	if (err)
		return copy_to_user(&user->status, &any->arg.status, sizeof(user->status)) ?
			-EFAULT : err;
	if ((ioctl->traits & WEFT_REPLIES) && copy_to_user(user, any, ioctl->size))
		return -EFAULT;
	return 0;
}

static long weft_file_ioctl(struct file *file, unsigned int cmd, unsigned long pointer)
{
	unsigned int nr = cmd - WEFT_IOC_QUERY;
	const struct weft_ioctl *ioctl;
	union weft_any_arg any;
	int err;

	if (nr >= ARRAY_SIZE(weft_ioctls))
		return -ENOTTY;
	ioctl = &weft_ioctls[array_index_nospec(nr, ARRAY_SIZE(weft_ioctls))];
	err = weft_ioctl_serve(file->private_data, ioctl, (void __user *)pointer, &any);
	if (ioctl->traits & WEFT_SECRET)
		memzero_explicit(&any, sizeof(any));
	return err;
}

static int weft_file_open(struct inode *inode, struct file *file)
{
	struct weft_context *ctx = weft_context_open();

	if (IS_ERR(ctx))
		return PTR_ERR(ctx);
	file->private_data = ctx;
	return nonseekable_open(inode, file);
}

/*
 * End the context when its process exits. A worker that has borrowed the address space could
 * keep the address space, and so the file, alive beyond the exit.
 */
static int weft_file_flush(struct file *file, fl_owner_t id)
{
	struct weft_context *ctx = file->private_data;

	if (task_tgid(current) == ctx->pid && !atomic_read(&current->signal->live))
		weft_context_quit(ctx);
	return 0;
}

static int weft_file_release(struct inode *inode, struct file *file)
{
	weft_context_release(file->private_data);
	return 0;
}

static int weft_file_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct weft_context *ctx = file->private_data;

	if (vma->vm_mm != ctx->mm)
		return -EPERM;
	/* Pairs with the release in weft_setup_publish(). */
	if (!smp_load_acquire(&ctx->rings))
		return -EBADFD;
	if (!(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND);
	return vma->vm_pgoff ? weft_kregion_mmap(ctx, vma) : weft_ring_mmap(ctx, vma);
}

static __poll_t weft_file_poll(struct file *file, poll_table *table)
{
	struct weft_context *ctx = file->private_data;

	poll_wait(file, &ctx->waiters, table);
	/* Pairs with wq_has_sleeper() in weft_request_post(). */
	smp_mb();
	/* Pairs with the release in weft_setup_publish(). */
	if (smp_load_acquire(&ctx->rings) && weft_ring_unread(ctx))
		return EPOLLIN | EPOLLRDNORM;
	return 0;
}

static const struct file_operations weft_fops = {
	.owner		= THIS_MODULE,
	.open		= weft_file_open,
	.flush		= weft_file_flush,
	.release	= weft_file_release,
	.mmap		= weft_file_mmap,
	.poll		= weft_file_poll,
	.unlocked_ioctl	= weft_file_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
};

struct miscdevice weft_chardev = {
	.minor	= MISC_DYNAMIC_MINOR,
	.name	= "weft",
	.fops	= &weft_fops,
	.mode	= 0600,		/* until a udev rule gives a group access */
};
