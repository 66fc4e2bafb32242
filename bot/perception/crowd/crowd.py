"""Taking in a tick among many tanks, with what teammates have reported of their own."""

from typing import Annotated

from tankppo.bot.perception.crowd import crossfire, destinations, paths, targets, tracks
from tankppo.bot.perception.crowd.crossfire import Crossfire
from tankppo.bot.perception.crowd.destinations import Destinations
from tankppo.bot.perception.crowd.paths import Paths
from tankppo.bot.perception.crowd.targets import Targets
from tankppo.bot.perception.crowd.tracks import NOBODY, Tracks, place_of
from tankppo.bot.perception.scene import SIGHTINGS, Scene
from tankppo.bot.perception.tracking import energy_before_hits, teammate_number
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Record, Table
from tankppo.compiled.rng import Rng
from tankppo.game import rules
from tankppo.game.tick import BOT_HIT_BOT, BULLET_FIRED, BULLET_HIT_BOT, BULLET_HIT_BULLET, SCANNED_BOT, Event, Tick

REPORT_EVENTS = 12
INBOX = 4
_STALE_REPORT_TURNS = 16
_ALARMING = 0.3  # A shot by an enemy with this much attention for us calls for a new plan at once.


class Report(Record):
    """What a bot tells its teammates of one tick. The first event is a scan of itself."""

    turn: int
    target_id: int
    event_count: int
    events: Annotated[Table[Event], REPORT_EVENTS]


class Crowd(Record):
    last_turn: int
    enemies_left: int
    kill_bonus: float  # In the latest tick,
    mates_dealt: float  # as is the damage that teammates reported.
    mates_took: float
    inbox_count: int
    targets: Targets
    destinations: Destinations
    tracks: Tracks
    crossfire: Crossfire
    report: Report
    inbox: Annotated[Table[Report], INBOX]  # Those that have come since the last tick.
    paths: Paths


@kernel
def forget(crowd: Crowd) -> None:
    crowd.tracks.used = crowd.paths.clock = crowd.last_turn = crowd.inbox_count = 0


@kernel
def begin_round(crowd: Crowd, tick: Tick) -> None:
    tracks.begin_round(crowd.tracks, tick.state.enemy_count)
    paths.begin_round(crowd.paths, tick.state.enemy_count, crowd.last_turn)
    for index in range(crossfire.VOLLEYS):
        crowd.crossfire.volleys[index].wave.active = False
    crowd.crossfire.first = crowd.crossfire.count = crowd.targets.offer_turn = 0
    crowd.destinations.due_turn = crowd.destinations.stance_turn = 0
    crowd.targets.stage, crowd.targets.target, crowd.crossfire.gear = targets.IDLE, NOBODY, 1.0
    crowd.last_turn, crowd.inbox_count, crowd.enemies_left = 0, 0, tick.state.enemy_count


@kernel
def take_in(crowd: Crowd, scene: Scene, tick: Tick) -> int:
    """Returns how many enemies have just died."""
    crossfire.note_own_turn(crowd.crossfire, scene, scene.turn - crowd.last_turn)
    crowd.kill_bonus = crowd.mates_dealt = crowd.mates_took = 0.0
    for index in range(crowd.inbox_count):
        _read_report(crowd, scene, crowd.inbox[index])
    for index in range(tick.event_count):
        event = tick.events[index]
        energy = energy_before_hits(scene, tick, event) if event.kind == SCANNED_BOT else 0.0
        _note(crowd, scene, event, scene.turn, energy)
    if scene.inactive_turns > scene.setup.max_inactivity_turns:
        for index in range(crowd.tracks.used):
            crowd.tracks.enemies[index].energy -= rules.INACTIVITY_DAMAGE
    tracks.drop_the_missing(crowd.tracks, scene)
    if scene.teammate_count:
        _write_report(crowd, scene, tick)
    deaths = max(crowd.enemies_left - scene.me.enemy_count, 0)
    crowd.last_turn, crowd.inbox_count, crowd.enemies_left = scene.turn, 0, scene.me.enemy_count
    return deaths


@kernel
def plan(crowd: Crowd, scene: Scene, rng: Rng) -> None:
    targets.plan(crowd.targets, crowd.tracks, crowd.paths, scene)
    destinations.plan(crowd.destinations, crowd.tracks, crowd.crossfire, scene, rng)


@kernel
def _note(crowd: Crowd, scene: Scene, event: Event, turn: int, energy: float) -> None:
    """Our own event or a teammate's. For a scan, `energy` is the tank's before that turn's bullet hits."""
    bullet = event.bullet
    if event.kind == SCANNED_BOT and event.other_id != scene.my_id:
        _note_scan(crowd, scene, event, turn, energy)
    elif event.kind == BULLET_FIRED and bullet.owner_id != scene.my_id:
        crossfire.note_friendly_shot(crowd.crossfire, bullet, turn)
    elif event.kind == BULLET_HIT_BULLET:
        shooter = place_of(crowd.tracks, event.other_bullet.owner_id)
        if shooter != NOBODY:
            crossfire.note_bullet(crowd.crossfire, shooter, event.other_bullet, turn, bullet.owner_id == scene.my_id)
    elif event.kind == BULLET_HIT_BOT:
        _note_hit(crowd, scene, event, turn)
    elif event.kind == BOT_HIT_BOT and place_of(crowd.tracks, event.other_id) != NOBODY:
        crowd.tracks.enemies[place_of(crowd.tracks, event.other_id)].energy -= rules.RAM_DAMAGE


@kernel
def _note_scan(crowd: Crowd, scene: Scene, scan: Event, turn: int, energy: float) -> None:
    number = teammate_number(scene, scan.other_id)
    if number != NOBODY:
        mate, sighting = crowd.tracks.teammates[number], scene.sightings[scan.other_id % SIGHTINGS]
        if not mate.is_present or turn > mate.seen_turn:
            tracks.follow(mate, scan, turn)
            mate.energy = energy
            sighting.id, sighting.turn = scan.other_id, turn  # The duellist keeps away from sightings.
            sighting.x, sighting.y = scan.x, scan.y
        return
    place = place_of(crowd.tracks, scan.other_id)
    if place == NOBODY:
        place = tracks.new_place(crowd.tracks, scene, scan)
        if place == NOBODY:
            return
        crowd.paths.counts[place] = 0
        crossfire.forget_gun(crowd.crossfire.guns[place])
    track = crowd.tracks.enemies[place]
    if track.is_present and turn <= track.seen_turn:
        return
    news = turn, track.energy - energy
    fired = track.is_present and crossfire.read_shot(crowd.crossfire, scene, place, track, scan, news)
    if fired and track.attention > _ALARMING:
        crowd.destinations.due_turn = 0
    tracks.follow(track, scan, turn)
    track.energy = energy
    if scene.needs.crowd:
        paths.remember(crowd.paths, place, track, scene)


@kernel
def _note_hit(crowd: Crowd, scene: Scene, hit: Event, turn: int) -> None:
    bullet, enemies = hit.bullet, crowd.tracks.enemies
    victim, shooter = place_of(crowd.tracks, hit.bot_id), place_of(crowd.tracks, bullet.owner_id)
    if shooter != NOBODY:
        enemies[shooter].energy += rules.hit_refund(bullet.power) * (turn >= enemies[shooter].seen_turn)
        enemies[shooter].grudge += hit.bot_id == scene.my_id
        crossfire.note_bullet(crowd.crossfire, shooter, bullet, turn, hit.bot_id == scene.my_id)
    if victim == NOBODY:
        return
    track = enemies[victim]
    if turn >= track.seen_turn:
        track.energy, track.is_present = hit.energy, track.is_present and hit.energy >= 0.0
    if bullet.owner_id == scene.my_id:
        track.dealt += rules.clamp(hit.energy + hit.damage, 0.0, hit.damage)
        crowd.kill_bonus += rules.BULLET_KILL_BONUS * track.dealt * (hit.energy < 0.0 <= hit.energy + hit.damage)


@kernel
def _read_report(crowd: Crowd, scene: Scene, report: Report) -> None:
    """One that is too late, out of order, or left over from another round is passed over."""
    sender = report.events[0].other_id
    number = teammate_number(scene, sender)
    if number == NOBODY or not 0 < scene.turn - report.turn <= _STALE_REPORT_TURNS:
        return
    mate = crowd.tracks.teammates[number]
    if report.turn > mate.report_turn:
        mate.report_turn, mate.target_id = report.turn, report.target_id
        for index in range(report.event_count):
            event = report.events[index]
            _note(crowd, scene, event, report.turn, event.energy)
            if event.kind == BULLET_HIT_BOT and event.bot_id != scene.my_id:
                damage = rules.clamp(event.energy + event.damage, 0.0, event.damage)
                crowd.mates_took += damage * (event.bot_id == sender)
                crowd.mates_dealt += damage * (event.bot_id != sender)


@kernel
def _write_report(crowd: Crowd, scene: Scene, tick: Tick) -> None:
    report, me, target = crowd.report, scene.me, crowd.targets.target
    report.turn, report.event_count = scene.turn, 1
    report.target_id = crowd.tracks.enemies[target].id if target != NOBODY else 0
    own = report.events[0]
    own.kind, own.bot_id, own.other_id, own.energy = SCANNED_BOT, scene.my_id, scene.my_id, me.energy
    own.x, own.y, own.direction, own.speed = me.x, me.y, me.direction, me.speed
    for index in range(tick.event_count):
        event = tick.events[index]
        is_ours_alone = event.kind == BULLET_HIT_BOT and teammate_number(scene, event.bullet.owner_id) == NOBODY
        if (event.kind in (SCANNED_BOT, BULLET_FIRED) or is_ours_alone) and report.event_count < REPORT_EVENTS:
            report.events[report.event_count] = event
            if event.kind == SCANNED_BOT:
                report.events[report.event_count].energy = energy_before_hits(scene, tick, event)
            report.event_count += 1


@kernel
def receive(crowd: Crowd, report: Report) -> None:
    if crowd.inbox_count < INBOX:
        crowd.inbox[crowd.inbox_count] = report
        crowd.inbox_count += 1
