"""One HTML page, with no scripts and no outside requests. Whatever is not `Html` is escaped, and so stays text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape

from tankppo.errors import printable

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
ul { margin: 4px 0; padding-left: 20px; }
summary { cursor: pointer; }
pre { margin: 0; padding: 8px 12px; background: #f3f4f6; white-space: pre-wrap; font-size: 13px; }
figure { margin: 12px 0; overflow-x: auto; }
svg { display: block; }
figure > svg { width: 100%; min-width: 640px; height: auto; }
.legend { display: flex; flex-wrap: wrap; gap: 0 18px; margin-top: 12px; font-size: 14px; }
.legend i { display: inline-block; width: 12px; height: 12px; margin: 0 6px -1px 0; border-radius: 2px; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 10px; border-bottom: 1px solid #e5e7eb; text-align: right; }
th { vertical-align: bottom; overflow-wrap: normal; }
td { white-space: nowrap; }
.text { text-align: left; }
.name { max-width: 260px; overflow: hidden; text-overflow: ellipsis; text-align: left; }
.share { min-width: 26px; border: 1px solid white; }
</style>"""
_BAR_WIDTH = 240
_WINNING, _LOSING = "37, 99, 235", "234, 88, 12"


class Html(str):
    """Markup that may go into a cell as it is."""


@dataclass(frozen=True)
class Cell:
    content: str
    hint: str = ""  # Shown on pointing at it.
    kind: str = ""  # A class of the style sheet.
    colour: str = ""


def text(words: str) -> str:
    return words if isinstance(words, Html) else escape(printable(words))


def page(title: str, summary: str, sections: Iterable[tuple[str, str]]) -> str:
    """A section is a title and its markup."""
    top = [_HEAD, f"<title>{text(title)} - tankppo</title>", f"<main><h1>{text(title)}</h1>", paragraph(summary)]
    body = [f"<section><h2>{text(heading)}</h2>\n{content}</section>" for heading, content in sections]
    return "\n".join([*top, *body, "</main></html>\n"])


def subheading(words: str) -> str:
    return f"<h3>{text(words)}</h3>"


def paragraph(words: str) -> str:
    return f"<p>{text(words)}</p>"


def bullet_list(items: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{text(item)}</li>" for item in items) + "</ul>"


def preformatted(lines: str) -> str:
    return "<pre>" + "\n".join(map(text, lines.split("\n"))) + "</pre>"


def folded(label: str, content: str) -> str:
    return f"<details><summary>{text(label)}</summary>{content}</details>"


def legend(colours: Mapping[str, str]) -> str:
    """It goes above its chart, where it hides no data, and the browser wraps names of any length and script."""
    keys = (f'<span><i style="background: {colour}"></i>{text(name)}</span>' for name, colour in colours.items())
    return f'<div class="legend">{"".join(keys)}</div>'


def table(header: Sequence[str | Cell], rows: Iterable[Sequence[str | Cell]], text_columns: int = 1) -> str:
    """The first `text_columns` are aligned left and the rest right."""

    def line(cells: Sequence[str | Cell], tag: str) -> str:
        return "<tr>" + "".join(_cell(cell, tag, index < text_columns) for index, cell in enumerate(cells)) + "</tr>"

    return "\n".join(["<figure><table>", line(header, "th"), *(line(row, "td") for row in rows), "</table></figure>"])


def _cell(cell: str | Cell, tag: str, is_text: bool) -> str:
    cell = cell if isinstance(cell, Cell) else Cell(cell)
    style = cell.colour and f"background: {cell.colour}"
    attributes = {"class": cell.kind or ("text" if is_text else ""), "title": cell.hint, "style": style}
    opening = "".join(f' {key}="{text(value)}"' for key, value in attributes.items() if value)
    return f"<{tag}{opening}>{text(cell.content)}</{tag}>"


def name_cell(name: str, hint: str = "") -> Cell:
    """A long one is cut short, and shown whole on pointing at it."""
    return Cell(name, hint or name, "name")


def share_cell(share: float, hint: str) -> Cell:
    """In percent, and the bluer or the more orange the further it is above or below a half."""
    colour = f"rgba({_WINNING if share > 0.5 else _LOSING}, {abs(share - 0.5) * 1.2:.2f})"
    return Cell(f"{100 * share:.0f}", hint, "share", colour)


def share_bar(share: float, low: float, high: float) -> Html:
    length, start, end = (f"{_BAR_WIDTH * each:.1f}" for each in (share, low, high))
    return Html(
        f'<svg width="{_BAR_WIDTH}" height="14" aria-hidden="true"><rect width="100%" height="14" fill="#f3f4f6"/>'
        f'<rect width="{length}" height="14" fill="rgba({_WINNING}, 0.5)"/>'
        f'<path d="M{start} 3v8m0 -4H{end}m0 -4v8" stroke="#111827" fill="none"/></svg>'
    )
