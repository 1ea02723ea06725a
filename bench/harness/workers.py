"""Where things are, and the processes that do the timed work."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
WORK = HERE.parents[1] / "out/bench"
FACEREC, DRIVER = WORK / "facerec", WORK / "driver"
SHARED = Path(os.environ.get("FACEREC_TEST_DATA", "")).resolve()

# Every peer gets one thread and the kernels that it would choose itself. No setting of the user's reaches facerec.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("FACEREC_", "OPENBLAS_", "GOMAXPROCS"))}
ENVIRONMENT |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
ENVIRONMENT |= {"XDG_DATA_HOME": str(WORK), "OPENCV_LOG_LEVEL": "ERROR"}

Answers = list[list[Any]]
# Paths are made when they are first spelt out, so a command is a function until it is needed.
Command = Callable[[], list[str]]


def driver(kind: str, **settings: object) -> Command:
    return lambda: [str(DRIVER), kind, json.dumps(settings, default=spell)]


def peer(job: str, once: bool = False, **settings: object) -> Command:
    return lambda: [sys.executable, str(HERE / "peer.py"), job, json.dumps(settings, default=spell)] + ["once"] * once


def facerec(*arguments: object) -> Command:
    return lambda: [str(FACEREC), *(a if isinstance(a, str) else spell(a) for a in arguments)]


def spell(value: Any) -> Any:
    return value() if callable(value) else os.fspath(value)


def run(command: Command) -> str:
    done = subprocess.run(command(), env=ENVIRONMENT, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode:
        raise ChildProcessError(f"{' '.join(done.args)}:\n{done.stderr}")
    return done.stdout


@dataclass(eq=False)
class Side:
    """One program at one job. Times are seconds for each of the `units` that a round works through."""

    name: str
    command: Command
    units: int = 1
    threads: int = 1
    times: list[float] = field(default_factory=list)
    peak: int = 0
    answered: Answers | None = None

    @contextmanager
    def started(self, clock: str = "seconds") -> Iterator[Callable[[], float]]:
        """Start the worker, held to its share of the cores, and yield a function that runs a round."""
        cores = sorted(os.sched_getaffinity(0))[-self.threads :]
        pinned = ["taskset", "--cpu-list", ",".join(map(str, cores)), *self.command()]
        with subprocess.Popen(pinned, env=ENVIRONMENT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as worker:
            assert worker.stdin and worker.stdout
            requests, replies = worker.stdin, open(worker.stdout.fileno(), closefd=False)  # noqa: SIM115

            def one_round() -> float:
                requests.write(b"\n")
                if not (line := replies.readline()):
                    raise ChildProcessError(f"{self.name} failed")
                reply = json.loads(line)
                self.peak = self.peak or reply["peak"]
                if self.answered is None:
                    self.answered = reply.get("answers") or []
                return float(reply[clock])

            yield one_round

    def answers(self) -> Answers:
        if self.answered is None:
            with self.started() as one_round:
                one_round()
        return self.answered or []
