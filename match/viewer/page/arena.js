// One tick on the canvas. Drawing is in the arena's own coordinates, with y up.

import { fitCanvas } from "./dom.js";
import { drawGraphics } from "./graphics.js";
import { Labels } from "./labels.js";
import { shortened } from "./roster.js";

const TANK_RADIUS = 18;
const RADAR_RANGE = 1200;

const radians = (degrees) => (degrees * Math.PI) / 180;

export function drawArena(canvas, [width, height], tick, roster, options) {
  const pen = fitCanvas(canvas);
  const scale = Math.min(canvas.width / width, canvas.height / height);
  pen.setTransform(scale, 0, 0, -scale, (canvas.width - scale * width) / 2, (canvas.height + scale * height) / 2);
  drawFloor(pen, width, height);

  const pixel = devicePixelRatio / scale; // In the arena's units. Nothing that must be seen shrinks with the window.
  const labels = new Labels(pen, width, height, pixel);
  const own = (colour, otherwise) => (options.paint && /^#[0-9a-f]{3,8}$/i.test(colour ?? "") ? colour : otherwise);
  const colourOf = (id) => roster.get(id).colour;
  const bots = tick.botStates;
  const each = (items, draw) => {
    for (const item of items) {
      pen.save();
      draw(item);
      pen.restore();
    }
  };
  if (options.radar) each(bots, (bot) => drawRadar(pen, bot, own(bot.scanColor, colourOf(bot.id)), bots.length));
  each(bots, (bot) => drawTank(pen, bot, colourOf(bot.id), own));
  if (options.drawings) each(bots, (bot) => bot.debugGraphics && drawGraphics(pen, bot.debugGraphics, pixel, labels));
  each(tick.bulletStates, (bullet) => drawBullet(pen, bullet, own(bullet.color, colourOf(bullet.ownerId)), pixel));
  each(bots, (bot) => labelTank(labels, bot, roster.get(bot.id)));
  each(tick.events, (event) => {
    const victim = event.type === "BulletHitBotEvent" && bots.find((bot) => bot.id === event.victimId);
    if (victim) drawHit(pen, victim, Math.max(event.damage ?? 0, 0), colourOf(event.bullet?.ownerId), labels, pixel);
  });
  labels.draw();
}

function drawFloor(pen, width, height) {
  pen.beginPath();
  pen.rect(0, 0, width, height);
  pen.clip();
  pen.fillStyle = "#141c2e";
  pen.fill();
  pen.beginPath();
  for (let x = 100; x < Math.min(width, 10_000); x += 100) pen.rect(x, -1, 0, height + 2);
  for (let y = 100; y < Math.min(height, 10_000); y += 100) pen.rect(-1, y, width + 2, 0);
  pen.strokeStyle = "#1c263b";
  pen.stroke();
  pen.strokeStyle = "#475569";
  pen.lineWidth = 2;
  pen.strokeRect(0, 0, width, height);
}

function drawRadar(pen, bot, colour, beams) {
  if (bot.isDroid) return;
  const sweep = Math.abs(bot.radarSweep) < 0.2 ? 0.2 : bot.radarSweep;
  pen.beginPath();
  pen.moveTo(bot.x, bot.y);
  pen.arc(bot.x, bot.y, RADAR_RANGE, radians(bot.radarDirection - sweep), radians(bot.radarDirection), sweep < 0);
  pen.globalAlpha = beams > 4 ? 0.03 : 0.06;
  pen.fillStyle = colour;
  pen.fill();
}

function drawTank(pen, bot, colour, own) {
  const part = (direction, fill, ...boxes) => {
    pen.save();
    pen.rotate(radians(direction));
    pen.beginPath();
    for (const box of boxes) pen.roundRect(...box);
    pen.fillStyle = fill;
    pen.fill();
    pen.stroke();
    pen.restore();
  };
  pen.translate(bot.x, bot.y);
  pen.globalAlpha = bot.energy < 0 ? 0.35 : 1;
  pen.strokeStyle = "#cbd5e1";
  pen.lineWidth = 0.7;
  part(bot.direction, own(bot.tracksColor, "#334155"), [-17, -16, 34, 7, 2], [-17, 9, 34, 7, 2]);
  part(bot.direction, own(bot.bodyColor, colour), [-15, -11, 30, 22, 3]);
  part(bot.gunDirection, own(bot.gunColor, "#94a3b8"), [6, -2, 20, 4, 1]);
  part(bot.gunDirection, own(bot.turretColor, colour), [-8, -8, 16, 16, 6]);
  if (!bot.isDroid) part(bot.radarDirection, own(bot.radarColor, "#e2e8f0"), [0, -6, 3, 12, 1.5]);
}

// Long in the way that it flies, so that it is not taken for a drawing's dot.
function drawBullet(pen, bullet, colour, pixel) {
  const radius = Math.max(1 + Math.sqrt(2 * bullet.power), 1.5 * pixel);
  pen.translate(bullet.x, bullet.y);
  pen.rotate(radians(bullet.direction));
  pen.beginPath();
  pen.roundRect(-4 * radius, -radius, 5 * radius, 2 * radius, [0, radius, radius, 0]);
  pen.fillStyle = colour;
  pen.strokeStyle = "#f8fafc";
  pen.lineWidth = pixel;
  pen.fill();
  pen.stroke();
}

// A ring round the victim, and the damage, both in the shooter's colour.
function drawHit(pen, victim, damage, colour, labels, pixel) {
  const radius = TANK_RADIUS + 6 + Math.min(damage, 20) / 2;
  pen.beginPath();
  pen.arc(victim.x, victim.y, radius, 0, 2 * Math.PI);
  pen.strokeStyle = colour;
  pen.lineWidth = 3 * pixel;
  pen.stroke();
  labels.addBeside(`−${damage.toFixed(1)}`, colour, victim, radius + 3, -1);
}

function labelTank(labels, bot, { name, colour }) {
  // The marks keep the energy to the right of a name that runs from right to left.
  const text = `\u2068${shortened(name, 18)}\u2069 · ${Math.max(bot.energy, 0).toFixed(0)}`;
  labels.addBeside(text, colour, bot, TANK_RADIUS + 7, 1);
}
