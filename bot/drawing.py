"""What the bot is thinking, as SVG for graphical debugging. Coordinates are the arena's, with y up."""

import math
from collections.abc import Iterator

from tankppo.bot.perception.mind import BINS, EnemyWave, Mind

_GOTO, _AIM, _WAVE, _DANGER = "#4ade80", "#f87171", "#94a3b8", "#fbbf24"


def draw(mind: Mind, value: float) -> str:
    me, orders, size = mind.me, mind.orders, f"{mind.setup.width:.0f} {mind.setup.height:.0f}"
    shapes = [shape for wave in mind.enemy_waves if wave.wave.active for shape in _wave(wave, int(mind.turn))]
    for name, x, y, colour in (
        ("goto", orders.goto_x, orders.goto_y, _GOTO),
        ("aim", orders.aim_x, orders.aim_y, _AIM),
    ):
        line = f'x1="{me.x:.1f}" y1="{me.y:.1f}" x2="{x:.1f}" y2="{y:.1f}"'
        shapes.append(f'<line {line} stroke="{colour}" stroke-opacity="0.45" stroke-width="1"/>')
        shapes.append(
            f'<circle id="{name}" cx="{x:.1f}" cy="{y:.1f}" r="5" fill="none" stroke="{colour}" stroke-width="2"/>'
        )
    place = f'x="{me.x + 26:.1f}" y="{me.y - 4:.1f}"'
    shapes.append(f'<text {place} fill="{_GOTO}" font-size="12" font-family="sans-serif">value {value:+.2f}</text>')
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {size}">{"".join(shapes)}</svg>'


def _wave(incoming: EnemyWave, turn: int) -> Iterator[str]:
    """Its front, with a dot for each guess factor at which a bullet is likely."""
    wave = incoming.wave
    radius = wave.speed * (turn - wave.aimed_turn)  # A drawing is shown with the next tick, when the bullet is here.
    ring = f'cx="{wave.x:.1f}" cy="{wave.y:.1f}" r="{radius:.1f}"'
    yield f'<circle class="wave" {ring} fill="none" stroke="{_WAVE}" stroke-opacity="0.4" stroke-width="1"/>'
    for index in range(BINS):
        if (danger := float(incoming.danger[index])) > 0.25:
            angle = math.radians(wave.bearing + (2.0 * index / (BINS - 1) - 1.0) * wave.escape_angle)
            cos, sin = math.cos(angle), math.sin(angle)
            dot = f'cx="{wave.x + radius * cos:.1f}" cy="{wave.y + radius * sin:.1f}" r="{3.5 * danger:.1f}"'
            yield f'<circle {dot} fill="{_DANGER}" fill-opacity="{danger:.2f}"/>'
