"""The viewer in headless Chromium."""

import gzip
import http.client
import json
import os
import re
import shutil
import signal
from urllib.parse import urlsplit

import pytest
from rigs import FIXTURES, cli, line_with, needs, running

from tankppo.match.replay_file import read_replay

NAME = "<img src=x onerror=alert(1)>"
GREEN_PIXELS = """() => {
    const canvas = document.getElementById("arena");
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((red, i) => i % 4 === 0 && red === 0x4a && data[i + 1] === 0xde).length;
}"""


@pytest.fixture(scope="module")
def replay(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    arguments = "walls", "--name", NAME, "--rounds", 2, "--no-learn", "--seed", 1, "--record", folder / "a.battle.gz"
    cli("battle", *arguments, env=os.environ | {"TANKPPO_HOME": str(folder)})
    return folder / "a.battle.gz"


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    needs(chromium, "Chromium")
    api = pytest.importorskip("playwright.sync_api", reason="needs playwright, from the extra `dev`")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        page, trouble = browser.new_page(bypass_csp=True), []
        page.set_default_timeout(200_000)
        page.on("dialog", lambda dialog: trouble.append(dialog.message) or dialog.dismiss())
        page.on("pageerror", trouble.append)
        page.on("request", lambda request: urlsplit(request.url).hostname == "127.0.0.1" or trouble.append(request.url))
        yield page
        browser.close()
    assert trouble == []


def address(process):
    return line_with(process, "The viewer is at").split()[-1]


def turn(page):
    return int(re.search(r"turn (\d+)", page.inner_text("#clock"))[1])


def wait_for_turn(page, least):
    page.wait_for_function(f"Number(document.getElementById('clock').textContent.split('turn ')[1]) >= {least}")


def shows_the_name_as_text_and_our_thoughts(page):
    page.wait_for_function(GREEN_PIXELS)
    return NAME in page.inner_text("#bots") and page.locator("img").count() == 0


def test_a_replay_plays_pauses_steps_and_scrubs_to_the_scores(page, replay):
    with running("watch", replay, "--no-browser") as watcher:
        page.goto(address(watcher))
        wait_for_turn(page, 10)
        page.click("#play")
        page.wait_for_timeout(100)
        paused_at = turn(page)
        page.wait_for_timeout(300)
        page.keyboard.press("ArrowRight")
        wait_for_turn(page, paused_at + 1)
        assert turn(page) == paused_at + 1
        assert shows_the_name_as_text_and_our_thoughts(page)
        page.uncheck("#thoughts")
        page.wait_for_function(f"!({GREEN_PIXELS})()")

        page.wait_for_function(f"document.getElementById('scrub').max == {len(list(read_replay(replay))) - 5}")
        page.fill("#scrub", page.get_attribute("#scrub", "max"))
        page.wait_for_selector("text=Game over")
        assert NAME in page.inner_text("#scores")
        assert "Round 2 of 2" in page.inner_text("#clock")


def test_battle_watch_waits_for_the_browser_obeys_its_controls_and_stays_open(page):
    with running("battle", "walls", "--name", NAME, "--rounds", 1, "--no-learn", "--watch", "--no-browser") as battle:
        url = address(battle)
        line_with(battle, "Waiting for a browser")
        page.goto(url)
        wait_for_turn(page, 5)
        assert shows_the_name_as_text_and_our_thoughts(page)
        page.click("#play")
        page.wait_for_timeout(1000)
        played = page.get_attribute("#scrub", "max")
        page.wait_for_timeout(500)
        assert page.get_attribute("#scrub", "max") == played
        page.select_option("#speed", "20")
        page.click("#play")
        page.wait_for_selector("text=Game over")
        line_with(battle, "stays open")
        page.reload()
        page.wait_for_selector("text=Game over")
        battle.send_signal(signal.SIGINT)
        assert (battle.communicate(timeout=60)[1], battle.returncode) == ("", 0)


def test_watch_joins_a_live_server_in_the_middle_of_a_game(page):
    with running("serve", "--port", 0, "--tps", 100) as server:
        url = line_with(server, "Serving").split()[-1]
        with running("battle", "walls", "--server", url, "--name", NAME, "--rounds", 500, "--no-learn") as battle:
            line_with(battle, "round 1/")
            with running("watch", url, "--no-browser") as watcher:
                page.goto(address(watcher))
                assert shows_the_name_as_text_and_our_thoughts(page)
                assert "of 500" in page.inner_text("#clock")


def test_the_viewer_serves_only_its_own_files_to_its_own_page(replay):
    with running("watch", replay, "--no-browser") as watcher:
        host = urlsplit(address(watcher)).netloc

        def status(path, **headers):
            connection = http.client.HTTPConnection(host, timeout=30)
            connection.request("GET", path, headers=headers)
            return connection.getresponse().status

        assert (status("/"), status("/main.js"), status("/../viewer.py")) == (200, 200, 404)
        assert status("/feed", Origin="http://example.invalid") == status("/", Host="example.invalid") == 403
        assert "already in use" in cli("watch", replay, "--port", host.split(":")[1], code=2).stderr


def test_a_replay_from_the_gui_shows_all_of_an_arena_whose_size_it_does_not_state(page, tmp_path):
    _, *messages = map(json.loads, gzip.decompress((FIXTURES / "replay-1.battle.gz").read_bytes()).splitlines())
    ring = '<svg><circle cx="950" cy="950" r="20" fill="#4ade80"/></svg>'
    for message in messages:
        for bot in message.get("botStates", ()):
            bot.update(x=982.0, y=982.0, debugGraphics=ring)
    (tmp_path / "melee").write_text("\n".join(map(json.dumps, messages)))
    with running("watch", tmp_path / "melee", "--no-browser") as watcher:
        page.goto(address(watcher))
        wait_for_turn(page, 3)
        assert page.evaluate(GREEN_PIXELS) > 100
