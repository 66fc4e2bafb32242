"""What the bot is thinking, as SVG for graphical debugging. Coordinates are the arena's, with y up.

A drawing goes into every turn of a replay, so it is terse: whole numbers, and one path for all dots of one size.
"""

import math
from collections import defaultdict
from collections.abc import Iterator

from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.scene import BINS, EnemyWave

_GOTO, _AIM, _WAVE, _DANGER = "#4ade80", "#f87171", "#94a3b8", "#fbbf24"
_LEAST_DANGER = 0.25
_DOT_SIZES = 4
_WIDEST_DOT = 7.0


def draw(mind: Mind, value: float) -> str:
    me, orders, size = mind.me, mind.orders, f"{mind.setup.width:.0f} {mind.setup.height:.0f}"
    shapes = list(_waves(mind))
    for name, x, y, colour in (
        ("goto", orders.goto_x, orders.goto_y, _GOTO),
        ("aim", orders.aim_x, orders.aim_y, _AIM),
    ):
        line = f'<path d="M{me.x:.0f} {me.y:.0f}L{x:.0f} {y:.0f}" stroke-opacity=".45"/>'
        ring = f'<circle cx="{x:.0f}" cy="{y:.0f}" r="5" stroke-width="2"/>'
        shapes.append(f'<g id="{name}" stroke="{colour}">{line}{ring}</g>')
    place = f'x="{me.x + 26:.0f}" y="{me.y - 4:.0f}"'
    shapes.append(f'<text {place} fill="{_GOTO}" font-size="12" font-family="sans-serif">value {value:+.2f}</text>')
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {size}" fill="none">{"".join(shapes)}</svg>'


def _waves(mind: Mind) -> Iterator[str]:
    """Their fronts, with a dot for each guess factor at which a bullet is likely."""
    fronts: list[str] = []
    dots: defaultdict[float, str] = defaultdict(str)
    for incoming in mind.enemy_waves:
        if (wave := incoming.wave).active:
            # A drawing is shown with the next tick, when the bullet is here.
            radius = wave.speed * (int(mind.turn) - wave.aimed_turn)
            fronts.append(f'<circle cx="{wave.x:.0f}" cy="{wave.y:.0f}" r="{radius:.0f}"/>')
            for danger, x, y in _dots(incoming, radius):
                dots[danger] += f"M{x:.0f} {y:.0f}h0"  # A line of no length is just its round ends.
    if fronts:
        yield f'<g id="wave" stroke="{_WAVE}" stroke-opacity=".4">{"".join(fronts)}</g>'
        yield f'<g stroke="{_DANGER}" stroke-linecap="round">'
        for danger, path in sorted(dots.items()):
            yield f'<path d="{path}" stroke-width="{_WIDEST_DOT * danger:.0f}" stroke-opacity="{danger:.1f}"/>'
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
