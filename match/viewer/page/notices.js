// What the page says in words: warnings, what it is waiting for, and who won.

import { $, element, nameNode, onChange, setText } from "./dom.js";

const MOST_NAMES = 3;
const REMINDER_TURNS = 60;

const sentence = (text) => text.replace(/^the /, "The ").replace(/[^.?]$/, "$&.");
const line = (...parts) => element("p", "", ...parts);

export function showNotices(timeline, player) {
  const stopped = timeline.isConnected ? [] : ["tankppo has stopped, so this page can show no other turn"];
  const warnings = [...timeline.warnings, ...stopped];
  onChange("warnings", warnings, () => $("warnings").replaceChildren(...warnings.map((text) => line(sentence(text)))));
  setText("status", status(timeline, player));
}

function status({ about, isConnected, isComplete, last, pace, turn, warnings }, player) {
  if (!isConnected) return "Stopped";
  if (!pace) return "Connecting…";
  if (about.mode === "replay" && !isComplete) return `Loading: ${(last + 1).toLocaleString("en")} turns so far…`;
  if (last < 0) return isComplete ? "No game was played" : "Waiting for a game…";
  const isGameOver = turn?.number === last && ["game", "aborted"].includes(turn.standing.ending);
  if (player.isAtEnd) {
    if (!isGameOver && warnings.length) return "Cut off before the game's end";
    return { replay: "End of the replay", battle: "The battle is over", live: "No more turns" }[about.mode];
  }
  if (player.isLive && pace.paused) return about.mode === "battle" ? "The battle is paused" : "The server is paused";
  return isGameOver && about.mode === "live" ? "Waiting for the next game…" : "";
}

// "A wins game 2", or "A and B tie for game 2".
function verdict(winners, prize, [wins, tie] = ["wins", "tie for"]) {
  if (winners.length > MOST_NAMES) return [`${winners.length} bots ${tie} ${prize}`];
  const names = winners.flatMap((name, index) => [index === 0 ? "" : index === winners.length - 1 ? " and " : ", ", nameNode(name)]);
  return [...names, ` ${winners.length === 1 ? wins : tie} ${prize}`];
}

// Over the arena. An ending lasts for one turn, so in play the next round begins with a reminder of it instead.
export function showOutcome({ standing, tick }, games, isPlaying) {
  const isFinal = standing.ending && !(isPlaying && (standing.ending === "round" || standing.game < games));
  const isPast = !isFinal && isPlaying && tick.turnNumber <= REMINDER_TURNS;
  onChange("outcome", [isFinal && standing, isPast && [standing.game, tick.roundNumber]], () => {
    const reminder = () => latestWinners(standing, true).slice(0, 1);
    $("outcome").replaceChildren(...(isFinal ? outcome(standing, tick, games) : isPast ? reminder() : []));
    $("outcome").classList.toggle("past", isPast);
  });
}

// A line for the latest round that has ended in this game, and one for the latest game, if their winners are known.
export function latestWinners({ game, ending, untilRound, isProvisional, roundWinners, gameWinners }, hasGames) {
  const lastGame = hasGames ? `game ${ending === "game" ? game : game - 1}` : "the game";
  return [[roundWinners, `round ${isProvisional ? untilRound - 1 : untilRound}`], [gameWinners, lastGame]]
    .filter(([winners]) => winners.length)
    .map(([winners, prize]) => line(...verdict(winners, prize, ["won", "tied for"])));
}

function outcome({ ending, game, scores, totals, roundWinners, gameWinners }, tick, games) {
  const margin = ([best, next]) => (next ? `${best.score.toLocaleString("en")} to ${next.score.toLocaleString("en")}` : "");
  if (ending === "aborted") return [line("The game was aborted")];
  if (ending === "round") {
    return [roundWinners.length ? line(...verdict(roundWinners, `round ${tick.roundNumber}`)) : line("Round over")];
  }
  if (ending !== "game") return [];
  if (!gameWinners.length) return [line("Game over")];
  const ofGame = verdict(gameWinners, games > 1 || game > 1 ? `game ${game}` : "the game");
  if (game !== games || !totals.length) return [line(...ofGame), line(`Game over, ${margin(scores)}`.replace(/, $/, ""))];
  const best = totals.filter((row) => row.score === totals[0].score).map((row) => row.name);
  return [line(...verdict(best, "the battle")), line(`${margin(totals)} over ${games} games`), line(...ofGame, `, ${margin(scores)}`)];
}
