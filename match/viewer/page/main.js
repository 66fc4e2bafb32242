// Puts the page together, and runs its animation loop.

import { drawArena } from "./arena.js";
import { Controls } from "./controls.js";
import { $, onChange, setText } from "./dom.js";
import { showNotices, showOutcome } from "./notices.js";
import { showPanel } from "./panel.js";
import { Player } from "./player.js";
import { Roster } from "./roster.js";
import { Timeline } from "./timeline.js";

const OPTIONS = ["radar", "paint", "drawings"];

const timeline = new Timeline(hearNews);
const player = new Player(timeline);
const controls = new Controls(timeline, player);
let roster = new Roster([]);
let hasBegun = false;
let hasOurDrawing = false;
let drawnTurn = null;
let drawnTurns = 0;

const options = () => Object.fromEntries(OPTIONS.map((id) => [id, $(id).checked]));

function hearNews() {
  if (!hasBegun) begin(timeline.about);
  player.hearPace();
}

// A tab keeps its place and its choices over a reload.
function begin({ title, run }) {
  hasBegun = true;
  setText("title", title);
  document.title = title ? `${title} - tankppo` : "tankppo";
  const kept = history.state?.run === run ? history.state : null;
  player.begin(kept?.player);
  controls.victim = kept?.victim ?? null;
  if (kept) for (const id of OPTIONS) $(id).checked = kept.options[id];
  onbeforeunload = () => history.replaceState({ run, player: player.state, victim: controls.victim, options: options() }, "");
}

function showTurn(turn) {
  const { setup, tanks } = turn.standing;
  const size = setup ? [setup.arenaWidth, setup.arenaHeight] : timeline.reach;
  if (turn !== drawnTurn) {
    [drawnTurn, drawnTurns, roster] = [turn, drawnTurns + 1, new Roster(tanks)];
    hasOurDrawing ||= turn.tick.botStates.some((bot) => bot.debugGraphics?.includes('id="goto"'));
    showPanel(turn, roster, timeline.about.games);
  }
  showOutcome(turn, timeline.about.games, player.isPlaying);
  $("legend").hidden = !(hasOurDrawing && $("drawings").checked);
  onChange("shape", size, () => $("stage").style.setProperty("--arena-shape", size.join(" / ")));
  const canvas = $("arena");
  const view = [drawnTurns, size, options(), canvas.clientWidth, canvas.clientHeight, devicePixelRatio];
  onChange("arena", view, () => drawArena(canvas, size, turn.tick, roster, options()));
}

let previous = performance.now();
requestAnimationFrame(function frame(now) {
  requestAnimationFrame(frame);
  player.advance(Math.max(0, Math.min(now - previous, 250)) / 1000);
  previous = now;
  timeline.ask(player.turn);
  if (timeline.turn) showTurn(timeline.turn);
  controls.show(roster);
  showNotices(timeline, player);
});
