"""Turns measurements into lines of docs/performance.md."""

import math
import os
import platform
import re
from importlib.metadata import version
from pathlib import Path
from statistics import median

from rows import Row
from workers import Side

HEADER = ["Row", "Work", "facerec", "Fastest peer", "Ratio (range)", "Target", "Peak MB", "Accuracy"]
PEERS = "onnxruntime", "openvino", "opencv-contrib-python-headless", "scikit-learn", "scikit-image", "faiss-cpu", "numpy"


def figure(value: float) -> str:
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}"


def duration(side: Side) -> str:
    seconds = median(side.times)
    scale, unit = next(pair for pair in ((1, "s"), (1e3, "ms"), (1e6, "µs")) if seconds * pair[0] >= 1 or pair[0] == 1e6)
    return f"{figure(seconds * scale)} {unit}"


def line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def describe(row: Row) -> tuple[str, float]:
    """Return a row's line, and its ratio as a share of its target."""
    ours, peer = row.ours, min(row.peers, key=lambda side: median(side.times))
    ratios = [theirs / mine for mine, theirs in zip(ours.times, peer.times, strict=True)]
    ratio = median(ratios)
    spread = f"{figure(min(ratios))}–{figure(max(ratios))}" if len(ratios) > 1 else "one round"
    target = "" if row.target is None else f"{row.target:g}x" + (", **missed**" if ratio < row.target else "")
    work = row.work + (f": {median(ours.times) / median(row.part_of.times):.0%} of the library's time" if row.part_of else "")
    memory = f"{ours.peak / 1e6:.0f} / {peer.peak / 1e6:.0f}"
    accuracy = f"{row.judge(ours)} / {row.judge(peer)}" if row.judge else ""
    cells = [row.name, work, duration(ours), f"{peer.name}: {duration(peer)}", f"**{figure(ratio)}x** ({spread})", target, memory, accuracy]
    return line(cells), ratio / row.target if row.target else math.inf


def hardware() -> str:
    info = dict(re.findall(r"^(.*?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    name = info.get("model name") or info.get("Model") or "unknown processor"
    if "cpu family" in info:
        name += f" (family {info['cpu family']}, model {info['model']})"
    peers = ", ".join(f"{package} {version(package)}" for package in PEERS)
    return f"{name}, {len(os.sched_getaffinity(0))} cores, Linux on {platform.machine()}. Python {platform.python_version()}, {peers}."


def replace(page: str, name: str, text: str) -> str:
    start = f"<!-- {name} -->\n"
    before, rest = page.split(start)
    return before + start + text + "\n" + rest[rest.index("<!-- end -->") :]


def rewrite(path: Path, order: list[str], lines: dict[str, str], **paragraphs: str) -> None:
    """Put new lines into the page's table, which keeps those of rows that were not measured."""
    page = path.read_text()
    lines = {old.split(" | ")[0][2:]: old for old in page.splitlines() if old.startswith("| ")} | lines
    table = [line(HEADER), line(["---"] * len(HEADER)), *(lines[name] for name in order if name in lines)]
    for name, text in (paragraphs | {"table": "\n".join(table)}).items():
        page = replace(page, name, text) if text else page
    path.write_text(page)
