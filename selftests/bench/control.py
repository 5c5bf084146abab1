# SPDX-License-Identifier: GPL-2.0
"""Running both sides of a job. With two nodes, node 1 tells node 0 over TCP what to serve."""

import json
import socket
import subprocess
from abc import ABC, abstractmethod
from dataclasses import asdict
from typing import Any

from process import Outcome, Process
from programs import SERVER, Job

PORT = 19601
TIMEOUT_S = 30
# How long the server of a failed client gets to say what went wrong.
GRACE_S = 0.5


class Failed(Exception):
    """A run gave no figure."""


class Hung(Failed):
    """And it used up its timeout."""


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.connection = connection
        self.lines = connection.makefile()

    def send(self, value: object) -> None:
        self.connection.sendall(json.dumps(value).encode() + b"\n")

    def receive(self) -> Any:
        line = self.lines.readline()
        if not line:
            raise ConnectionError("the other node has gone")
        return json.loads(line)


def barrier() -> None:
    subprocess.run(["vmctl", "barrier"], check=True)


def serve() -> None:
    with socket.create_server((SERVER, PORT)) as listener:
        barrier()
        channel = Channel(listener.accept()[0])
    while (request := channel.receive()) is not None:
        job = Job(**request)
        server = Process(job.server, job.env)
        channel.send(server.await_ready(job, TIMEOUT_S))
        channel.send(asdict(server.finish(channel.receive())))


class Runner(ABC):
    @abstractmethod
    def start_server(self, job: Job) -> bool:
        """Whether it got as far as listening."""

    @abstractmethod
    def finish_server(self, seconds: float) -> Outcome:
        """Kills it if it takes longer."""

    def close(self) -> None:
        """After the last run."""

    def run(self, job: Job) -> tuple[str, int]:
        """The client's output, and the RDMA packets that were sent meanwhile."""
        if not self.start_server(job):
            server = self.finish_server(0)
            kind = Hung if server.status is None else Failed
            raise kind(f"the server never listened, and {server.describe()}")
        client = Process(job.client, job.env).finish(TIMEOUT_S)
        server = self.finish_server(TIMEOUT_S if client.status == 0 else GRACE_S)
        if client.status == 0 and server.status == 0:
            return client.output, client.packets + server.packets
        culprit = server if client.status == 0 else client
        kind = Hung if culprit.status is None else Failed
        raise kind(f"the client {client.describe()}; the server {server.describe()}")


class TwoNodes(Runner):
    def __init__(self) -> None:
        barrier()
        self.channel = Channel(socket.create_connection((SERVER, PORT)))

    def start_server(self, job: Job) -> bool:
        self.channel.send(asdict(job))
        return bool(self.channel.receive())

    def finish_server(self, seconds: float) -> Outcome:
        self.channel.send(seconds)
        return Outcome(**self.channel.receive())

    def close(self) -> None:
        self.channel.send(None)


class OneNode(Runner):
    def start_server(self, job: Job) -> bool:
        self.server = Process(job.server, job.env)
        return self.server.await_ready(job, TIMEOUT_S)

    def finish_server(self, seconds: float) -> Outcome:
        return self.server.finish(seconds)
