"""What the benchmarks share: running the command as a user would, in a store of its own."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def empty_store() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as home:
        os.environ["TANKPPO_HOME"] = home
        yield


def tankppo(*arguments: object) -> Any:
    command = [sys.executable, "-m", "tankppo", *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def ours(battle: Any) -> Any:
    return next(row for row in battle["results"] if row["ours"])
