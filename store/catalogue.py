"""The weight store under TANKPPO_HOME: what a name such as `default`, `latest` or `RUN@20M` stands for."""

import contextlib
import logging
import re
import sys
import urllib.parse
import zlib
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from tankppo.bot.config import INHERITED_ONLINE, ONLINE_DEFAULTS, OnlineConfig
from tankppo.bot.perception.features import FEATURES
from tankppo.bot.plugins.marks import LIMITS
from tankppo.controller.mapping import MAPPINGS, OUTPUTS
from tankppo.errors import UserError
from tankppo.game.game_types import DUEL, MELEE, TWIN_DUEL, GameType
from tankppo.io.files import data_folder, exists, modified, user_path
from tankppo.io.locks import locked
from tankppo.io.settings import override
from tankppo.ppo.gaussian import MAX_LOG_STD
from tankppo.ppo.model import Model
from tankppo.ppo.snapshot import Snapshot
from tankppo.store.snapshot_file import SUFFIX, read_snapshot, write_snapshot

log = logging.getLogger(__name__)

UNTRAINED = "untrained"
LATEST = "latest"
DEFAULT = "default"
FORMER_DEFAULT = "hard"
FIRST_SHIPPED = DEFAULT, "easy", "medium"
"""Weights that later releases ship give way wherever a user could already have used their names."""
USUAL_WEIGHTS = {DUEL: DEFAULT, MELEE: "melee", TWIN_DUEL: "twin"}
CHECKPOINT_FILE = "run.checkpoint"
_UNTRAINED_SEED = 0
_UNTRAINED_STD = 0.6
_NAME = re.compile(r"\w[\w.-]{0,63}")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_MAX_FOLDER_BYTES = 255
_OPPONENTS_FOLDER = "against"
_LOCK_SECONDS = 30.0


class Owner(NamedTuple):
    """Whose current weights: a bot's general ones for a game type, or those for duels with one opponent."""

    bot: str
    opponent: str | None = None
    game_type: GameType = DUEL

    @property
    def weights_name(self) -> str:
        name = "@".join(filter(None, (LATEST, self.bot, self.opponent)))
        return name if self.game_type == DUEL else f"{name}:{self.game_type}"

    def __str__(self) -> str:
        who = " against ".join(filter(None, (self.bot, self.opponent)))
        return who if self.game_type == DUEL else f"{who} in {self.game_type} games"


@dataclass(frozen=True)
class Weights:
    label: str  # As the user asked for them.
    snapshot: Snapshot
    path: Path | None  # None for `untrained`.
    owner: Owner | None = None  # If they were loaded as `latest` or `latest@...`.

    @property
    def full_name(self) -> str:
        """The label, with `latest` spelled out."""
        return self.owner.weights_name if self.owner else self.label


def check_playable(snapshot: Snapshot, source: str) -> None:
    architecture = snapshot.model.architecture
    if architecture.outputs != OUTPUTS:
        raise UserError(f"{source} has {architecture.outputs} outputs, and the controller takes {OUTPUTS}")
    added = _check_plugin_note(snapshot, source)
    if unknown := [feature for feature in snapshot.features if feature not in FEATURES and feature not in added]:
        raise UserError(f"{source} needs features that this tankppo lacks: {', '.join(map(repr, unknown[:8]))}")
    if snapshot.mapping not in MAPPINGS:
        raise UserError(f"{source} needs the action mapping {snapshot.mapping[:60]!r}, which this tankppo lacks")
    log_std = architecture.parts(snapshot.model.parameters).log_std
    if not (log_std.min() >= -10.0 and log_std.max() <= MAX_LOG_STD):
        raise UserError(f"{source} is not a valid snapshot: its standard deviations are out of range")
    online_config(snapshot, source)
    if snapshot.duellist:
        check_playable(snapshot.duellist, f"the duellist in {source}")


def _check_plugin_note(snapshot: Snapshot, source: str) -> tuple[str, ...]:
    """Returns its features."""
    note = snapshot.plugin
    if note is None:
        return ()
    weights = [snapshot.config.get(f"reward_{part.name}") for part in note.of_kind("reward")]
    too_many = any(len(note.of_kind(kind)) > limit for kind, limit in LIMITS.items())
    if too_many or not all(isinstance(weight, int | float) for weight in weights):
        raise UserError(f"{source} is not a valid snapshot: what it says of its plugin is impossible")
    return note.features


def online_config(snapshot: Snapshot, source: str) -> OnlineConfig:
    """The settings with which a live bot learns on from `snapshot`, unless it is told otherwise."""
    return override(ONLINE_DEFAULTS, {k: v for k, v in snapshot.config.items() if k in INHERITED_ONLINE}, source)


def load_playable(path: Path) -> Snapshot:
    snapshot = read_snapshot(path)
    check_playable(snapshot, str(path))
    return snapshot


def shipped() -> dict[str, Path]:
    folder = Path(str(resources.files("tankppo.weights")))
    return {path.stem: path for path in sorted(folder.glob(f"*{SUFFIX}"))}


def load_shipped(name: str) -> Weights:
    """Even if a user's own weights have that name."""
    path = shipped()[name]
    return Weights(name, load_playable(path), path)


def load_usual(game_type: GameType) -> Weights:
    """The shipped weights for a bot that is given none."""
    return load_shipped(USUAL_WEIGHTS[game_type])


def _escaped(name: str, max_bytes: int) -> str:
    """A bot's name is any text. As a folder's name, it has no dot."""
    escaped = urllib.parse.quote(name, safe="")
    if len(escaped) + 2 * name.count(".") > max_bytes:  # Thirty Chinese characters, say.
        escaped = "".join(urllib.parse.quote(char, safe="") if char.isascii() else char for char in name)
    if sys.platform == "win32" and _WINDOWS_DEVICE.fullmatch(escaped):
        escaped = f"%{ord(escaped[0]):02X}{escaped[1:]}"
    return escaped.replace(".", "%2E")


def _unescaped(folder: Path) -> str:
    return urllib.parse.unquote(folder.stem)


class Store:
    def __init__(self, home: Path | None = None) -> None:
        self.home = home or data_folder()

    def bot_folder(self, bot_name: str, opponent: str | None = None) -> Path:
        folder = self.home / "bots" / _escaped(bot_name, _MAX_FOLDER_BYTES)
        if opponent is None:
            return folder
        suffix = f".{zlib.crc32(opponent.encode()):08x}"  # Where case is ignored, `Walls` is still not `walls`.
        return folder / _OPPONENTS_FOLDER / (_escaped(opponent, _MAX_FOLDER_BYTES - len(suffix)) + suffix)

    def locked(self) -> contextlib.AbstractContextManager[None]:
        """Held for a moment by whoever takes a new name or changes the choices."""
        return locked(self.home / "choices.lock", _LOCK_SECONDS, f"another process keeps {self.home} locked")

    def _find(self, pattern: str) -> list[Path]:
        """A store that cannot be entered is an empty one, so that the shipped weights still play."""
        try:
            return sorted(self.home.glob(pattern))
        except OSError:
            return []

    def latest_path(self, bot_name: str, opponent: str | None = None, game_type: GameType = DUEL) -> Path:
        return self.bot_folder(bot_name, opponent) / ("" if game_type == DUEL else game_type) / f"{LATEST}{SUFFIX}"

    def run_folder(self, run: str) -> Path:
        return self.home / "runs" / run

    def run_snapshot(self, run: str, milestone: str | None = None) -> Path:
        folder = self.run_folder(run)
        return folder / "milestones" / f"{milestone}{SUFFIX}" if milestone else folder / f"snapshot{SUFFIX}"

    def archive_path(self, digest: str) -> Path:
        return self.home / "archive" / f"{digest}{SUFFIX}"

    def bot_names(self) -> list[str]:
        """Those that have been started to learn. A frozen bot leaves no trace."""
        return [_unescaped(path) for path in self._find("bots/*") if path.is_dir()]

    def run_names(self) -> list[str]:
        return [path.parent.name for path in self._find(f"runs/*/snapshot{SUFFIX}")]

    def owners(self) -> dict[Path, Owner]:
        """Of all bots' current weights, the last saved first."""
        file = f"{LATEST}{SUFFIX}"
        found = {path: Owner(_unescaped(path.parent)) for path in self._find(f"bots/*/{file}")}
        for path in self._find(f"bots/*/{_OPPONENTS_FOLDER}/*/{file}"):
            found[path] = Owner(_unescaped(path.parents[2]), _unescaped(path.parent))
        for game_type in (MELEE, TWIN_DUEL):
            for path in self._find(f"bots/*/{game_type}/{file}"):
                found[path] = Owner(_unescaped(path.parents[1]), None, game_type)
        return {path: found[path] for path in sorted(found, key=modified, reverse=True)}

    def catalogue(self) -> dict[str, tuple[str, Path]]:
        """Every stored snapshot: name -> (kind, path)."""
        found = {name: ("shipped", path) for name, path in shipped().items()}
        for path, owner in self.owners().items():
            found.setdefault(LATEST, ("learned", path))
            if owner == Owner(owner.bot) or owner.weights_name not in found:  # A bot's own name may hold @ or :.
                found[owner.weights_name] = "learned", path
        for path in self._find(f"weights/*{SUFFIX}"):
            found[path.stem] = "saved", path  # A user's name outranks one that a later release ships.
        for path in self._find(f"runs/*/snapshot{SUFFIX}"):
            found[path.parent.name] = "run", path
            milestones = sorted(path.parent.glob(f"milestones/*{SUFFIX}"), key=modified)
            found |= {f"{path.parent.name}@{file.stem}": ("milestone", file) for file in milestones}
        for path in sorted(self._find(f"archive/*{SUFFIX}"), key=modified):
            found.setdefault(path.stem, ("archived", path))
        return found

    def load(self, name: str) -> Weights:
        """The weights called `name`, or in the file at that path."""
        if name == UNTRAINED:
            template = load_shipped(FORMER_DEFAULT).snapshot
            model = Model.fresh(template.model.architecture, _UNTRAINED_SEED, _UNTRAINED_STD)
            return Weights(name, replace(template, model=model, parent=None, ancestors=()), None)
        catalogue = self.catalogue()
        path = catalogue[name][1] if name in catalogue else user_path(name).absolute()
        if name not in catalogue and not (exists(path) and path.is_file()):
            raise UserError(not_found(name, list(catalogue)))
        owner = self.owners().get(path) if name.partition("@")[0] == LATEST else None
        if owner and name == LATEST:
            log.info("`%s` is %s, the last to be saved", LATEST, owner.weights_name)
        return Weights(name, load_playable(path), path, owner)

    def check_new_name(self, name: str) -> None:
        """Saved weights and runs share one set of names."""
        if not _NAME.fullmatch(name) or name.endswith((".", SUFFIX)):
            raise UserError(f"{name!r} cannot be a name: use up to 64 letters, digits, '_', '-' and '.'")
        if name.lower() in (UNTRAINED, LATEST, DEFAULT) or _WINDOWS_DEVICE.fullmatch(name):
            raise UserError(f"the name {name!r} is reserved; choose another")
        # Asking the file system too finds a name that differs only in case, where that is the same file.
        files = self.saved_path(name), self.run_snapshot(name), self.run_folder(name) / CHECKPOINT_FILE
        kind = self.catalogue().get(name, (None,))[0]
        if kind not in (None, "shipped") or any(map(exists, files)):
            raise UserError(f"the name {name!r} is taken, and is never overwritten; choose another")

    def save(self, snapshot: Snapshot, name: str) -> Path:
        self.check_new_name(name)
        with self.locked():
            self.check_new_name(name)  # Another process may just have taken it.
            write_snapshot(self.saved_path(name), snapshot)
        return self.saved_path(name)

    def saved_path(self, name: str) -> Path:
        return self.home / "weights" / f"{name}{SUFFIX}"

    def archive(self, snapshot: Snapshot) -> str:
        """Keep a copy under its digest, which is returned."""
        digest = snapshot.model.digest()
        write_snapshot(self.archive_path(digest), snapshot)
        return digest


def not_found(name: str, known: list[str]) -> str:
    base = name.partition("@")[0]
    if base == LATEST and LATEST not in known:
        return "there is no `latest` yet: online learning has saved nothing. `tankppo battle` or `play` will"
    if related := [other for other in known if other.partition("@")[0] == base]:
        return f"there are no weights {name!r}; there are: {', '.join(related)}"
    return f"{name!r} is neither a snapshot file nor a name in the store; see `tankppo weights list`"
