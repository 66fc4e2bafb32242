"""A melee and a team game, played through the wire protocol and in the training loop, are the same to the last bit."""

import numpy as np
import pytest
from rigs import Table

from tankppo.bot.client.live_seat import LiveSeat
from tankppo.bot.policy.player import PlayerSettings
from tankppo.compiled.rng import seed_state
from tankppo.game.game_types import team_size
from tankppo.game.protocol import GAME_TYPES
from tankppo.ppo.rollout import TERMINAL
from tankppo.training.config import PRESETS
from tankppo.training.rollout.games import Games, GamesConfig

SEED, ROWS, STEPS = 3, 2000, 8000
OTHERS = {
    "melee": ("skirmisher", "crazy", "walls", "rammer", "orbiter", "spinner", "surfer", "wingman", "sitter"),
    "twin": ("wingman", "wingman", "wingman"),
}


class Recorder(LiveSeat):
    def __init__(self, player):
        self.rollouts, self.intents, self.has_duelled = [], [], False
        super().__init__(player, SEED, ROWS, self.rollouts.append)

    def _respond(self):
        super()._respond()
        self.intents.append((self.state.decider != 0, self.scratches[0].intent.item()))
        self.has_duelled |= self.state.decider != 0


def play_live(learner, others, game_type):
    table, ours, team = Table(seed=SEED), Recorder(learner), team_size(game_type)
    seats = [ours, *(LiveSeat(name, SEED + number) for number, name in enumerate(others, start=1))]
    bots = [table.host(seat, team=team > 1 and 1 + number // team) for number, seat in enumerate(seats)]
    setup, controller = GAME_TYPES[game_type], table.controller()
    table.start(controller, bots, number_of_rounds=1000, arena_width=setup.arena_width, arena_height=setup.arena_height)
    while not (ours.rollouts and ours.has_duelled):
        table.play(passes=1)
        if not controller.frames:  # The last two died together, so no answer can end the turn.
            table.wait(1.0)
        controller.frames.clear()
    return ours


def new_games(learner, others, game_type, steps):
    config = GamesConfig(GAME_TYPES[game_type], steps, team_size=team_size(game_type))
    games = Games([learner, *map(PlayerSettings, others)], [range(1 + len(others))], config)
    games.new_game(0, (0,), rounds=1000).starts.state = seed_state(SEED)
    for number, seat in enumerate(games.seats[0]):
        seat.mind.rng.state, seat.rng.state = seed_state(SEED + number, 1), seed_state(SEED + number, 2)
    return games


@pytest.mark.parametrize("name", OTHERS)
def test_live_play_and_training_agree_in_a_crowd_and_after_the_duellist_takes_over(name, store):
    config, others = PRESETS[name], OTHERS[name]
    learner = PlayerSettings(store.load(name).snapshot, config, samples=True)
    live = play_live(learner, others, config.game_type)

    stepper, intents = new_games(learner, others, config.game_type, 1), []
    seat, tank = stepper.seats[0, 0], stepper.worlds.tanks[0, 0]
    while len(intents) < len(live.intents):
        answers = not stepper.games["in_round"][0] or (seat.mind.me.energy >= 0 and seat.mind.me.enemy_count > 0)
        in_duel = bool(stepper.games["in_round"][0] and seat.decider != 0)
        stepper.play(1)
        intents += [(in_duel, tank["intent"].item())] * bool(answers)
    assert intents == live.intents
    assert 0 < np.mean([in_duel for in_duel, _ in intents]) < 1

    games = new_games(learner, others, config.game_type, STEPS)
    games.play(STEPS)
    ended = games.rollout.endings[0] == TERMINAL
    own_rows = np.flatnonzero(~(ended & np.roll(ended, 1)))[:ROWS]  # Training fills a lane that is out of play.
    assert ended[own_rows].any()
    settled = slice(0, np.flatnonzero(ended[own_rows])[-1] + 1)  # A live rollout's end pays for shots in flight.
    for field in set(games.rollout._fields) - {"profiles"}:  # Only a duellist has scorers, and it does not learn.
        expected = getattr(games.rollout, field)[0, own_rows]
        np.testing.assert_array_equal(getattr(live.rollouts[0], field)[0, settled], expected[settled], err_msg=field)
    assert np.count_nonzero(live.rollouts[0].rewards) > 50
