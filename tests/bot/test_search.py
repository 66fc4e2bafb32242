"""An enemy beyond the radar's range."""

import pytest
from rigs import Table

from tankppo.bot.client.live_seat import LiveSeat
from tankppo.game import messages as m


@pytest.mark.parametrize(
    ("size", "ours", "theirs"),
    [
        ((1500, 1500), (30, 30), (1470, 1470)),
        ((3000, 3000), (30, 30), (2970, 2970)),
        ((3000, 3000), (1500, 1500), (30, 2970)),
        ((4000, 400), (3970, 200), (30, 30)),
    ],
)
@pytest.mark.parametrize("weights", ["hard", "default"])
def test_it_finds_and_beats_a_sitter_in_the_far_corner(size, ours, theirs, weights, store):
    table, seat = Table(initial_positions=True), LiveSeat(store.load(weights).snapshot)
    bots = table.host(seat), table.host(LiveSeat("sitter", 0))
    for bot, place in zip(bots, (ours, theirs), strict=True):
        bot.peer.bot.initial_position = m.InitialPosition(*place)
    controller = table.controller()
    table.start(controller, bots, number_of_rounds=1, arena_width=size[0], arena_height=size[1])
    table.play()
    winner, loser = controller.take(m.GameEndedEventForObserver)[0].results
    assert (winner.id, winner.survival, loser.survival) == (1, 50, 0)
    assert seat.state.mind.enemy.seen_turn > 0
    if weights == "hard":  # `default` may keep its distance while the sitter spends its energy.
        assert winner.bullet_damage > 0
