// The side panel. Names come from other people's bots, so they only ever become text nodes.

import { colourOf } from "./arena.js";

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function energyRow(bot) {
  const energy = Math.max(bot.energy, 0);
  const bar = element("div", "", "bar");
  bar.style.background = `linear-gradient(to right, ${colourOf(bot)} ${Math.min(energy, 100)}%, #1e293b 0)`;
  const row = element("li");
  row.append(element("span", bot.name ?? `bot ${bot.id}`, "name"), element("span", energy.toFixed(1)), bar);
  return row;
}

function scoreRow(result, total) {
  const row = element("tr");
  const share = total ? `${((100 * result.totalScore) / total).toFixed(0)}%` : "-";
  row.append(element("td", result.name, "name"), ...[result.totalScore, share, result.firstPlaces].map((v) => element("td", v)));
  return row;
}

export function showPanel({ setup, results }, tick) {
  const rounds = setup.numberOfRounds ? ` of ${setup.numberOfRounds}` : "";
  document.getElementById("clock").textContent = `Round ${tick.roundNumber}${rounds}, turn ${tick.turnNumber}`;
  const bots = [...tick.botStates].sort((a, b) => a.id - b.id);
  document.getElementById("bots").replaceChildren(...bots.map(energyRow));
  const total = results.reduce((sum, result) => sum + result.totalScore, 0);
  document.getElementById("scores").replaceChildren(...results.map((result) => scoreRow(result, total)));
}
