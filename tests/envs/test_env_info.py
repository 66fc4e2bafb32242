"""The reward's terms in `info`, and the pictures."""

import numpy as np
import pytest
from rigs import FIXTURES

import tankppo
from tankppo import UserError, envs

FIRING = np.array([0.5, 0.2, 0, 0, 1, 0.5])
TEAL, ORANGE = (0x14, 0xB8, 0xA6), (0xFB, 0x92, 0x3C)


def test_the_terms_add_up_to_each_reward_and_over_a_round_to_what_they_pay_for():
    like = tankppo.load(FIXTURES / "plugin-1.tppo", plugin=FIXTURES / "plugin-1.py")
    env = envs.TankEnv("spinner", like, reward_damage_dealt=0.5, reward_outcome=2.0, credit_shots=True)
    env.reset(seed=0)
    rows, over = [], False
    while not over:
        _, reward, over, _, info = env.step(FIRING)
        rows.append(info["reward_terms"])
        assert sum(rows[-1].values()) == pytest.approx(reward)
    totals = {term: sum(row[term] for row in rows) for term in rows[0]}
    assert list(totals) == ["energy_lead", "damage_dealt", "outcome", "clumsy", "credit_shots"]
    assert totals["outcome"] == rows[-1]["outcome"] in (-2.0, 2.0)
    assert (totals["damage_dealt"] > 0, totals["credit_shots"]) == (True, pytest.approx(0.0))
    assert any(row["credit_shots"] for row in rows)


def test_each_pettingzoo_agent_has_its_own_terms():
    env, paid = envs.parallel_env(max_round_turns=120), set()
    env.reset(seed=0)
    while env.agents:
        _, rewards, _, _, infos = env.step({"tank_0": FIRING, "tank_1": -FIRING})
        assert {agent: sum(info["reward_terms"].values()) for agent, info in infos.items()} == pytest.approx(rewards)
        paid.add(rewards["tank_0"] != rewards["tank_1"])
    assert paid == {False, True}


def test_a_frame_shows_each_tank_and_bullet_where_it_is():
    env = envs.TankEnv("walls", render_mode="rgb_array")
    env.reset(seed=0)
    worlds = env._driven._games.worlds
    for _ in range(50):
        env.step(FIRING)
    frame, bullet = env.render(), worlds.bullets[0][0]
    assert (frame.shape, frame.dtype, worlds.arenas[0].bullet_count > 0) == ((600, 800, 3), np.uint8, True)
    assert tuple(frame[int(600 - bullet.state.y), int(bullet.state.x)]) == (TEAL, ORANGE)[bullet.owner]
    for tank, colour in zip(worlds.tanks[0], (TEAL, ORANGE), strict=True):
        rows, columns = np.nonzero((frame == colour).all(axis=-1))
        assert (np.median(columns), 600 - np.median(rows)) == pytest.approx((tank.state.x, tank.state.y), abs=10)


def test_every_environment_renders_if_it_is_asked_to():
    many, both = envs.TankVectorEnv(2, render_mode="rgb_array"), envs.env(render_mode="rgb_array")
    for env in (many, both):
        env.reset(seed=0)
    first, second = many.render()
    assert (first.shape, both.render().shape, (first != second).any()) == ((600, 800, 3), (600, 800, 3), True)
    assert envs.TankEnv().render() is None


def test_an_action_that_is_no_array_of_numbers_is_named():
    env = envs.TankEnv()
    env.reset()
    for action in ("north", None, 1.0, {"fire": 1}, np.zeros((2, 6))):
        with pytest.raises(UserError, match="6 numbers"):
            env.step(action)
