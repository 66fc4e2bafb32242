"""Quick, seeded versions of the measurements in docs/reliability.md."""

import json
import re
import subprocess
import sys

import pytest
from rigs import ROOT

SETTLING_MEGABYTES = 4  # The first reading is taken early, while buffers are still being touched for the first time.

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="the measurements read /proc")


def measure(script, *arguments):
    command = [sys.executable, ROOT / "stress" / script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=1800)
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stdout + done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@linux_only
def test_kills_and_full_disks_leave_every_store_whole_and_every_run_resumable():
    struck = {(row["scene"], row["fault"]): row["struck"] for row in measure("kills.py", "--quick")}
    assert (struck["weights", "kill"] > 20, struck["train", "kill"], struck["play", "kill at random"]) == (True, 11, 3)
    assert all(struck.values())


@linux_only
def test_a_bot_and_a_server_hold_no_more_after_drops_aborts_pauses_and_swaps():
    (soak,) = measure("soak.py", "--rounds", "100")
    assert min(soak[key] for key in ("drop", "abort", "pause", "use", "rollback", "updates")) >= 2
    first, last = soak["usage_by_round"].values()
    assert soak["exit_code"] == 0
    for who in ("bot", "server"):
        assert last[who]["open_files"] <= first[who]["open_files"], who
        assert last[who]["megabytes"] <= first[who]["megabytes"] + SETTLING_MEGABYTES, who


@linux_only
def test_mutants_give_no_traceback_no_hang_and_no_action_that_is_not_finite():
    rows = measure("fuzz.py", "--mutants", "400")
    assert all(row["accepted"] and row["refused"] for row in rows)
    assert len(rows) == 7


def test_the_tests_that_the_docs_name_exist():
    tests = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    named = re.findall(r"`(test_\w+)`", (ROOT / "docs" / "reliability.md").read_text())
    assert len(named) >= 19
    assert [name for name in named if f"def {name}" not in tests] == []
