"""Finding the official server's jar. Every download here is from a server that the test starts."""

import hashlib
import io
import socket
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tankppo.errors import UserError
from tankppo.game.protocol import SERVER_VERSION
from tankppo.match.servers import official_jars
from tankppo.match.servers.official_jars import RUNNER_URL, cached_runner, official_jar


def jar(program, version="1.4.0", **embedded):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        manifest = f"Main-Class: dev.robocode.tankroyale.{program}.MainKt\r\nImplementation-Version: {version}\r\n"
        archive.writestr("META-INF/MANIFEST.MF", manifest)
        for part, content in embedded.items():
            archive.writestr(f"robocode-tankroyale-{part}.jar", content)
    return data.getvalue()


SERVER, BOOTER = jar("server"), jar("booter")
RELEASED = jar("runner", server=SERVER, booter=BOOTER)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, length, body = self.server.reply if self.path == "/asset" else (302, 0, b"")  # As GitHub redirects.
        self.send_response(status)
        self.send_header("Location", "/asset")
        if length is not None:
            self.send_header("Content-Length", length)
        self.end_headers()
        self.wfile.write(body)


def publish_at(port, monkeypatch):
    monkeypatch.setattr(official_jars, "RUNNER_URL", f"http://127.0.0.1:{port}/runner.jar")
    monkeypatch.setattr(official_jars, "RUNNER_SHA256", hashlib.sha256(RELEASED).hexdigest())


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("TANKPPO_CACHE", str(tmp_path / "my cache"))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.delenv("TANKROYALE_JAR", raising=False)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.reply = [], (200, len(RELEASED), RELEASED)
        publish_at(server.server_port, monkeypatch)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def give(tmp_path, monkeypatch):
    monkeypatch.setenv("TANKROYALE_JAR", f'"{tmp_path / "my.jar"}"')
    return (tmp_path / "my.jar").write_bytes


def cache(path, content):
    path.parent.mkdir(parents=True)
    path.write_bytes(content)


def test_the_release_is_the_one_that_the_mock_follows():
    assert RUNNER_URL.endswith(f"/v{SERVER_VERSION}/robocode-tankroyale-runner-{SERVER_VERSION}.jar")


def test_the_release_is_downloaded_once_and_unpacked(site):
    assert [official_jar(part).read_bytes() for part in ("server", "booter", "server")] == [SERVER, BOOTER, SERVER]
    assert site.asked == ["/runner.jar", "/asset"]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((200, len(SERVER), SERVER), "checksum"),
        ((404, 0, b""), "404"),
        ((200, len(RELEASED), RELEASED[:100]), "cut off"),
        ((200, 2**40, b""), "over the limit"),
        ((200, None, bytes(2**20 + 1)), "over the limit of 1 MiB"),
    ],
    ids=["altered", "missing", "cut", "huge", "endless"],
)
def test_a_failed_download_keeps_nothing_and_no_older_jar_stands_in(reply, cause, site, monkeypatch):
    monkeypatch.setattr(official_jars, "MAX_JAR_BYTES", 2**20)
    site.reply, older = reply, cached_runner().with_name("runner-1.0.2.jar")
    cache(older, RELEASED)
    with pytest.raises(UserError, match=cause):
        official_jar()
    assert list(older.parent.iterdir()) == [older]


def test_offline_it_says_what_to_fetch_and_where_to_put_it_and_that_works(monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        publish_at(deaf.getsockname()[1], monkeypatch)
        with pytest.raises(UserError, match="TANKROYALE_JAR") as refusal:
            official_jar()
        assert f"Fetch {official_jars.RUNNER_URL}\nand save it as {cached_runner()}\n" in str(refusal.value)
        cache(cached_runner(), RELEASED)
        assert official_jar().read_bytes() == SERVER


def test_a_jar_in_the_cache_is_checked_too(site):
    cache(cached_runner(), jar("runner", server=jar("server", "1.0.2")))
    with pytest.raises(UserError, match=r"not the official release.*checksum"):
        official_jar()


@pytest.mark.parametrize("content", [SERVER, RELEASED, jar("gui", server=SERVER)], ids=["server", "runner", "gui"])
def test_the_users_jar_is_used_with_no_download(content, give, site):
    give(content)
    assert (official_jar().read_bytes(), site.asked) == (SERVER, [])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"<html>", "no jar"),
        (RELEASED[:-30], "damaged"),
        (BOOTER, "booter's jar, and holds no server"),
        (jar("gui"), "gui's jar, and holds no server"),
        (jar("gui", server=jar("server", "1.3.0")), r"1\.3\.0 does not start; use 1\.3\.1"),
        (jar("server", "0.29.0"), r"0\.29\.0, and tankppo needs 0\.30"),
    ],
    ids=["missing", "page", "cut", "booter", "empty gui", "1.3.0", "0.29"],
)
def test_a_jar_that_cannot_serve_is_refused_with_the_cause(content, cause, give, site):
    if content:
        give(content)
    with pytest.raises(UserError, match=rf"my\.jar \(TANKROYALE_JAR\).*{cause}"):
        official_jar()
    assert site.asked == []
