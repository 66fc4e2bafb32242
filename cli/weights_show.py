"""What `tankppo weights show` says."""

import dataclasses
import textwrap
from typing import Any

import msgspec

from tankppo.bot.config import RewardConfig
from tankppo.cli.output import log, table_lines
from tankppo.game.game_types import DUEL, trained_for
from tankppo.ppo.snapshot import Snapshot
from tankppo.store.catalogue import Store
from tankppo.store.sharing import NamedAncestor, lineage
from tankppo.training.evaluation.records import LastEvaluation, last_evaluation
from tankppo.training.evaluation.wording import with_interval

_WIDTH = 86


def describe(store: Store, snapshot: Snapshot, summary: dict[str, Any], as_text: bool) -> dict[str, Any]:
    """What `--json` prints."""
    architecture, note = snapshot.model.architecture, snapshot.plugin
    game_type = trained_for(snapshot.config)
    forebears, evaluation = lineage(store, snapshot), last_evaluation(store, summary["digest"], game_type)
    settings = dataclasses.asdict(RewardConfig()) | snapshot.config
    reward = {key.removeprefix("reward_"): value for key, value in settings.items() if key.startswith("reward_")}
    about = summary | {"parent": snapshot.parent, "mapping": snapshot.mapping}
    about |= {"game_type": game_type, "duellist": snapshot.duellist and snapshot.duellist.model.digest()}
    about |= {"hidden": architecture.hidden, "shared_trunk": architecture.shared_trunk}
    about |= {"has_scorers": architecture.has_scorers}
    if as_text:
        rows = {key: [] if value is None else [str(value)] for key, value in about.items()}
        rows |= {"inputs": [str(architecture.inputs)], "parameters": [str(architecture.size)]}
        rows["lineage"] = [_forebear(each) for each in forebears]
        rows["plugin"] = textwrap.wrap(f"{note.file}: {', '.join(map(str, note.parts))}", _WIDTH) if note else []
        rows["reward"] = textwrap.wrap(", ".join(f"{name}={value}" for name, value in reward.items() if value), _WIDTH)
        names = dict.fromkeys(name.partition("[")[0].removesuffix(".1") for name in snapshot.features)
        rows["features"] = textwrap.wrap(" ".join(names), _WIDTH)
        rows["evaluation"] = _evaluation(evaluation) if evaluation else ["none yet; `tankppo eval` makes one"]
        cells = [("" if i else key, line) for key, lines in rows.items() for i, line in enumerate(lines or ["-"])]
        log.info("%s", "\n".join(table_lines(cells, text_columns=2)))
    more = {"lineage": forebears, "plugin": note, "reward": reward, "evaluation": evaluation}
    return about | {"features": snapshot.features, "config": snapshot.config} | dict(msgspec.to_builtins(more))


def _forebear(forebear: NamedAncestor) -> str:
    steps = "" if forebear.steps is None else f" at {forebear.steps:,} steps"
    return f"from {forebear.digest}{steps}" + (f", here called {forebear.name}" if forebear.name else "")


def _evaluation(evaluation: LastEvaluation) -> list[str]:
    score = evaluation.score
    exam = f"protocol {evaluation.protocol}" if evaluation.game_type == DUEL else evaluation.game_type
    head = f"{evaluation.date}, {exam}, starts {evaluation.starts}, {score.rounds:,} rounds"
    rows = [*score.opponents.items(), ("(mean share)", score)]
    return [head, *table_lines(((name, with_interval(each.share, each.share_interval)) for name, each in rows), 2)]
