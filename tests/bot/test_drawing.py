"""The bot's SVG. The official GUI clips it to its viewBox, and mirrors text where it stands."""

import itertools
from xml.etree import ElementTree

import pytest
from matplotlib.textpath import TextPath

from tankppo.bot.client.drawing import draw
from tankppo.bot.perception.mind import Mind


def mind_at(x, y, width=800, height=600):
    mind = Mind.new()
    mind.me.x, mind.me.y, mind.setup.width, mind.setup.height = x, y, width, height
    return mind


@pytest.mark.parametrize(("width", "height"), [(800, 600), (100, 100)])
@pytest.mark.parametrize("value", [0.0, -12.88])
def test_the_value_label_is_whole_wherever_the_tank_is(width, height, value):
    # DejaVu Sans, which Java takes for sans-serif on Linux, is wider than the fonts of other systems.
    ink = TextPath((0, 0), f"value {value:+.2f}", size=12, prop="DejaVu Sans").get_extents()
    for x, y in itertools.product(range(18, width - 17, 4), (18, height - 18)):
        picture = ElementTree.fromstring(draw(mind_at(x, y, width, height), value))
        label = picture.find("{*}text")
        assert picture.get("viewBox") == f"0 0 {width} {height}"
        assert (label.text, label.get("font-size")) == (f"value {value:+.2f}", "12")
        left = float(label.get("x")) - (ink.x1 if label.get("text-anchor") == "end" else 0)
        assert 0 <= left <= width - ink.x1
        assert 12 <= float(label.get("y")) <= height - 4


def test_a_point_beyond_a_wall_is_marked_where_the_line_to_it_leaves_the_arena():
    mind = mind_at(400, 300)
    mind.orders.goto_x, mind.orders.goto_y, mind.orders.aim_x, mind.orders.aim_y = 500, 200, 1186, 500
    lines = [ElementTree.fromstring(draw(mind, 0.0)).find(f"*[@id='{name}']")[0].get("d") for name in ("goto", "aim")]
    assert lines == ["M400 300L500 200", "M400 300L793 400"]


def test_a_drawing_of_three_waves_full_of_dots_is_small():
    mind = mind_at(400, 300)
    for incoming in mind.enemy_waves[:3]:
        wave = incoming.wave
        wave.active, wave.x, wave.y, wave.speed, wave.aimed_turn, wave.escape_angle = True, 400, 300, 14, -10, 35
        incoming.danger[:20] = [index / 19 for index in range(20)]
    drawing = draw(mind, 0.0)
    assert drawing.count("h0") == 45
    assert len(drawing) < 1600
