"""A standalone bot: the Rumble's rules, play that equals the compiled bot's, and what is refused."""

import ast
import importlib
import json
import os
import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from plugin_rigs import EVERYTHING, HEAD, extended, write_plugin
from rigs import Table, cli, cli_json, random_snapshot
from robocode_tank_royale.bot_api import BotInfo
from robocode_tank_royale.bot_api.internal.json_util import from_json
from robocode_tank_royale.bot_api.mapper.event_mapper import EventMapper

from tankppo.bot.client.live_seat import LiveSeat
from tankppo.bot.plugins.registry import load_plugin
from tankppo.compiled.rng import seed_state
from tankppo.errors import UserError
from tankppo.game import messages as m
from tankppo.game.game_types import RANKED_TYPES
from tankppo.game.protocol import encode
from tankppo.game.tick import Intent
from tankppo.match.botdir.export import BotExport
from tankppo.match.standalone import rumble
from tankppo.match.standalone.export import write_standalone
from tankppo.training.config import PRESETS

SEED = 3


def export(root, snapshot, name="Ada", authors=("A",), plugins=()):
    snapshots = dict.fromkeys(RANKED_TYPES, snapshot)
    return write_standalone(root, BotExport(name, "1.0", authors, plugins=plugins), snapshots, "MIT")


def lively_snapshot(features="plain", mapping="arena", **settings):
    """A fresh actor's outputs are all near 0. This one's vary, and it mostly wants to fire."""
    snapshot = random_snapshot(1, features=features, mapping=mapping, **settings)
    parts = snapshot.model.architecture.parts(snapshot.model.parameters)
    head, parts.scorers[:, -16:] = parts.actor[-1], 0.2
    head.weights[:] *= 100.0
    head.biases[4] = 1.0
    return snapshot


@pytest.fixture
def brain_in(monkeypatch):
    """Imports a folder's modules, and forgets them afterwards."""

    def load(folder):
        monkeypatch.syspath_prepend(folder / "src")
        names = "api_bot", "api_seat", "frozen", "weights"
        brain = SimpleNamespace(**{name: importlib.import_module(f"brain.{name}") for name in names})
        brain.whole = brain.frozen.PLAYERS, brain.weights.POLICIES, brain.frozen.BY_GAME_TYPE
        return brain

    yield load
    for name in [name for name in sys.modules if name.partition(".")[0] == "brain"]:
        del sys.modules[name]


def api_tick(frame, my_id=1):
    return EventMapper.map_tick_event(from_json(frame), SimpleNamespace(my_id=my_id))


class Shadowed(LiveSeat):
    """The compiled seat. What it does is compared with `copy`, which has just read the same tick."""

    def __init__(self, snapshot):
        super().__init__(snapshot, SEED)
        self.copy, self.answer, self.input_errors, self.intent_errors, self.shots = None, None, [], [], 0

    def take_tick(self, turn, new_round):
        super().take_tick(turn, new_round)
        assert (self.answer is None) == (self._open_turn is None)
        if self.answer:
            intent, names = self.scratches[0].intent, Intent.dtype.names
            self.input_errors.append(np.abs(self.state.observation - self.copy.state.observation).max())
            self.intent_errors.append(max(abs(float(intent[x]) - getattr(self.answer, x)) for x in names))
            self.shots += intent.firepower > 0.0
            # The next tick echoes the compiled intent, which the copy must take for its own.
            sent = next(each.intent for each in self.copy.state.mind.latency.sent if each.turn == turn)
            sent.gun_turn_rate, sent.radar_turn_rate = float(intent.gun_turn_rate), float(intent.radar_turn_rate)


def shadow_a_game(snapshot, brain, turns, opponents=("champion",)):
    table, seat = Table(seed=SEED), Shadowed(snapshot)
    ours, *others = table.host(seat), *(table.host(LiveSeat(name, SEED)) for name in opponents)
    table.start(table.controller(), [ours, *others], number_of_rounds=100)
    while len(seat.intent_errors) < turns:
        frame = ours.frames.popleft()
        message = json.loads(frame)
        if message["type"] == "GameStartedEventForBot":
            my_id, setup, seed = message["myId"], m.GameSetup(), int(seed_state(SEED, 1))
            seat.copy = brain.api_seat.ApiSeat(brain.whole, setup, my_id, (), seed)
        elif message["type"] == "TickEventForBot":
            seat.answer = seat.copy.answer(api_tick(frame, my_id))
        table.sessions[ours].receive(frame)
        if not ours.frames:
            table.pump(ours)
        while not ours.frames:
            assert any([table.pump(other) for other in others])  # noqa: C419
    return seat


def assert_alike(seat):
    """Rounding now and then tips a close choice, such as that of a neighbour."""
    assert seat.shots >= 3
    assert np.percentile(seat.input_errors, 10) < 1e-5
    assert np.percentile(seat.input_errors, 95) < 0.02
    assert np.percentile(seat.intent_errors, 95) < 0.02


@pytest.mark.parametrize(
    ("features", "mapping", "opponents", "settings"),
    [
        ("plain", "arena", ["champion"], {"hidden": (7, 1, 20), "shared_trunk": True}),
        ("relative", "relative", ["champion"], {}),
        ("surfing", "orbit", ["champion", "walls"], {}),
        ("priced", "priced", ["champion"], {"scorers": True}),
        ("crowd", "crowd", ["champion", "walls", "crazy"], {}),
    ],
)
def test_its_inputs_and_intents_are_the_compiled_bots(tmp_path, brain_in, features, mapping, opponents, settings):
    snapshot = lively_snapshot(features, mapping, **settings)
    folder, warnings = export(tmp_path, snapshot)
    assert warnings == []
    assert_alike(shadow_a_game(snapshot, brain_in(folder), 300, opponents))


def test_a_plugins_features_and_mapping_are_included_and_the_rest_is_not(tmp_path, brain_in):
    (tmp_path / "earlier").mkdir()
    load_plugin(write_plugin(tmp_path / "earlier", EVERYTHING))  # The same functions, from another file.
    path = write_plugin(tmp_path, EVERYTHING)
    snapshot, _ = extended(lively_snapshot(), PRESETS["baseline"], path)
    folder, _ = export(tmp_path, snapshot, plugins=[load_plugin(path)])
    source = (folder / "src" / "brain" / "plugin.py").read_text()
    assert re.findall(r"def (\w+)", source) == ["closeness", "near", "ticks_seen", "thrifty"]
    assert_alike(shadow_a_game(snapshot, brain_in(folder), 150))


def test_a_plugin_that_needs_numpy_is_refused_with_its_line_and_nothing_is_written(tmp_path):
    path = write_plugin(tmp_path, f"{HEAD}import numpy as np\n@feature\ndef f(view):\n    return np.sum(view.memory)\n")
    snapshot, _ = extended(lively_snapshot(), PRESETS["baseline"], path)
    with pytest.raises(UserError, match=r"my plugin.py, line 6: f cannot go in a standalone bot: it calls np.sum"):
        export(tmp_path, snapshot, plugins=[load_plugin(path)])
    assert not (tmp_path / "Ada").exists()


@pytest.fixture(scope="module")
def entry(tmp_path_factory):
    """`default`, exported by the command and then moved."""
    root = tmp_path_factory.mktemp("standalone")
    options = "--name", "Ada", "--authors", "Zoë,B", "--colours", "body=#abc", "--standalone", "--license", "Apache-2.0"
    done = cli("bot-dir", root / "written", *options, env=os.environ | {"TANKPPO_HOME": str(root / "home")})
    assert "from the weights default" in done.stdout and done.stderr == ""
    return (root / "written").rename(root / "moved here") / "Ada"


def test_the_folder_obeys_the_rumbles_rules(entry):
    about = json.loads((entry / "Ada.json").read_bytes().decode("ascii"))
    assert (about["name"], about["authors"]) == ("Ada", ["Zoë", "B"])
    assert (about["platform"], about["license"]) == ("Python", "Apache-2.0")
    files = {path: path.read_bytes() for path in entry.rglob("*") if path.is_file()}
    assert {path.name for path in files if path.suffix != ".py"} == {
        "Ada.json",
        "Ada.sh",
        "Ada.cmd",
        "requirements.txt",
    }
    assert os.access(entry / "Ada.sh", os.X_OK)
    assert max(map(len, files.values())) <= 512_000 and sum(map(len, files.values())) <= 2_000_000
    assert not any(b"\r" in data for data in files.values())
    sources = [data.decode() for path, data in files.items() if path.suffix == ".py"]
    watched = r"subprocess|os\.system|socket|ctypes|eval\(|open\(|path\(|exec|compile|importlib|__import__"
    assert re.findall(watched, "".join(sources), re.IGNORECASE) == []
    nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert {name.partition(".")[0] for name in modules} - sys.stdlib_module_names == {"brain", "robocode_tank_royale"}


def test_it_passes_the_smoke_check_from_anywhere_and_writes_nothing(entry):
    before, variables = set(entry.rglob("*")), os.environ | {"RUMBLE_SMOKE": "1", "RUMBLE_PYTHON": sys.executable}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    done = subprocess.run(["sh", entry / "Ada.sh"], cwd="/", env=variables, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("RUMBLE_SMOKE_READY Ada\n", "")
    assert set(entry.rglob("*")) == before


def test_it_beats_an_untrained_bot_through_the_official_api(entry):
    options = "--weights", "untrained", "--no-learn", "--rounds", 2, "--turn-timeout", 5000, "--arena", "400x400"
    winner = cli_json("battle", entry, *options)["results"][0]
    assert (winner["name"], winner["skipped_turns"]) == ("Ada", 0)


def test_its_team_folder_plays_a_twinduel_through_the_official_api(tmp_path):
    cli("bot-dir", tmp_path, "--name", "Ada", "--game-type", "twinduel", "--standalone", "--license", "MIT")
    assert json.loads((tmp_path / "AdaTeam" / "AdaTeam.json").read_text())["teamMembers"][0].startswith("Ada ")
    options = "--weights", "untrained", "--no-learn", "--rounds", 1, "--turn-timeout", 5000, "--arena", "400x400"
    battle = cli_json("battle", tmp_path / "AdaTeam", "--game-type", "twinduel", *options)
    assert (battle["results"][0]["name"], battle["results"][0]["failed_rounds"]) == ("AdaTeam", 0)


def test_a_bot_that_has_fallen_behind_knows_which_answers_were_never_sent(entry, brain_in, monkeypatch):
    for stream in ("stdout", "stderr"):  # The API replaces both.
        monkeypatch.setattr(sys, stream, getattr(sys, stream))
    brain = brain_in(entry)
    bot = brain.api_bot.ApiBot(BotInfo.from_file(entry / "Ada.json"), brain.whole, {})
    bot._seat = brain.api_seat.ApiSeat(brain.whole, m.GameSetup(), 1, (), 0)
    state = m.BotState(100.0, 400, 300, 0, 0, 0, 0, 0, 0, 0, 0, 1.0, 1, False, False)
    for turns in ([1], [2, 3, 4], [8]):
        for turn in turns:
            bot._internals.tick_event = api_tick(encode(m.TickEventForBot(1, turn, state, [], [])))
            bot.on_tick(bot._internals.tick_event)
        bot._sent = turns[-1]
    assert [each.turn for each in bot._seat.state.mind.latency.sent if each.turn] == [1, 4, 8]
    assert abs(bot.radar_turn_rate) == 45.0


def test_a_refresh_keeps_what_the_user_added_and_drops_modules_that_are_no_longer_needed(tmp_path, entry):
    folder = shutil.copytree(entry, tmp_path / "Ada")
    about = json.loads((folder / "Ada.json").read_text()) | {"description": "Mine", "version": "0"}
    (folder / "Ada.json").write_text("\N{BYTE ORDER MARK}" + json.dumps(about), encoding="utf-8")
    for name in ("LICENSE", "Ada.sh", "src/brain/stale.py"):
        (folder / name).write_text("mine")
    export(tmp_path, lively_snapshot())
    assert json.loads((folder / "Ada.json").read_text()) == about | {
        "version": "1.0",
        "authors": ["A"],
        "license": "MIT",
    }
    assert [(folder / name).read_text() for name in ("LICENSE", "Ada.sh")] == ["mine", "mine"]
    assert not (folder / "src" / "brain" / "stale.py").exists()


@pytest.mark.parametrize(
    ("name", "authors", "reason"),
    [
        ("My $(bot)", ["A"], "use ASCII letters"),
        ("random", ["A"], "would hide Python's module random"),
        ("WebSocketeer", ["A"], "refuses any source that holds 'socket'"),
        ("Ada", ["A" * 51], "of 50 characters each"),
        ("Theirs", ["A"], "is left alone"),
    ],
)
def test_what_cannot_be_an_entry_is_refused_and_nothing_is_written(tmp_path, name, authors, reason):
    (tmp_path / "Theirs").mkdir()
    (tmp_path / "Theirs" / "Theirs.json").write_text("{}")
    with pytest.raises(UserError, match=reason):
        export(tmp_path, lively_snapshot(), name, authors)
    assert [path.name for path in tmp_path.rglob("*")] == ["Theirs", "Theirs.json"]


def test_the_licence_is_the_users_choice_among_the_rumbles(tmp_path):
    assert "needs a --license" in cli("bot-dir", tmp_path, "--standalone", code=2).stderr
    assert "only for a --standalone" in cli("bot-dir", tmp_path, "--license", "MIT", code=2).stderr
    assert "BSD-3-Clause" in cli("bot-dir", tmp_path, "--standalone", "--license", "Mine", code=2).stderr


def test_the_user_is_told_what_a_moderator_would_have_to_see():
    files = {"a.py": "Executor", "b.txt": "exec", **{f"{n}.py": "0" * 500_000 * n for n in (1, 3)}}
    assert rumble.screen(files) == [
        "a.py holds 'exec'",
        "3.py is over 512,000 bytes",
        "it is over 2,000,000 bytes in all",
    ]
