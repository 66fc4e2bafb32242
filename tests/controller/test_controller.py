import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rigs import new_world

from tankppo.controller.driving import ARRIVED_WITHIN, WALL_MARGIN
from tankppo.controller.mapping import (
    ORBIT,
    PRICED,
    References,
    chosen_power,
    map_orbit,
    map_relative,
    map_to_arena,
    wants_to_fire,
)
from tankppo.controller.orders import Orders, carry_out
from tankppo.game.geometry import angle_of, relative_angle
from tankppo.server_mock.sim.simulator import play_turn

angles = st.floats(0, 359.99)
points = st.tuples(st.floats(WALL_MARGIN, 800 - WALL_MARGIN), st.floats(WALL_MARGIN, 600 - WALL_MARGIN))


class Driver:
    """One tank alone in the simulator, under the controller."""

    def __init__(self, start, direction=0.0, speed=0.0):
        self.world, self.orders = new_world(tanks=1), Orders.new()
        self.tank = self.world.tanks[0]
        self.me = self.tank.state
        (self.me.x, self.me.y), self.me.direction, self.me.speed = start, direction, speed

    def turn(self, goto, aim=(0.0, 0.0)):
        (self.orders.goto_x, self.orders.goto_y), (self.orders.aim_x, self.orders.aim_y) = goto, aim
        carry_out(self.orders, self.me, self.world.arena.setup, self.tank.intent)
        play_turn(self.world)

    def distance_to(self, point):
        return math.dist((self.me.x, self.me.y), point)


@given(points, points, angles, st.floats(-8, 8))
def test_goto_stops_on_the_point_in_good_time(start, goal, direction, speed):
    driver = Driver(start, direction, speed)
    for _ in range(int(math.dist(start, goal) / 8) + 40):
        driver.turn(goal)
    assert driver.distance_to(goal) <= ARRIVED_WITHIN
    assert driver.me.speed == 0


def test_goto_reverses_to_a_point_behind_instead_of_turning_round():
    driver = Driver((400, 300))
    for _ in range(10):
        driver.turn((100, 300))
    assert (driver.me.speed, driver.me.direction) == (-8, 0)


@pytest.mark.parametrize("seed", range(5))
def test_goto_never_touches_a_wall_wherever_it_is_sent(seed):
    rng, driver = np.random.default_rng(seed), Driver((400, 300))
    nearest = math.inf
    for _ in range(40):
        goal = tuple(rng.uniform(-600, 1400, 2))
        for _ in range(rng.integers(1, 60)):
            driver.turn(goal)
            assert not driver.tank.hit_wall
            nearest = min(nearest, driver.me.x, driver.me.y, 800 - driver.me.x, 600 - driver.me.y)
    assert nearest < WALL_MARGIN + 5


@given(points, angles)
def test_aim_is_exact_while_the_tank_drives_and_turns(goal, direction):
    driver, target = Driver((400, 300), direction), (2000.0, 900.0)
    for turn in range(20):
        driver.turn(goal, target)
        error = relative_angle(angle_of(target[0] - driver.me.x, target[1] - driver.me.y) - driver.me.gun_direction)
        assert turn < 10 or abs(error) < 1e-6


@given(st.floats(0.001, 12), st.floats(-1, 5))
def test_firing_never_disables_the_tank(energy, power):
    driver = Driver((400, 300))
    driver.me.energy, driver.orders.fire, driver.orders.power = energy, True, power
    for _ in range(130):
        driver.me.gun_heat = 0.0
        driver.turn((400, 300))
    assert min(energy, 0.1) - 1e-9 <= driver.me.energy < 0.2 + 1e-9


def test_fire_is_output_4_at_or_above_zero_and_power_spans_the_legal_range():
    def outputs(fire=0.0, power=0.0):
        return np.array([0, 0, 0, 0, fire, power], np.float32)

    assert [wants_to_fire(outputs(fire=value)) for value in (-1e-6, 0.0, 2.0)] == [False, True, True]
    for mapping, middle in ((ORBIT, 1.55), (PRICED, 0.548)):
        powers = [chosen_power(outputs(power=value), mapping) for value in (-30, 0, 30)]
        assert powers == pytest.approx([0.1, middle, 3.0], abs=1e-3)


def test_the_arena_mapping_reaches_from_wall_to_wall():
    orders = Orders.new()
    map_to_arena(np.array([-30, 30, 0, 0, 0, 0], np.float32), (800.0, 600.0), orders)
    assert (orders.goto_x, orders.goto_y, orders.aim_x, orders.aim_y) == (0, 600, 400, 300)


def test_the_relative_mapping_measures_from_the_line_to_the_enemy():
    references, orders = References.new(), Orders.new()
    references.x, references.y, references.towards_x, references.distance, references.orbit = 100, 300, 1, 400, 1
    references.predicted_angle, references.escape_angle = 0, 40
    map_relative(np.array([30, 0, 0, -1, 0, 0], np.float32), references, orders)
    assert (orders.goto_x, orders.goto_y, orders.aim_x, orders.aim_y) == pytest.approx((100, 150, 500, 300))
    references.predicted_angle = 80
    map_relative(np.array([0, -30, 30, 1, 0, 0], np.float32), references, orders)
    assert (orders.goto_x, orders.goto_y, orders.aim_x, orders.aim_y) == pytest.approx((-50, 300, 100, 700))


@pytest.mark.parametrize("way", [-2.0, 2.0])
@pytest.mark.parametrize("lean", [-2.0, 0.0])
def test_the_orbit_mapping_circles_at_speed_and_clears_the_walls(way, lean):
    driver, references, orders = Driver((700.0, 100.0)), References.new(), Orders.new()
    me, turned = driver.me, 0.0
    for _ in range(400):
        before = complex(400 - me.x, 300 - me.y)
        references.x, references.y, references.orbit = me.x, me.y, 1.0
        references.towards_x, references.towards_y = before.real / abs(before), before.imag / abs(before)
        map_orbit(np.array([way, lean, 0, 0, 0, 0], np.float32), references, (800.0, 600.0), orders)
        driver.turn((orders.goto_x, orders.goto_y))
        turned += np.angle(complex(400 - me.x, 300 - me.y) / before)
    assert me.energy == 100
    assert turned * np.sign(way) > 2 * math.pi

    map_orbit(np.zeros(6, np.float32), references, (800.0, 600.0), orders)
    assert (orders.goto_x, orders.goto_y) == (references.x, references.y)
