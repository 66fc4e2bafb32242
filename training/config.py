"""The settings of a training run, and the presets."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, make_dataclass, replace
from typing import Annotated, Literal, TypeVar

from msgspec import Meta

from tankppo.bot.config import CROWD_BOTS, DUEL_BOTS, SIMPLE_BOTS, SPARRING_BOTS, TRAINING_STYLES, RewardConfig
from tankppo.errors import UserError
from tankppo.game.game_types import DUEL, MELEE, TWIN_DUEL, GameType
from tankppo.ppo.config import MAX_LAYERS, MAX_WIDTH, PpoConfig

MAX_ROLLOUT_TICKS = 2**22
MAX_LEAGUE = 64
SPARRING_WEIGHTS = ("easy", "medium", "hard", "expert", "default")
"""Shipped weights that `sparring` may name."""
MAX_MATCHES = 64

C = TypeVar("C", bound=RewardConfig)
_Width = Annotated[int, Meta(ge=1, le=MAX_WIDTH)]
_Features = Literal["plain", "relative", "surfing", "priced", "crowd"]
_Mapping = Literal["arena", "relative", "orbit", "priced", "crowd"]


@dataclass(frozen=True)
class TrainConfig(RewardConfig, PpoConfig):
    """The defaults are the preset `baseline`."""

    steps: Annotated[int, Meta(description="the run's total; with --minutes alone there is no limit", ge=1)] = (
        50_000_000
    )
    seed: Annotated[int, Meta(description="decides the first weights and every game", ge=0, le=2**62)] = 0
    threads: Annotated[int, Meta(description="0 means one per core, up to 8", ge=0, le=256)] = 0
    game_type: Annotated[GameType, Meta(description="the game that it learns")] = DUEL
    features: Annotated[_Features, Meta(description="the set of inputs")] = "plain"
    mapping: Annotated[_Mapping, Meta(description="the frame of goto and aimTo")] = "arena"
    duellist: Annotated[
        str, Meta(description="weights that a new melee or team run takes along, to fight the last enemy")
    ] = "default"
    hidden: Annotated[
        tuple[_Width, ...], Meta(description="widths of the tanh layers", min_length=1, max_length=MAX_LAYERS)
    ] = (64, 64)
    shared_trunk: Annotated[bool, Meta(description="actor and critic share their hidden layers")] = False
    scorers: Annotated[bool, Meta(description="weights with the mapping `priced` get scorers if need be")] = False
    initial_std: Annotated[float, Meta(description="each output's first standard deviation", ge=1e-3, le=1.6)] = 0.6
    starts_dodging: Annotated[bool, Meta(description="new weights begin by making the safest move")] = False
    arenas: Annotated[int, Meta(description="games played side by side", ge=1, le=16384)] = 256
    rollout_steps: Annotated[int, Meta(description="ticks per arena per update", ge=1, le=2**16)] = 128
    self_play: Annotated[float, Meta(description="fraction of arenas where it plays itself", ge=0, le=1)] = 0.5
    past_play: Annotated[float, Meta(description="fraction where it plays its past snapshots", ge=0, le=1)] = 0.0
    past_samples: Annotated[bool, Meta(description="past snapshots sample their actions, as the learner does")] = True
    league_play: Annotated[
        float, Meta(description="fraction of the other arenas that draw each opponent by rating", ge=0, le=1)
    ] = 0.0
    sparring: Annotated[
        tuple[str, ...], Meta(description="bots that share the other arenas; repeat a name for more", max_length=256)
    ] = SIMPLE_BOTS
    league_size: Annotated[int, Meta(description="how many past snapshots are kept", ge=1, le=MAX_LEAGUE)] = 12
    league_every: Annotated[int, Meta(description="steps between past snapshots", ge=1)] = 2_000_000
    league_draw: Annotated[
        Literal["even", "hardest"],
        Meta(description="favour even matches and evict the oldest, or favour the hardest and evict the weakest"),
    ] = "even"
    styles: Annotated[
        tuple[str, ...], Meta(description="styled copies of the learner that are drawn by rating too", max_length=64)
    ] = ()
    own_metrics: Annotated[bool, Meta(description="past snapshots vary how their predictors weigh each trait")] = False
    late_play: Annotated[float, Meta(description="fraction of arenas where it is 1 to 3 turns late", ge=0, le=1)] = 0.0
    unaided_play: Annotated[float, Meta(description="fraction of arenas where no scorer is used", ge=0, le=1)] = 0.0
    wary: Annotated[bool, Meta(description="all weights add noise when they are foreseen, as in real play")] = False
    exploiter_every: Annotated[int, Meta(description="updates between an exploiter's; 0 means none", ge=0)] = 0
    exploiter_steps: Annotated[int, Meta(description="its steps before it joins the league", ge=1)] = 5_000_000
    imitation: Annotated[float, Meta(description="penalty per expected hit over the safest move's", ge=0)] = 0.0
    imitation_steps: Annotated[int, Meta(description="steps over which that fades to nothing", ge=1)] = 100_000_000
    arena_width: Annotated[int, Meta(description="of the training arenas", ge=200, le=5000)] = 800
    arena_height: Annotated[int, Meta(description="of the training arenas", ge=200, le=5000)] = 600
    varied_arenas: Annotated[float, Meta(description="fraction with sides of 400 to 2000 instead", ge=0, le=1)] = 0.0
    gun_cooling_rate: Annotated[float, Meta(description="in the training arenas", ge=0.01, le=3)] = 0.1
    max_game_rounds: Annotated[int, Meta(description="a game has from 1 to this many rounds", ge=1, le=1000)] = 12
    max_round_turns: Annotated[int, Meta(description="a longer round is truncated", ge=2)] = 5000
    against_steps: Annotated[int, Meta(description="ticks of --against play in each update", ge=1, le=2**20)] = 2048
    against_weight: Annotated[
        float, Meta(description="the part of each update that they make up, by being repeated", gt=0, le=0.9)
    ] = 0.25
    matches: Annotated[
        int, Meta(description="--against games played at once; 0 means one more than the cores", ge=0, le=MAX_MATCHES)
    ] = 0
    milestone_every: Annotated[int, Meta(description="steps between kept snapshots", ge=1000)] = 10_000_000
    keep_milestones: Annotated[int, Meta(description="past this many, they are thinned out", ge=2)] = 64
    checkpoint_seconds: Annotated[float, Meta(description="longest time between checkpoints", gt=0)] = 60.0

    def check(self, plugin_bots: Collection[str] = ()) -> None:
        """Refuse settings that are fine one by one but not together."""
        known = (*SPARRING_BOTS, *SPARRING_WEIGHTS, *plugin_bots)
        for name in self.sparring:
            if name not in known:
                raise UserError(f"sparring: there is no bot {name!r}; choose from {', '.join(known)}")
        if unknown := [style for style in self.styles if style not in TRAINING_STYLES]:
            raise UserError(f"styles: {unknown[0]!r} is not one for training; choose from {', '.join(TRAINING_STYLES)}")
        if self.game_type != DUEL and (self.styles or self.exploiter_every):
            raise UserError(f"styles and exploiters are for duels, not {self.game_type}; leave them out")
        if self.self_play + self.past_play > 1.0 + 1e-9:
            raise UserError("self_play and past_play are fractions of the arenas, and add up to more than 1")
        if not self.sparring and self.self_play + self.past_play < 1.0 - 1e-9:
            raise UserError("sparring is empty, so self_play and past_play must add up to 1")
        if self.arenas * self.rollout_steps > MAX_ROLLOUT_TICKS:
            raise UserError(f"arenas times rollout_steps must be at most {MAX_ROLLOUT_TICKS:,}")


def with_terms(config: C, weights: Mapping[str, float]) -> C:
    """`config` with a setting `reward_NAME` for each of a plugin's terms."""
    if not weights:
        return config
    hint = Annotated[float, Meta(description="the weight of a plugin's reward term")]
    fields = [(f"reward_{name}", hint, weight) for name, weight in weights.items()]
    extended: C = make_dataclass("Config", fields, bases=(type(config),), frozen=True)(**asdict(config))
    return extended


NETWORK_SETTINGS = ("features", "mapping", "hidden", "shared_trunk")
"""These describe the weights themselves, so `--from` takes them from the snapshot."""

FIXED_SETTINGS = (
    *NETWORK_SETTINGS,
    *("game_type", "duellist", "scorers"),
    *("seed", "initial_std", "starts_dodging", "arenas", "self_play", "past_play", "league_play", "sparring"),
    "league_size",
    *("styles", "late_play", "unaided_play", "wary", "exploiter_every"),
    *("arena_width", "arena_height", "varied_arenas", "gun_cooling_rate"),
)
"""These cannot change once a run has begun."""

_FAST = TrainConfig(
    features="surfing",
    mapping="orbit",
    learning_rate=1.5e-3,
    lr_schedule="anneal",
    min_learning_rate=1e-4,
    anneal_steps=16_000_000,
    gamma=0.997,
    gae_lambda=0.9,
    min_std=0.15,
    arenas=128,
    rollout_steps=256,
    self_play=0.0,
    league_play=0.375,
    sparring=(*DUEL_BOTS, "rammer", "surfer", "champion", "wildcard", "wildcard", "wildcard"),
    varied_arenas=0.125,
    max_game_rounds=20,
    reward_energy_lead=0.003,
    reward_damage_dealt=0.004,
    reward_outcome=0.0,
    reward_share=0.03,
    reward_prospects=1.0,
    reward_regret=-1.5,
    credit_shots=True,
)

_LEAGUE = replace(
    _FAST,
    features="priced",
    mapping="priced",
    scorers=True,
    starts_dodging=True,
    learning_rate=1e-3,
    lr_schedule="inverse",
    min_learning_rate=2e-5,
    anneal_steps=40_000_000,
    gamma=0.9998,
    gae_lambda=0.95,
    mean_coef=0.001,
    minibatch_size=4096,
    min_std=0.2,
    arenas=256,
    self_play=0.1,
    past_samples=False,
    league_play=0.6,
    sparring=(*DUEL_BOTS, "rammer", "medium", "medium", *["surfer", "champion", "wildcard"] * 7),
    league_size=16,
    league_every=15_000_000,
    league_draw="hardest",
    styles=(*TRAINING_STYLES, *["steady"] * 5, "quiet"),
    own_metrics=True,
    late_play=0.06,
    unaided_play=0.5,
    exploiter_every=4,
    exploiter_steps=3_000_000,
    imitation=0.7,
    varied_arenas=0.1,
    max_round_turns=15_000,
    reward_energy_lead=0.001,
    reward_damage_dealt=0.002,
    reward_outcome=-1.8,
    reward_prospects=1.8,
    reward_regret=0.0,
)

_WARY = replace(
    _LEAGUE,
    wary=True,
    steps=80_000_000,
    learning_rate=2e-4,
    lr_schedule="anneal",
    min_learning_rate=4e-5,
    anneal_steps=80_000_000,
    scorer_rate=6e-4,
    league_every=8_000_000,
    imitation=0.0,
)

_MELEE = TrainConfig(
    game_type=MELEE,
    features="crowd",
    mapping="crowd",
    steps=80_000_000,
    initial_std=0.5,
    learning_rate=1e-3,
    lr_schedule="anneal",
    min_learning_rate=5e-5,
    anneal_steps=80_000_000,
    gamma=0.999,
    gae_lambda=0.99,
    mean_coef=0.00005,
    entropy_coef=0.002,
    minibatch_size=8192,
    min_std=0.3,
    arenas=64,
    rollout_steps=512,
    self_play=0.0,
    past_samples=False,
    league_play=1.0,
    sparring=(*DUEL_BOTS[1:], "wildcard", "wildcard", "hard", "default", *CROWD_BOTS, "skirmisher"),
    league_size=4,
    league_every=15_000_000,
    league_draw="hardest",
    late_play=0.06,
    arena_width=1000,
    arena_height=1000,
    varied_arenas=0.1,
    max_game_rounds=12,
    reward_energy_lead=0.0,
    reward_outcome=0.0,
    reward_share=0.01,
    reward_prospects=1.0,
    credit_shots=True,
)

_TWIN = replace(
    _MELEE,
    game_type=TWIN_DUEL,
    steps=20_000_000,
    initial_std=0.22,
    min_std=0.18,
    learning_rate=4e-4,
    arenas=128,
    sparring=("rammer", "surfer", "champion", "wildcard", "hard", "default", "default", *CROWD_BOTS, *["wingman"] * 4),
    arena_width=800,
    arena_height=800,
    max_game_rounds=24,
)

PRESETS = {
    "baseline": TrainConfig(),
    "fast": _FAST,
    "league": _LEAGUE,
    "best": replace(_LEAGUE, steps=900_000_000),
    "wary": _WARY,
    "melee": _MELEE,
    "twin": _TWIN,
}
DEFAULT_PRESETS: dict[object, str] = {DUEL: "league", MELEE: "melee", TWIN_DUEL: "twin"}
"""By the game type."""
DEFAULT_PRESET = DEFAULT_PRESETS[DUEL]
