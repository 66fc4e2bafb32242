"""Made-up games for the viewer, and a viewer that a test feeds by hand."""

import asyncio
import contextlib
from concurrent.futures import ThreadPoolExecutor

from tankppo.game import messages as m
from tankppo.game.protocol import encode
from tankppo.match.viewer.server import Viewer, serving


def start(names, rounds=1, teams=None):
    """`teams` has each tank's team id."""
    participants = [m.Participant(id=id, name=name, version="1") for id, name in enumerate(names, start=1)]
    for participant, team in zip(participants, teams or (), strict=False):
        participant.team_id, participant.team_name = team, f"team {team}"
    return m.GameStartedEventForObserver(m.GameSetup(number_of_rounds=rounds), participants)


def tick(names, round_number, turn, events=(), **fields):
    """The tanks stand in rows of five."""
    states = [
        m.BotState(100, 100 + 150 * (index % 5), 100 + 150 * (index // 5), *[0] * 10, id=index + 1, name=name, **fields)
        for index, name in enumerate(names)
    ]
    return m.TickEventForObserver(round_number, turn, states, [], list(events))


def hit(shooter, victim, damage=4.0, energy_left=50.0):
    bullet = m.Bullet(1, shooter, 1.0, 0, 0, 0)
    return m.TickEvent("BulletHitBotEvent", victim_id=victim, damage=damage, energy=energy_left, bullet=bullet)


def results(names, scores, wins):
    rows = enumerate(zip(names, scores, wins, strict=True), start=1)
    return [m.Results(*[0] * 7, score, won, 0, 0, id, name, "1", False) for id, (name, score, won) in rows]


def game(names, winners, turns=20, hits=None):
    """A round for each of `winners`, who gains 100 in it. `hits` has a shooter and a victim by round and turn."""
    messages, wins = [start(names, len(winners))], [0] * len(names)
    for number, winner in enumerate(winners, start=1):
        for turn in range(1, turns + 1):
            pair = (hits or {}).get((number, turn))
            messages.append(tick(names, number, turn, [hit(*pair)] if pair else []))
        wins[winner - 1] += 1
        table = results(names, [100 * won for won in wins], wins)
        messages.append(m.RoundEndedEventForObserver(number, turns, table))
    return [*messages, m.GameEndedEventForObserver(len(winners), table)]


class Host:
    """Runs a viewer in a thread, since the browser's driver holds the test's own."""

    def __init__(self, mode, **plan):
        async def open_viewer():
            return await self._stack.enter_async_context(serving(Viewer(mode, "test", **plan)))

        self._loop, self._stack = asyncio.new_event_loop(), contextlib.AsyncExitStack()
        self._thread = ThreadPoolExecutor(1)
        self._thread.submit(self._loop.run_forever)
        self.viewer = self.wait(open_viewer())

    def wait(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(timeout=300)

    def control(self, referee):
        self.wait(self._stack.enter_async_context(self.viewer.take_control(referee)))

    def show(self, messages, finish=False):
        async def show():
            for message in messages:
                self.viewer.show(message, encode(message))
            if finish:
                self.viewer.finish()

        self.wait(show())

    def stop(self, error=None):
        """As if `error` had been raised while it was serving."""
        if not self._loop.is_closed():
            self.wait(self._stack.__aexit__(error and type(error), error, None))
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.shutdown()
            self._loop.close()
