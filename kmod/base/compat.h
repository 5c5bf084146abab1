/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between the kernels that weft builds against. */
#ifndef WEFT_COMPAT_H
#define WEFT_COMPAT_H

#include <linux/device.h>
#include <linux/eventfd.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/version.h>
#include <linux/workqueue.h>

#if KERNEL_VERSION(6, 3, 0) > LINUX_VERSION_CODE
#define vm_flags_set(vma, flags) ((vma)->vm_flags |= (flags))
#endif

#if KERNEL_VERSION(6, 4, 0) > LINUX_VERSION_CODE
#define ib_virt_dma_to_ptr(addr) ((void *)(uintptr_t)(addr))
#endif

#if KERNEL_VERSION(6, 8, 0) > LINUX_VERSION_CODE
#define eventfd_signal(ctx) eventfd_signal(ctx, 1)
#endif

#if KERNEL_VERSION(6, 13, 0) > LINUX_VERSION_CODE
#define WEFT_IMPORT_DMA_BUF MODULE_IMPORT_NS(DMA_BUF)
#define hrtimer_setup weft_hrtimer_setup

static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *timer),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#else
#define WEFT_IMPORT_DMA_BUF MODULE_IMPORT_NS("DMA_BUF")
#endif

/*
 * Whether another task waits for this CPU. With lazy preemption, from 6.13 on, need_resched()
 * and cond_resched() see such a task only at the next tick.
 */
static inline bool weft_cpu_wanted(void)
{
#ifdef TIF_NEED_RESCHED_LAZY
	if (test_thread_flag(TIF_NEED_RESCHED_LAZY))
		return true;
#endif
	return need_resched();
}

#if KERNEL_VERSION(6, 17, 0) > LINUX_VERSION_CODE
#define WQ_PERCPU 0
#endif

/* The arguments of kernel_neon_begin() and kernel_neon_end(), while preemption is off */
#if KERNEL_VERSION(6, 19, 0) > LINUX_VERSION_CODE
#define WEFT_NO_NEON_STATE
#else
#define WEFT_NO_NEON_STATE NULL
#endif

#if KERNEL_VERSION(7, 0, 0) <= LINUX_VERSION_CODE
#include <linux/hex.h>
#endif

/*
 * Before 7.1 a dma-buf importer must have a move callback, although a pinned buffer never
 * moves. From 7.1 on, having the callback declares that the buffer can be revoked.
 */
#if KERNEL_VERSION(7, 1, 0) > LINUX_VERSION_CODE
#define WEFT_PINNED_IMPORTER .move_notify = weft_ignore_move,

struct dma_buf_attachment;

static inline void weft_ignore_move(struct dma_buf_attachment *attachment)
{
}
#else
#define WEFT_PINNED_IMPORTER
#endif

#if KERNEL_VERSION(7, 2, 0) > LINUX_VERSION_CODE
#define dev_set_dma_coherent(dev) ((dev)->dma_coherent = true)
#endif

#endif
