"""Following docs/tutorial.md at a small budget. As a script, it takes the `tankppo` command to follow it with."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

TEXT = (Path(__file__).parent.parent / "docs" / "tutorial.md").read_text()
(PLUGIN,) = re.findall(r"```python\n(.*?)```", TEXT, re.DOTALL)
SMALL = {"--steps": ["60k", "--refit-steps", "30k"], "--rounds": ["2"]}


def follow(command, folder):
    """Each line's output, by its subcommand."""
    (folder / "corners.py").write_text(PLUGIN)
    outputs = {}
    for line in "".join(re.findall(r"```sh\n(.*?)```", TEXT, re.DOTALL)).splitlines():
        program, *words = shlex.split(line, comments=True)
        assert program == "tankppo"
        small = [each for flag, word in zip(["", *words], words, strict=False) for each in SMALL.get(flag, [word])]
        done = subprocess.run([*command, *small], cwd=folder, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
        outputs[words[0]] = outputs.get(words[0], "") + done.stdout
    return outputs


if __name__ == "__main__":
    follow(sys.argv[1:], Path.cwd())
