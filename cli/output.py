"""What commands print. News goes to standard output, or to standard error when that is kept for JSON."""

import dataclasses
import gc
import io
import json
import logging
import os
import shlex
import sys
from collections.abc import Iterable, Sequence

from tankppo.errors import printable

log = logging.getLogger("tankppo")


def _safe(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def warn(text: str) -> None:
    print(f"tankppo: {_safe(text)}", file=sys.stderr, flush=True)


class _Handler(logging.Handler):
    def __init__(self, to_stderr: tuple[str, ...]) -> None:
        super().__init__()
        self._to_stderr = to_stderr

    def emit(self, record: logging.LogRecord) -> None:
        try:
            if record.levelno >= logging.WARNING:
                warn(f"warning: {record.getMessage()}")
            else:
                stream = sys.stderr if record.name.startswith(self._to_stderr) else sys.stdout
                print(_safe(record.getMessage()), file=stream, flush=True)
        except OSError as error:  # A full disk must not stop a bot or a run. A reader that has left should.
            if isinstance(error, BrokenPipeError):
                raise


def start_logging(json_only: bool, repeatable: bool = False) -> None:
    """`repeatable` keeps standard output the same whether or not kernels have to be compiled."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A bot's name need not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="replace")
    to_stderr = ("tankppo",) if json_only else ("tankppo.compiled",) if repeatable else ()
    log.handlers, log.propagate = [_Handler(to_stderr)], False
    log.setLevel(logging.INFO)


def print_json(value: object) -> None:
    print(json.dumps(value, default=dataclasses.asdict), flush=True)


def table_lines(rows: Iterable[Sequence[str]], text_columns: int = 1) -> list[str]:
    """The first `text_columns` are aligned left and the rest right. Nothing is wrapped, cut or read as markup."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table.grid(padding=(0, 2))
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    for column in table.columns[text_columns:]:
        column.justify = "right"
    lines = Console(width=sys.maxsize, force_terminal=False).render_lines(table, pad=False)
    return ["".join(segment.text for segment in line).rstrip() for line in lines]


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    print(*table_lines([header, *rows], text_columns), sep="\n", flush=True)


def command_line(*arguments: str) -> str:
    """A command for the user to type, spelled the way that they started this one."""
    return f"{os.environ.get('TANKPPO_COMMAND', 'tankppo')} {shlex.join(arguments)}"


def freeze_heap() -> None:
    """Call before play begins. A full collection of numba's many objects would outlast a turn's timeout."""
    gc.collect()
    gc.freeze()
