"""Training's progress: a live panel on a terminal, plain lines anywhere else."""

import contextlib
import sys
from collections import deque
from collections.abc import Callable, Iterator

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from tankppo.cli.output import log
from tankppo.match.scores import Tally
from tankppo.training.runs.run import Run
from tankppo.training.runs.trainer import Iteration

_WINDOW = 30  # Updates over which speed and shares are taken.
_LINE_SECONDS = 10.0


class RecentProgress:
    """The figures on display, over the last few updates."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._iterations: deque[Iteration] = deque(maxlen=_WINDOW)
        self._marks = deque([(run.first_step, 0.0)], maxlen=_WINDOW)

    def add(self, iteration: Iteration, seconds: float) -> None:
        self._iterations.append(iteration)
        self._marks.append((iteration.steps, seconds))

    def pace(self) -> tuple[float, float]:
        """(steps a second, seconds left)"""
        (first_steps, first_seconds), (steps, seconds) = self._marks[0], self._marks[-1]
        speed = (steps - first_steps) / max(seconds - first_seconds, 1e-9)
        return speed, max(0.0, min((self._run.last_step - steps) / speed, self._run.time_limit - seconds))

    def fraction_done(self) -> float:
        seconds = self._marks[-1][1]
        return seconds / (seconds + self.pace()[1])

    def headline(self) -> str:
        speed, left = self.pace()
        return f"{self._marks[-1][0] / 1e6:.2f}M steps  {speed:,.0f} steps/s  {left // 60:.0f}:{int(left % 60):02} left"

    def diagnostics(self) -> str:
        r = self._iterations[-1].report
        return (
            f"KL {r.approx_kl:.4f}  clip fraction {r.clip_fraction:.3f}  entropy {r.entropy:.2f}  "
            f"explained variance {r.explained_variance:.2f}"
        )

    def shares(self) -> dict[str, float | None]:
        """Of the score, by opponent; None until a round has ended."""
        names = self._iterations[-1].results
        return {name: sum((each.results[name] for each in self._iterations), Tally()).share for name in names}

    def line(self) -> str:
        shares = " ".join(f"{name} {_percent(share)}" for name, share in self.shares().items())
        return f"{self.headline()} | {self.diagnostics()} | {shares}"

    def panel(self) -> Group:
        table = Table("opponent", "score share", "", box=None, pad_edge=False)
        table.columns[1].justify = "right"
        for name, share in self.shares().items():
            table.add_row(Text(name), _percent(share), ProgressBar(1.0, share or 0.0, width=40, complete_style="cyan"))
        return Group(
            self.headline(), ProgressBar(1.0, self.fraction_done(), width=64), "", self.diagnostics(), "", table
        )


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


@contextlib.contextmanager
def progress_display(run: Run, to_stderr: bool) -> Iterator[Callable[[Iteration, float], None]]:
    recent, next_line = RecentProgress(run), 0.0
    on_terminal = (sys.stderr if to_stderr else sys.stdout).isatty()
    live = Live(console=Console(stderr=to_stderr, highlight=False), auto_refresh=False)
    unshown = False

    def show(iteration: Iteration, seconds: float) -> None:
        nonlocal next_line, unshown
        recent.add(iteration, seconds)
        unshown = seconds < next_line
        if not unshown:
            next_line = seconds + (0.25 if on_terminal else _LINE_SECONDS)
            refresh()

    def refresh() -> None:
        if on_terminal:
            live.update(recent.panel(), refresh=True)
        else:
            log.info("%s", recent.line())

    with live if on_terminal else contextlib.nullcontext():
        yield show
        if unshown:
            refresh()
