"""The tables and sentences that the terminal and the page have in common."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tankppo.match.analysis.aim import band_name, by_distance
from tankppo.match.analysis.analysis import Analysis, NamedRound
from tankppo.match.analysis.figures import COSTS, SOURCES, Counts, Score
from tankppo.pages.wording import counted

NO_WINNER = "No round between two sides ended, so nobody won or lost."

_SHOT_COLUMNS = "shots", "hits", "hit rate", "random gun", "mean power"


class Table(NamedTuple):
    header: Sequence[str]
    rows: list[list[str]]
    text_columns: int = 1


def summary(analysis: Analysis) -> str:
    rounds, turns = analysis.rounds, sum(each.turns for each in analysis.rounds)
    parts = [f"{counted(len(analysis.replays), 'game')}, {counted(len(rounds), 'round')}, {counted(turns, 'turn')}."]
    if unfinished := sum(not each.scores for each in rounds):
        parts.append(f"{counted(unfinished, 'round')} did not end, and so gave no score, but all else counts.")
    if any(each.number > 1 for each in {each.game: each for each in reversed(rounds)}.values()):
        parts.append("Where a replay starts late in a game, its first round has the score of those before it too.")
    return " ".join(parts)


def scores(analysis: Analysis) -> Table:
    rows = [
        [side, f"{score.total_score:,}", _percent(analysis.shares[side]), f"{score.first_places:,}", *_sources(score)]
        for side, score in analysis.totals.scores.items()
    ]
    return Table(("side", "score", "share", "rounds won", *SOURCES.values()), rows)


def shots(analysis: Analysis) -> Table:
    counts, rows = analysis.totals.counts, {}
    for bot in analysis.bots:
        rows[bot] = [*_shots(counts[bot]), f"{counts[bot].damage_dealt:,.0f}", f"{counts[bot].bullets_met:,}"]
    return _by_bot(analysis, (*_SHOT_COLUMNS, "damage dealt", "met bullets"), rows)


def energy(analysis: Analysis) -> Table:
    """The mean over each bot's rounds."""
    accounts, counts = analysis.totals.energy, analysis.totals.counts
    costs, rows = costs_shown(analysis), {}
    for bot in analysis.bots:
        account = accounts[bot]
        values = account.start, account.refunds, *(-getattr(account, cost) for cost in costs), account.left
        rows[bot] = [f"{value / counts[bot].rounds:z.1f}" for value in values]
    return _by_bot(analysis, ("start", "refunds", *costs.values(), "left"), rows)


def costs_shown(analysis: Analysis) -> dict[str, str]:
    has_gaps = any(account.unexplained for account in analysis.totals.energy.values())
    return {cost: words for cost, words in COSTS.items() if has_gaps or cost != "unexplained"}


def mishaps(analysis: Analysis) -> Table:
    rows = {}
    for bot in analysis.bots:
        each = analysis.totals.counts[bot]
        rows[bot] = [
            f"{count:,}" for count in (each.hits_taken, each.wall_hits, each.collisions, each.rams, each.deaths)
        ]
    return _by_bot(analysis, ("hits taken", "wall hits", "collisions", "as the rammer", "deaths"), rows)


def scores_by_round(analysis: Analysis, rounds: Iterable[NamedRound]) -> Table:
    rows = [
        [_round_name(analysis, each), side, f"{score.total_score:,}", *_sources(score)]
        for each in rounds
        for side, score in sorted(each.scores.items(), key=lambda item: -item[1].total_score)
    ]
    return Table(("round", "side", "score", *SOURCES.values()), rows, text_columns=2)


def shots_by_round(analysis: Analysis, rounds: Iterable[NamedRound]) -> Table:
    order = {bot: place for place, bot in enumerate(analysis.bots)}
    rows = [
        [_round_name(analysis, each), bot, *_shots(each.counts[bot])]
        for each in rounds
        for bot in sorted(each.counts, key=order.__getitem__)
    ]
    return Table(("round", "bot", *_SHOT_COLUMNS), rows, text_columns=2)


def shots_by_distance(analysis: Analysis) -> Table:
    rows = [
        [bot, band_name(start), *_shots(counts)]
        for bot in analysis.bots
        for start, counts in by_distance(analysis.shots_by(bot)).items()
    ]
    return Table(("bot", "distance", *_SHOT_COLUMNS), rows, text_columns=2)


def _by_bot(analysis: Analysis, header: Sequence[str], rows: dict[str, list[str]]) -> Table:
    if analysis.has_teams:
        return Table(("bot", "side", *header), [[bot, analysis.side_of[bot], *row] for bot, row in rows.items()], 2)
    return Table(("bot", *header), [[bot, *row] for bot, row in rows.items()])


def _round_name(analysis: Analysis, each: NamedRound) -> str:
    return f"{each.number} of game {each.game}" if len(analysis.replays) > 1 else str(each.number)


def _sources(score: Score) -> list[str]:
    return [f"{getattr(score, source):,}" for source in SOURCES]


def _shots(counts: Counts) -> list[str]:
    power = "-" if counts.mean_power is None else f"{counts.mean_power:.2f}"
    return [f"{counts.shots:,}", f"{counts.hits:,}", _percent(counts.hit_rate), _percent(counts.random_hit_rate), power]


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"
