"""What every report is made of: one HTML page, with no scripts and no outside requests."""

import re
from collections.abc import Iterable, Sequence
from html import escape

from matplotlib.figure import Figure

from tankppo.training.reports import charts

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #111827; background: white; }
main { max-width: 1000px; margin: 0 auto; padding: 8px 16px 48px; overflow-wrap: anywhere; }
h2 { margin: 36px 0 8px; font-size: 19px; }
p { color: #4b5563; }
svg { width: 100%; min-width: 640px; height: auto; }
figure { margin: 12px 0; overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 24px 3px 0; border-bottom: 1px solid #e5e7eb; text-align: left; white-space: nowrap; }
</style>"""


def page(kind: str, name: str, summary: str, sections: Iterable[tuple[str, str]]) -> str:
    """A section is a title and its HTML. All else is plain text."""
    top = [_HEAD, f"<title>{escape(name)} - tankppo</title>", f"<main><h1>{kind} {escape(name)}</h1>"]
    body = [f"<section><h2>{escape(title)}</h2>\n{content}</section>" for title, content in sections]
    return "\n".join([*top, paragraph(summary), *body, "</main></html>\n"])


def paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def chart(figure: Figure) -> str:
    svg = charts.render(figure, "svg").decode()
    inline = re.sub(r' xmlns(:\w+)?="[^"]*"', "", svg[svg.index("<svg") :], count=2)
    return f"<figure>{inline}</figure>"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    return "\n".join(["<figure><table>", line(header, "th"), *(line(row, "td") for row in rows), "</table></figure>"])
