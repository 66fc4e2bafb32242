"""What `analyse --json` prints."""

from dataclasses import asdict

from tankppo.match.analysis.aim import FACTORS, by_distance, histogram
from tankppo.match.analysis.analysis import Analysis, NamedRound
from tankppo.match.analysis.figures import Counts
from tankppo.match.analysis.reasons import reasons_of

_ABOUT_SHOTS = "shots", "hits", "hit_rate", "random_hit_rate", "mean_power"
_OTHER_COUNTS = "damage_dealt", "hits_taken", "bullets_met", "wall_hits", "collisions", "rams", "deaths"


def as_json(analysis: Analysis) -> dict[str, object]:
    scores = analysis.totals.scores
    return {
        "bots": [_bot(analysis, bot) for bot in analysis.bots],
        "sides": [{"name": side, "share": analysis.shares[side]} | asdict(score) for side, score in scores.items()],
        "rounds": [_round(each) for each in analysis.rounds],
        "reasons": [asdict(reason) for reason in reasons_of(analysis)],
        "guess_factors": [round(factor, 1) for factor in FACTORS.tolist()],
        "replays": [str(path) for path in analysis.replays],
    }


def _bot(analysis: Analysis, bot: str) -> dict[str, object]:
    counts, shots = analysis.totals.counts[bot], analysis.shots_by(bot)
    return {
        "name": bot,
        "side": analysis.side_of[bot],
        **_picked(counts, "rounds", *_ABOUT_SHOTS, *_OTHER_COUNTS),
        "energy": asdict(analysis.totals.energy[bot]),
        "by_distance": [{"from": start} | _picked(part, *_ABOUT_SHOTS) for start, part in by_distance(shots).items()],
        "fired_at": histogram(shots["fired_at"]).tolist(),
        "dodged_to": histogram(analysis.shots_at(bot)["dodged_to"]).tolist(),
    }


def _round(each: NamedRound) -> dict[str, object]:
    return {
        "game": each.game,
        "round": each.number,
        "turns": each.turns,
        "sides": [{"name": side} | asdict(score) for side, score in each.scores.items()],
        "bots": [
            {"name": bot} | _picked(counts, *_ABOUT_SHOTS, *_OTHER_COUNTS) | {"energy": asdict(each.energy[bot])}
            for bot, counts in each.counts.items()
        ],
    }


def _picked(counts: Counts, *names: str) -> dict[str, object]:
    return {name: getattr(counts, name) for name in names}
