"""`tankppo watch`."""

import argparse
import asyncio
import contextlib
import itertools
import os
import re
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING

from tankppo.cli.options import add_viewer_arguments
from tankppo.cli.output import log
from tankppo.io.files import exists, user_path

if TYPE_CHECKING:
    from tankppo.match.viewer.server import Viewer

_FRAMES_AT_ONCE = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="URL|FILE", help="a server such as localhost:7654, or a .battle.gz replay")
    parser.add_argument("--secret", metavar="S", help="the server's controller secret")
    add_viewer_arguments(parser)


def run(args: argparse.Namespace) -> None:
    path = user_path(args.source)
    is_address = not exists(path) and re.fullmatch(r".*://.*|localhost/?|[\d.]+/?|[^/\\]*:\d+/?", args.source)
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(_watch_server(args) if is_address else _watch_replay(args, path))


@contextlib.asynccontextmanager
async def open_viewer(args: argparse.Namespace, mode: str, title: str = "", **plan: int) -> AsyncIterator["Viewer"]:
    """`plan` has a battle's `games` and `tps`."""
    from tankppo.match.viewer.server import Viewer, serving

    async with serving(Viewer(mode, title, **plan), args.port) as viewer:
        log.info("The viewer is at %s", viewer.url)
        # With no display, `webbrowser` would start a text browser in this terminal.
        has_display = sys.platform in ("win32", "darwin") or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & set(os.environ)
        if has_display and not args.no_browser:
            threading.Thread(target=webbrowser.open, args=(viewer.url,), daemon=True).start()
        yield viewer


async def stay_open(viewer: "Viewer") -> None:
    viewer.finish()
    log.info("The viewer stays open at %s until you press Ctrl-C.", viewer.url)
    with contextlib.suppress(asyncio.CancelledError):
        await asyncio.Event().wait()


async def _watch_replay(args: argparse.Namespace, path: Path) -> None:
    from tankppo.match.replay_file import read_replay

    flaws: list[str] = []
    frames = read_replay(path, flaws.append)
    opening = list(itertools.islice(frames, _FRAMES_AT_ONCE))  # What is no replay should not open a browser.
    async with open_viewer(args, "replay", path.name) as viewer:
        for count, (message, frame) in enumerate(itertools.chain(opening, frames)):
            viewer.show(message, frame)
            if count % _FRAMES_AT_ONCE == 0:
                await asyncio.sleep(0)  # The page plays while the rest is read.
        for flaw in flaws:
            log.warning("%s", flaw)
            viewer.warn("the replay" + flaw.partition(str(path))[2])  # The page's title names it.
        log.info("All %s turns have been read.", f"{viewer.history.end:,}")
        await stay_open(viewer)


async def _watch_server(args: argparse.Namespace) -> None:
    from tankppo.bot.client.connection import ConnectionLostError, server_url
    from tankppo.bot.client.identity import LANGUAGE
    from tankppo.match.servers.endpoint import Endpoint
    from tankppo.match.servers.referee import referee_at

    endpoint = Endpoint(server_url(args.source), controller_secret=args.secret)
    async with referee_at(endpoint):  # A wrong address or secret should not open a browser.
        pass
    async with open_viewer(args, "live", endpoint.url) as viewer:
        try:
            async with referee_at(endpoint, [viewer.show]) as referee:
                referee.wants_drawings = lambda bot: bot.programming_lang == LANGUAGE
                log.info("Watching %s", endpoint.url)
                while True:
                    await referee.receive()
        except ConnectionLostError:
            log.info("The server has gone.")
            viewer.warn("the server has gone, so no more turns will come")
        await stay_open(viewer)
