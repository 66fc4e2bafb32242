"""`weights use` and `weights rollback`: a stack of choices on disk, which bots read between games."""

import contextlib
import time
from collections.abc import Iterator

from tankppo.errors import UserError, printable
from tankppo.game.game_types import DUEL, trained_for
from tankppo.store.archive import prune_archive
from tankppo.store.catalogue import Store, Weights
from tankppo.store.state_files import CHOICES_FILE, Choices, Use, read_choices, write_state


@contextlib.contextmanager
def _editing(store: Store) -> Iterator[Choices]:
    with store.locked():
        choices = read_choices(store)
        yield choices
        # A release that knows only version 1 would give a bot such weights for all its games.
        choices.format_version = 2 if any(use.opponent or use.game_type != DUEL for use in choices.uses) else 1
        write_state(store.home / CHOICES_FILE, choices)


def use(store: Store, weights: Weights, bot: str | None, opponent: str | None = None) -> Use:
    """Unless they are for an opponent, they are for the game type that they were trained for."""
    label, game_type = printable(weights.full_name), DUEL if opponent else trained_for(weights.snapshot.config)
    with _editing(store) as choices:
        # Bots remember serials, so none may come round again even if choices.json has been deleted.
        choices.last_serial = max(choices.last_serial + 1, time.time_ns() // 10**6)
        choices.uses.append(Use(choices.last_serial, label, store.archive(weights.snapshot), bot, opponent, game_type))
    prune_archive(store)
    return choices.uses[-1]


def rollback(store: Store, opponent: str | None = None) -> Use:
    """Withdraw the newest `use` that still stands, or the newest for `opponent`, and return it."""
    with _editing(store) as choices:
        uses = [use for use in choices.uses if opponent in (None, use.opponent)]
        if not uses:
            raise UserError(f"there is no `weights use` {f'against {opponent!r} ' if opponent else ''}to roll back")
        choices.uses.remove(uses[-1])
        return uses[-1]


def in_force(store: Store) -> list[Use]:
    """The standing `use` commands that no later one has replaced for all their bots, oldest first."""
    newest: dict[tuple[str | None, ...], Use] = {}
    for use in reversed(read_choices(store).uses):
        if (None, use.opponent, use.game_type) not in newest:
            newest.setdefault((use.bot, use.opponent, use.game_type), use)
    return list(newest.values())[::-1]
