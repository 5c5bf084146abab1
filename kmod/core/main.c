// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "core.h"
#include "link/link.h"
#include "ops/ops.h"

struct workqueue_struct *weft_wq;

static int __init weft_init(void)
{
	int err;

	weft_wq = alloc_workqueue("weft", WQ_UNBOUND, 0);
	if (!weft_wq)
		return -ENOMEM;

	err = weft_links_init(&weft_peer_handlers);
	if (err)
		goto destroy_wq;

	err = misc_register(&weft_chardev);
	if (err)
		goto exit_links;
	return 0;

exit_links:
	weft_links_exit();
destroy_wq:
	destroy_workqueue(weft_wq);
	return err;
}

/* No file is open. Closed contexts that still wait for a peer go with their links. */
static void __exit weft_exit(void)
{
	misc_deregister(&weft_chardev);
	weft_links_exit();
	weft_contexts_wait();
	destroy_workqueue(weft_wq);
}

module_init(weft_init);
module_exit(weft_exit);
MODULE_DESCRIPTION("RDMA as a service of the kernel");
MODULE_LICENSE("GPL");
