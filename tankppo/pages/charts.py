"""The look that all charts share, and turning one into a picture or a part of a page."""

import contextlib
import io
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence

import matplotlib.style
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import NDArray

from tankppo.errors import printable
from tankppo.pages import markup

WIDTH = 10.0
"""In inches, of a chart that fills a page."""

_FONT = "DejaVu Sans"  # It comes with matplotlib.
_STYLE = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "figure.constrained_layout.use": True,
    "grid.color": "#e5e7eb",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "tankppo",  # The same data give the same bytes.
    "text.parse_math": False,  # A name with dollar signs stays text.
}
_UNDATED = {"svg": dict.fromkeys(("Creator", "Date", "Format", "Type")), "pdf": {"CreationDate": None}}


@contextlib.contextmanager
def styled(more_fonts: Iterable[str] = ()) -> Iterator[None]:
    with matplotlib.style.context(_STYLE | {"font.family": ["sans-serif", *more_fonts]}, after_reset=True):
        yield


def fonts_for(text: str) -> tuple[list[str], set[str]]:
    """The installed fonts that a PNG or a PDF needs for `text` beside the usual one, and the letters that none has."""
    upright = (font for font in font_manager.fontManager.ttflist if (font.style, font.weight) == ("normal", 400))
    names = sorted({font.name for font in upright if not font.name.startswith("Last Resort")})
    needed, missing = [], set(text)
    for name in [_FONT, *names]:
        with contextlib.suppress(OSError, RuntimeError, ValueError):  # It has been removed, or has only bitmaps.
            path = font_manager.findfont(font_manager.FontProperties(family=[name]), fallback_to_default=False)
            if found := {letter for letter in missing if font_manager.get_font(path).get_char_index(ord(letter))}:
                needed += [] if name == _FONT else [name]
                missing -= found
        if not missing:
            break
    return needed, missing


def render(figure: Figure, kind: str) -> bytes:
    image = io.BytesIO()
    with warnings.catch_warnings():
        if kind == "svg":  # It holds its text as text, which the browser draws in its own fonts.
            warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from|Matplotlib currently does not support")
        figure.savefig(image, format=kind, dpi=150, metadata=_UNDATED.get(kind))
    return image.getvalue()


def chart(figure: Figure, legend: Mapping[str, str] | None = None) -> str:
    """As markup. `legend` has the colour of each name."""
    svg = render(figure, "svg").decode()
    inline = re.sub(r' xmlns(:\w+)?="[^"]*"', "", svg[svg.index("<svg") :], count=2)
    keys = markup.legend({name: to_hex(colour) for name, colour in legend.items()}) if legend else ""
    return f"{keys}<figure>{inline}</figure>"


def colours_of(names: Iterable[str]) -> dict[str, str]:
    """Ten strong colours, then their pale forms, and then the same again."""
    pairs = matplotlib.color_sequences["tab20"]
    palette = [to_hex(colour) for colour in (*pairs[::2], *pairs[1::2])]
    return {name: palette[index % len(palette)] for index, name in enumerate(names)}


def label(name: str, most_chars: int) -> str:
    """A long name would leave no room for the data. Its ends are kept, since names often differ only there."""
    half = (most_chars - 1) // 2
    return printable(name if len(name) <= most_chars else f"{name[:half]}\N{HORIZONTAL ELLIPSIS}{name[-half:]}")


def in_percent(axes: Axes) -> None:
    axes.yaxis.set_major_formatter(PercentFormatter(1.0))


def count_along(axes: Axes, noun: str, count: int) -> None:
    axes.set(xlabel=noun, xlim=(0.5, count + 0.5))
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=(1, 2, 5, 10)))


def error_bars(values: Sequence[float], intervals: Sequence[Sequence[float]]) -> NDArray[np.float64]:
    """Intervals in the form that matplotlib takes: the distances below and above."""
    bars: NDArray[np.float64] = np.abs(np.array(intervals).T - np.array(values))
    return bars
