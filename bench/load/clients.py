"""Compare `facerec serve` under 64 clients with `facerec identify`, on the same pictures.

Usage: clients.py FACEREC MODEL PEOPLE   (PEOPLE has a folder of JPEG photos for each person; Linux only)
"""

import asyncio
import json
import os
import re
import resource
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

CLIENTS, PICTURES, ROUNDS = 64, 512, 5
KEY = secrets.token_hex()


async def ask(port: int, pictures: list[bytes]) -> list[dict[str, object]]:
    answers: list[dict[str, object]] = [{}] * len(pictures)

    async def client(queue: Iterator[tuple[int, bytes]]) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for i, picture in queue:
            head = f"POST /api/identify HTTP/1.1\r\nHost: localhost\r\nX-API-Key: {KEY}\r\nContent-Length: {len(picture)}\r\n\r\n"
            writer.write(head.encode() + picture)
            length = (await reader.readuntil(b"\r\n\r\n")).partition(b"Content-Length:")[2].split()[0]
            answers[i] = json.loads(await reader.readexactly(int(length)))
        writer.close()

    queue = enumerate(pictures)
    await asyncio.gather(*(client(queue) for _ in range(CLIENTS)))
    return answers


def processor_time(pid: int) -> float:
    """Of a running process and of the children that have ended, in seconds."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    ticks = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return ended.ru_utime + ended.ru_stime + sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def compare(facerec: str, paths: list[Path], port: int, pid: int) -> None:
    pictures = [path.read_bytes() for path in paths]
    by_clock, by_processor, wrong = [], [], 0
    for _ in range(ROUNDS):
        start = time.perf_counter(), processor_time(pid)
        lines = subprocess.check_output([facerec, "identify", "--json", *paths]).splitlines()
        middle = time.perf_counter(), processor_time(pid)
        answers = asyncio.run(ask(port, pictures))
        end = time.perf_counter(), processor_time(pid)
        wrong += sum(json.loads(line) != {"source": str(path), **answer} for line, path, answer in zip(lines, paths, answers, strict=True))
        by_clock.append((middle[0] - start[0]) / (end[0] - middle[0]))
        by_processor.append((middle[1] - start[1]) / (end[1] - middle[1]))
        peak = int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
        print(f"identify {len(paths) / (middle[0] - start[0]):.0f}/s, serve {len(paths) / (end[0] - middle[0]):.0f}/s in {peak:.0f} MB", flush=True)
    print(f"serve has {statistics.median(by_clock):.0%} of the throughput, or {statistics.median(by_processor):.0%} by processor time")
    print(f"{wrong} of {ROUNDS * len(paths)} answers differ")
    sys.exit(wrong > 0)


def main(facerec: str, model: str, people: Path, folder: Path) -> None:
    os.environ.update(FACEREC_MODEL=model, FACEREC_GALLERY=str(folder / "gallery.db"), FACEREC_API_KEY=KEY)
    paths = sorted(people.glob("*/*.jpg"))[:PICTURES]
    for person in sorted({path.parent for path in paths})[:20:2]:
        subprocess.run([facerec, "enroll", person.name, min(person.glob("*.jpg"))], capture_output=True, check=False)
    with subprocess.Popen([facerec, "serve", "--listen", "127.0.0.1:0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            port = next(int(found[1]) for line in server.stderr or () if (found := re.search(r"listening on .*:(\d+)", line)))
            compare(facerec, (paths * PICTURES)[:PICTURES], port, server.pid)
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], sys.argv[2], Path(sys.argv[3]), Path(scratch))
