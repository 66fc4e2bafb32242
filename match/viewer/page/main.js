// Playback: the feed, the controls and the animation loop.

import { drawArena } from "./arena.js";
import { showPanel } from "./panel.js";
import { Timeline } from "./timeline.js";

const TURNS_PER_SECOND = 30;

const $ = (id) => document.getElementById(id);
const timeline = new Timeline();
const player = { mode: "replay", position: 0, playing: true, following: false, connected: true };
let shown = {};

const feed = new WebSocket(`ws://${location.host}/feed`);
feed.onmessage = ({ data }) => {
  const message = JSON.parse(data);
  if (message.type === "Viewer") {
    player.mode = message.mode;
    player.following = message.mode !== "replay";
    $("title").textContent = message.title;
    $("live").hidden = message.mode === "replay";
  } else {
    timeline.hear(message);
  }
};
feed.onclose = () => (player.connected = false);

const rate = () => TURNS_PER_SECOND * Number($("speed").value);
const isOver = () => timeline.turn?.number === timeline.last && timeline.turn.ending.startsWith("Game");

// In a battle of our own the controls also set the server's pace.
function setPlaying(playing) {
  player.playing = playing;
  if (!playing) player.following = false;
  if (player.mode === "battle" && feed.readyState === WebSocket.OPEN) {
    feed.send(JSON.stringify({ tps: playing ? Math.round(rate()) : 0 }));
  }
}

function togglePlaying() {
  if (!player.playing && player.position >= timeline.last && isOver()) player.position = timeline.first;
  setPlaying(!player.playing);
}

function seek(position) {
  setPlaying(false);
  player.position = position;
}

$("play").onclick = togglePlaying;
$("scrub").oninput = () => seek(Number($("scrub").value));
$("speed").onchange = () => {
  if (player.mode === "live") player.following = false;
  setPlaying(player.playing);
};
$("live").onclick = () => {
  setPlaying(true);
  player.following = true;
};
document.onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (event.target.matches("select") || (!step && event.target.matches("button, [type=checkbox]"))) return;
  if (step) seek(Math.floor(player.position) + step);
  else if (event.key === " ") togglePlaying();
  else return;
  event.preventDefault();
};

function advance(seconds) {
  if (player.following) player.position = timeline.last;
  else if (player.playing && timeline.last >= 0) player.position += seconds * rate();
  if (player.playing && timeline.last >= 0 && player.position >= timeline.last) {
    if (player.mode !== "replay") player.following = true;
    else if (isOver()) player.playing = false;
  }
  player.position = Math.max(timeline.first, Math.min(player.position, timeline.last));
  timeline.ask(feed, Math.floor(player.position));
}

function render() {
  const { turn } = timeline;
  const options = { radar: $("radar").checked, thoughts: $("thoughts").checked };
  Object.assign($("scrub"), { min: timeline.first, max: Math.max(timeline.last, 0), value: Math.floor(player.position) });
  $("play").textContent = player.playing ? "Pause" : "Play";
  $("live").disabled = player.following;
  $("live").textContent = player.following ? "Live" : "Go live";
  $("status").textContent = player.connected ? (turn?.ending ?? "") : "tankppo has stopped";

  const { clientWidth, clientHeight } = $("arena");
  const view = JSON.stringify([options, clientWidth, clientHeight]);
  if (!turn || (turn === shown.turn && view === shown.view)) return;
  shown = { turn, view };
  const setup = turn.setup ?? { arenaWidth: timeline.reach[0], arenaHeight: timeline.reach[1] };
  drawArena($("arena"), setup, turn.tick, options);
  showPanel({ setup, results: turn.results }, turn.tick);
}

let previous = performance.now();
requestAnimationFrame(function frame(now) {
  requestAnimationFrame(frame);
  advance(Math.max(0, Math.min(now - previous, 250)) / 1000);
  previous = now;
  render();
});
