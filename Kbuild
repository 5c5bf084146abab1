# SPDX-License-Identifier: GPL-2.0

obj-m := weft.o

ccflags-y := -I$(src)/kmod -I$(src)/uapi

weft-y := $(addprefix kmod/core/, main.o chardev.o chore.o context.o handle.o meter.o opdef.o \
		request.o ring.o sqpoll.o stats.o status.o wait.o)
weft-y += $(addprefix kmod/ops/, atomic.o blob.o channel.o connect.o directory.o endpoint.o \
		export.o feed.o grant.o import.o lease.o listener.o match.o message.o op.o owner.o \
		peer.o remote.o rendezvous.o result.o rw.o sched.o stream.o token.o)
weft-y += $(addprefix kmod/mem/, buffer.o dmabuf.o map.o region.o store.o user.o window.o)
weft-y += $(addprefix kmod/link/, address.o device.o handshake.o key.o lane.o link.o loop.o \
		packet.o piece.o poll.o port.o)
