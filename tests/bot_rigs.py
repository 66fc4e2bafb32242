"""The programs of small stand-ins for other people's bots."""

# It sits still. `lives` counts its starts, and TROUBLE runs on each tick, and may change `intent`.
SITTER = """
import json, os, sys, time
from websockets.sync.client import connect
with open("pids", "a") as pids:
    print(os.getpid(), file=pids)
lives, ticks = len(open("pids").readlines()), 0
with connect(os.environ["SERVER_URL"], proxy=None) as socket:
    for frame in socket:
        message = json.loads(frame)
        if message["type"] == "ServerHandshake":
            hello = dict(type="BotHandshake", sessionId=message["sessionId"], name=os.environ["BOT_NAME"], version="1")
            if team := os.environ.get("TEAM_ID"):
                hello.update(teamId=int(team), teamName=os.environ["TEAM_NAME"], teamVersion="1")
            socket.send(json.dumps(hello))
        elif message["type"] == "GameStartedEventForBot":
            socket.send('{"type": "BotReady"}')
        elif message["type"] == "TickEventForBot":
            ticks, intent = ticks + 1, {"type": "BotIntent"}
            TROUBLE
            socket.send(json.dumps(intent))
"""

RAISES = """
from robocode_tank_royale.bot_api import Bot

class Raises(Bot):
    def run(self):
        self.set_paint_job()

Raises().start()
"""
