# SPDX-License-Identifier: MIT
"""One node: its guest, the channels to it, and the verdict on its kernel."""

import asyncio
import contextlib
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Awaitable, BinaryIO, Callable

from . import qemu
from .config import Config

# Drivers print harmless errors, so the log level is no guide.
COMPLAINT = re.compile(
    r"BUG[: ]|WARNING:|Oops|Kernel panic|UBSAN:|KASAN:|Call Trace:|general protection fault"
    r"|blocked for more than|detected stall|unreferenced object|lab: ")

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Node:
    def __init__(self, config: Config, scratch: Path, rank: int,
                 serve: Callable[["Node", list[str]], Awaitable[str]]) -> None:
        self.config, self.scratch, self.rank, self.serve = config, scratch, rank, serve
        self.name = f"node{rank}"
        self.boots = 0
        self.process: subprocess.Popen[bytes] | None = None
        self.channels: dict[str, Streams] = {}
        self.readers: list[asyncio.Task[None]] = []
        self.monitor_lock = asyncio.Lock()
        self.pulled: set[int] = set()
        self.ready = self.frozen = self.killed = self.clean = False
        self.status: int | None = None

    async def start(self) -> None:
        self.boots += 1
        self.ready = self.frozen = self.clean = False
        self.status = None
        self.channels = {}
        self.pulled = set()
        servers = [await self.listen(name) for name in (*qemu.CHANNELS, "qmp")]
        self.process = qemu.start(self.config, self.scratch, self.rank, self.boots)
        self.killed = False
        while len(self.channels) < len(servers) and self.running():
            await asyncio.sleep(0.02)
        for server in servers:
            server.close()
        if self.running():
            await self.monitor("qmp_capabilities")
            self.readers = [asyncio.create_task(job) for job in (
                self.relay("out", sys.stdout.buffer), self.relay("err", sys.stderr.buffer),
                self.answer("ctl"), self.answer("end"))]

    async def listen(self, name: str) -> asyncio.AbstractServer:
        def connected(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            self.channels[name] = (reader, writer)
        return await asyncio.start_unix_server(connected, self.scratch / f"{self.name}.{name}")

    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def kill(self) -> None:
        self.killed = True
        if self.process:
            self.process.kill()
            self.process.wait()

    async def monitor(self, command: str, **arguments: object) -> None:
        reader, writer = self.channels["qmp"]
        async with self.monitor_lock:
            writer.write(json.dumps({"execute": command, "arguments": arguments}).encode())
            while line := await reader.readline():
                reply = json.loads(line)
                if "error" in reply:
                    raise ValueError(reply["error"]["desc"])
                if "return" in reply:
                    return

    async def freeze(self, frozen: bool) -> None:
        # A stopped QEMU would push back on its senders' NICs. A real dead node drops frames.
        # The guest must not run meanwhile: a packet sent with no carrier kills rxe's queue pair.
        self.frozen = frozen
        if frozen:
            await self.monitor("stop")
        for rail in set(range(self.config.rails)) - self.pulled:
            await self.monitor("set_link", name=f"rail{rail}", up=not frozen)
        if not frozen:
            await self.monitor("cont")

    async def cable(self, rail: int, up: bool) -> None:
        await self.monitor("set_link", name=f"rail{rail}", up=up and not self.frozen)
        self.pulled = self.pulled - {rail} if up else self.pulled | {rail}

    async def relay(self, name: str, sink: BinaryIO) -> None:
        """Pass output on in whole lines, so that nodes do not interleave."""
        prefix = f"{self.name}: ".encode() if self.config.nodes > 1 else b""
        reader, rest = self.channels[name][0], b""
        with contextlib.suppress(ConnectionError):
            while data := await reader.read(1 << 16):
                *lines, rest = (rest + data).split(b"\n")
                sink.write(b"".join(prefix + line + b"\n" for line in lines))
                sink.flush()
            if rest:
                sink.write(prefix + rest + b"\n")

    async def answer(self, name: str) -> None:
        reader, writer = self.channels[name]
        with contextlib.suppress(ConnectionError):
            while line := await reader.readline():
                writer.write(f"{await self.serve(self, line.decode().split())}\n".encode())

    def log(self) -> str:
        path = self.scratch / f"{self.name}.log"
        return path.read_text(errors="replace") if path.exists() else ""

    def complaint(self) -> str:
        """The kernel log from the first complaint on, or nothing."""
        lines = self.log().splitlines()
        for number, line in enumerate(lines):
            if COMPLAINT.search(line):
                return "\n".join(lines[max(0, number - 3):number + 200])
        return ""
