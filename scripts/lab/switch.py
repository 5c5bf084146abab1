# SPDX-License-Identifier: MIT
"""A learning Ethernet switch for QEMU's stream sockets.

Each port has a queue of its own, so a frozen guest stalls nobody else.
"""

import asyncio
from pathlib import Path

QUEUE_LIMIT = 16 << 20


class Switch:
    def __init__(self) -> None:
        self.ports: set[asyncio.StreamWriter] = set()
        self.learned: dict[bytes, asyncio.StreamWriter] = {}

    async def listen(self, path: Path) -> asyncio.AbstractServer:
        return await asyncio.start_unix_server(self.serve, path, limit=1 << 20)

    async def serve(self, reader: asyncio.StreamReader, port: asyncio.StreamWriter) -> None:
        self.ports.add(port)
        try:
            while True:
                length = await reader.readexactly(4)
                self.forward(port, length, await reader.readexactly(int.from_bytes(length, "big")))
        except (asyncio.IncompleteReadError, ConnectionError):
            pass
        finally:
            self.ports.remove(port)
            port.close()

    def forward(self, source: asyncio.StreamWriter, length: bytes, frame: bytes) -> None:
        self.learned[frame[6:12]] = source
        known = self.learned.get(frame[:6])
        for port in [known] if known and known in self.ports else self.ports - {source}:
            if not port.is_closing() and port.transport.get_write_buffer_size() < QUEUE_LIMIT:
                port.write(length + frame)
