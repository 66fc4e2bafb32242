"""The sentences that the table and the page have in common."""

from tankppo.pages.wording import counted
from tankppo.training.tournament.standings import Standings


def summary(standings: Standings) -> str:
    least = "at least " if any(pair.rounds > standings.rounds for pair in standings.pairs) else ""
    return (
        f"{standings.game_type}, {least}{counted(standings.rounds, 'round')} a pair, in games of "
        f"{standings.rounds_per_game}. APS is the mean share of the score. Intervals are 95%."
    )


def remarks(standings: Standings) -> list[str]:
    """What a reader should know before trusting the figures."""
    lines = []
    for row in standings.ranked:
        if row.restarts:
            lines.append(f"{row.name} was restarted {counted(row.restarts, 'time')}. Those rounds were played again.")
        if row.idle_rounds:
            lines.append(f"{row.name} did not move, turn or fire in {row.idle_rounds} of its rounds. They count.")
    return lines
