// Text on the arena. It goes over everything else, and is never too small to read or cut off by a wall.

const SIZE = 12;
const MARGIN = 3;

export class Labels {
  #boxes = [];

  // `pixel` is the size of one on the screen, in the arena's units.
  constructor(pen, width, height, pixel) {
    Object.assign(this, { pen, width, height, pixel });
  }

  // `anchor` is the part of its width that lies left of `x`.
  add(text, colour, x, bottom, { size = SIZE, anchor = 0, opacity = 1 }) {
    this.#boxes.push({ ...this.#box(text, x, bottom, size, anchor), colour, opacity });
  }

  // Above a tank if `side` is 1, and below it if -1. It moves further out or changes sides to find a free place.
  addBeside(text, colour, { x, y }, gap, side) {
    const size = this.#legible(SIZE);
    const places = [0, 1, 2].flatMap((row) =>
      [side, -side].map((way) => y + way * (gap + row * 1.15 * size) - (way < 0 ? size : 0)),
    );
    const boxes = places.filter((bottom) => bottom > 0 && bottom + size < this.height).map((bottom) => this.#box(text, x, bottom, size, 0.5));
    const free = boxes.find((box) => !this.#boxes.some((other) => overlap(box, other)));
    this.#boxes.push({ ...(free ?? boxes[0] ?? this.#box(text, x, y, size, 0.5)), colour, opacity: 1 });
  }

  #legible(size) {
    return Math.max(size, 11 * this.pixel);
  }

  #box(text, x, bottom, wantedSize, anchor) {
    const size = this.#legible(wantedSize);
    this.pen.font = `${size}px system-ui, sans-serif`;
    const { width } = this.pen.measureText(text);
    const inside = (start, length, room) => Math.max(MARGIN, Math.min(start, room - length - MARGIN));
    return { text, size, width, left: inside(x - anchor * width, width, this.width), bottom: inside(bottom, size, this.height) };
  }

  draw() {
    const { pen } = this;
    pen.scale(1, -1);
    Object.assign(pen, { textBaseline: "middle", strokeStyle: "#0b1120", lineJoin: "round", lineWidth: 3 * this.pixel });
    for (const { text, colour, opacity, size, left, bottom } of this.#boxes) {
      Object.assign(pen, { font: `${size}px system-ui, sans-serif`, fillStyle: colour, globalAlpha: opacity });
      pen.strokeText(text, left, -bottom - size / 2);
      pen.fillText(text, left, -bottom - size / 2);
    }
  }
}

const overlap = (a, b) =>
  a.left < b.left + b.width && b.left < a.left + a.width && a.bottom < b.bottom + b.size && b.bottom < a.bottom + a.size;
