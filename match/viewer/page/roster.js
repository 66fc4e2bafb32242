// A name and a colour for each tank of a game. Bots' own colours may be alike, or too dark to see.

const PALETTE = [
  "#2dd4bf", "#a78bfa", "#fb923c", "#f9a8d4", "#3b82f6", "#fde047",
  "#ef4444", "#f1f5f9", "#65a30d", "#d946ef", "#7dd3fc", "#a16207",
];
const GOLDEN_ANGLE = 137.508;

const colourAt = (index) => PALETTE[index] ?? `hsl(${(index * GOLDEN_ANGLE) % 360} 70% ${[48, 64, 80][index % 3]}%)`;

export class Roster {
  #tanks;

  constructor(tanks) {
    this.#tanks = new Map(tanks.map(([id, name], index) => [id, { id, name, colour: colourAt(index) }]));
  }

  get all() {
    return [...this.#tanks.values()];
  }

  get(id) {
    return this.#tanks.get(id) ?? { id, name: `bot ${id}`, colour: "#94a3b8" };
  }
}

// For where there is no style sheet to cut it. The end stays, since that is where namesakes differ.
export function shortened(name, most) {
  const letters = [...name];
  return letters.length <= most ? letters.join("") : `${letters.slice(0, most - 5).join("")}…${letters.slice(-4).join("")}`;
}
