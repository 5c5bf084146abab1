# SPDX-License-Identifier: GPL-2.0

obj-m := weft.o

ccflags-y := -I$(src)/kmod -I$(src)/uapi

weft-y := $(addprefix kmod/core/, main.o chardev.o context.o handle.o opdef.o request.o \
		ring.o status.o wait.o)
weft-y += $(addprefix kmod/ops/, atomic.o connect.o endpoint.o grant.o listener.o message.o \
		op.o peer.o remote.o rendezvous.o rw.o sched.o token.o)
weft-y += $(addprefix kmod/mem/, map.o region.o)
weft-y += $(addprefix kmod/link/, device.o handshake.o key.o lane.o link.o packet.o piece.o \
		poll.o port.o)
