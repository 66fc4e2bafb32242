"""The points of a round that is under way. A server scores a round only at its end, so they come from its events."""

from collections import defaultdict
from collections.abc import Callable

from tankppo.game import messages as m
from tankppo.game import rules


class RoundPoints:
    """By the rules of server 1.4.0. The last survivor's bonus is left out, since it comes with the server's scores."""

    def __init__(self, are_opponents: Callable[[int, int], bool]) -> None:
        self.by_tank: defaultdict[int, float] = defaultdict(float)
        self._are_opponents = are_opponents
        self._damage: defaultdict[tuple[int, int], float] = defaultdict(float)  # By attacker and victim.
        self._kills: defaultdict[tuple[int, int], set[float]] = defaultdict(set)  # The rates of the bonuses earned.

    def follow(self, tick: m.TickEventForObserver) -> bool:
        """Returns whether anyone scored."""
        scored = False
        for event in tick.events:
            if (victim := event.victim_id) is None:
                continue
            left = event.energy or 0.0
            if event.type == "BulletHitBotEvent" and event.bullet and event.damage:
                self._harm(event.bullet.owner_id, victim, event.damage, left, by_ramming=False)
            elif event.type == "BotHitBotEvent" and event.rammed and event.bot_id is not None:
                self._harm(event.bot_id, victim, rules.RAM_DAMAGE, left, by_ramming=True)
            elif event.type == "BotDeathEvent":
                for bot in tick.bot_states:
                    if bot.energy >= 0.0 and bot.id is not None and self._are_opponents(bot.id, victim):
                        self.by_tank[bot.id] += rules.SURVIVAL_SCORE
            else:
                continue
            scored = True
        return scored

    def _harm(self, attacker: int, victim: int, damage: float, energy_left: float, by_ramming: bool) -> None:
        energy_before = energy_left + damage
        if not by_ramming:
            damage = min(damage, max(energy_before, 0.0))
        pair = attacker, victim
        counted = self._kill_bonus(pair)
        self._damage[pair] += damage
        if energy_left < 0.0 <= energy_before:
            self._kills[pair].add(rules.RAM_KILL_BONUS if by_ramming else rules.BULLET_KILL_BONUS)
        points = damage * (rules.RAM_SCORE_FACTOR if by_ramming else 1.0)
        self.by_tank[attacker] += points + self._kill_bonus(pair) - counted

    def _kill_bonus(self, pair: tuple[int, int]) -> float:
        """A tank that its own hit revives in the same turn can be killed twice, but each bonus is paid once."""
        return sum(self._kills[pair]) * self._damage[pair]
