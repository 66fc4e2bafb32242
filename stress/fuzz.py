"""Feed mutated files and messages to the product, under a memory cap. Only a `UserError` may come of any of them.

A failure names its target and number, and `--only TARGET --first NUMBER --mutants 1` repeats it. Linux only.
"""

import argparse
import collections
import faulthandler
import json
import logging
import os
import random
import resource
import signal
import sys
import tempfile
import time
import traceback
from typing import Any

MEMORY_CAP_BYTES = 2 * 10**9
_HANG_SECONDS = 60  # Of processor time for one mutant, after which the process ends with a stack trace.
_COMPILE_SECONDS = 600  # The same, for the first that is accepted.
_SLOW_TARGETS = ("checkpoints", "recordings", "configs")  # They get a tenth as many mutants.


def run_target(make: Any, numbers: range, seed: int) -> dict[str, Any]:
    from tankppo.errors import UserError
    from tankppo.store.catalogue import Store

    counts, slowest = collections.Counter(accepted=0, refused=0, failed=0), 0.0
    with tempfile.TemporaryDirectory() as os.environ["TANKPPO_HOME"]:
        target = make(Store())
        for number in numbers:
            signal.setitimer(signal.ITIMER_PROF, _HANG_SECONDS if counts["accepted"] else _COMPILE_SECONDS)
            began = time.process_time()
            try:
                outcome = "accepted" if target(random.Random(f"{seed} {number}"), number) else "refused"
            except UserError:
                outcome = "refused"
            except Exception:
                outcome = "failed"
                print(f"{make.__name__}, mutant {number}: {traceback.format_exc(-3)[-1500:]}", file=sys.stderr)
            counts[outcome] += 1
            slowest = max(slowest, time.process_time() - began)
        signal.setitimer(signal.ITIMER_PROF, 0)
    return {"target": make.__name__, "mutants": len(numbers), **counts, "slowest_seconds": round(slowest, 3)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mutants", type=int, default=10_000, help="of each kind")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", metavar="TARGET")
    parser.add_argument("--check-bounds", action="store_true", help="compile kernels that check every index")
    args = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Each of its threads would reserve address space.
    faulthandler.register(signal.SIGPROF, chain=True)  # It works even inside a kernel.
    if args.check_bounds:
        from tankppo.io.files import cache_folder

        os.environ |= {"NUMBA_BOUNDSCHECK": "1", "TANKPPO_CACHE": str(cache_folder() / "bounds-checked")}
    from fuzz_targets import TARGETS

    logging.disable(logging.WARNING)
    failures = 0
    for make in TARGETS:
        if args.only is None or make.__name__ in args.only:
            count = max(1, args.mutants // 10) if make.__name__ in _SLOW_TARGETS else args.mutants
            result = run_target(make, range(args.first, args.first + count), args.seed)
            megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
            print(json.dumps(result | {"peak_megabytes": megabytes}), flush=True)
            failures += result["failed"]
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
