"""Where waves have found one tank, over a whole game. Strong guns forget little, so a short memory cannot foresee them.

It gives two densities: counts by segment, which are smooth, and nearest neighbours, which are sharp.
"""

from typing import Annotated

from tankppo.bot.perception.neighbours import segments
from tankppo.bot.perception.neighbours.cases import FINE_BINS, Cases, Metric, Poll, Situation, remember, take_poll
from tankppo.bot.perception.neighbours.log_linear import take_curve, take_curve_of
from tankppo.bot.perception.neighbours.segments import Segments
from tankppo.bot.perception.neighbours.situations import stretched
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Record, Table

_RINGS = 3
_LASTING: Metric = ((5.0, 1.5, 5.0, 1.0, 0.7, 1.0, 4.5, 4.5, 1.5, 0.8), 0.008, 1.0)


class Archive(Record):
    count: int  # Of real waves.
    votes: Annotated[Floats, FINE_BINS]
    segments: Segments  # Of real waves and virtual ones.
    rings: Annotated[Table[Cases], _RINGS]  # Of real ones, dealt out in turn.


@kernel
def forget(archive: Archive) -> None:
    segments.forget(archive.segments)
    archive.count = 0
    for ring in range(_RINGS):
        archive.rings[ring].count = 0


@kernel
def note_visit(archive: Archive, situation: Situation, factor: float, is_real: bool) -> None:
    factor = stretched(situation, factor)
    segments.count_visit(archive.segments, situation, factor)
    if is_real:
        remember(archive.rings[archive.count % _RINGS], situation, factor, 1.0)
        archive.count += 1


@kernel
def consult(archive: Archive, situation: Situation, poll: Poll, by_segment: Floats, by_neighbour: Floats) -> None:
    """Fill in the last two, as curves for a log-linear model."""
    segments.take_votes(archive.segments, situation, poll)
    take_curve(poll, by_segment)
    archive.votes[:] = 0.0
    for ring in range(_RINGS):
        take_poll(archive.rings[ring], situation, _LASTING, (situation.span_onwards, situation.span_back), poll)
        for at in range(FINE_BINS):
            archive.votes[at] += poll.votes[at]
    take_curve_of(archive.votes[:], poll, by_neighbour)
