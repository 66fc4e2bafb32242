"""`tankppo serve`."""

import argparse
import asyncio
import contextlib
import queue
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from tankppo.cli.options import bounded, comma_separated, port_number, seed_number
from tankppo.cli.output import freeze_heap, log
from tankppo.game.protocol import DEFAULT_PORT

_MAX_UNPRINTED_LINES = 1000
_LAST_LINES_SECONDS = 1.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    secrets: dict[str, Any] = {"type": comma_separated, "default": (), "metavar": "S"}
    add("--host", default="127.0.0.1", metavar="H", help="the address to listen on (127.0.0.1)")
    add("--port", type=port_number, default=DEFAULT_PORT, metavar="P", help="0 takes a free one (7654)")
    add("--bot-secrets", **secrets, help="comma-separated; a bot must give one")
    add("--controller-secrets", **secrets, help="the same for controllers and observers")
    add("--tps", type=bounded(int, -1, 10**6), default=30, metavar="N", help="turns per second; -1 is unlimited (30)")
    add("--enable-initial-position", action="store_true", help="let bots choose where they start")
    add("--seed", type=seed_number, metavar="N", help="of the start positions (random)")


def run(args: argparse.Namespace) -> None:
    with contextlib.suppress(KeyboardInterrupt), _printer() as say:
        asyncio.run(_serve(args, say))


@contextlib.contextmanager
def _printer() -> Iterator[Callable[[str], None]]:
    """Lines are printed from a thread, or lost, so that a reader who has stopped or left holds up no game."""
    lines = queue.Queue[str | None](_MAX_UNPRINTED_LINES)

    def say(line: str | None) -> None:
        with contextlib.suppress(queue.Full):
            lines.put_nowait(line)

    def print_lines() -> None:
        # Not through `sys.stdout`, whose lock Python needs in order to exit.
        with (
            contextlib.suppress(OSError),
            open(sys.stdout.fileno(), "w", encoding=sys.stdout.encoding, errors="replace", closefd=False) as output,
        ):
            while (line := lines.get()) is not None:
                print(line, file=output, flush=True)

    thread = threading.Thread(target=print_lines, daemon=True)
    thread.start()
    try:
        yield say
    finally:
        say(None)
        thread.join(_LAST_LINES_SECONDS)


async def _serve(args: argparse.Namespace, say: Callable[[str], None]) -> None:
    from tankppo.server_mock.lobby import ServerOptions
    from tankppo.server_mock.server import mock_server

    options = ServerOptions(
        args.bot_secrets, args.controller_secrets, args.tps, args.enable_initial_position, args.seed, say=say
    )
    async with mock_server(options, args.host, args.port) as server:
        freeze_heap()
        log.info("Serving on %s", server.url)
        await asyncio.Event().wait()
