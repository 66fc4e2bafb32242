"""Choosing a tuning's next change: the user's ideas first, then what the last diagnostics suggest, then stock ones."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from tankppo.bot.config import DUEL_BOTS
from tankppo.errors import UserError
from tankppo.io.settings import inherit
from tankppo.ppo.snapshot import PluginNote
from tankppo.training.config import TrainConfig
from tankppo.training.evaluation.scores import Score
from tankppo.training.runs.request import defaults_with, names_of
from tankppo.training.studies.tuning_plan import Idea
from tankppo.training.studies.tuning_state import Diagnostics, TuningState

_HIGH_KL = 0.03
_LOW_KL = 0.002
_POOR_CRITIC = 0.5
_COLLAPSE = -3.0  # Nats, over six outputs: each standard deviation fell by 40%.
_RELAPSE = 0.03


def next_idea(state: TuningState, queued: Sequence[Idea], plugin: PluginNote | None = None) -> Idea | None:
    """None when all that it can think of has been tried from the best weights."""
    if not state.trials:
        return Idea("More training with the settings as given raises the share.", {})
    config, bots = inherit(defaults_with(plugin), state.best_settings(), state.name), names_of(plugin, "sparring_bot")
    taken = [Idea(trial.hypothesis, trial.change) for trial in state.trials]
    for idea in queued:
        if idea not in taken and _is_a_change(config, idea, bots):
            return idea
    in_vain = [trial.change for trial in state.since_promotion()]
    untried = (idea for idea in _own_ideas(state, config, bots) if idea.change not in in_vain)
    ideas = [idea for idea in untried if _is_a_change(config, idea, bots)]
    # A setting that has had fewer trials goes first, so that one symptom cannot use them all up.
    return min(ideas, key=lambda idea: sum(t.change.keys() == idea.change.keys() for t in state.trials), default=None)


def _is_a_change(config: TrainConfig, idea: Idea, plugin_bots: Sequence[str]) -> bool:
    with contextlib.suppress(UserError):
        changed = inherit(config, idea.change, "")
        changed.check(plugin_bots)
        return changed != config
    return False


def _own_ideas(state: TuningState, config: TrainConfig, plugin_bots: Sequence[str]) -> Iterator[Idea]:
    last = state.trials[-1]
    if last.diagnostics:
        yield from _from_symptoms(last.diagnostics, config)
    elif not last.change:
        yield _idea("The trial failed, and smaller steps may not.", "learning_rate", config.learning_rate / 4)
    if state.best:
        yield from _from_weakness(state.best.score, config, (*DUEL_BOTS, *plugin_bots))
    yield _idea("Smaller steps refine a policy that is already good.", "learning_rate", config.learning_rate / 2)
    yield _idea("A longer horizon credits a shot with its hit.", "gamma", round((1 + config.gamma) / 2, 6))
    yield _idea("Larger minibatches give less noisy gradients.", "minibatch_size", config.minibatch_size * 2)
    yield _idea("Trusting the critic more gives less noisy advantages.", "gae_lambda", 2 * config.gae_lambda - 1)
    yield _idea("Less exploration trains the policy that is evaluated.", "entropy_coef", config.entropy_coef / 3)
    yield _idea("Larger steps get further on the same budget.", "learning_rate", config.learning_rate * 2)


def _from_symptoms(seen: Diagnostics, config: TrainConfig) -> Iterator[Idea]:
    rate = config.learning_rate
    if seen.final_shortfall > _RELAPSE:
        lost = f"It lost {100 * seen.final_shortfall:.1f} points after its best milestone"
        yield _idea(f"{lost}, so smaller steps should hold its gains.", "learning_rate", rate / 2)
    if seen.approx_kl > _HIGH_KL:
        yield _idea(f"KL was {seen.approx_kl:.3f}, so smaller steps should be steadier.", "learning_rate", rate / 2)
    if seen.approx_kl < _LOW_KL:
        yield _idea(f"KL was only {seen.approx_kl:.4f}, so larger steps should be safe.", "learning_rate", rate * 2)
    if seen.explained_variance < _POOR_CRITIC:
        explained = f"The critic explained only {seen.explained_variance:.2f} of the variance"
        yield _idea(f"{explained}, so another pass over each rollout should help.", "epochs", config.epochs + 1)
    if seen.entropy_change < _COLLAPSE:
        fell = f"Entropy fell by {-seen.entropy_change:.1f}"
        yield _idea(
            f"{fell}, so a larger bonus should keep it exploring.", "entropy_coef", config.entropy_coef * 3 or 1e-3
        )


def _from_weakness(score: Score, config: TrainConfig, sparring_bots: Sequence[str]) -> Iterator[Idea]:
    shares = {name: figures.share for name, figures in score.opponents.items() if name in sparring_bots}
    if shares and config.self_play + config.past_play < 1.0:
        weakest = min(shares, key=shares.__getitem__)
        hypothesis = f"It is weakest against {weakest} ({shares[weakest]:.0%}), so more games against it should help."
        yield _idea(hypothesis, "sparring", [*config.sparring, weakest, weakest])


def _idea(hypothesis: str, setting: str, value: Any) -> Idea:
    return Idea(hypothesis, {setting: float(f"{value:.6g}") if isinstance(value, float) else value})
