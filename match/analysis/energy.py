"""Where the energy went in a round. Events give some costs. Walls and inactivity are read from what is left over."""

import inspect
from collections import defaultdict

from tankppo.game import messages as m
from tankppo.game import rules
from tankppo.match.analysis.figures import Energy

_hit_refund = inspect.unwrap(rules.hit_refund)  # As plain Python, so that nothing has to be compiled.
_MAX_WALL_DAMAGE = inspect.unwrap(rules.wall_damage)(rules.MAX_SPEED)
_ROUNDING = 1e-6


class EnergyAccounts:
    def __init__(self) -> None:
        self.by_bot: dict[int, Energy] = {}
        self._zapping = False  # Once begun, the penalty for inactivity goes on until a bullet hits.

    def add(self, tick: m.TickEventForObserver, energies: dict[int, float], follows_on: bool) -> None:
        """`follows_on` is False if the replay lacks the turn before."""
        newcomers = energies.keys() - self.by_bot.keys()
        for bot in newcomers:
            self.by_bot[bot] = Energy()
        at_walls, at_full_power = self._book_events(tick.events, energies)
        for bot in newcomers:
            account = self.by_bot[bot]
            account.start, account.left = energies[bot] - account.left, energies[bot]
        losses = {bot: self.by_bot[bot].left - energy for bot, energy in energies.items()}
        if plain := [loss for bot, loss in losses.items() if bot not in at_walls and bot not in at_full_power]:
            self._zapping = follows_on and abs(plain[0] - rules.INACTIVITY_DAMAGE) < _ROUNDING
        for bot, loss in losses.items():
            account = self.by_bot[bot]
            account.left = energies[bot]
            if not follows_on:
                account.unexplained += loss
            elif abs(loss) > _ROUNDING:
                self._book_rest(account, loss, bot in at_walls, bot in at_full_power)

    def _book_events(self, events: list[m.TickEvent], energies: dict[int, float]) -> tuple[set[int], set[int]]:
        """Returns the bots with a cost that no event states. A bot that died in an earlier turn gets no refund."""
        accounts: dict[int | None, Energy] = defaultdict(Energy, {bot: self.by_bot[bot] for bot in energies})
        at_walls, at_full_power = set(), set()
        for event in events:
            if event.type == "BulletFiredEvent" and event.bullet:
                shooter = accounts[event.bullet.owner_id]
                shooter.shots += event.bullet.power
                shooter.left -= event.bullet.power
                if event.bullet.power >= rules.MAX_POWER:
                    at_full_power.add(event.bullet.owner_id)
            elif event.type == "BulletHitBotEvent" and event.bullet:
                shooter, victim = accounts[event.bullet.owner_id], accounts[event.victim_id]
                shooter.refunds += _hit_refund(event.bullet.power)
                shooter.left += _hit_refund(event.bullet.power)
                victim.hits += event.damage or 0.0
                victim.left -= event.damage or 0.0
                self._zapping = False
            elif event.type == "BotHitBotEvent":
                accounts[event.bot_id].rams += rules.RAM_DAMAGE
                accounts[event.bot_id].left -= rules.RAM_DAMAGE
            elif event.type == "BotHitWallEvent" and event.victim_id is not None:
                at_walls.add(event.victim_id)
        return at_walls, at_full_power

    def _book_rest(self, account: Energy, loss: float, at_wall: bool, at_full_power: bool) -> None:
        """The server charges all the firepower that a bot asks for, even above the maximum."""
        zap = rules.INACTIVITY_DAMAGE if self._zapping else 0.0
        wall = min(loss - zap, _MAX_WALL_DAMAGE) if at_wall else 0.0
        account.inactivity += zap
        account.walls += wall
        if at_full_power:
            account.shots += loss - zap - wall
        elif abs(loss - zap - wall) > _ROUNDING:
            account.unexplained += loss - zap - wall
