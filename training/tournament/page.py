"""A tournament's standings as one HTML page."""

from tankppo.pages import markup
from tankppo.pages.markup import Cell, name_cell, paragraph, preformatted, share_bar, share_cell, subheading, table
from tankppo.training.evaluation.wording import with_interval
from tankppo.training.tournament.standings import Pair, Row, Standings
from tankppo.training.tournament.wording import remarks, summary


def page(standings: Standings) -> str:
    sections = {}
    if standings.ranked:
        sections["Ranking"] = _ranking(standings) + "".join(map(paragraph, remarks(standings)))
        about = "The row's share of the score against the column, in percent. Point at a cell for its interval."
        sections["Shares"] = paragraph(about) + _matrix(standings)
    if failures := [subheading(row.name) + preformatted(row.error or "") for row in standings.entrants if row.failed]:
        sections["Failed"] = paragraph("None of their games count, for anyone.") + "".join(failures)
    title = f"Tournament {standings.name}" if standings.name else "Tournament"
    return markup.page(title, summary(standings), sections.items())


def _name(row: Row) -> Cell:
    return name_cell(row.name, f"{row.name}: {row.source}")


def _ranking(standings: Standings) -> str:
    return table(("", "entrant", "APS", "", "rating"), map(_place, standings.entrants), text_columns=2)


def _place(row: Row) -> list[str | Cell]:
    if row.aps is None or row.aps_interval is None:
        return ["", _name(row), "failed" if row.failed else "met nobody", "", ""]
    aps = with_interval(row.aps, row.aps_interval), share_bar(row.aps, *row.aps_interval)
    return [str(row.rank), _name(row), *aps, f"{row.rating:.0f}"]


def _matrix(standings: Standings) -> str:
    ranked, rows = standings.ranked, list[list[str | Cell]]()
    numbers = [Cell(str(number), row.name) for number, row in enumerate(ranked, start=1)]
    for number, row in zip(numbers, ranked, strict=True):
        rows.append([number, _name(row), *(_share(standings.matrix.get((row.name, other.name))) for other in ranked)])
    return table(["", "", *numbers], rows, text_columns=2)


def _share(pair: Pair | None) -> Cell:
    if pair is None:
        return Cell("")
    about = f"{pair.a} against {pair.b}: {with_interval(pair.share, pair.share_interval)} in {pair.rounds} rounds"
    return share_cell(pair.share, about)
