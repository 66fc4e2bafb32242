// The buttons, menus and keys under the arena.

import { $, fitCanvas, onChange, setText } from "./dom.js";
import { FASTEST_TPS, NORMAL_TPS } from "./player.js";
import { shortened } from "./roster.js";

const SPEEDS = [3, 10, NORMAL_TPS, 60, 150, FASTEST_TPS];
const LEAST_PIXELS_A_MARK = 1.5;

export class Controls {
  victim = null; // The tank whose hits are jumped to, or null for any.
  #timeline;
  #player;
  #usesTab = false;

  constructor(timeline, player) {
    [this.#timeline, this.#player] = [timeline, player];
    $("play").onclick = () => player.togglePlaying();
    $("live").onclick = () => player.goLive();
    $("back").onclick = () => player.step(-1);
    $("forward").onclick = () => player.step(1);
    for (const id of Object.keys(this.#jumps())) $(id).onclick = () => player.seek(this.#jumps()[id]);
    $("scrub").oninput = () => player.seek(Number($("scrub").value));
    $("speed").onchange = () => player.setSpeed(Number($("speed").value));
    $("round").onchange = () => player.seek(Number($("round").value));
    $("victim").onchange = () => (this.victim = JSON.parse($("victim").value));
    document.onpointerdown = () => void (this.#usesTab = false);
    document.onkeydown = (event) => this.#press(event);
  }

  // The turn to which each button leads.
  #jumps() {
    const [timeline, { turn }] = [this.#timeline, this.#player];
    return {
      "previous-round": timeline.roundFrom(turn, -1),
      "next-round": timeline.roundFrom(turn, 1),
      "previous-hit": timeline.hitFrom(turn, -1, this.victim),
      "next-hit": timeline.hitFrom(turn, 1, this.victim),
    };
  }

  // A key means the same whichever control was used last. Only one that was reached by Tab keeps Space for itself.
  #press(event) {
    const [{ first, last, isConnected }, player] = [this.#timeline, this.#player];
    const jump = (id) => player.seek(this.#jumps()[id]);
    const action = {
      " ": () => player.togglePlaying(),
      ArrowLeft: () => (event.shiftKey ? jump("previous-hit") : player.step(-1)),
      ArrowRight: () => (event.shiftKey ? jump("next-hit") : player.step(1)),
      PageUp: () => jump("previous-round"),
      PageDown: () => jump("next-round"),
      Home: () => player.seek(first),
      End: () => player.seek(last),
    }[event.key];
    this.#usesTab ||= event.key === "Tab";
    if (!action || event.altKey || event.ctrlKey || event.metaKey || !isConnected || last < 0) return;
    if (event.key === " " && this.#usesTab && event.target.matches("button, select, [type=checkbox]")) return;
    event.preventDefault();
    if (!this.#usesTab) document.activeElement.blur();
    action();
  }

  show(roster) {
    const [{ first, last }, player] = [this.#timeline, this.#player];
    Object.assign($("scrub"), { min: first, max: Math.max(last, 0), value: player.turn });
    setText("play", player.isAtEnd ? "Replay" : player.isPlaying ? "Pause" : "Play");
    const isLive = player.isFollowing && player.isPlaying;
    setText("live", isLive ? "Live" : "Go live");
    $("live").hidden = !player.isLive;
    $("live").classList.toggle("following", isLive);
    if (!roster.all.some(({ id }) => id === this.victim) && roster.all.length) this.victim = null;
    this.#enable(isLive);
    this.#showMenus(roster);
    this.#showMarks(roster);
  }

  #enable(isLive) {
    const [{ first, last, isConnected }, player] = [this.#timeline, this.#player];
    const hasUse = { back: player.turn > first, forward: player.turn < last || player.setsPace, live: !isLive };
    for (const [id, turn] of Object.entries(this.#jumps())) hasUse[id] = turn !== undefined;
    for (const control of document.querySelectorAll("main :is(button, select, input)")) {
      const isDisabled = !isConnected || last < 0 || hasUse[control.id] === false;
      if (isDisabled && control === document.activeElement) control.blur(); // Or it would swallow the keys.
      control.disabled = isDisabled;
    }
  }

  #showMenus(roster) {
    const [{ rounds, about }, { tps, turn }] = [this.#timeline, this.#player];
    const speeds = [...new Set([...SPEEDS, tps])].sort((a, b) => (a < 0) - (b < 0) || a - b);
    fillMenu("speed", speeds, tps, (speed) => [speed, speed < 0 ? "max" : `${Number((speed / NORMAL_TPS).toPrecision(2))}×`]);

    const hasGames = about?.games > 1 || rounds.at(-1)?.[1] > 1;
    const listed = rounds.length ? rounds : [[0, 1, 1]];
    const roundOption = ([start, game, round]) => [start, hasGames ? `Game ${game}, round ${round}` : `Round ${round}`];
    fillMenu("round", listed, listed.findLast(([start]) => start <= turn)?.[0], roundOption, [listed[0], listed.length, hasGames]);

    const victimOption = (tank) => (tank ? [tank.id, `Hits on ${shortened(tank.name, 30)}`] : [null, "All hits"]);
    fillMenu("victim", [null, ...roster.all], this.victim, victimOption);
  }

  // Above the slider: a tall line where a round begins, and a short one in the victim's colour for each hit.
  #showMarks(roster) {
    const [{ first, last, rounds, hits }, canvas] = [this.#timeline, $("marks")];
    onChange("marks", [first, last, this.victim, roster.all, canvas.clientWidth], () => {
      const pen = fitCanvas(canvas);
      const draw = (marks, height, colourOf) => {
        if (marks.length * LEAST_PIXELS_A_MARK > canvas.clientWidth) return;
        for (const mark of marks) {
          pen.fillStyle = colourOf(mark);
          const x = Math.round(((canvas.width - devicePixelRatio) * (mark[0] - first)) / Math.max(last - first, 1));
          pen.fillRect(x, canvas.height * (1 - height), devicePixelRatio, canvas.height);
        }
      };
      draw(hits.filter(([, id]) => this.victim === null || id === this.victim), 0.5, ([, id]) => roster.get(id).colour);
      draw(rounds, 1, () => "#e2e8f0");
    });
  }
}

// `optionOf` gives an item's value and text. `version` changes whenever the items do.
function fillMenu(id, items, chosen, optionOf, version = items) {
  onChange(id, [version, chosen], () => {
    onChange(`${id} options`, version, () => {
      const options = document.createDocumentFragment();
      for (const [value, text] of items.map(optionOf)) options.append(new Option(text, String(value)));
      $(id).replaceChildren(options);
    });
    $(id).value = String(chosen);
  });
}
