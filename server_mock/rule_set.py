"""What differs between releases of the official server. The physics do not."""

from dataclasses import dataclass

from tankppo.game.protocol import BEHAVIOR_VERSION, SERVER_VERSION, version_numbers


@dataclass(frozen=True)
class RuleSet:
    version: str
    behavior_version: int
    tells_deaths: bool  # Bots get every BotDeathEvent, so one that dies always gets a last tick.
    scores_by_opponent: bool  # See `score_dead_opponents`.
    checks_team_messages: bool  # An intent over the limits is refused, where older servers drop the excess.
    names_teammates: bool
    scans_after_hits: bool = False  # No release does yet, but the official source does.


def rules_of(version: str) -> RuleSet:
    numbers = version_numbers(version)
    from_1_4 = numbers >= (1, 4)
    return RuleSet(
        version,
        behavior_version=BEHAVIOR_VERSION if from_1_4 else 1,
        tells_deaths=numbers >= (1, 2),
        scores_by_opponent=from_1_4,
        checks_team_messages=from_1_4,
        names_teammates=from_1_4,
    )


DEFAULT_RULES = rules_of(SERVER_VERSION)
