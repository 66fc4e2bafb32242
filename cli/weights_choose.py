"""`tankppo weights use` and `rollback`, and what they say of their effect."""

import contextlib
import difflib
from collections.abc import Collection

from tankppo.bot.client.identity import check_bot_name, opponent_name
from tankppo.cli.output import log
from tankppo.errors import UserError
from tankppo.game.game_types import DUEL
from tankppo.store.catalogue import LATEST, Owner, Store, Weights
from tankppo.store.choices import rollback, use
from tankppo.store.current_weights import ROLLED_BACK
from tankppo.store.game_history import history_path, read_games
from tankppo.store.opponent_weights import next_weights
from tankppo.store.sharing import name_of
from tankppo.store.state_files import read_choices

_MAX_NAMES = 20
_NEW_BOT = ""  # No bot has this name, so it is given only what every bot is.


def choose(store: Store, weights: Weights, bot: str | None, against: str | None) -> dict[str, object]:
    bot, opponent = None if bot is None else check_bot_name(bot), _opponent(against)
    choice, bots = use(store, weights, bot, opponent), store.bot_names()
    who, where = bot or "Every bot", f" against {opponent}" if opponent else ""
    where += "" if choice.game_type == DUEL else f" in {choice.game_type} games"
    log.info("%s will play %s (digest %s)%s from its next game", who, choice.label, choice.digest, where)
    if bot is not None and bot not in bots:
        _warn_of_stranger(f"no bot named {bot!r} has played here, unless with --no-learn", bot, bots)
    with contextlib.suppress(UserError):  # A damaged file is no reason to seem to have failed.
        reached = bots if bot is None else [bot]
        if not opponent and choice.game_type == DUEL:
            _mention_exceptions(store, reached)
        elif opponent and opponent not in (met := _opponents_met(store, reached)):
            _warn_of_stranger(f"{bot or 'no bot'} has {'not ' if bot else ''}met {opponent!r} yet", opponent, met)
    return {"digest": choice.digest, "bot": bot, "opponent": opponent}


def undo(store: Store, against: str | None) -> dict[str, object]:
    undone = rollback(store, _opponent(against))
    log.info("Undid `use %s` for %s. From the next game:", undone.label, undone.whom)
    bots = [undone.bot] if undone.bot else store.bot_names()
    now = [_tell_next(store, Owner(bot, undone.opponent, undone.game_type)) for bot in bots]
    if not undone.bot:
        _tell_next(store, Owner(_NEW_BOT, undone.opponent, undone.game_type))
    return {"undone": undone.digest, "bot": undone.bot, "opponent": undone.opponent, "now": now}


def _opponent(text: str | None) -> str | None:
    return None if text is None else opponent_name(check_bot_name(text))


def _warn_of_stranger(fact: str, name: str, known: Collection[str]) -> None:
    def likeness(other: str) -> float:
        return difflib.SequenceMatcher(a=name.casefold(), b=other.casefold()).ratio()

    nearest = f"; the nearest name is {max(sorted(known), key=likeness)!r}" if known else ""
    log.warning("%s%s. If that was a slip, `weights rollback` undoes it", fact, nearest)


def _opponents_met(store: Store, bots: Collection[str]) -> set[str]:
    return {name for bot in bots for game in read_games(history_path(store, bot)) for name in game.opponents or ()}


def _mention_exceptions(store: Store, bots: Collection[str]) -> None:
    """The opponents against which a general `use` changes nothing."""
    chosen = [each for each in read_choices(store).uses if each.opponent and each.bot in (None, *bots)]
    saved = [owner for owner in store.owners().values() if owner.opponent and owner.bot in bots]
    names = {str(each.opponent) for each in chosen} | {
        str(each.opponent) for each in saved if next_weights(store, each)
    }
    if names:
        log.info("The weights kept for these opponents stay: %s", ", ".join(sorted(names)[:_MAX_NAMES]))


def _tell_next(store: Store, owner: Owner) -> dict[str, object]:
    who = owner._replace(bot=owner.bot or "a new bot")
    try:
        weights = next_weights(store, owner)
        digest = weights.snapshot.model.digest() if weights else None
        log.info("  %s %s", who, _describe(store, weights) if weights else "plays its general weights")
    except UserError as error:
        digest = None
        log.warning("it is not clear what %s will play: %s", who, error)
    return {"bot": owner.bot, "digest": digest}


def _describe(store: Store, weights: Weights) -> str:
    model = weights.snapshot.model
    if weights.label not in (LATEST, ROLLED_BACK):
        return f"plays {weights.label} (digest {model.digest()})"
    if name := name_of(store, model.digest()):
        return f"plays {name} (digest {model.digest()})"
    verb = "keeps what it has learned" if weights.label == LATEST else "goes back to what it had learned"
    return f"{verb} (digest {model.digest()}, {model.steps:,} steps)"
