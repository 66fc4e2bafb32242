"""Counting one round's ticks."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from tankppo.game import messages as m
from tankppo.match.analysis.energy import EnergyAccounts
from tankppo.match.analysis.figures import Counts, Energy, Score
from tankppo.match.analysis.waves import Fired, Shots, Track, follow_waves
from tankppo.match.scores import Side


@dataclass
class Round:
    """Bots go by their ids."""

    number: int
    turns: int
    counts: dict[int, Counts]
    energy: dict[int, Energy]
    shots: Shots
    scores: dict[Side, Score] = field(default_factory=dict)  # Empty if it did not end.


class RoundCounter:
    def __init__(self, number: int) -> None:
        self.number, self.turn, self._ticks = number, 0, 0
        self.counts: defaultdict[int, Counts] = defaultdict(lambda: Counts(rounds=1))
        self._energy = EnergyAccounts()
        self._tracks: dict[int, Track] = {}
        self._fired: list[Fired] = []
        self._by_bullet: dict[int, Fired] = {}

    def add(self, tick: m.TickEventForObserver, states: Mapping[int, m.BotState]) -> None:
        for bot, state in states.items():
            if bot not in self._tracks:
                self._tracks[bot] = Track(self._ticks)
                self.counts.setdefault(bot, Counts(rounds=1))
            self._tracks[bot].add(state)
        for event in tick.events:
            if event.type != "ScannedBotEvent":
                self._count(event)
        energies = {bot: state.energy for bot, state in states.items()}
        self._energy.add(tick, energies, follows_on=tick.turn_number == self.turn + 1)
        self.turn, self._ticks = tick.turn_number, self._ticks + 1

    def _count(self, event: m.TickEvent) -> None:
        match event:
            case m.TickEvent(type="BulletFiredEvent", bullet=m.Bullet() as bullet):
                self.counts[bullet.owner_id].shots += 1
                self.counts[bullet.owner_id].power += bullet.power
                self._fired.append(Fired(self._ticks, bullet))
                self._by_bullet[bullet.bullet_id] = self._fired[-1]
            case m.TickEvent(type="BulletHitBotEvent", bullet=m.Bullet() as bullet, victim_id=int(victim)):
                self.counts[bullet.owner_id].hits += 1
                self.counts[bullet.owner_id].damage_dealt += event.damage or 0.0
                self.counts[victim].hits_taken += 1
                if shot := self._by_bullet.get(bullet.bullet_id):
                    shot.hits += 1
            case m.TickEvent(type="BulletHitBulletEvent", bullet=m.Bullet() as one, hit_bullet=m.Bullet() as other):
                self.counts[one.owner_id].bullets_met += 1
                self.counts[other.owner_id].bullets_met += 1
            case m.TickEvent(type="BotHitWallEvent", victim_id=int(bot)):
                self.counts[bot].wall_hits += 1
            case m.TickEvent(type="BotHitBotEvent", bot_id=int(bot)):
                self.counts[bot].collisions += 1
                self.counts[bot].rams += bool(event.rammed)
            case m.TickEvent(type="BotDeathEvent", victim_id=int(bot)):
                self.counts[bot].deaths += 1

    def finish(self, teams: Mapping[int, int]) -> Round:
        shots = follow_waves(self._fired, self._tracks, teams)
        for bot, counts in self.counts.items():
            counts.random_hits = float(shots["chance"][shots["shooter"] == bot].sum())
        energy = {bot: self._energy.by_bot.get(bot, Energy()) for bot in self.counts}
        return Round(self.number, self._ticks, dict(self.counts), energy, shots)
