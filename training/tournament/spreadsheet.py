"""A tournament's standings as CSV: a row for each entrant, with its share against each of the others."""

import csv
import io

from tankppo.errors import printable
from tankppo.match.names import visible
from tankppo.training.tournament.standings import Standings

_COLUMNS = "rank", "name", "aps", "aps_low", "aps_high", "rating", "rounds", "restarts", "idle_rounds", "error"


def spreadsheet(standings: Standings) -> bytes:
    """With a byte-order mark, without which Excel misreads any name that is not ASCII."""
    text, ranked = io.StringIO(), standings.ranked
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([*_COLUMNS, *(_as_text(f"against {row.name}") for row in ranked)])
    for row in standings.entrants:
        figures = row.aps, *(row.aps_interval or (None, None)), row.rating, row.rounds, row.restarts, row.idle_rounds
        pairs = (standings.matrix.get((row.name, other.name)) for other in ranked)
        cells = row.rank, _as_text(row.name), *figures, _as_text(row.error or ""), *(p and p.share for p in pairs)
        writer.writerow(round(cell, 5) if isinstance(cell, float) else cell for cell in cells)
    return text.getvalue().encode("utf-8-sig")


def _as_text(words: str) -> str:
    """Spreadsheets run a cell that starts like a formula, even in quotes, but not after an apostrophe."""
    line = printable(" ".join(words.split("\n")))
    return f"'{line}" if visible(line).startswith(("=", "+", "-", "@")) else line
