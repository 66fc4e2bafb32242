"""Why each side lost to the winner, in sentences: the score, the energy, the guns, and any habit in its dodging."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tankppo.match.analysis.aim import best_fixed_aim
from tankppo.match.analysis.analysis import Analysis, Totals
from tankppo.match.analysis.figures import COSTS, SOURCES, Counts, Energy
from tankppo.match.analysis.waves import part_covered
from tankppo.pages.wording import counted

_LEAST_POINTS = 0.05  # Of the largest difference, for a source of score to be worth a mention.
_LEAST_ENERGY = 1.0  # A round, likewise.
_MOST_MENTIONS = 3
_FEWEST_SHOTS = 50
_HABIT_RATIO = 1.5  # To a random gun's hit rate.
_HABIT_ERRORS = 3.0  # Standard errors above it, since the best of many aims is partly lucky.


@dataclass(frozen=True)
class Reason:
    side: str
    winner: str
    headline: str
    details: list[str]


def reasons_of(analysis: Analysis) -> list[Reason]:
    """Sides are compared only over the rounds that had the same field."""
    fields = defaultdict(list)
    for each in analysis.rounds:
        fields[frozenset(each.scores)].append(each)
    reasons = []
    for rounds in (rounds for field, rounds in fields.items() if len(field) > 1):
        totals = Totals.of(rounds)
        winner, *others = totals.scores
        reasons += [_reason(analysis, totals, side, winner, len(rounds)) for side in others]
    return reasons


def _reason(analysis: Analysis, totals: Totals, side: str, winner: str, rounds: int) -> Reason:
    ours, theirs = totals.scores[side], totals.scores[winner]
    outcome = "lost to" if ours.total_score < theirs.total_score else "tied with"
    headline = f"{side} {outcome} {winner}, {ours.total_score:,} to {theirs.total_score:,}"
    headline += f", and won {ours.first_places:,} of {counted(rounds, 'round')}."
    bots, rivals = ([bot for bot in totals.counts if analysis.side_of[bot] == each] for each in (side, winner))
    gaps = {words: getattr(ours, source) - getattr(theirs, source) for source, words in SOURCES.items()}
    details = list(_score(gaps))
    if bots and rivals:
        counts = [Counts.total(totals.counts[bot] for bot in each) for each in (bots, rivals)]
        accounts = (Energy.total(totals.energy[bot] for bot in each) for each in (bots, rivals))
        details += _energy(*map(_mean_costs, accounts, counts))
        details += map(_gun, ("It", winner), counts)
        details += filter(None, (_habit(analysis, bot) for bot in bots))
    return Reason(side, winner, headline, details)


def _score(gaps: dict[str, int]) -> Iterator[str]:
    least = max(1.0, _LEAST_POINTS * max(map(abs, gaps.values())))
    for sign, opening in ((-1, "It fell behind on"), (1, "It was ahead on")):
        found = sorted((item for item in gaps.items() if sign * item[1] >= least), key=lambda item: -abs(item[1]))
        if found:
            yield f"{opening} {_listed([f'{words} ({gap:+,})' for words, gap in found[:_MOST_MENTIONS]])}."


def _gun(who: str, counts: Counts) -> str:
    if not counts.shots:
        return f"{who} never fired."
    return (
        f"{who} hit with {counts.hit_rate:.1%} of {counted(counts.shots, 'shot')}, at a mean power of "
        f"{counts.mean_power:.2f}. A random gun would have hit with {counts.random_hit_rate:.1%}."
    )


def _mean_costs(account: Energy, counts: Counts) -> dict[str, float]:
    """For one tank in one round, so that teams of different sizes can be compared."""
    return {words: getattr(account, cost) / counts.rounds for cost, words in COSTS.items()}


def _energy(ours: dict[str, float], theirs: dict[str, float]) -> Iterator[str]:
    gaps = {words: ours[words] - theirs[words] for words in ours}
    worst = sorted((item for item in gaps.items() if item[1] >= _LEAST_ENERGY), key=lambda item: -item[1])
    if worst:
        costs = _listed([f"{words} (by {gap:.0f} a round)" for words, gap in worst[:_MOST_MENTIONS]])
        yield f"It lost more energy than the winner to {costs}."


def _habit(analysis: Analysis, bot: str) -> str | None:
    if len(shots := analysis.shots_at(bot)) < _FEWEST_SHOTS:
        return None
    factor, rate = best_fixed_aim(shots)
    chance = float(part_covered(shots["lowest_hit"][:, None], shots["highest_hit"][:, None]).mean())
    if rate <= max(_HABIT_RATIO * chance, chance + _HABIT_ERRORS * math.sqrt(chance * (1.0 - chance) / len(shots))):
        return None
    return f"{bot} is predictable: of all shots at it, {rate:.0%} would have hit if aimed at guess factor {factor:g}."


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))
