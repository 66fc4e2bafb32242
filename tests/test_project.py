"""Packaging, the compile cache, and docs that are made from the code."""

import os
import subprocess
import sys
import tomllib

import numpy as np
import pytest
from packaging.requirements import Requirement
from rigs import ROOT

from tankppo.bot.perception.features import FEATURES
from tankppo.game import quick_trig
from tankppo.io.settings import settings_of
from tankppo.training.config import TrainConfig


def test_every_package_is_listed_for_the_wheel():
    setup = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    markers = [path for depth in (1, 2, 3) for path in ROOT.glob("*/" * depth + "__init__.py")]
    folders = [path.parent.relative_to(ROOT) for path in markers]
    paths = [folder.parts[folder.parts[0] == "tankppo" :] for folder in folders if folder.parts[0] != "build"]
    found = {".".join(("tankppo", *parts)) for parts in paths}
    assert found == set(setup["packages"])


@pytest.mark.parametrize(
    ("system", "machine", "newest"),
    [("darwin", "x86_64", "0.62.1"), ("darwin", "arm64", "0.68.1"), ("linux", "x86_64", "0.68.1")],
)
def test_numba_is_bounded_to_what_has_been_run_and_has_a_wheel(system, machine, newest):
    allowed = ["0.61.2", "0.62.1", "0.63.0", "0.68.1", "0.69.0"]
    for each in map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]):
        applies = not each.marker or each.marker.evaluate({"sys_platform": system, "platform_machine": machine})
        if each.name == "numba" and applies:
            allowed = list(each.specifier.filter(allowed))
    assert (allowed[0], allowed[-1]) == ("0.62.1", newest)


def test_help_imports_nothing_heavy():
    code = "import sys, tankppo.cli.main as m; m.build_parser(); print(*{'numba', 'numpy', 'rich'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


def run_kernel(folder, cache):
    code = "from mine.caller import answer; print(answer())"
    variables = os.environ | {"TANKPPO_CACHE": str(cache), "PYTHONDONTWRITEBYTECODE": "1"}
    return int(
        subprocess.run([sys.executable, "-c", code], cwd=folder, env=variables, capture_output=True, check=True).stdout
    )


def test_a_constant_changed_in_another_file_takes_effect_with_a_warm_cache_or_none(tmp_path):
    (tmp_path / "mine").mkdir()
    caller = "from mine.middle import LIMIT\nfrom tankppo.compiled.jit import kernel\n"
    caller += "@kernel\ndef answer():\n    return LIMIT\n"
    (tmp_path / "mine" / "caller.py").write_text(caller)
    (tmp_path / "mine" / "middle.py").write_text("import mine.rules\nLIMIT = mine.rules.LIMIT\n")
    for limit in (1, 2):
        (tmp_path / "mine" / "rules.py").write_text(f"LIMIT = {limit}\n")
        assert run_kernel(tmp_path, tmp_path / "cache") == limit
    assert len(list((tmp_path / "cache").rglob("*.nbi"))) == 2
    assert run_kernel(tmp_path, tmp_path / "mine" / "rules.py" / "unusable") == 2


def test_compiling_is_announced_once_and_not_when_the_cache_is_warm(tmp_path):
    script = "import logging, sys\nfrom tankppo.compiled.jit import kernel\nlogging.basicConfig(level='INFO')\n"
    script += "".join(f"@kernel\ndef {name}():\n    return 1\n{name}()\n" for name in ("first", "second"))
    (tmp_path / "script.py").write_text(script + "assert 'scipy.linalg' not in sys.modules")
    options = {"env": os.environ | {"TANKPPO_CACHE": str(tmp_path)}, "capture_output": True, "check": True}
    logs = [subprocess.run([sys.executable, tmp_path / "script.py"], **options).stderr for _ in range(2)]
    assert [log.count(b"Compiling") for log in logs] == [1, 0]


def test_quick_trigonometry_agrees_with_the_c_library():
    for degrees in np.linspace(-800, 800, 3201):
        assert abs(complex(*quick_trig.unit(degrees)) - np.exp(1j * np.radians(degrees))) < 1e-9
    for x, y in [*np.random.default_rng(0).normal(size=(2000, 2)), (0.0, 0.0), (-1.0, 0.0), (0.0, -1.0), (1.0, 1.0)]:
        assert abs(quick_trig.angle_of(x, y) - np.degrees(np.arctan2(y, x))) < 1e-8


def feature_table():
    rows = {}
    for name, (_, about) in FEATURES.items():
        rows.setdefault((name.split("[")[0].split(".")[0], about), []).append(name)
    return [
        f"| `{name}` | {len(parts)} | {', '.join(about.sets)} | {about.text} |" for (name, about), parts in rows.items()
    ]


def test_the_docs_list_every_feature_as_it_is_declared():
    table = "\n".join(feature_table())
    assert table in (ROOT / "docs" / "features.md").read_text(), f"docs/features.md should hold:\n{table}"


def test_the_docs_name_every_setting():
    text = (ROOT / "docs" / "training.md").read_text()
    assert [name for name in settings_of(TrainConfig) if f"`{name}`" not in text] == []
