"""Time the gallery commands at 10,000 and 100,000 people, as whole processes.

Usage: gallery.py FACEREC MODEL PHOTO   (needs numpy)
"""

import base64
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

REPEATS = 5


def measure(command: list[str]) -> tuple[float, float, float]:
    """Return milliseconds by the clock and of processor time, and peak megabytes."""
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    _, status, usage = os.wait4(process.pid, 0)
    elapsed = time.perf_counter() - began
    complaint = process.communicate()[1]
    if status:
        sys.exit(complaint)
    return 1000 * elapsed, 1000 * (usage.ru_utime + usage.ru_stime), usage.ru_maxrss * 1024 / 1e6


def write_export(path: Path, head: str, people: int) -> None:
    random, dim = np.random.default_rng(1), json.loads(head)["dim"]
    with path.open("w") as export:
        print(head, file=export)
        for i in range(people):
            template = random.standard_normal(dim)
            encoded = base64.b64encode((template / np.linalg.norm(template)).astype("<f4").tobytes()).decode()
            print(json.dumps({"name": f"Person {i}", "template": encoded}), file=export)
        print(json.dumps({"people": people}), file=export)


def main(facerec: str, model: str, photo: str, folder: Path) -> None:
    gallery, export = folder / "gallery.db", folder / "people.jsonl"
    os.environ.update(FACEREC_MODEL=model, FACEREC_GALLERY=str(gallery), FACEREC_PASSPHRASE="a passphrase")
    steps = {
        "import": ["gallery", "import", str(export)],
        "identify": ["identify", photo],
        "enroll": ["enroll", "ada", photo],
        "remove": ["gallery", "remove", "ada"],
        "list": ["gallery", "list"],
        "export": ["gallery", "export"],
    }
    measure([facerec, *steps["enroll"]])
    head = subprocess.check_output([facerec, "gallery", "export", "--plain"], stderr=subprocess.DEVNULL, text=True).splitlines()[0]
    print(f"{'people':>7} {'command':9} {'ms':>6} {'CPU ms':>6} {'MB':>4}   (the least time and the most memory of {REPEATS} runs)")
    for people in 1, 10_000, 100_000:
        write_export(export, head, people)
        runs = []
        for _ in range(REPEATS):
            gallery.unlink()
            runs.append([measure([facerec, *step]) for step in steps.values()])
        for name, least, most in zip(steps, np.min(runs, 0), np.max(runs, 0), strict=True):
            print(f"{people:7} {name:9} {least[0]:6.0f} {least[1]:6.0f} {most[2]:4.0f}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], sys.argv[2], sys.argv[3], Path(scratch))
