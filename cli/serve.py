"""`tankppo serve`."""

import argparse
import asyncio
import contextlib

from tankppo.cli.options import bounded
from tankppo.cli.output import announce_compiling, log, settle
from tankppo.game.protocol import DEFAULT_PORT

NAME = "serve"
SUMMARY = "run the mock server alone"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--host", default="127.0.0.1", metavar="H", help="the address to listen on (127.0.0.1)")
    add("--port", type=bounded(int, 0, 65535), default=DEFAULT_PORT, metavar="P", help="0 takes a free one (7654)")
    add("--bot-secrets", type=_secrets, default=(), metavar="S", help="comma-separated; a bot must give one")
    add("--controller-secrets", type=_secrets, default=(), metavar="S", help="the same for controllers and observers")
    add("--tps", type=bounded(int, -1, 10**6), default=30, metavar="N", help="turns per second; -1 is unlimited (30)")
    add("--enable-initial-position", action="store_true", help="let bots choose where they start")
    add("--seed", type=bounded(int, 0, 2**62), metavar="N", help="of the start positions (random)")


def _secrets(text: str) -> list[str]:
    return [secret.strip() for secret in text.split(",") if secret.strip()]


def run(args: argparse.Namespace) -> None:
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(_serve(args))


async def _serve(args: argparse.Namespace) -> None:
    from tankppo.server_mock.lobby import ServerOptions
    from tankppo.server_mock.server import mock_server

    announce_compiling("tankppo.server_mock.sim.simulator")
    options = ServerOptions(
        args.bot_secrets, args.controller_secrets, args.tps, args.enable_initial_position, args.seed
    )
    async with mock_server(options, args.host, args.port) as server:
        settle()
        log.info("Serving on %s", server.url)
        await asyncio.Event().wait()
