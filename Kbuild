# SPDX-License-Identifier: GPL-2.0

obj-m := weft.o

ccflags-y := -I$(src)/kmod -I$(src)/uapi

# Only on a kernel that is configured for them, such as the sanitizer kernel.
KCOV_INSTRUMENT := y
GCOV_PROFILE := y

# The layers, lowest first. A folder may call and include only those listed before it.
# scripts/layers checks that.
weft-y := $(addprefix kmod/base/, context.o counters.o handle.o mm_work.o status.o trace.o ucount.o)
weft-y += $(addprefix kmod/wire/, check.o)
weft-y += $(addprefix kmod/sched/, rate_est.o runqueue.o)
weft-y += $(addprefix kmod/mem/, buffer.o dma_map.o dmabuf.o kernel_region.o pin.o region.o user.o)
weft-y += $(addprefix kmod/ring/, complete.o)
weft-y += $(addprefix kmod/link/core/, address.o device.o schedule.o state.o)
weft-$(CONFIG_CGROUP_RDMA) += kmod/link/core/rdmacg.o
weft-y += $(addprefix kmod/link/quirks/, fault_inject.o rxe.o siw.o strict.o table.o)
weft-y += $(addprefix kmod/link/qos/, arbiter.o pacing.o pause.o)
weft-y += $(addprefix kmod/link/data/, chunk.o loopback.o mr.o poll.o rx.o sq.o tx.o)
weft-y += $(addprefix kmod/link/cm/, addr_adv.o callback.o client.o conn.o handshake.o \
		keepalive.o link.o listen.o qp.o rail.o table.o)
weft-y += $(addprefix kmod/ep/, context.o credit.o endpoint.o fence.o op.o stats.o tx_sched.o \
		user_buf.o)
weft-y += $(addprefix kmod/ops/rma/, atomic.o chunk.o export.o grant.o import.o lease_owner.o \
		lease_user.o remote.o rpc.o rw.o)
weft-y += $(addprefix kmod/ops/msg/, defer.o eager.o first_burst.o match.o message.o recv.o \
		rndv_recv.o rndv_send.o stream.o)
weft-y += $(addprefix kmod/ops/connect/, auth.o blob.o connect.o ep_cache.o lifetime.o listener.o \
		service.o)
weft-y += $(addprefix kmod/coll/reduce/, fpu.o kernels_base.o reduce.o select.o)
weft-$(CONFIG_X86_64) += kmod/coll/reduce/kernels_avx2.o
weft-y += $(addprefix kmod/coll/plan/, agree_hdr.o count_check.o plan.o team.o)
weft-y += $(addprefix kmod/coll/group/, agree.o engine.o group.o issue.o kernel_ep.o progress.o \
		queue.o)
weft-y += $(addprefix kmod/dev/, cancel.o chardev.o close.o context.o dispatch.o main.o opdef.o \
		setup.o sqpoll.o stats.o submit.o wait.o)

# Only the reduction kernels are compiled for the vector unit. On x86-64 they keep Linux's
# 8-byte stack alignment, so the compiler realigns the frames that hold vectors.
ifdef CONFIG_X86_64
CFLAGS_kmod/coll/reduce/kernels_base.o := -msse -msse2
CFLAGS_kmod/coll/reduce/kernels_avx2.o := -msse -msse2 -mavx -mavx2 -mf16c
endif
CFLAGS_REMOVE_kmod/coll/reduce/kernels_base.o := -mgeneral-regs-only

# Requests are cleared and copied whole, which is too little to pay for a string instruction.
weft-inline := unrolled_loop:512:noalign,libcall:-1:noalign
ccflags-$(CONFIG_X86_64) += $(call cc-option,-mmemset-strategy=$(weft-inline) \
					     -mmemcpy-strategy=$(weft-inline))
