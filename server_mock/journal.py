"""What happens on a server, in lines for whoever runs it: who joins, who leaves and how each game ends."""

from collections.abc import Callable, Iterable, Sequence

from tankppo.errors import printable
from tankppo.game import messages as m
from tankppo.server_mock.peer import Peer

_MAX_REASON_CHARS = 200


class Journal:
    """`say` is given one line at a time, which is safe to print."""

    def __init__(self, say: Callable[[str], None] = lambda _: None) -> None:
        self._say: Callable[[str], None] = lambda line: say(printable(line))
        self._games = 0
        self._called: Sequence[Peer] = ()  # The bots of the game that is starting or under way.
        self._has_started = False
        self._results: Sequence[m.Results] = ()
        self._rounds = 0

    def joined(self, peer: Peer, bots: int) -> None:
        self._say(f"{_title(peer)} joined from {peer.host}.{_head_count(peer, bots)}")

    def left(self, peer: Peer, bots: int) -> None:
        reason = (peer.why_dropped or "")[:_MAX_REASON_CHARS]
        if peer.bot or peer.observes:
            self._say(f"{_title(peer)} {f'was dropped: {reason}' if reason else 'left'}.{_head_count(peer, bots)}")
        elif reason:
            self._say(f"A client from {peer.host} was turned away: {reason}.")

    def called(self, bots: Sequence[Peer]) -> None:
        """A controller has asked for a game."""
        if self._called:
            self._end("was replaced by another")
        self._games += 1
        self._called, self._has_started, self._results, self._rounds = bots, False, (), 0

    def follow(self, message: m.Message) -> None:
        """Of all that observers are told."""
        if isinstance(message, m.GameStartedEventForObserver):
            self._has_started, setup = True, message.game_setup
            names = ", ".join(bot.name for bot in message.participants)
            length = _counted(setup.number_of_rounds, "round")
            self._say(f"Game {self._games} started, {length} of {setup.game_type}: {names}.{self._latecomers()}")
        elif isinstance(message, m.RoundEndedEventForObserver):
            self._results, self._rounds = message.results, message.round_number
        elif isinstance(message, m.GameEndedEventForObserver):
            self._results, self._rounds = message.results, message.number_of_rounds
            self._end("ended")
        elif isinstance(message, m.GameAbortedEvent):
            self._end("was aborted")

    def _end(self, how: str) -> None:
        if self._has_started:
            scores = f": {', '.join(_scores(self._results))}" if self._results else ""
            self._say(f"Game {self._games} {how} after {_counted(self._rounds, 'round')}{scores}.")
        else:
            self._say(f"Game {self._games} {how} before it started.{self._latecomers()}")
        self._called = ()

    def _latecomers(self) -> str:
        names = [peer.bot.name for peer in self._called if peer.bot and peer.missed_start]
        return f" Not ready in time: {', '.join(names)}." if names else ""


def _title(peer: Peer) -> str:
    if peer.bot is None:
        return "A controller" if peer.controls else "An observer"
    team = f" of {peer.bot.team_name}" if peer.bot.team_name else ""
    return f"The bot {peer.bot.name} {peer.bot.version}{team}"


def _head_count(peer: Peer, bots: int) -> str:
    return f" {_counted(bots, 'bot')} connected." if peer.bot else ""


def _scores(results: Sequence[m.Results]) -> Iterable[str]:
    whole = sum(row.total_score for row in results) or 1
    return (f"{row.name} {row.total_score} ({row.total_score / whole:.0%})" for row in results)


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
