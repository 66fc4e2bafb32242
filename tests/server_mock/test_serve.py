"""Who may connect to the mock server, and its pace."""

import socket

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus

from tankppo.cli.main import build_parser
from tankppo.server_mock.lobby import ServerOptions
from tankppo.server_mock.origins import _is_ours
from tankppo.server_mock.server import mock_server


async def greeting(host, origin):
    """From our own server on loopback, whatever name the headers give it."""
    async with mock_server(ServerOptions()) as server:
        port = int(server.url.rpartition(":")[2])
        link = socket.create_connection(("127.0.0.1", port))
        async with connect(f"ws://{host}:{port}", sock=link, origin=origin and origin.format(port=port)) as client:
            return await client.recv()


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::1]", "192.0.2.7"])
async def test_a_client_may_give_the_servers_own_address_as_its_origin(host):
    assert "ServerHandshake" in await greeting(host, f"http://{host}:{{port}}")


async def test_a_client_without_an_origin_may_use_any_name():
    assert "ServerHandshake" in await greeting("arena.invalid", None)


@pytest.mark.parametrize(
    ("host", "origin"),
    [
        ("localhost", "https://site.invalid"),
        ("localhost", "null"),
        ("localhost", "http://localhost:1"),
        ("127.0.0.1", "http://192.0.2.7:{port}"),
        ("rebound.invalid", "http://rebound.invalid:{port}"),
        ("127.0.0.1.rebound.invalid", "http://127.0.0.1.rebound.invalid:{port}"),
    ],
)
async def test_a_page_is_kept_out_even_if_its_name_points_here(host, origin):
    with pytest.raises(InvalidStatus, match="403"):
        await greeting(host, origin)


def test_the_machines_name_counts_only_on_a_server_that_the_network_can_reach(monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "Arena")
    assert [_is_ours("arena:7654", host) for host in ("0.0.0.0", "Arena", "127.0.0.1")] == [True, True, False]


def test_serve_has_the_official_pace_unless_told_otherwise():
    parser, _ = build_parser()
    assert [parser.parse_args(["serve", *flags]).tps for flags in ([], ["--tps", "-1"])] == [30, -1]
