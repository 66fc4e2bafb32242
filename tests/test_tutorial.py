"""Following docs/tutorial.md at a small budget."""

import re
import shlex
import subprocess

from rigs import ROOT, TANKPPO, cli_json

TEXT = (ROOT / "docs" / "tutorial.md").read_text()
(PLUGIN,) = re.findall(r"```python\n(.*?)```", TEXT, re.DOTALL)
SMALL = {"--steps": ["60k", "--refit-steps", "30k"], "--rounds": ["2"]}


def follow(folder):
    """Each line's output, by its subcommand."""
    (folder / "corners.py").write_text(PLUGIN)
    outputs = {}
    for line in "".join(re.findall(r"```sh\n(.*?)```", TEXT, re.DOTALL)).splitlines():
        program, *words = shlex.split(line, comments=True)
        assert program == "tankppo"
        small = [each for flag, word in zip(["", *words], words, strict=False) for each in SMALL.get(flag, [word])]
        done = subprocess.run([*TANKPPO, *small], cwd=folder, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
        outputs[words[0]] = outputs.get(words[0], "") + done.stdout
    return outputs


def test_the_tutorial_ends_with_a_bot_that_the_booter_can_start(store, tmp_path):
    outputs = follow(tmp_path)
    assert "only the critic learns" in outputs["train"]
    assert "corners and default" in outputs["eval"]
    assert ">cornered</text>" in (store.run_folder("corners") / "report.html").read_text()
    assert store.load("gift").snapshot.model.digest() == store.load("corners").snapshot.model.digest()

    (tmp_path / "corners.py").unlink()
    battle = cli_json("battle", tmp_path / "bots" / "Corny", "--weights", "untrained", "--no-learn", "--rounds", 1)
    assert battle["results"][0]["name"] == "Corny"
