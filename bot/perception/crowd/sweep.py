"""Where the radar looks in a crowd: at whoever has gone unseen for longest."""

from tankppo.bot.perception.crowd.tracks import NOBODY, TRACKS, Track, Tracks
from tankppo.bot.perception.scene import Scene
from tankppo.compiled.jit import kernel
from tankppo.controller.orders import next_position
from tankppo.controller.radar import SWEEP_TURNS, lock_radar, search_radar
from tankppo.game import rules
from tankppo.game.geometry import length

_FRESH_TURNS = 2  # A teammate's scan is a turn old when it arrives.
_TEAMMATE_PATIENCE = 4  # Turns by which a silent teammate matters less than an enemy.


@kernel
def radar_turn(tracks: Tracks, scene: Scene, target_speed: float, is_late: bool) -> float:
    """It spins while anyone is unaccounted for, and under a latency, when it could not turn back in time."""
    me, oldest = scene.me, NOBODY
    for index in range(tracks.used):
        track = tracks.enemies[index]
        if track.is_present and (oldest == NOBODY or track.seen_turn < tracks.enemies[oldest].seen_turn):
            oldest = index
    if oldest == NOBODY or is_late or tracks.present != me.enemy_count or me.enemy_count > TRACKS:
        return search_radar(me, (scene.setup.width / 2.0, scene.setup.height / 2.0))
    watched = tracks.enemies[oldest]
    for index in range(scene.teammate_count):
        mate = tracks.teammates[index]
        if mate.is_present and mate.seen_turn + _TEAMMATE_PATIENCE < watched.seen_turn:
            watched = mate
        elif mate.report_turn and scene.turn - mate.report_turn <= _FRESH_TURNS and _can_share(tracks, scene, watched):
            watched = tracks.enemies[_our_share(tracks, mate)]
    unseen = scene.turn - watched.seen_turn
    if unseen > SWEEP_TURNS:
        return search_radar(me, (watched.x, watched.y))
    margin = 2.0 * rules.TANK_RADIUS + rules.MAX_SPEED * unseen
    return lock_radar(next_position(me, target_speed), me.radar_direction, (watched.x, watched.y), margin)


@kernel
def _can_share(tracks: Tracks, scene: Scene, oldest: Track) -> bool:
    return tracks.present == 2 and scene.turn - oldest.seen_turn <= SWEEP_TURNS


@kernel
def _our_share(tracks: Tracks, mate: Track) -> int:
    """The enemy that is most on our side of a teammate, who watches another by the same rule."""
    ours, least = 0, 1e18
    for index in range(tracks.used):
        track = tracks.enemies[index]
        lead = track.distance - length(track.x - mate.x, track.y - mate.y)
        if track.is_present and lead < least:
            ours, least = index, lead
    return ours
