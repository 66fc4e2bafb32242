"""What the bot is thinking, as SVG for graphical debugging. Coordinates are the arena's, with y up.

A drawing goes into every turn of a replay, so it is terse: whole numbers, and one path for all dots of one size.
"""

import math
from collections import defaultdict
from collections.abc import Iterator

from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.scene import BINS, EnemyWave, Wave

_GOTO, _AIM, _WAVE, _DANGER = "#4ade80", "#f87171", "#cbd5e1", "#fbbf24"
_LEAST_DANGER = 0.25
_DOT_SIZES = 4
_WIDEST_DOT = 9.0
_MARK_RADIUS = 7
_LABEL_GAP = 26
_WIDEST_LETTER = 8  # On average, at 12 units in any common sans-serif font.


def draw(mind: Mind, value: float) -> str:
    """The official GUI clips it to the arena, so the marks and the label are kept inside."""
    orders, size = mind.orders, f"{mind.setup.width:.0f} {mind.setup.height:.0f}"
    goto, aim = _in_sight(mind, orders.goto_x, orders.goto_y), _in_sight(mind, orders.aim_x, orders.aim_y)
    ring = f'<circle cx="{goto[0]:.0f}" cy="{goto[1]:.0f}" r="{_MARK_RADIUS}" stroke-width="3"/>'
    cross = f'<path d="M{aim[0] - 6:.0f} {aim[1] - 6:.0f}l12 12m0-12l-12 12" stroke-width="3"/>'
    shapes = list(_crossfire(mind) if mind.needs.crowd else _waves(mind))
    for name, (x, y), mark, colour in (("goto", goto, ring, _GOTO), ("aim", aim, cross, _AIM)):
        line = f'<path d="M{mind.me.x:.0f} {mind.me.y:.0f}L{x:.0f} {y:.0f}" stroke-opacity=".7"/>'
        shapes.append(f'<g id="{name}" stroke="{colour}">{line}{mark}</g>')
    shapes.append(_label(mind, f"value {value:+.2f}"))
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {size}" fill="none">{"".join(shapes)}</svg>'


def _in_sight(mind: Mind, x: float, y: float) -> tuple[float, float]:
    """That point, or the last on the way to it from the tank that has room for a mark."""
    me, part = mind.me, 1.0
    for start, end, side in ((me.x, x, mind.setup.width), (me.y, y, mind.setup.height)):
        inside = min(max(end, _MARK_RADIUS), side - _MARK_RADIUS)
        if inside != end != start:
            part = min(part, (inside - start) / (end - start))
    return me.x + part * (x - me.x), me.y + part * (y - me.y)


def _label(mind: Mind, text: str) -> str:
    """To the right of the tank, or to its left where the wall is too near. The GUI's own labels are above and below."""
    me, length = mind.me, _WIDEST_LETTER * len(text)
    place = f'x="{me.x + _LABEL_GAP:.0f}"'
    if me.x + _LABEL_GAP + length > mind.setup.width:
        place = f'x="{max(me.x - _LABEL_GAP, length):.0f}" text-anchor="end"'
    return f'<text {place} y="{me.y + 4:.0f}" fill="{_GOTO}" font-size="12" font-family="sans-serif">{text}</text>'


def _crossfire(mind: Mind) -> Iterator[str]:
    """The fronts of the waves that are likely to be meant for us."""
    volleys = (each for each in mind.crowd.crossfire.volleys if each.wave.active and each.attention > _LEAST_DANGER)
    yield _fronts([_front(mind, volley.wave) for volley in volleys])


def _front(mind: Mind, wave: Wave) -> str:
    return f'<circle cx="{wave.x:.0f}" cy="{wave.y:.0f}" r="{_radius(mind, wave):.0f}"/>'


def _fronts(circles: list[str]) -> str:
    return f'<g id="wave" stroke="{_WAVE}" stroke-opacity=".6" stroke-width="1.5">{"".join(circles)}</g>'


def _radius(mind: Mind, wave: Wave) -> float:
    """A drawing is shown with the next tick, when the bullet is here."""
    return wave.speed * (int(mind.turn) - wave.aimed_turn)


def _waves(mind: Mind) -> Iterator[str]:
    """Their fronts, with a dot for each guess factor at which a bullet is likely."""
    fronts: list[str] = []
    dots: defaultdict[float, str] = defaultdict(str)
    for incoming in mind.enemy_waves:
        if (wave := incoming.wave).active:
            fronts.append(_front(mind, wave))
            for danger, x, y in _dots(incoming, _radius(mind, wave)):
                dots[danger] += f"M{x:.0f} {y:.0f}h0"  # A line of no length is just its round ends.
    if fronts:
        yield _fronts(fronts)
        yield f'<g stroke="{_DANGER}" stroke-linecap="round">'
        for danger, path in sorted(dots.items()):
            width, opacity = _WIDEST_DOT * danger, (1.0 + danger) / 2.0
            yield f'<path d="{path}" stroke-width="{width:.0f}" stroke-opacity="{opacity:.1f}"/>'
        yield "</g>"


def _dots(incoming: EnemyWave, radius: float) -> Iterator[tuple[float, float, float]]:
    """The danger, rounded to one of a few levels, and the place of each."""
    wave, step = incoming.wave, (1.0 - _LEAST_DANGER) / _DOT_SIZES
    for index in range(BINS):
        if (danger := float(incoming.danger[index])) > _LEAST_DANGER:
            level = min((danger - _LEAST_DANGER) // step, _DOT_SIZES - 1)
            angle = math.radians(wave.bearing + (2.0 * index / (BINS - 1) - 1.0) * wave.escape_angle)
            x, y = wave.x + radius * math.cos(angle), wave.y + radius * math.sin(angle)
            yield _LEAST_DANGER + (level + 0.5) * step, x, y
