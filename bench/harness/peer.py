"""Run a peer's job, in the protocol of bench/driver: `peer.py MODULE.FUNCTION SETTINGS [once]`.

The function takes the settings, prepares, and returns the round to time, which answers with a list for each
input. With `once`, the round runs once and its answers are printed as facerec prints labels.
Each job imports only what it needs, so that no peer pays for another's start-up or memory.
"""

import importlib
import json
import sys
import time


def peak() -> int:
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) << 10 for line in status if line.startswith("VmHWM:"))


def main() -> None:
    module, function = sys.argv[1].split(".")
    work = getattr(importlib.import_module("peer_" + module), function)(**json.loads(sys.argv[2]))
    if sys.argv[3:] == ["once"]:
        sys.stdout.writelines(f"{i}\t{label}\n" for i, labels in enumerate(work()) for label in labels)
        return
    for count, _ in enumerate(sys.stdin):
        used, start = time.process_time(), time.perf_counter()
        answers = work()
        times = {"seconds": time.perf_counter() - start, "cpu": time.process_time() - used}
        reply = {**times, "peak": peak(), "answers": None if count else answers}
        print(json.dumps(reply, default=lambda array: array.tolist()), flush=True)


if __name__ == "__main__":
    main()
