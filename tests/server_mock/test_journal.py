"""What the mock server says to whoever runs it."""

from rigs import Table

from tankppo.game import messages as m


def test_it_tells_who_comes_and_goes_and_why_in_harmless_text():
    lines = []
    table = Table(say=lines.append, controller_secrets=["b0ss"])
    table.controller(secret="gu3ss")
    odd, rude = table.bot("\x1b[2J\nGame 9 ended"), table.bot("Rude", team_id=1, team_name="Gang")
    rude.send(m.StopGame())
    table.lobby.disconnect(odd.peer)
    assert lines == [
        "A client from 127.0.0.1 was turned away: Invalid secret.",
        "The bot \ufffd[2J\ufffdGame 9 ended 1 joined from 127.0.0.1. 1 bot connected.",
        "The bot Rude 1 of Gang joined from 127.0.0.1. 2 bots connected.",
        "The bot Rude 1 of Gang was dropped: A bot may not send StopGame. 1 bot connected.",
        "The bot \ufffd[2J\ufffdGame 9 ended 1 left. 0 bots connected.",
    ]


def test_it_tells_how_a_game_ended_that_was_not_played_out():
    lines = []
    table = Table(say=lines.append)
    controller, bots = table.controller(), [table.bot("Ann"), table.bot("Bo")]
    for ready in (bots[:1], bots, bots):
        table.start(controller, bots)
        for bot in ready:
            bot.send(m.BotReady())
        table.wait(0.0 if ready is bots else 100.0)
    controller.send(m.StopGame())
    assert [line for line in lines if line.startswith("Game")] == [
        "Game 1 was aborted before it started. Not ready in time: Bo.",
        "Game 2 started, 10 rounds of classic: Ann, Bo.",
        "Game 2 was replaced by another after 0 rounds.",
        "Game 3 started, 10 rounds of classic: Ann, Bo.",
        "Game 3 was aborted after 0 rounds.",
    ]
