# SPDX-License-Identifier: GPL-2.0
"""One side of one run, in a guest."""

import os
import select
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from programs import DEVICE

COUNTER = Path(f"/sys/class/infiniband/{DEVICE}/ports/1/hw_counters/sent_pkts")
TCP_LISTEN = "0A"


@dataclass(frozen=True)
class Outcome:
    status: int | None  # None if it had to be killed
    output: str
    errors: str
    packets: int  # that this node's RDMA device sent meanwhile

    def describe(self) -> str:
        how = "was killed" if self.status is None else f"exited with {self.status}"
        lines = (self.errors.strip() or self.output.strip()).splitlines()
        return " | ".join([how, *(" ".join(line.split()) for line in lines[-3:])])


def is_listening(port: int) -> bool:
    """Connecting to find out would use up the server's only accept."""
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return any(row[1].endswith(f":{port:04X}") and row[3] == TCP_LISTEN for row in sockets)


def contents(fd: int) -> str:
    return os.pread(fd, 1 << 20, 0).decode(errors="replace")


class Process:
    """Output goes to files, so that nothing of ours wakes up while the program runs."""

    def __init__(self, argv: list[str], env: dict[str, str]) -> None:
        self.packets_before = int(COUNTER.read_text())
        self.output = tempfile.TemporaryFile(dir="/dev/shm")
        self.errors = tempfile.TemporaryFile(dir="/dev/shm")
        self.child = subprocess.Popen(argv, env=os.environ | env, stdin=subprocess.DEVNULL,
                                      stdout=self.output, stderr=self.errors)

    def is_ready(self, port: int, greeting: str) -> bool:
        if port:
            return is_listening(port)
        return greeting in contents(self.output.fileno())

    def await_ready(self, port: int, greeting: str, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not self.is_ready(port, greeting):
            if self.child.poll() is not None or time.monotonic() > deadline:
                return False
            time.sleep(0.05)
        return True

    def await_exit(self, seconds: float) -> int | None:
        # Popen.wait() with a timeout polls, on the one CPU that is being measured.
        if self.child.poll() is None:
            pidfd = os.pidfd_open(self.child.pid)
            select.select([pidfd], [], [], seconds)
            os.close(pidfd)
        return self.child.poll()

    def finish(self, seconds: float) -> Outcome:
        status = self.await_exit(seconds)
        self.child.kill()
        self.child.wait()
        with self.output, self.errors:
            return Outcome(status, contents(self.output.fileno()), contents(self.errors.fileno()),
                           int(COUNTER.read_text()) - self.packets_before)
