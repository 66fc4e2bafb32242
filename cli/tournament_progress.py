"""A tournament's progress: a bar on a terminal, plain lines anywhere else."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar

from tankppo.cli.output import log
from tankppo.training.tournament.pace import Progress

_LINE_SECONDS = 10.0


def _line(progress: Progress, unit: str) -> str:
    done = f"{progress.pairs_finished} of {progress.pairs} {unit}, {progress.games_played} of {progress.games} games"
    if progress.seconds_left is None or progress.games_played == progress.games:
        return done
    minutes, seconds = divmod(max(1, round(progress.seconds_left)), 60)
    left = (
        f"{minutes / 60:.1f} h" if minutes >= 100 else f"{minutes} min" if minutes >= 10 else f"{minutes}:{seconds:02}"
    )
    return f"{done}, about {left} left"


@contextlib.contextmanager
def progress_display(unit: str, to_stderr: bool) -> Iterator[Callable[[Progress], None]]:
    """`unit` names the pairs. A line comes at the start, with the first estimate, and then every so often."""
    on_terminal = (sys.stderr if to_stderr else sys.stdout).isatty()
    console = Console(stderr=to_stderr, highlight=False)
    live = Live(console=console, transient=True, redirect_stdout=not to_stderr, redirect_stderr=sys.stderr.isatty())
    shown: Progress | None = None
    shown_at = 0.0

    def show(progress: Progress) -> None:
        nonlocal shown, shown_at
        if on_terminal:
            live.update(Group(_line(progress, unit), ProgressBar(progress.games, progress.games_played, width=64)))
        elif progress != shown:
            is_first = shown is None or (shown.seconds_left is None and progress.seconds_left is not None)
            if is_first or progress.games_played == progress.games or time.monotonic() - shown_at > _LINE_SECONDS:
                shown, shown_at = progress, time.monotonic()
                log.info("%s", _line(progress, unit))

    with live if on_terminal else contextlib.nullcontext():
        yield show
