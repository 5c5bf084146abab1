/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between the kernels that weft builds against. */
#ifndef WEFT_COMPAT_H
#define WEFT_COMPAT_H

#include <linux/eventfd.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/version.h>

#if KERNEL_VERSION(6, 3, 0) > LINUX_VERSION_CODE
#define vm_flags_set(vma, flags) ((vma)->vm_flags |= (flags))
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

#endif
