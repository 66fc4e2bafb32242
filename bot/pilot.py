"""One set of weights playing live ticks and, as it goes, recording transitions."""

from collections.abc import Callable

from tankppo.bot.client.agent import Senses
from tankppo.bot.config import RewardConfig
from tankppo.bot.online.experience import Experience
from tankppo.bot.perception.mind import Mind
from tankppo.bot.perception.perceive import begin_game
from tankppo.bot.plugins.registry import warn_of_faults
from tankppo.bot.policy.decision import Decision, act, decide, record, take_in, truncate
from tankppo.bot.policy.player import Wiring, wire
from tankppo.bot.policy.reward import Terms, credit_shots, is_decided, settle_shots, tick_reward, unseen_death_reward
from tankppo.compiled.jit import kernel
from tankppo.compiled.records import Floats, Record, Table, as_array
from tankppo.compiled.rng import Rng, seed_state
from tankppo.game.messages import GameSetup
from tankppo.game.tick import Setup, setup_record
from tankppo.ppo.inference import run_critic
from tankppo.ppo.rollout import TERMINAL, Rollout
from tankppo.ppo.snapshot import Snapshot


class Cockpit(Record):
    wiring: Wiring
    decision: Decision
    rng: Rng
    explore: bool
    paid: Terms  # Only training reads this.


@kernel
def _take_in(senses: Table[Senses], cockpits: Table[Cockpit], new_round: bool) -> tuple[float, float, bool, int, int]:
    """(reward, its regret term, whether the round is decided, the turn of the intent in force, the latency)"""
    mind, wiring = senses[0].mind, cockpits[0].wiring
    take_in(mind, wiring, senses[0].tick, new_round)
    reward, regret = tick_reward(mind, wiring.reward, cockpits[0].paid), wiring.reward.regret * mind.regret
    return reward, regret, is_decided(mind), mind.latency.applied.turn, mind.latency.turns


@kernel
def _credit(senses: Table[Senses], cockpits: Table[Cockpit], rewards: Floats, row: int) -> None:
    if cockpits[0].wiring.credits_shots:
        credit_shots(senses[0].mind, cockpits[0].wiring.reward, rewards[0], row)


@kernel
def _settle(senses: Table[Senses], cockpits: Table[Cockpit], rewards: Floats) -> None:
    settle_shots(senses[0].mind, cockpits[0].wiring.reward, rewards[0])


@kernel
def _choose(senses: Table[Senses], cockpits: Table[Cockpit], policy: Floats, rollout: Rollout, step: int) -> None:
    mind, cockpit = senses[0].mind, cockpits[0]
    decide(mind, cockpit.wiring, policy, cockpit.decision, cockpit.rng, cockpit.explore)
    act(mind, cockpit.wiring, cockpit.decision, senses[0].intent)
    record(cockpit.wiring, policy, cockpit.decision, rollout, (0, step))
    rollout.values[0, step] = run_critic(cockpit.wiring.layout, policy, cockpit.decision.work, True)


@kernel
def _truncate(senses: Table[Senses], cockpits: Table[Cockpit], policy: Floats, rollout: Rollout, step: int) -> None:
    truncate(senses[0].mind, cockpits[0].wiring, policy, cockpits[0].decision, rollout, (0, step))


class Pilot:
    """With `deliver`, it samples its actions and hands over a rollout every `steps` ticks. Without, it is frozen."""

    def __init__(
        self,
        senses: Table[Senses],
        snapshot: Snapshot,
        reward: RewardConfig,
        steps: int = 1024,
        deliver: Callable[[Rollout], None] | None = None,
    ) -> None:
        self.policy = snapshot.model.policy()
        self.cockpits = Cockpit.zeros(1)
        self.experience = Experience(len(snapshot.features), steps, deliver or (lambda _: None))
        self._senses = senses
        cockpit = self.cockpits[0]
        cockpit.explore = deliver is not None
        wire(cockpit.wiring, snapshot, reward, learning=deliver is not None)
        self._rehearse()

    def _rehearse(self) -> None:
        """Run every kernel once, so that none is compiled in the middle of a game."""
        self.begin_game(setup_record(GameSetup()), 1, seed=0)
        _take_in(self._senses, self.cockpits, True)
        _choose(self._senses, self.cockpits, self.policy, self.experience.rollout, 0)
        _truncate(self._senses, self.cockpits, self.policy, self.experience.rollout, 0)
        _credit(self._senses, self.cockpits, self.experience.rollout.rewards, 0)
        _settle(self._senses, self.cockpits, self.experience.rollout.rewards)
        self._unseen_death_reward()

    def _unseen_death_reward(self) -> float:
        return unseen_death_reward(self.cockpits[0].wiring.reward, self.cockpits[0].paid)

    @property
    def value(self) -> float:
        """The critic's estimate at the latest decision, in units of the normalised return."""
        return float(self.cockpits[0].decision.work.value[0])

    def begin_game(self, setup: Setup, my_id: int, seed: int) -> None:
        as_array(self._senses)["mind"] = Mind.zeros(1)  # Even where a ring last stopped would change its play.
        mind, cockpit = self._senses[0].mind, self.cockpits[0]
        mind.rng.state, cockpit.rng.state = seed_state(seed, 1), seed_state(seed, 2)
        begin_game(mind, setup, my_id, int(cockpit.wiring.keeps_statistics))

    def take_tick(self, turn: int, new_round: bool) -> None:
        experience = self.experience
        if new_round or experience.open_turn != turn - 1:
            self.cut_short()
        reward, regret, decided, applied_turn, latency = _take_in(self._senses, self.cockpits, new_round)
        if experience.open_turn is not None:
            experience.note_applied(applied_turn)
            row = experience.complete(reward, regret, decided, latency)
            _credit(self._senses, self.cockpits, experience.rollout.rewards, row)
        if experience.is_full:
            if not decided:
                _settle(self._senses, self.cockpits, experience.rollout.rewards)
                _truncate(self._senses, self.cockpits, self.policy, experience.rollout, experience.count - 1)
            experience.hand_over()
        if not decided:
            _choose(self._senses, self.cockpits, self.policy, experience.rollout, experience.count)
            experience.open_turn = turn

    def cut_short(self) -> None:
        """The open decision will have no outcome: a tick was lost, or they have stopped coming."""
        if self.experience.open_turn is not None:
            _settle(self._senses, self.cockpits, self.experience.rollout.rewards)
        self.experience.abandon()

    def end_round(self, turn: int) -> None:
        """A decision is still open if the bot died with no last tick, or if the round was drawn."""
        warn_of_faults(as_array(self._senses)["mind"])
        experience = self.experience
        if experience.open_turn is not None and turn > experience.open_turn:
            experience.complete(self._unseen_death_reward(), 0.0, True, int(self._senses[0].mind.latency.turns))
        experience.abandon(TERMINAL)
        if experience.is_full:
            experience.hand_over()
