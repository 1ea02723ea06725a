"""Time facerec beside its peers. `make bench` runs this, and docs/performance.md gives the method."""

import argparse
import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack

from workers import ENVIRONMENT, HERE, SHARED, Side, driver

if not (SHARED / "data").is_dir():
    sys.exit("bench: FACEREC_TEST_DATA must name the folder that docs/performance.md describes")

import inputs
import numpy as np
import report
import rows
from peer_arrays import load

PAGE = HERE.parents[1] / "docs/performance.md"
AGREEMENT, LEAST_COSINE = "agreement", 0.995


def sides_of(group: list[rows.Row]) -> list[Side]:
    return list(dict.fromkeys(side for row in group for side in (row.ours, *row.peers, row.part_of) if side))


def measure(sides: list[Side], seconds: float, clock: str) -> None:
    """Run the sides in turn, round after round, so that a change in the machine's speed meets them all."""
    with ExitStack() as workers:
        rounds = {side: workers.enter_context(side.started(clock)) for side in sides}
        first = {side: one_round() for side, one_round in rounds.items()}
        length = sum(first.values())
        # The first round warms caches up. It counts only where it is too long for that to matter.
        if length > seconds:
            for side in sides:
                side.times.append(first[side] / side.units)
        count = min(2, int(6 * seconds / length)) if length > seconds else min(21, max(3, int(seconds / length)))
        for i in range(count):
            for side in sides if i % 2 else reversed(sides):
                side.times.append(rounds[side]() / side.units)


def agreement() -> tuple[str, bool]:
    """Compare facerec's embedding of every LFW picture with ONNX Runtime's of the same crop."""
    exact, folder, cosines = load("onnxruntime", os.fspath(inputs.mobilefacenet)), inputs.DATA / "lfw", []
    with subprocess.Popen(driver("crops", model=inputs.door, input=folder)(), env=ENVIRONMENT, stdout=subprocess.PIPE) as crops:
        assert crops.stdout
        while record := crops.stdout.read(4 * (3 * 112 * 112 + 128)):
            values = np.frombuffer(record, np.float32)
            theirs = exact(values[:-128].reshape(1, 3, 112, 112))[0].ravel()
            cosines.append(theirs @ values[-128:] / np.linalg.norm(theirs))
    if crops.returncode:
        raise ChildProcessError("the driver failed on LFW")
    met = bool(np.min(cosines) >= LEAST_COSINE)
    return (
        f"A face was found in {len(cosines):,} of {len(list(folder.glob('*/*'))):,} LFW pictures. The cosine between facerec's "
        f"embedding and ONNX Runtime's in float32 is {np.mean(cosines):.4f} on average and {np.min(cosines):.4f} at worst, "
        f"against a target of {LEAST_COSINE}{'' if met else ', **missed**'}."
    ), met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a regular expression for the names of the rows to run")
    parser.add_argument("--list", action="store_true", help="print the rows' names")
    parser.add_argument("--prepare", action="store_true", help="make the inputs, and time nothing")
    parser.add_argument("--write", action="store_true", help="put the chosen rows into the page, as a full run does")
    parser.add_argument("--seconds", type=float, default=3, help="about how long to repeat each group of rows (default 3)")
    parser.add_argument("--cpu", action="store_true", help="on a busy machine: count processor time, and skip the rows for two threads")
    options, started, every = parser.parse_args(), time.monotonic(), rows.groups()
    order = [row.name for group in every for row in group]
    names = [name for name in (*order, AGREEMENT) if re.search(options.only, name)]
    if not names:
        parser.error(f"no row's name matches {options.only}; --list prints them")
    if options.list:
        print("\n".join(names))
        return 0
    inputs.forget_older_binaries()
    chosen = [
        kept for group in every if (kept := [row for row in group if row.name in names and (row.ours.threads == 1 or not options.cpu)])
    ]
    if options.prepare:
        for side in sides_of([row for group in chosen for row in group]):
            side.command()
        return 0

    hardware = report.hardware() + (" The machine was busy, so these are processor times." if options.cpu else "")
    print(hardware, report.line(report.HEADER), sep="\n", flush=True)
    lines, reached, failed, cosines = {}, {}, [], ""
    for group in chosen:
        try:
            measure(sides_of(group), options.seconds, "cpu" if options.cpu else "seconds")
            for row in group:
                lines[row.name], reached[row.name] = report.describe(row)
                print(lines[row.name], flush=True)
        except (ChildProcessError, BrokenPipeError) as error:
            failed += [row.name for row in group]
            print(f"bench: {group[0].name}: {error}", file=sys.stderr)
    if AGREEMENT in names:
        cosines, met = agreement()
        failed += [] if met else [AGREEMENT]
        print(cosines)
    if options.write or not options.only:
        report.rewrite(PAGE, [name for name in order if name not in failed], lines, hardware=hardware, agreement=cosines)
    missed = sorted((name for name in reached if reached[name] < 1), key=lambda name: reached[name])
    print(f"Took {time.monotonic() - started:.0f} s. Below target, worst first: {', '.join(missed) or 'none'}.")
    if failed:
        print("bench: failed:", ", ".join(failed), file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
