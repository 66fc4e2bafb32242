"""`--ray`, on a cluster whose nodes cannot see the command's store."""

import importlib.util
import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile

import msgspec
import pytest
from rigs import FIXTURES, ROOT, cli_json, needs, running
from study_rigs import Inline, experiment_text, tuning_text, written

from tankppo.errors import UserError
from tankppo.store.catalogue import Store
from tankppo.training.evaluation.games import Exam, find_opponents
from tankppo.training.evaluation.records import evaluate
from tankppo.training.studies.experiment import Experiment
from tankppo.training.studies.experiment_plan import read_experiment
from tankppo.training.studies.findings import findings_of
from tankppo.training.studies.tuning import Tuning
from tankppo.training.studies.tuning_plan import read_tuning
from tankppo.training.workers.local import open_workers

PLUGIN = FIXTURES / "plugin-1.py"
LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
NOT_NICED = {"RAY_worker_niceness": "0"}  # By default its workers starve on a busy machine.


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    needs(importlib.util.find_spec("ray"), "the extra `ray`")
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as short:  # Sockets need a short path.
        command = [sys.executable, "-P", ROOT / "tests" / "ray_cluster.py"]
        variables = (
            os.environ | LOOPBACK_ONLY | NOT_NICED | {"TANKPPO_HOME": str(tmp_path / "nodes"), "RAY_TMPDIR": short}
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, env=variables, cwd=short, text=True, **pipes) as process:
            process.address = process.stdout.readline().strip()
            assert process.address.startswith("127.0.0.1:")
            yield process
    assert not (tmp_path / "nodes").exists()


def holds(printed, value):
    return printed.items() >= json.loads(msgspec.json.encode(value)).items()


def test_ray_gives_the_local_results_also_when_a_worker_and_a_node_are_killed(cluster, tmp_path):
    local, on_ray = Store(tmp_path / "local"), ("--ray", cluster.address)
    evaluation = "eval", "default", "--against", "walls", "untrained", "--rounds", 20
    exam, weights = Exam(find_opponents(local, ["walls", "untrained"]), 20), [local.load("default")]
    assert holds(cli_json(*evaluation, *on_ray), evaluate(local, weights, exam, Inline()))

    path, plugin = written(tmp_path, tuning_text("target = 1.0\nmax_trials = 1\nsteps = 8000"), "tuning"), str(PLUGIN)
    expected = Tuning(local, read_tuning(local, path, plugin=plugin)).run(Inline())
    assert expected.trials[0].results
    assert holds(cli_json("tune", path, "--plugin", plugin, *on_ray), expected)

    path = written(tmp_path, experiment_text(head="steps = 60_000\nseeds = [0, 1, 2, 3]").replace("= 2000", "= 20_000"))
    with running("experiment", path, *on_ray, "--json") as process:
        assert any(" of 60,000 steps\n" in line for line in process.stderr)
        print(file=cluster.stdin, flush=True)
        assert cluster.stdout.readline() == "killed\n"
        output, errors = process.communicate(timeout=600)
    assert process.returncode == 0, errors
    assert holds(json.loads(output), findings_of(Experiment(local, read_experiment(local, path)).run(Inline())))


def test_an_address_with_no_cluster_is_named_and_none_is_started():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        addresses = {
            f"127.0.0.1:{deaf.getsockname()[1]}": "no Ray cluster answers",
            "local": "HOST:PORT",
            "": "HOST:PORT",
        }
        for address, cause in addresses.items():
            with pytest.raises(UserError, match=cause), open_workers(address):
                pass
