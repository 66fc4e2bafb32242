"""Bots that others have started and that have joined a server, as the entrants of a battle."""

import logging
from collections.abc import Sequence

from tankppo.errors import UserError, printable
from tankppo.game import messages as m
from tankppo.match.botdir.health import RoundActivity
from tankppo.match.entrants import Entrant
from tankppo.match.names import distinct
from tankppo.match.servers.endpoint import Endpoint
from tankppo.match.servers.referee import referee_at

log = logging.getLogger(__name__)


class ConnectedBot(Entrant):
    """Or a team of them."""

    def __init__(self, members: Sequence[m.BotInfo], taken: set[str]) -> None:
        first = members[0]
        name, version = first.name, first.version
        if first.team_id is not None:
            name, version = first.team_name or name, first.team_version or version
        super().__init__(distinct(name, taken), ours=False)
        self._members = members
        self._known_as = {each.casefold() for each in (self.name, name, f"{name} {version}")}

    @property
    def sessions(self) -> list[str]:
        return [member.session_id or "" for member in self._members]

    def answers_to(self, name: str) -> bool:
        return name.casefold() in self._known_as

    async def why_gone(self, session: str) -> UserError:
        return UserError(f"{printable(self.name)} left the server, so there is no result")


async def find_connected(endpoint: Endpoint, names: Sequence[str]) -> list[Entrant]:
    """Those that answer to any of `names`, or with none, all."""
    async with referee_at(endpoint) as referee:
        sides: dict[int | str, list[m.BotInfo]] = {}
        for session, bot in referee.bots.items():
            sides.setdefault(session if bot.team_id is None else bot.team_id, []).append(bot)
    taken: set[str] = set()
    present = [ConnectedBot(members, taken) for members in sides.values()]
    roll = f"Connected: {', '.join(printable(bot.name) for bot in present)}" if present else "No bot is connected"
    for name in names:
        if not any(bot.answers_to(name) for bot in present):
            raise UserError(f"no bot or team named {name!r} has joined {endpoint.url}. {roll}")
    chosen: list[Entrant] = [bot for bot in present if not names or any(map(bot.answers_to, names))]
    if len(chosen) < 2:
        raise UserError(f"a game on {endpoint.url} needs two bots or teams, not {len(chosen)}. {roll}")
    return chosen


class IdlenessWatch:
    """A spectator that warns, once each, of entrants that seem broken. Their output is not ours to read, so it cannot
    be sure."""

    def __init__(self, entrants: Sequence[Entrant]) -> None:
        self._names = {session: entrant.name for entrant in entrants for session in entrant.sessions}
        self._activities: dict[str, RoundActivity] = {}

    def __call__(self, message: m.Message, _: str) -> None:
        if isinstance(message, m.TickEventForObserver):
            for state in message.bot_states:
                if state.session_id and state.session_id in self._names:
                    activity = self._activities.setdefault(state.session_id, RoundActivity())
                    activity.take_state(state, skipped_turns=0)
                    activity.take_errors("intent", state.std_err)
        elif isinstance(message, m.RoundEndedEventForObserver):
            for session, activity in self._activities.items():
                fatal = activity.fatal_error(round_over=True)
                if fatal or not activity.acted:
                    what = fatal[0] if fatal else "did not move, turn or fire for a whole round"
                    log.warning("%s %s. Its rounds count", printable(self._names.pop(session)), what)
            self._activities.clear()
