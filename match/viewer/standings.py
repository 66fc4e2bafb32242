"""How a game stands at each turn: who is in it, the scores so far, and who has won."""

import contextlib
from collections.abc import Sequence

import msgspec

from tankppo.game import messages as m
from tankppo.match.scores import Side
from tankppo.match.viewer.roster import Roster, legible
from tankppo.match.viewer.round_points import RoundPoints


class Row(msgspec.Struct):
    """A bot or a team."""

    name: str
    tanks: list[int]
    score: int = 0
    won: int = 0  # Rounds in a game's scores, and games in the totals.


class Standing(msgspec.Struct, rename="camel"):
    """All that the page shows of a turn besides the tick. Rows are best first."""

    game: int
    setup: m.GameSetup | None
    tanks: list[tuple[int, str]]
    scores: list[Row]
    since: tuple[int, int]  # The first round and turn that the scores cover.
    until_round: int
    is_provisional: bool  # That round's points are our count, and not yet the server's.
    totals: list[Row]  # Of this game and those just before it among the same bots. Empty if there were none.
    since_game: int
    ending: str  # On a last turn: `round`, `game` or `aborted`.
    round_winners: list[str]  # Of the latest round that has ended, if known. Several are a tie.
    game_winners: list[str]  # Likewise.


class Standings:
    """Follows an observer's messages through any number of games."""

    def __init__(self) -> None:
        self.game = self._since_game = 0
        self.setup: m.GameSetup | None = None
        self._is_over = True
        self._profiles: dict[str | None, m.BotInfo] = {}  # By session id.
        self._earlier: dict[str, Row] = {}  # The totals of the games before, by name.
        self._game_winners: list[str] = []
        self._clear_game()

    def _clear_game(self) -> None:
        self.has_turn = False
        self._roster = Roster()
        self._results: list[m.Results] = []
        self._points = RoundPoints(self._roster.are_opponents)
        self._round, self._scored_rounds, self._since = 0, 0, (1, 1)
        self._round_winners: list[str] = []
        self._ending = ""

    def follow(self, message: m.Message) -> bool:
        """Returns whether the standing has changed."""
        if isinstance(message, m.TickEventForObserver):
            return self._follow_tick(message)
        if isinstance(message, m.ServerHandshake):  # It tells of a game that is under way, if there is one.
            with contextlib.suppress(msgspec.ValidationError):
                self.setup = msgspec.convert(message.game_setup, m.GameSetup)
        elif isinstance(message, m.BotListUpdate):
            self._profiles = {bot.session_id: bot for bot in message.bots}
        elif isinstance(message, m.GameStartedEventForObserver):
            self._begin_game()
            self.setup = message.game_setup
            for participant in message.participants:
                self._roster.add(participant.id, participant.name, participant)
        elif not self._is_over:
            return self._follow_ending(message)
        return False

    def _begin_game(self) -> None:
        if self.has_turn:
            totals = self._totals(self._scores())
            self._since_game = self._since_game if totals else self.game
            self._earlier = {row.name: row for row in totals or self._with_game_won(self._scores())}
        self._game_winners = self._game_winners if self._ending == "game" else []
        self._clear_game()
        self.game, self._is_over = self.game + 1, False

    def _follow_tick(self, tick: m.TickEventForObserver) -> bool:
        if self._is_over:
            self._begin_game()
        if not self.has_turn:
            self._since = tick.round_number, tick.turn_number
        changed = not self.has_turn or tick.round_number != self._round or bool(self._ending)
        self.has_turn, self._round, self._ending = True, tick.round_number, ""
        for bot in tick.bot_states:
            if bot.id is not None and bot.id not in self._roster:
                changed |= self._roster.add(bot.id, bot.name, self._profiles.get(bot.session_id))
        return self._points.follow(tick) or changed

    def _follow_ending(self, message: m.Message) -> bool:
        if isinstance(message, m.RoundEndedEventForObserver):
            before = {row.name: row.won for row in self._scores()}
            knew_before = self._since[0] == 1
            self._take(message.results)
            rows = self._scores() if knew_before else []
            self._ending, self._round_winners = "round", [r.name for r in rows if r.won > before.get(r.name, 0)]
        elif isinstance(message, m.GameEndedEventForObserver):
            self._take(message.results)
            rows = self._scores()
            self._ending, self._game_winners = "game", [row.name for row in rows if row.score == rows[0].score]
            self._is_over = True
        elif isinstance(message, m.GameAbortedEvent):
            self._ending, self._is_over = "aborted", True
        else:
            return False
        return True

    def _take(self, results: list[m.Results]) -> None:
        """They are running totals, so they also cover the rounds that were not seen."""
        self._results, self._scored_rounds, self._since = results, self._round, (1, 1)
        self._points = RoundPoints(self._roster.are_opponents)

    def _is_provisional(self) -> bool:
        """Not if teams are scored whose members are unknown, as in the GUI's replays."""
        sides = self._roster.side_names()
        unknown_teams = any(row.is_team and _side(row, sides) not in sides for row in self._results)
        return self._round != self._scored_rounds and not unknown_teams

    def _scores(self) -> list[Row]:
        names, is_provisional = self._roster.side_names(), self._is_provisional()
        scored = {_side(row, names): row for row in self._results}
        rows = []
        for side in scored or names:
            result, tanks = scored.get(side), self._roster.members(side)
            row = Row(names.get(side) or legible(result.name if result else None) or f"bot {side[0]}", tanks)
            if result:
                row.score, row.won = result.total_score, result.first_places
            if is_provisional:
                row.score += round(sum(self._points.by_tank.get(tank, 0.0) for tank in tanks))
            rows.append(row)
        return _best_first(rows)

    def _with_game_won(self, scores: Sequence[Row]) -> list[Row]:
        winners = self._game_winners if self._ending == "game" and len(self._game_winners) == 1 else []
        return [Row(row.name, row.tanks, row.score, int(row.name in winners)) for row in scores]

    def _totals(self, scores: Sequence[Row]) -> list[Row]:
        if self._earlier.keys() != {row.name for row in scores}:
            return []
        rows = self._with_game_won(scores)
        for row in rows:
            row.score += self._earlier[row.name].score
            row.won += self._earlier[row.name].won
        return _best_first(rows)

    def now(self) -> Standing:
        scores, is_provisional = self._scores(), self._is_provisional()
        return Standing(
            game=self.game,
            setup=self.setup,
            tanks=list(self._roster.tank_names().items()),
            scores=scores,
            since=self._since,
            until_round=self._round if is_provisional else self._scored_rounds,
            is_provisional=is_provisional,
            totals=self._totals(scores),
            since_game=self._since_game,
            ending=self._ending,
            round_winners=self._round_winners,
            game_winners=self._game_winners,
        )


def _side(row: m.Results, known: dict[Side, str]) -> Side:
    """Servers before 0.36 do not say which rows are teams'."""
    return row.id, (row.id, True) in known if row.is_team is None else row.is_team


def _best_first(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: -row.score)
