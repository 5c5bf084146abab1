# SPDX-License-Identifier: GPL-2.0
"""The programs that get measured: how to start each, and how to read its figure."""

import json
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path

DEVICE = "rxe0"
SERVER = "10.77.0.1"
CLIENT = "10.77.0.2"
LOOPBACK = "127.0.0.1"
SECONDS = 1.0
TOP = Path(__file__).resolve().parents[2]
BUILD = TOP / "build"

BANDWIDTH, RATE, LATENCY = "MiB/s", "ops/s", "us"
# Of its rate alone, what a stream must keep beside a ping-pong
LEAST_SHARE = 0.8

# What a run says besides its figure
Details = dict[str, float]


@dataclass(frozen=True)
class Job:
    """One run. Its client starts once the server listens on `port`, or has said `greeting`."""

    server: list[str]
    client: list[str]
    env: dict[str, str] = field(default_factory=dict)
    port: int = 0
    greeting: str = ""
    ready: str = ""  # see Program.resident()


class Program(ABC):
    @property
    @abstractmethod
    def name(self) -> str:
        """With the options that set this variant apart."""

    @abstractmethod
    def job(self, operations: int) -> Job:
        """A run of about this many operations."""

    @abstractmethod
    def figure(self, output: str, unit: str) -> float:
        """From the client's output. Raises ValueError if it has none."""

    def details(self, output: str) -> Details:
        """From the same output, once it has given a figure."""
        return {}

    def resident(self) -> Job | None:
        """What its runs need to be up. That client says `ready`, and then stays."""
        return None


def numbers(output: str, count: int, separator: str | None = None) -> list[float]:
    """The last line that is exactly `count` numbers."""
    for line in reversed(output.splitlines()):
        try:
            values = [float(word) for word in line.split(separator)]
        except ValueError:
            continue
        if len(values) == count:
            return values
    raise ValueError(f"no line of {count} numbers")


@dataclass(frozen=True)
class Weft(Program):
    row: str
    local: bool

    @property
    def name(self) -> str:
        return "weft"

    def options(self) -> list[str]:
        return ["--seconds", f"{SECONDS:g}"]

    def job(self, operations: int) -> Job:
        # It goes by the clock, and its client waits for the server.
        host = "localhost" if self.local else SERVER
        return Job(["weft", "bench", "--listen", "bench"],
                   ["weft", "bench", "--json", *self.options(), f"{host}:bench", self.row])

    def figure(self, output: str, unit: str) -> float:
        for result in json.loads(output):
            if (result["name"], result["unit"]) == (self.row, unit):
                return float(result["value"])
        raise ValueError(f"no {self.row} in {unit}")


@dataclass(frozen=True)
class WeftPingPong(Weft):
    size: int
    seconds: float

    def options(self) -> list[str]:
        return ["--seconds", f"{self.seconds:g}", "--size", str(self.size)]


@dataclass(frozen=True)
class WeftAllreduce(Weft):
    size: int
    overlap: bool

    def job(self, operations: int) -> Job:
        argv = ["weft", "bench", self.row, "--json", "--size", str(self.size),
                "--iters", str(operations), *["--overlap"] * self.overlap]
        # Only rank 0 prints.
        return Job(["env", "RANK=1", *argv], ["env", "RANK=0", *argv], env={"MASTER_ADDR": CLIENT})


@dataclass(frozen=True)
class Perftest(Program):
    program: str
    options: str

    PORT = 18515
    LEAST_ITERATIONS = 5

    @property
    def name(self) -> str:
        return f"{self.program} {self.options}".strip()

    def option(self, flag: str) -> int:
        words = self.options.split()
        return int(words[words.index(flag) + 1]) if flag in words else 1

    def iterations(self, operations: int) -> int:
        """Of each queue pair, in whole post lists and whole groups of completions."""
        step = math.lcm(self.option("-l"), self.option("-Q"))
        wanted = max(operations / self.option("-q"), self.LEAST_ITERATIONS)
        return step * math.ceil(wanted / step)

    def job(self, operations: int) -> Job:
        # The default ACK timeout, 67 ms, sets off retransmit storms under emulation.
        argv = [self.program, "-d", DEVICE, "-x", "1", "-F", "-u", "18", "-p", str(self.PORT),
                "-n", str(self.iterations(operations)), *self.options.split()]
        if self.program.endswith("_bw"):
            # Finding the peak takes time quadratic in the iterations.
            argv.append("-N")
        return Job(argv, [*argv, SERVER], port=self.PORT)

    def figure(self, output: str, unit: str) -> float:
        if unit == LATENCY:
            # t_typical: the median, and for ib_send_lat half of a round trip.
            return numbers(output, 9)[4]
        # The clock stops at the last ACK, so all has been received. Its MB is a MiB.
        _, _, _, mebibytes, millions = numbers(output, 5)
        return mebibytes if unit == BANDWIDTH else millions * 1e6


@dataclass(frozen=True)
class Ucx(Program):
    options: str
    settings: str = ""  # NAME=VALUE..., each without its UCX_

    PORT = 13337
    HOST = SERVER
    ENV = {
        "UCX_TLS": "rc_verbs,ud_verbs,self",
        "UCX_NET_DEVICES": f"{DEVICE}:1",
        "UCX_UD_VERBS_ETH_DGID_CHECK": "n",
    }

    @property
    def name(self) -> str:
        return f"{self.settings} ucx_perftest {self.options}".strip()

    def job(self, operations: int) -> Job:
        argv = ["ucx_perftest", "-p", str(self.PORT)]
        sizes = ["-n", str(operations), "-w", str(max(operations // 10, 1))]
        env = dict(f"UCX_{setting}".split("=") for setting in self.settings.split())
        return Job(argv, [*argv, self.HOST, "-f", "-v", *sizes, *self.options.split()],
                   env=self.ENV | env, port=self.PORT)

    def figure(self, output: str, unit: str) -> float:
        # The median of half a round trip; or an overall rate, which includes a last flush.
        return numbers(output, 8, ",")[{LATENCY: 1, BANDWIDTH: 5, RATE: 7}[unit]]


@dataclass(frozen=True)
class LocalUcx(Ucx):
    HOST = LOOPBACK
    ENV = {"UCX_TLS": "posix,cma,self"}


@dataclass(frozen=True)
class CmConnect(Program):
    # They all stay open, and must be closed again.
    MOST_CONNECTIONS = 400

    @property
    def name(self) -> str:
        return "librdmacm"

    def job(self, operations: int) -> Job:
        argv = [str(BUILD / "bench/cm_connect"), str(min(operations, self.MOST_CONNECTIONS) + 1)]
        return Job(argv, [*argv, SERVER], greeting="listening")

    def figure(self, output: str, unit: str) -> float:
        return numbers(output, 1)[0]


@dataclass(frozen=True)
class Urgent(Program):
    """A ping-pong beside a stream: see urgent.c."""

    transport: str
    options: str = ""

    @property
    def name(self) -> str:
        return f"urgent_{self.transport} {self.options}".strip()

    def job(self, operations: int) -> Job:
        # It takes the same number of pings on either side.
        argv = [str(BUILD / f"bench/urgent_{self.transport}"), *self.options.split()]
        return Job(argv, [*argv, SERVER], greeting="listening")

    def figure(self, output: str, unit: str) -> float:
        return self.details(output)["p99_us"]

    def details(self, output: str) -> Details:
        return dict(json.loads(output))


def ask_both(fifos: str, request: str) -> Job:
    """A run of two ranks that are up already."""
    argv = ["sh", "-c", 'echo "$0" >"$1.request" && read -r us <"$1.reply" && echo "$us"', request]
    return Job([*argv, f"{fifos}.1"], [*argv, f"{fifos}.0"])


@dataclass(frozen=True)
class Mpi(Program):
    """Rounds of a job that stays up, asleep in between: see interop/mpi/allreduce.c."""

    size: int
    overlap: bool
    algorithm: str
    yields: bool  # the CPU, while it polls

    TRANSPORT = "UCX"
    MCA = {"pml": "ucx", "btl": "self", "pml_ucx_tls": "any", "pml_ucx_devices": "any"}
    ENV = Ucx.ENV
    AGENT_PORT = 19602
    # Open MPI's numbers, for the blocking call and for the other
    ALGORITHMS = {"default": (0, 0), "recursive_doubling": (3, 4), "ring": (4, 1)}

    @property
    def name(self) -> str:
        return f"Open MPI, {self.TRANSPORT}, {self.algorithm}" + ", yielding" * self.yields

    @property
    def fifos(self) -> str:
        return f"/run/mpi-{self.TRANSPORT}-{self.yields:d}"

    def resident(self) -> Job:
        scripts = TOP / "selftests/interop/mpi"
        mca = self.MCA | {"coll_tuned_use_dynamic_rules": "1",
                          "mpi_yield_when_idle": f"{self.yields:d}"}
        return Job([str(scripts / "agent"), "--listen", SERVER],
                   [str(scripts / "launch"), "--host", f"{CLIENT},{SERVER}",
                    *(word for pair in mca.items() for word in ("--mca", *pair)),
                    *(word for name in self.ENV for word in ("-x", name)),
                    str(BUILD / "selftests/mpi/allreduce"), self.fifos],
                   env=self.ENV, port=self.AGENT_PORT, ready="awaiting requests")

    def job(self, operations: int) -> Job:
        algorithm = self.ALGORITHMS[self.algorithm][self.overlap]
        return ask_both(self.fifos, f"{self.size} {operations} {algorithm} {self.overlap:d}")

    def figure(self, output: str, unit: str) -> float:
        return numbers(output, 1)[0]


@dataclass(frozen=True)
class TcpMpi(Mpi):
    TRANSPORT = "TCP"
    MCA = {"pml": "ob1", "btl": "tcp,self"}
    ENV = {}


@dataclass(frozen=True)
class Torch(Program):
    """See ddp.py."""

    backend: str
    size: int

    FIFOS = "/run/torch"

    @property
    def name(self) -> str:
        return self.backend

    def resident(self) -> Job:
        return Job(["sleep", "inf"],
                   ["/usr/bin/python3", "-B", str(TOP / "selftests/bench/ddp.py"), self.FIFOS],
                   env={"GLOO_SOCKET_IFNAME": "lo"}, ready="awaiting requests")

    def job(self, operations: int) -> Job:
        return ask_both(self.FIFOS, f"{self.backend} {self.size} {operations}")

    def figure(self, output: str, unit: str) -> float:
        return numbers(output, 1)[0]


@dataclass(frozen=True)
class Reduce(Program):
    loop: str

    @property
    def name(self) -> str:
        return f"{self.loop} loop"

    def job(self, operations: int) -> Job:
        return Job([], [str(BUILD / "selftests/bench/reduce"), self.loop])

    def figure(self, output: str, unit: str) -> float:
        return numbers(output, 1)[0]
