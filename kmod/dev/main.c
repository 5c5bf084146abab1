// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading the module. */
#include <linux/module.h>

#include "base/mm_work.h"
#include "coll/reduce/fpu.h"
#include "dev.h"
#include "link/cm/cm.h"

static int __init weft_init(void)
{
	int err = -ENOMEM;

	weft_kernels_init();
	weft_handles_init();

	weft_wq = alloc_workqueue("weft", WQ_UNBOUND, 0);
	if (!weft_wq)
		return err;
	weft_mm_work_wq = alloc_workqueue("weft_mm_work", WQ_UNBOUND, 0);
	if (!weft_mm_work_wq)
		goto destroy_wq;

	err = weft_dmabuf_init();
	if (err)
		goto destroy_mm_work_wq;

	err = weft_links_init(&weft_dispatch_handlers);
	if (err)
		goto exit_dmabuf;

	err = misc_register(&weft_chardev);
	if (err)
		goto exit_links;
	return 0;

exit_links:
	weft_links_exit();
exit_dmabuf:
	weft_dmabuf_exit();
destroy_mm_work_wq:
	destroy_workqueue(weft_mm_work_wq);
destroy_wq:
	destroy_workqueue(weft_wq);
	return err;
}

/* No file is open. Closed contexts that still wait for a peer are freed with their links. */
static void __exit weft_exit(void)
{
	misc_deregister(&weft_chardev);
	weft_links_exit();
	weft_contexts_wait();
	weft_dmabuf_exit();
	destroy_workqueue(weft_mm_work_wq);
	destroy_workqueue(weft_wq);
}

module_init(weft_init);
module_exit(weft_exit);
MODULE_DESCRIPTION("RDMA as a service of the kernel");
MODULE_LICENSE("GPL");
