"""The viewer in headless Chromium."""

import contextlib
import gzip
import http.client
import json
import os
import shutil
import signal
from urllib.parse import urlsplit

import pytest
from rigs import FIXTURES, cli, eventually, line_with, needs, running
from viewer_rigs import Host, game, start, tick

from tankppo.errors import UserError
from tankppo.game import messages as m
from tankppo.match.replay_file import read_replay
from tankppo.match.viewer import server as viewer_server

NAME = "<img src=x onerror=alert(1)>"
DUEL = ["Ann", "Bob"]
CONTROLS = "main :is(button, select, input)"
GREEN_PIXELS = """() => {
    const canvas = document.getElementById("arena");
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((red, i) => i % 4 === 0 && red === 0x4a && data[i + 1] === 0xde).length;
}"""
GREEN_WIDTH = """() => {
    const canvas = document.getElementById("arena");
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height), columns = [];
    for (let i = 0; i < data.length; i += 4) if (data[i + 1] > data[i + 2] + 35) columns.push((i / 4) % canvas.width);
    return Math.max(...columns) - Math.min(...columns);
}"""


@pytest.fixture(scope="module")
def replay(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    arguments = "walls", "--name", NAME, "--rounds", 2, "--no-learn", "--seed", 1, "--record", folder / "a.battle.gz"
    cli("battle", *arguments, env=os.environ | {"TANKPPO_HOME": str(folder)})
    return folder / "a.battle.gz"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    needs(chromium, "Chromium")
    api = pytest.importorskip("playwright.sync_api", reason="needs playwright, from the extra `dev`")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        context = browser.new_context(bypass_csp=True)
        context.set_default_timeout(200_000)
        context.new_page()
        yield context
        browser.close()


@pytest.fixture
def page(browser):
    """Tests take turns with one tab, since a new one starts a process."""
    page, trouble = browser.pages[0], []
    listeners = {
        "dialog": lambda dialog: trouble.append(dialog.message) or dialog.dismiss(),
        "weberror": lambda error: trouble.append(error.error),
        "request": lambda request: urlsplit(request.url).hostname == "127.0.0.1" or trouble.append(request.url),
    }
    for event, listener in listeners.items():
        browser.on(event, listener)
    page.set_viewport_size({"width": 1200, "height": 720})
    yield page
    for event, listener in listeners.items():
        browser.remove_listener(event, listener)
    assert trouble == []


@pytest.fixture
def watch(page):
    """Opens the page on a viewer that has been shown `messages`."""
    with contextlib.ExitStack() as hosts:

        def watch(messages, mode="replay", finish=True, **plan):
            host = Host(mode, **plan)
            hosts.callback(host.stop)
            host.show(messages, finish)
            page.goto(host.viewer.url)
            page.wait_for_function("!document.getElementById('status').textContent.startsWith('Connecting')")
            return host

        yield watch


def says(page, **texts):
    """Wait until each element, by its id, has that text."""
    script = """(texts) => Object.entries(texts).every(([id, text]) =>
        document.getElementById(id.replace("_", "-")).textContent.includes(text))"""
    page.wait_for_function(script, arg=texts)


def is_at(page, clock):
    page.wait_for_function("(clock) => document.getElementById('clock').textContent === clock", arg=clock)


def table(page, name):
    script = "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent).join(' '))"
    return page.locator(f"#{name} tr").evaluate_all(script)


def disabled(page):
    return set(page.locator(CONTROLS).evaluate_all("(all) => all.filter((c) => c.disabled).map((c) => c.id)"))


def turns_played(page):
    return int(page.get_attribute("#scrub", "max"))


def address(process):
    return line_with(process, "The viewer is at").split()[-1]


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
        says(page, play="Play")
        paused_at = int(page.input_value("#scrub")) + 1
        page.wait_for_timeout(200)
        page.keyboard.press("ArrowRight")
        is_at(page, f"Round 1 of 2, turn {paused_at + 1}")
        assert shows_the_name_as_text_and_our_thoughts(page)
        assert "aim point" in page.inner_text("#legend") and page.is_visible("#legend")
        page.uncheck("#drawings")
        page.wait_for_function(f"!({GREEN_PIXELS})()")
        assert page.is_hidden("#legend")

        page.wait_for_function(f"document.getElementById('scrub').max == {len(list(read_replay(replay))) - 5}")
        page.fill("#scrub", page.get_attribute("#scrub", "max"))
        says(page, outcome="Game over", scores=NAME, clock="Round 2 of 2")


def test_every_tab_shows_and_sets_the_true_pause_and_pace_of_a_battle_of_three_games(page, browser):
    arguments = "walls", "--name", NAME, "--rounds", 1, "--games", 3, "--arena", "200x200", "--tps", 6, "--no-learn"
    with running("battle", *arguments, "--watch", "--no-browser", "--json") as battle:
        url = next(line for line in battle.stderr if "The viewer is at" in line).split()[-1]
        next(line for line in battle.stderr if "Waiting for a browser" in line)
        page.goto(url)
        wait_for_turn(page, 2)
        assert page.inner_text("#speed :checked") == "0.2×"  # noqa: RUF001
        page.select_option("#speed", "3")
        assert shows_the_name_as_text_and_our_thoughts(page)
        page.click("#play")
        says(page, status="The battle is paused")
        page.reload()
        with contextlib.closing(browser.new_page()) as second:
            second.goto(url)
            for tab in (page, second):
                says(tab, status="The battle is paused", play="Play", clock="Game 1 of 3")
                assert tab.input_value("#speed") == "3"
            played = turns_played(page)
            page.wait_for_timeout(400)
            assert turns_played(page) == turns_played(second) == played
            second.click("#forward")
            is_at(page, f"Game 1 of 3, round 1 of 1, turn {played + 2}")
            second.select_option("#speed", "600")
            page.wait_for_function("document.getElementById('speed').value === '600'")
        page.click("#play")
        says(page, status="The battle is over", outcome="the battle", clock="Game 3 of 3", totals_cover="Games 1 to 3")
        printed = {f"{row['name']} {row['score']:,}" for row in json.loads(battle.stdout.readline())["results"]}
        assert {row.rsplit(maxsplit=2)[0] for row in table(page, "totals")} == printed
        page.reload()
        says(page, outcome="the battle", play="Replay")
        assert page.is_hidden("#live")
        battle.send_signal(signal.SIGINT)
        assert (battle.wait(timeout=60), "Traceback" in battle.stderr.read()) == (0, False)


def test_a_battle_follows_another_controller_and_is_never_left_paused(page, watch, monkeypatch):
    class Referee(list):
        async def send(self, command):
            self.append(command)

    host, sent = watch(game(DUEL, [1])[:5], "battle", finish=False), Referee()
    host.control(sent)
    host.show([m.TpsChangedEvent(-1), m.GamePausedEventForObserver()])
    says(page, status="The battle is paused", play="Play", speed="max")
    page.keyboard.press(" ")
    eventually(lambda: sent == [m.ChangeTps(30), m.ChangeTps(-1), m.ResumeGame()])
    page.select_option("#speed", "60")
    page.keyboard.press(" ")
    eventually(lambda: sent[-1] == m.ChangeTps(0))
    monkeypatch.setattr(viewer_server, "UNWATCHED_SECONDS", 0.0)
    page.goto("about:blank")
    eventually(lambda: sent[-1] == m.ChangeTps(60))
    host.show([m.TpsChangedEvent(0)])
    sent.clear()
    host.stop()
    assert sent == [m.ChangeTps(60)]


def test_watch_joins_a_live_server_in_the_middle_of_a_game_and_says_when_it_stops(page):
    with running("serve", "--port", 0, "--tps", 100) as server:
        url = line_with(server, "Serving").split()[-1]
        with running("battle", "walls", "--server", url, "--name", NAME, "--rounds", 500, "--no-learn") as battle:
            line_with(battle, "round 1/")
            with running("watch", url, "--no-browser") as watcher:
                page.goto(address(watcher))
                assert shows_the_name_as_text_and_our_thoughts(page)
                assert "of 500" in page.inner_text("#clock")
                server.kill()
                says(page, warnings="The server has gone", play="Replay")
                assert page.is_hidden("#live")


def test_the_page_says_that_a_replay_is_cut_off_and_that_tankppo_has_stopped(page, tmp_path):
    whole = (FIXTURES / "replay-1.battle.gz").read_bytes()
    (tmp_path / "half.battle.gz").write_bytes(whole[: len(whole) // 2])
    with running("watch", tmp_path / "half.battle.gz", "--no-browser") as watcher:
        page.goto(address(watcher))
        says(page, warnings="The replay is cut off")
        page.keyboard.press("End")
        says(page, status="Cut off before the game's end", play="Replay")
    says(page, warnings="tankppo has stopped")
    assert len(disabled(page)) == page.locator(CONTROLS).count()


def test_the_page_gives_the_error_that_ended_the_command(page, watch):
    host = watch(game(DUEL, [1])[:5], "battle", finish=False)
    host.stop(UserError(f"the connection to {NAME} was lost"))
    says(page, warnings=f"The connection to {NAME} was lost.", status="Stopped")


def test_each_of_several_games_has_its_number_its_scores_and_the_totals_until_then(page, watch):
    watch([*game(DUEL, [1, 1]), *game(DUEL, [2, 2], hits={(1, 1): (2, 1)}), *game(DUEL, [1, 1])], "battle", games=3)
    page.keyboard.press("Home")
    is_at(page, "Game 1 of 3, round 1 of 2, turn 1")
    assert page.is_hidden("#totals")
    page.select_option("#round", label="Game 2, round 1")
    says(page, scores_cover="Game 2, round 1, so far", totals_cover="Games 1 to 2, so far", winners="Ann won game 1")
    assert table(page, "scores") == ["Bob 4 100% 0", "Ann 0 0% 0"]
    assert table(page, "totals") == ["Ann 200 98% 1", "Bob 4 2% 0"]
    page.keyboard.press("End")
    says(page, outcome="Ann wins the battle", scores_cover="Game 3, rounds 1 to 2")
    assert table(page, "totals") == ["Ann 400 67% 2", "Bob 200 33% 1"]


def test_a_hit_is_found_by_jumps_and_steps_while_the_replay_still_loads(page, watch):
    messages = game(DUEL, [1, 2, 1], turns=400, hits={(1, 50): (1, 2), (2, 7): (2, 1), (3, 333): (1, 2)})
    host = watch(messages[:501], finish=False)
    says(page, status="Loading: 499 turns so far")
    page.keyboard.press("Home")
    for button, place in ("next-hit", (1, 50)), ("next-round", (2, 1)), ("next-hit", (2, 7)), ("back", (2, 6)):
        page.click(f"#{button}")
        is_at(page, "Round {} of 3, turn {}".format(*place))
    page.select_option("#victim", label="Hits on Bob")
    page.wait_for_selector("#next-hit:disabled")
    host.show(messages[501:], finish=True)
    page.click("#next-hit")
    is_at(page, "Round 3 of 3, turn 333")
    assert page.inner_text("#status") == ""
    for key, place in ("PageUp", (3, 1)), ("Shift+ArrowLeft", (1, 50)), ("PageDown", (2, 1)):
        page.keyboard.press(key)
        is_at(page, "Round {} of 3, turn {}".format(*place))
    page.reload()
    is_at(page, "Round 2 of 3, turn 1")
    assert (page.inner_text("#play"), page.input_value("#victim")) == ("Play", "2")


def test_round_1_has_scores_so_far_and_each_ending_names_its_winner(page, watch):
    watch(game(DUEL, [2, 1, 1], hits={(1, 5): (1, 2)}))
    for number, scores, outcome in (
        (4, ["Ann 4 100% 0", "Bob 0 0% 0"], ""),
        (19, ["Bob 100 100% 1", "Ann 0 0% 0"], "Bob wins round 1"),
        (59, ["Ann 200 67% 2", "Bob 100 33% 1"], "Ann wins the gameGame over, 200 to 100"),
    ):
        page.keyboard.press("Home")
        page.fill("#scrub", str(number))
        is_at(page, f"Round {number // 20 + 1} of 3, turn {number % 20 + 1}")
        assert (table(page, "scores"), page.text_content("#outcome")) == (scores, outcome)


def test_keys_step_and_pause_whichever_control_was_used_last(page, watch):
    watch(game(DUEL, [1], turns=500))
    page.keyboard.press("Home")
    page.focus("#speed")
    page.keyboard.press("ArrowDown")
    for number, control in enumerate(["speed", "round", "victim", "scrub", "radar", "forward"], start=2):
        page.focus(f"#{control}")
        page.keyboard.press("ArrowRight")
        is_at(page, f"Round 1 of 1, turn {number}")
    assert (page.input_value("#speed"), page.input_value("#victim")) == ("60", "null")
    page.click("#radar")
    page.keyboard.press(" ")
    says(page, play="Pause")
    assert not page.is_checked("#radar")


def test_the_controls_show_the_start_and_the_end(page, watch):
    watch(game(DUEL, [1, 1], turns=100, hits={(1, 5): (1, 2)}))
    page.select_option("#speed", "600")
    says(page, play="Replay", status="End of the replay")
    assert disabled(page) == {"forward", "next-round", "next-hit"}
    page.select_option("#speed", "3")
    page.click("#play")
    says(page, play="Pause", clock="Round 1")
    page.keyboard.press("Home")
    says(page, play="Play")
    assert disabled(page) == {"back", "previous-round", "previous-hit"}


def test_each_of_many_bots_has_its_own_colour_and_no_name_spoils_a_narrow_page(page, watch):
    names = [NAME, "W" * 200, "\u202eevil", "Z" + "\u0489" * 99, " ", *["Walls"] * 10]
    watch([start(names), tick(names, 1, 1, body_color="#000000")])
    says(page, bots="Walls (10)")
    swatches = page.locator("#bots .swatch").evaluate_all(
        "(all) => all.map((s) => getComputedStyle(s).backgroundColor)"
    )
    hulls = page.evaluate("""() => {
        const canvas = document.getElementById("arena"), scale = Math.min(canvas.width / 800, canvas.height / 600);
        return Array.from({ length: 15 }, (_, index) => {
            const [x, y] = [88 + 150 * (index % 5) - 400, 200 - 150 * Math.floor(index / 5)];
            const place = [canvas.width / 2 + x * scale, canvas.height / 2 + y * scale];
            const { data } = canvas.getContext("2d").getImageData(...place, 1, 1);
            return `rgb(${data.slice(0, 3).join(", ")})`;
        });
    }""")
    assert hulls == swatches and len(set(swatches)) == 15
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("img").count() == 0 and "\u202e" not in page.inner_text("aside")


def test_a_drawings_text_stays_whole_and_legible_in_a_narrow_window(page, watch):
    inks = []
    page.set_viewport_size({"width": 360, "height": 640})
    for x in (300, 790):
        label = f'<svg><text x="{x}" y="400" fill="#4ade80" font-size="12">value +0.88</text></svg>'
        watch([tick(["Ann"], 1, 1, debug_graphics=label)])
        says(page, bots="Ann")
        inks.append(page.evaluate(GREEN_WIDTH))
    assert inks[0] > 45 and inks[1] == pytest.approx(inks[0], abs=2)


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
