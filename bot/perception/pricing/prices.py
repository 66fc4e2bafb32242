"""One decision a reload: whether to shoot, how hard, and how to trade a hit against shelter. Then the best angle.

Three ticks before the gun is cool, shots are priced all round the enemy and the policy decides. If it declines, it is
asked again after about a reload. If it accepts, the gun swings to the best angle, and on the last tick that can aim,
those within its reach are priced again.
"""

from typing import Annotated

from tankppo.bot.perception.neighbours.aiming import SWING_TURNS, Aiming
from tankppo.bot.perception.neighbours.forecast import Forecasts, chance_within
from tankppo.bot.perception.pricing import chances, shelter
from tankppo.bot.perception.pricing.chances import Chances
from tankppo.bot.perception.pricing.moves import Progress
from tankppo.bot.perception.pricing.plans import Plans, swing
from tankppo.bot.perception.pricing.shelter import ANGLES, Fan, Shelter
from tankppo.bot.perception.scene import Scene
from tankppo.bot.perception.shots import turns_to_cool
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Record
from tankppo.compiled.rng import Rng, between
from tankppo.game import rules
from tankppo.game.geometry import Point
from tankppo.game.quick_trig import angle_of, relative_angle, unit
from tankppo.ppo.scorer import Scorer

IDLE, DECIDING, ARMED, AIMED = range(4)

_SURVEY_DEGREES = 45.0
_DECLINED_TURNS = 14
_WHIMS = 12  # Across the survey.
_SPENDING_TURNS = 200.0
_SWEPT_WIDTH = 1.1  # A moving tank sweeps a little more of a wave than one that stands.


class Prices(Record):
    stage: int
    trade: float  # The weight of shelter. At 1 it counts as much as damage.
    mixing: float  # How much the whims count.
    angle: float  # The chosen one,
    chance: float  # and its chance of a hit.
    spending: float  # Energy a turn, lately.
    enemy_spending: float
    first_angle: float
    spacing: float
    offers: Annotated[Floats, 4]  # The chance of a hit and the saving, of the survey's likeliest and safest shots.
    whims: Annotated[Floats, _WHIMS + 1]  # Noise that is held for a reload.
    hits: Annotated[Floats, ANGLES]
    savings: Annotated[Floats, ANGLES]
    fan: Fan
    shelter: Shelter
    chances: Chances


Sources = tuple[Aiming, Forecasts, Plans, Progress]


@kernel
def forget(prices: Prices) -> None:
    chances.forget(prices.chances)
    prices.spending = prices.enemy_spending = 0.0


@kernel
def drop_waves(prices: Prices) -> None:
    chances.drop_waves(prices.chances)
    prices.stage, prices.offers[:] = IDLE, 0.0


@kernel
def plan(prices: Prices, sources: Sources, scene: Scene, scanned: bool, gunner: Scorer) -> None:
    enemy, pose = scene.enemy, scene.now.pose
    spent = enemy.last_power if enemy.shot_turn == scene.turn else 0.0
    prices.spending += (scene.ledger.fired - prices.spending) / _SPENDING_TURNS
    prices.enemy_spending += (spent - prices.enemy_spending) / _SPENDING_TURNS
    if prices.stage == DECIDING:
        prices.stage = IDLE
    turns = turns_to_cool(scene)
    if prices.stage == ARMED and turns <= 1:  # For `take_aim`.
        chances.predict(prices.chances, sources[0], scene, gunner)
    if prices.stage != IDLE or turns > SWING_TURNS or not scanned:
        return
    if sources[0].waves[sources[0].asked].wave.aimed_turn != scene.turn:
        return
    muzzle = pose.x + SWING_TURNS * pose.speed * pose.heading_x, pose.y + SWING_TURNS * pose.speed * pose.heading_y
    chances.predict(prices.chances, sources[0], scene, gunner)
    _price(prices, sources, scene, muzzle, scene.turn + SWING_TURNS - 1, (enemy.bearing, _SURVEY_DEGREES))
    likeliest = safest = 0
    for shot in range(ANGLES):
        likeliest = shot if prices.hits[shot] > prices.hits[likeliest] else likeliest
        safest = shot if prices.savings[shot] > prices.savings[safest] else safest
    prices.offers[0], prices.offers[1] = prices.hits[likeliest], prices.savings[likeliest]
    prices.offers[2], prices.offers[3] = prices.hits[safest], prices.savings[safest]
    prices.stage = DECIDING


@kernel
def _price(
    prices: Prices, sources: Sources, scene: Scene, muzzle: Point, aimed_turn: int, span: tuple[float, float]
) -> None:
    """`span` is the middle angle, and how far the others reach to either side of it."""
    (_, forecasts, plans, progress), fan, target = sources, prices.fan, scene.enemy.pose
    fan.x, fan.y, fan.speed, fan.aimed_turn = muzzle[0], muzzle[1], rules.bullet_speed(scene.loaded_power), aimed_turn
    prices.first_angle, prices.spacing = span[0] - span[1], 2.0 * span[1] / (ANGLES - 1)
    first_lead = relative_angle(prices.first_angle - angle_of(target.x - fan.x, target.y - fan.y))
    width = _SWEPT_WIDTH * prices.chances.width
    for shot in range(ANGLES):
        fan.heading_x[shot], fan.heading_y[shot] = unit(prices.first_angle + shot * prices.spacing)
        position = chances.position_of(prices.chances, first_lead + shot * prices.spacing)
        # Of two windows, so that the middle of a sure thing beats its edge.
        wide = chance_within(prices.chances, position, width)
        narrow = chance_within(prices.chances, position, 0.5 * width)
        prices.hits[shot] = 0.7 * wide + 0.6 * narrow * (1.0 - 0.5 * wide)
    shelter.rate(prices.shelter, fan, (plans, progress), forecasts, scene, prices.savings[:])


@kernel
def decline(prices: Prices, scene: Scene) -> None:
    prices.stage, scene.hold_until = IDLE, scene.turn + _DECLINED_TURNS


@kernel
def accept(prices: Prices, scene: Scene, power: float, trade: float, mixing: float, rng: Rng) -> None:
    prices.stage, prices.trade, prices.mixing = ARMED, trade, mixing
    scene.loaded_power, scene.hold_until = power, scene.turn + 2
    for knot in range(_WHIMS + 1):
        prices.whims[knot] = between(rng, -1.0, 1.0)
    _choose(prices, scene)


@kernel
def take_aim(prices: Prices, sources: Sources, scene: Scene, muzzle: Point) -> None:
    """On the tick before the shot, which will leave from `muzzle`."""
    _price(prices, sources, scene, muzzle, scene.turn, (scene.me.gun_direction, rules.MAX_GUN_TURN - 0.1))
    _choose(prices, scene)
    prices.stage = AIMED


@kernel
def _choose(prices: Prices, scene: Scene) -> None:
    stake, best = swing(scene.loaded_power), -1.0
    first_lead = relative_angle(prices.first_angle - scene.enemy.bearing)
    for shot in range(ANGLES):
        place = rules.clamp(0.5 + 0.5 * (first_lead + shot * prices.spacing) / _SURVEY_DEGREES, 0.0, 0.999) * _WHIMS
        knot = int(place)
        whim = prices.whims[knot] + (place - knot) * (prices.whims[knot + 1] - prices.whims[knot])
        worth = (stake * prices.hits[shot] + prices.trade * prices.savings[shot]) * (1.0 + prices.mixing * whim)
        if worth > best:
            best, prices.angle, prices.chance = worth, prices.first_angle + shot * prices.spacing, prices.hits[shot]
