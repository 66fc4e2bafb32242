"""What commands print. News goes to standard output, or to standard error when that is kept for JSON."""

import contextlib
import gc
import io
import json
import logging
import os
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence

from tankppo.errors import printable

log = logging.getLogger("tankppo")


def _safe(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def warn(text: str) -> None:
    print(f"tankppo: {_safe(text)}", file=sys.stderr, flush=True)


@contextlib.contextmanager
def _even_on_a_full_disk() -> Iterator[None]:
    """A log that cannot be written must not stop a bot or a run. A reader that has left should."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError:
        pass


class _Handler(logging.Handler):
    def __init__(self, json_only: bool) -> None:
        super().__init__()
        self._json_only = json_only

    @_even_on_a_full_disk()
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            warn(f"warning: {record.getMessage()}")
        else:
            print(_safe(record.getMessage()), file=sys.stderr if self._json_only else sys.stdout, flush=True)


def start_logging(json_only: bool) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A bot's name need not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="replace")
    log.handlers, log.propagate = [_Handler(json_only)], False
    log.setLevel(logging.INFO)


def print_json(value: object) -> None:
    print(json.dumps(value), flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    """The first `text_columns` are aligned left and the rest right."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (f"{cell:{'<' if i < text_columns else '>'}{widths[i]}}" for i, cell in enumerate(line))
        print("  ".join(cells).rstrip(), flush=True)


def command_line(*arguments: str) -> str:
    """A command for the user to type, spelled the way that they started this one."""
    return f"{os.environ.get('TANKPPO_COMMAND', 'tankppo')} {shlex.join(arguments)}"


def announce_compiling(*modules: str) -> None:
    from tankppo.compiled.jit import is_cached

    if not all(map(is_cached, modules)):
        log.info("Compiling the game and the network. This takes up to a minute, the first time only.")


def settle() -> None:
    """Call before play begins. A full collection of numba's many objects would outlast a turn's timeout."""
    gc.collect()
    gc.freeze()
