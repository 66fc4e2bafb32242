// The side panel: the clock, energy and scores of the turn that is shown.

import { $, element, nameNode, onChange, setText } from "./dom.js";
import { latestWinners } from "./notices.js";

const span = (noun, from, to) => (from === to ? `${noun} ${to}` : `${noun}s ${from} to ${to}`);
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

export function showPanel({ standing, tick }, roster, games) {
  const hasGames = games > 1 || standing.game > 1;
  const game = hasGames ? `game ${standing.game}${games > 1 ? ` of ${games}` : ""}, ` : "";
  const rounds = standing.setup?.numberOfRounds ? ` of ${standing.setup.numberOfRounds}` : "";
  setText("clock", capitalised(`${game}round ${tick.roundNumber}${rounds}, turn ${tick.turnNumber}`));
  $("game").hidden = false;
  onChange("bots", roster.all, () => $("bots").replaceChildren(...roster.all.map(energyRow)));
  const energies = new Map(tick.botStates.map((bot) => [bot.id, bot.energy]));
  roster.all.forEach((tank, index) => showEnergy($("bots").children[index], tank, energies.get(tank.id) ?? -1));
  onChange("scores", standing, () => showScores(standing, roster, hasGames));
}

function named(name, colours) {
  const swatch = element("span", "swatch");
  const stripes = colours.map((colour, index) => `${colour} 0 ${(100 * (index + 1)) / colours.length}%`);
  swatch.style.background = colours.length > 1 ? `linear-gradient(to right, ${stripes})` : (colours[0] ?? "none");
  return element("span", "name", swatch, nameNode(name));
}

const energyRow = (tank) => element("li", "", named(tank.name, [tank.colour]), element("span"), element("div", "bar"));

function showEnergy(row, tank, energy) {
  const [, figure, bar] = row.children;
  row.classList.toggle("dead", energy < 0);
  figure.textContent = energy < 0 ? "dead" : energy.toFixed(1);
  bar.style.background = `linear-gradient(to right, ${tank.colour} ${Math.max(0, Math.min(energy, 100))}%, #1e293b 0)`;
}

function showScores(standing, roster, hasGames) {
  const { game, since, untilRound, isProvisional, ending, totals } = standing;
  const rounds = span("round", since[0], untilRound) + (since[1] > 1 ? ` from turn ${since[1]}` : "");
  const soFar = isProvisional ? ", so far" : "";
  setText("scores-cover", capitalised(`${hasGames ? `game ${game}, ` : ""}${rounds}${soFar}`));
  fillTable("scores", standing.scores, roster);
  $("all-games").hidden = !totals.length;
  setText("totals-cover", capitalised(span("game", standing.sinceGame, game) + (ending === "game" ? "" : ", so far")));
  fillTable("totals", totals, roster);
  $("winners").replaceChildren(...latestWinners(standing, hasGames));
}

function fillTable(id, rows, roster) {
  const whole = rows.reduce((sum, row) => sum + row.score, 0);
  const cells = (row) => [
    named(row.name, row.tanks.map((tank) => roster.get(tank).colour)),
    row.score.toLocaleString("en"),
    whole ? `${((100 * row.score) / whole).toFixed(0)}%` : "–",
    row.won,
  ];
  $(id).replaceChildren(...rows.map((row) => element("tr", "", ...cells(row).map((cell) => element("td", "", cell)))));
}
