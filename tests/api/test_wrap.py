"""A function as a policy: in `evaluate`, `battle`, `play` and as an environment's opponent."""

import asyncio
import contextlib
import copy
import gc
import socket

import numpy as np
import pytest
from rigs import FIXTURES
from study_rigs import files_in, novice

import tankppo
from tankppo import UserError, envs
from tankppo.bot.client.live_seat import LiveSeat
from tankppo.bot.policy import caller
from tankppo.game.messages import GameSetup
from tankppo.match.entrants import HostedBot, gather
from tankppo.match.servers.endpoint import Endpoint
from tankppo.match.servers.referee import referee_at
from tankppo.ppo.inference import Workspace, run_actor
from tankppo.server_mock.lobby import ServerOptions
from tankppo.server_mock.server import mock_server, warm_up

PATIENT = {"rounds": 1, "seed": 3, "turn_timeout": 10_000}


@pytest.fixture
def policy(store):
    return tankppo.load(store.save(novice(), "novice"))


@pytest.fixture
def exact(policy, monkeypatch):
    """`policy` wrapped without the clipping and the rounding to float32, either of which sends a game another way."""
    monkeypatch.setattr(caller, "OBSERVATION_LIMIT", np.inf)
    model = novice().model

    def act(observations):
        means = np.empty((len(observations), 6), np.float32)
        run_actor(model.architecture.layout, model.policy(), observations, Workspace.new(), means)
        return np.tanh(means.astype(np.float64))

    return tankppo.wrap(act, features=policy.features, mapping=policy.mapping, name=policy.name[-30:])


def idle(observations):
    return np.tile([0, 0, 0, 0, -1, 0], (len(observations), 1))


def test_a_wrapped_network_plays_the_very_games_of_its_snapshot(policy, exact, store):
    outcome = tankppo.evaluate(policy, exact, against=["rammer", "spinner"], rounds=7)
    ours, wrapped = ([row | {"weights": ""} for row in outcome["results"][at : at + 2]] for at in (0, 2))
    assert ours == wrapped
    assert 0.0 < ours[1]["share"] < 1.0
    assert [row["digest"] for row in outcome["overall"]] == [policy.digest, None]
    assert [path.stem for path in (store.home / "evaluations").iterdir()] == [policy.digest]


def test_a_wrapped_network_fights_the_very_battle_of_its_snapshot(policy, exact, store, tmp_path):
    before, frozen = files_in(store.home), gc.get_freeze_count()
    ours = tankppo.battle(policy, "rammer", **PATIENT)
    wrapped = tankppo.battle(exact, "rammer", record=tmp_path / "my.battle.gz", **PATIENT)
    assert (ours["turns"], [row["score"] for row in ours["results"]]) == (
        wrapped["turns"],
        [row["score"] for row in wrapped["results"]],
    )
    assert min(row["score"] for row in ours["results"]) > 0
    assert (tmp_path / "my.battle.gz").stat().st_size > 1000
    assert (files_in(store.home), gc.get_freeze_count() <= frozen) == (before, True)


def test_a_wrapped_opponent_in_an_environment_plays_as_its_snapshot(policy, exact):
    steps = []
    for opponent in (policy, exact):
        env = copy.deepcopy(envs.TankVectorEnv(2, opponent, max_round_turns=60))
        env.reset(seed=0)
        steps.append([env.step(np.full((2, 6), 0.3)) for _ in range(100)])
    np.testing.assert_equal(*steps)


def test_the_function_is_given_batches_of_the_environments_observations():
    seen = []
    wrapped = tankppo.wrap(lambda batch: seen.append(batch) or idle(batch), features="plain", mapping="arena")
    tankppo.evaluate(wrapped, against="rammer", rounds=11)
    space = envs.TankEnv(like=wrapped).observation_space
    assert {len(batch) for batch in seen} == {1, 2, 3}
    assert all(row in space for batch in seen[::20] for row in batch)
    assert wrapped.act(seen[0][0]).tolist() == [0, 0, 0, 0, -1, 0]
    assert (wrapped.digest, wrapped.path, repr(wrapped)) == (None, None, "<Policy 'wrapped', wrapped>")


def test_a_wrapped_function_meets_a_bot_directory_and_another_function():
    mine, turret = tankppo.wrap(idle, name="mine"), FIXTURES / "bots" / "Turret"
    (row,) = tankppo.evaluate(mine, against=turret, rounds=1)["results"]
    assert (row["weights"], row["rounds"], row["win_rate"]) == ("mine", 1, 0.0)
    results = tankppo.battle(mine, [mine, "rammer"], arena=(400, 400), **PATIENT)["results"]
    assert {(row["name"], row["ours"]) for row in results} == {("mine", True), ("mine-2", False), ("rammer", False)}


async def test_a_wrapped_function_joins_a_server_and_reports_its_games():
    mine, seat = tankppo.wrap(idle, name="mine"), LiveSeat("rammer")
    warm_up()
    async with (
        mock_server(ServerOptions(seed=0, bot_secrets=("sesame",))) as mock,
        referee_at(Endpoint(mock.url)) as referee,
        asyncio.timeout(120),
        contextlib.AsyncExitStack() as stack,
    ):
        await gather([HostedBot("rammer", seat, ours=False)], Endpoint(mock.url, "sesame"), referee, stack, True)
        playing = asyncio.create_task(asyncio.to_thread(tankppo.play, mine, mock.url, games=1, secret="sesame", wait=1))
        while len(referee.bots) < 2 and not playing.done():
            await referee.hear_news()
        assert {bot.name for bot in referee.bots.values()} == {"mine", "rammer"}
        await referee.play(GameSetup(number_of_rounds=1, turn_timeout=10**7), list(referee.bots), lambda _: None)
        (report,) = await playing
    assert (report["rounds"], report["rounds_won"], report["skipped_turns"], report["turns"] > 50) == (1, 0, 0, True)


def test_play_gives_up_on_a_server_that_is_not_there():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="is a server running there"):
            tankppo.play(tankppo.wrap(idle), f"127.0.0.1:{deaf.getsockname()[1]}", wait=0)


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda batch: np.zeros(6), r"shape \(6,\) .* must have shape \(1, 6\)"),
        (lambda batch: np.zeros((len(batch), 5)), r"shape \(1, 5\)"),
        (lambda batch: np.full((len(batch), 6), np.nan), "NaN"),
        (lambda batch: np.full((len(batch), 6), np.inf), "infinity"),
        (lambda batch: (idle(batch), None), "out of the tuple"),
        (lambda batch: [["0"] * 6], "array of numbers"),
        (lambda batch: None, "not None"),
    ],
)
@pytest.mark.parametrize("use", [lambda mine: tankppo.evaluate(mine, rounds=1), tankppo.battle])
def test_a_wrong_answer_names_the_policy(act, cause, use):
    with pytest.raises(UserError, match=f"the policy 'mine' .*{cause}"):
        use(tankppo.wrap(act, name="mine"))


@pytest.mark.parametrize(
    "use",
    [
        lambda mine: tankppo.evaluate(mine, rounds=1),
        lambda mine: tankppo.battle(mine, "sitter", **PATIENT),
        lambda mine: tankppo.battle("easy", mine, **PATIENT),
    ],
)
def test_a_failure_in_the_middle_of_a_game_reaches_the_user(use):
    def failing(how):
        turns = iter(range(20))
        return tankppo.wrap(lambda batch: how(batch) if next(turns, None) is None else idle(batch), name="mine")

    with pytest.raises(UserError, match="'mine' returned NaN"):
        use(failing(lambda batch: idle(batch) * np.nan))
    with pytest.raises(ZeroDivisionError, match="The policy 'mine' raised this"):
        use(failing(lambda batch: 1 / 0))


def test_like_brings_a_plugins_features_and_mapping():
    policy = tankppo.load(FIXTURES / "plugin-1.tppo", plugin=FIXTURES / "plugin-1.py")
    seen = []
    wrapped = tankppo.wrap(lambda batch: seen.append(batch[0]) or policy.act(batch), like=policy)
    tankppo.evaluate(wrapped, against="rammer", rounds=1)
    column = policy.features.index("plugin.ticks_seen")
    assert [row[column] for row in seen[:3]] == pytest.approx([0.001, 0.002, 0.003])
    with pytest.raises(UserError, match="give like=policy"):
        tankppo.wrap(policy.act, features=policy.features)
