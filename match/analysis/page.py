"""An analysis as one HTML page."""

from tankppo.match.analysis import plots, tables
from tankppo.match.analysis.analysis import Analysis
from tankppo.match.analysis.reasons import reasons_of
from tankppo.pages import charts
from tankppo.pages.markup import bullet_list, folded, name_cell, page, paragraph, subheading, table

_MAX_LISTED_ROUNDS = 1000
_MOST_UNFOLDED_REASONS = 3
_SHOTS = (
    "A random gun fires the same shots, each at a random angle among those that its target could have reached. "
    "A gun that hits no more often than that has not found a pattern. Met bullets are those that ran into another. "
    f"The charts leave out a distance with fewer than {plots.FEWEST_SHOTS_IN_BAND} shots."
)
_ENERGY = "The mean over rounds. A hit refunds three times its power. A bot that dies is left with less than nothing."
_FACTORS = (
    "A guess factor of 0 is straight at the target, 1 is as far onwards as it could get before the bullet arrives, "
    "and -1 as far back. A good gun fires where its target goes. A peak in where a bot dodges to is a habit that a "
    "gun can learn."
)


def analysis_page(analysis: Analysis) -> str:
    stretches, listed = plots.Stretches(analysis), analysis.rounds[:_MAX_LISTED_ROUNDS]
    by_round = "Round by round" if len(listed) == len(analysis.rounds) else f"The first {len(listed):,} rounds"
    sections = {"Why": _reasons(analysis)}
    with charts.styled():
        if analysis.totals.scores:
            sections["Score"] = _table(tables.scores(analysis)) + plots.score_by_round(analysis, stretches)
            sections["Score"] += folded(by_round, _table(tables.scores_by_round(analysis, listed)))
        sections["Shots"] = _table(tables.shots(analysis)) + paragraph(_SHOTS)
        if len(analysis.shots):
            sections["Shots"] += plots.shots(analysis, stretches)
            sections["Shots"] += folded(by_round, _table(tables.shots_by_round(analysis, listed)))
            sections["Shots"] += folded("By distance", _table(tables.shots_by_distance(analysis)))
        sections["Energy"] = _table(tables.energy(analysis)) + paragraph(_ENERGY) + plots.energy(analysis)
        sections["Energy"] += _table(tables.mishaps(analysis))
        if len(analysis.shots):
            sections["Guess factors"] = paragraph(_FACTORS) + plots.guess_factors(analysis)
    title, summary = f"Analysis of {analysis.replays[0].name}", tables.summary(analysis)
    if len(analysis.replays) > 1:
        title, games = f"Analysis of {len(analysis.replays):,} games", enumerate(analysis.replays, start=1)
        sections["Games"] = table(("game", "replay"), ((str(at), path.name) for at, path in games), text_columns=2)
    if len(analysis.bots) > plots.MAX_CHARTED:
        summary += f" The charts show only the first {plots.MAX_CHARTED} bots, by score."
    return page(title, summary, sections.items())


def _reasons(analysis: Analysis) -> str:
    reasons = reasons_of(analysis)
    if len(reasons) > _MOST_UNFOLDED_REASONS:
        return "".join(folded(each.headline, bullet_list(each.details)) for each in reasons)
    told = "".join(subheading(each.headline) + bullet_list(each.details) for each in reasons)
    return told or paragraph(tables.NO_WINNER)


def _table(content: tables.Table) -> str:
    names = content.text_columns
    return table(content.header, ([*map(name_cell, row[:names]), *row[names:]] for row in content.rows), names)
