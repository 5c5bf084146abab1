# SPDX-License-Identifier: GPL-2.0

obj-m := weft.o

ccflags-y := -I$(src)/kmod -I$(src)/uapi

# Only on a kernel that is configured for them, such as the sanitizer kernel.
KCOV_INSTRUMENT := y
GCOV_PROFILE := y

weft-y := $(addprefix kmod/core/, main.o account.o chardev.o chore.o context.o handle.o meter.o \
		opdef.o request.o ring.o sqpoll.o stats.o status.o wait.o)
weft-y += $(addprefix kmod/coll/, ballot.o collective.o engine.o fold.o group.o plan.o queue.o \
		roll.o tally.o team.o vote.o)
weft-y += $(addprefix kmod/ops/, atomic.o blob.o channel.o connect.o credit.o defer.o directory.o \
		endpoint.o export.o feed.o fence.o grant.o import.o lease.o listener.o match.o \
		message.o op.o owner.o peer.o preview.o proof.o pull.o push.o remote.o result.o rw.o \
		sched.o service.o stream.o tenant.o transfer.o)
weft-y += $(addprefix kmod/mem/, buffer.o dmabuf.o map.o region.o store.o user.o window.o)
weft-y += $(addprefix kmod/link/, address.o callback.o device.o gate.o gauge.o handshake.o \
		key.o lane.o line.o link.o loop.o pace.o packet.o pause.o piece.o poll.o \
		port.o rail.o receive.o survey.o trip.o walk.o watch.o way.o wire.o witness.o)
weft-$(CONFIG_CGROUP_RDMA) += kmod/link/deposit.o

# Only the reduction loops are compiled for the vector unit. On x86-64 they keep the kernel's
# 8-byte stack alignment, so the compiler realigns the frames that hold vectors.
weft-y += kmod/coll/choice.o kmod/coll/vector.o kmod/coll/loops_base.o
weft-$(CONFIG_X86_64) += kmod/coll/loops_avx2.o
ifdef CONFIG_X86_64
CFLAGS_kmod/coll/loops_base.o := -msse -msse2
CFLAGS_kmod/coll/loops_avx2.o := -msse -msse2 -mavx -mavx2 -mf16c
endif
CFLAGS_REMOVE_kmod/coll/loops_base.o := -mgeneral-regs-only

# Requests are cleared and copied whole, which is too little to pay for a string instruction.
weft-inline := unrolled_loop:512:noalign,libcall:-1:noalign
ccflags-$(CONFIG_X86_64) += $(call cc-option,-mmemset-strategy=$(weft-inline) \
					     -mmemcpy-strategy=$(weft-inline))
