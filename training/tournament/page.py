"""A tournament's standings as one HTML page, with no scripts and no outside requests."""

from html import escape

from tankppo.errors import printable
from tankppo.training.evaluation.wording import with_interval
from tankppo.training.tournament.standings import Pair, Row, Standings
from tankppo.training.tournament.wording import remarks, summary

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #111827; background: white; }
main { max-width: 1000px; margin: 0 auto; padding: 8px 16px 48px; overflow-wrap: anywhere; }
h2 { margin: 36px 0 8px; font-size: 19px; }
h3 { margin: 16px 0 4px; font-size: 16px; }
p { color: #4b5563; }
pre { margin: 0; padding: 8px 12px; background: #f3f4f6; white-space: pre-wrap; font-size: 13px; }
figure { margin: 12px 0; overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 10px; border-bottom: 1px solid #e5e7eb; text-align: right; white-space: nowrap; }
.name { max-width: 260px; overflow: hidden; text-overflow: ellipsis; text-align: left; font-weight: normal; }
thead .name { font-weight: bold; }
.matrix td { min-width: 26px; border: 1px solid white; }
svg { display: block; }
</style>"""
_BAR_WIDTH = 240
_WINNING, _LOSING = "37, 99, 235", "234, 88, 12"


def page(standings: Standings) -> str:
    title = escape(f"Tournament {standings.name}" if standings.name else "Tournament")
    parts = [_HEAD, f"<title>{title} - tankppo</title>", f"<main><h1>{title}</h1>", f"<p>{summary(standings)}</p>"]
    if standings.ranked:
        parts += ["<h2>Ranking</h2>", _ranking(standings), *(f"<p>{escape(line)}</p>" for line in remarks(standings))]
        about = "The row's share of the score against the column, in percent. Point at a cell for its interval."
        parts += ["<h2>Shares</h2>", f"<p>{about}</p>", _matrix(standings)]
    if failed := [row for row in standings.entrants if row.failed]:
        parts += ["<h2>Failed</h2>", "<p>None of their games count, for anyone.</p>", *map(_failure, failed)]
    return "\n".join([*parts, "</main></html>\n"])


def _name(row: Row) -> str:
    return f'<th class="name" title="{escape(f"{row.name}: {printable(row.source)}")}">{escape(row.name)}</th>'


def _ranking(standings: Standings) -> str:
    lines = ['<thead><tr><th></th><th class="name">entrant</th><th>APS</th><th></th><th>rating</th></tr></thead>']
    for row in standings.entrants:
        if row.aps is None or row.aps_interval is None:
            lines.append(f"<tr><td></td>{_name(row)}<td>failed</td><td></td><td></td></tr>")
        else:
            cells = with_interval(row.aps, row.aps_interval), _bar(row.aps, *row.aps_interval), f"{row.rating:.0f}"
            lines.append(f"<tr><td>{row.rank}</td>{_name(row)}{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>")
    return "\n".join(["<figure><table>", *lines, "</table></figure>"])


def _bar(value: float, low: float, high: float) -> str:
    length, start, end = (f"{_BAR_WIDTH * each:.1f}" for each in (value, low, high))
    return (
        f'<svg width="{_BAR_WIDTH}" height="14" aria-hidden="true"><rect width="100%" height="14" fill="#f3f4f6"/>'
        f'<rect width="{length}" height="14" fill="rgba({_WINNING}, 0.5)"/>'
        f'<path d="M{start} 3v8m0 -4H{end}m0 -4v8" stroke="#111827" fill="none"/></svg>'
    )


def _matrix(standings: Standings) -> str:
    ranked = list(enumerate(standings.ranked, start=1))
    heads = "".join(f'<th title="{escape(row.name)}">{number}</th>' for number, row in ranked)
    lines = [f"<thead><tr><th></th><th></th>{heads}</tr></thead>"]
    for number, row in ranked:
        cells = "".join(_share(standings.matrix.get((row.name, other.name))) for _, other in ranked)
        lines.append(f"<tr><th>{number}</th>{_name(row)}{cells}</tr>")
    return "\n".join(['<figure><table class="matrix">', *lines, "</table></figure>"])


def _share(pair: Pair | None) -> str:
    if pair is None:
        return "<td></td>"
    about = f"{pair.a} against {pair.b}: {with_interval(pair.share, pair.share_interval)} in {pair.rounds} rounds"
    colour = f"rgba({_WINNING if pair.share > 0.5 else _LOSING}, {abs(pair.share - 0.5) * 1.2:.2f})"
    return f'<td title="{escape(about)}" style="background: {colour}">{100 * pair.share:.0f}</td>'


def _failure(row: Row) -> str:
    error = "\n".join(map(printable, (row.error or "").split("\n")))
    return f"<h3>{escape(row.name)}</h3><pre>{escape(error)}</pre>"
