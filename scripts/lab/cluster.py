# SPDX-License-Identifier: MIT
"""Run the nodes together, serve their requests, and judge the run."""

import asyncio
import contextlib
import sys
from pathlib import Path
from typing import Callable

from .config import Config
from .image import make_initramfs
from .node import Node
from .switch import Switch

USAGE = ("usage: vmctl barrier | kill|freeze|thaw|restart NODE | freeze NODE MS"
         " | cable NODE RAIL up|down")


async def until(condition: Callable[[], bool]) -> None:
    while not condition():
        await asyncio.sleep(0.05)


class Cluster:
    def __init__(self, config: Config, scratch: Path) -> None:
        self.config, self.scratch = config, scratch
        self.nodes = [Node(config, scratch, rank, self.serve) for rank in range(config.nodes)]
        self.at_barrier: set[Node] = set()
        self.problems: list[str] = []

    def live(self) -> list[Node]:
        return [node for node in self.nodes if not node.killed]

    def busy(self) -> list[Node]:
        return [node for node in self.live() if node.status is None]

    async def barrier(self, node: Node) -> None:
        self.at_barrier.add(node)
        while node in self.at_barrier:
            if self.at_barrier.issuperset(self.busy()):
                self.at_barrier.clear()
            else:
                await asyncio.sleep(0.01)

    def find(self, name: str) -> Node:
        for node in self.nodes:
            if node.name == name:
                return node
        raise ValueError(f"there is no {name}")

    async def act(self, words: list[str]) -> None:
        match words:
            case ["kill", name]:
                self.find(name).kill()
            case ["freeze" | "thaw" as verb, name]:
                await self.find(name).freeze(verb == "freeze")
            case ["freeze", name, ms] if ms.isdecimal():
                await self.find(name).freeze(True)
                await asyncio.sleep(int(ms) / 1000)
                await self.find(name).freeze(False)
            case ["restart", name]:
                node = self.find(name)
                node.kill()
                await node.start()
                await until(lambda: node.ready)
            case ["cable", name, rail, "up" | "down" as state]:
                await self.find(name).cable(int(rail), state == "up")
            case _:
                raise ValueError(USAGE)

    async def serve(self, node: Node, words: list[str]) -> str:
        """Answer a line from a guest: the first three kinds come from its init."""
        try:
            match words:
                case ["ready"]:
                    node.ready = True
                    await until(lambda: all(other.ready for other in self.live()))
                case ["exit", status]:
                    node.status = int(status)
                    await until(lambda: not self.busy())
                case ["clean"]:
                    node.clean = True
                case ["barrier"]:
                    await self.barrier(node)
                case _:
                    await self.act(words)
        except (ValueError, ConnectionError) as error:
            return str(error)
        return "ok"

    async def supervise(self) -> None:
        if self.config.nodes > 2:
            for rail in range(self.config.rails):
                await Switch().listen(self.scratch / f"rail{rail}")
        for node in self.nodes:
            await node.start()
        while any(node.running() for node in self.nodes):
            if any(not node.running() and node.status is None for node in self.live()):
                break
            # Nobody is left to thaw them.
            if all(node.frozen for node in self.busy()):
                for node in self.live():
                    if node.frozen:
                        await node.freeze(False)
            await asyncio.sleep(0.1)

    async def finish(self) -> None:
        for node in self.live():
            if not node.running() and not node.clean:
                self.problems.append(f"{node.name} stopped unexpectedly:\n{node.log()[-2000:]}")
        for node in self.nodes:
            node.kill()
        readers = [task for node in self.nodes for task in node.readers[:2]]
        await asyncio.gather(*readers)

    async def main(self) -> None:
        try:
            await asyncio.wait_for(self.supervise(), self.config.timeout or None)
        except asyncio.TimeoutError:
            hung = self.busy() or [node for node in self.live() if node.running()]
            self.problems.append(f"{', '.join(node.name for node in hung)} did not finish "
                                 f"within {self.config.timeout} s")
        await self.finish()

    def verdict(self) -> int:
        for node in self.nodes:
            if complaint := node.complaint():
                self.problems.append(f"{node.name}'s kernel complained:\n{complaint}")
            if node.status:
                print(f"vm: the command on {node.name} exited with {node.status}", file=sys.stderr)
        for problem in self.problems:
            print(f"vm: {problem}", file=sys.stderr)
        return max(int(bool(self.problems)), *(node.status or 0 for node in self.nodes))

    def run(self) -> int:
        make_initramfs(self.config, self.scratch)
        try:
            asyncio.run(self.main())
        finally:
            for node in self.nodes:
                node.kill()
                if self.config.logs:
                    with contextlib.suppress(OSError):
                        (self.config.logs / f"{node.name}.log").write_text(node.log())
        return self.verdict()
