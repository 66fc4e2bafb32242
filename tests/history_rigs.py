"""Made-up games for a bot's history."""

from tankppo.store.game_history import Game, append_game, history_path


def game(opponents=("Walls",), score=60, opponent_score=40, **changes):
    fields = {"date": "2026-01-02T03:04:05+00:00", "rounds": 10, "rounds_won": 7, "weights": "latest"}
    fields |= {"separate": False, "digest": "0" * 16, "updates": 3}
    return Game(opponents=opponents and list(opponents), score=score, opponent_score=opponent_score, **fields | changes)


def record(store, games, bot="Ada"):
    store.bot_folder(bot).mkdir(parents=True, exist_ok=True)
    for each in games:
        append_game(history_path(store, bot), each)
    return history_path(store, bot)
