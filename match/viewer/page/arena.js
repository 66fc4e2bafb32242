// One tick on the canvas. Drawing is in the arena's own coordinates, with y up.

import { drawGraphics, drawText } from "./graphics.js";

const TANK_RADIUS = 18;
const RADAR_RANGE = 1200;
const PALETTE = ["#60a5fa", "#fb923c", "#c084fc", "#f472b6", "#a3e635", "#facc15"];

const radians = (degrees) => (degrees * Math.PI) / 180;
const own = (colour, otherwise) => (/^#[0-9a-f]{3,8}$/i.test(colour ?? "") ? colour : otherwise);

export const colourOf = (bot) => own(bot.bodyColor, PALETTE[Math.abs(bot.id ?? 0) % PALETTE.length]);

export function drawArena(canvas, { arenaWidth: width, arenaHeight: height }, tick, options) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const scale = Math.min(canvas.width / width, canvas.height / height);
  const pen = canvas.getContext("2d");
  pen.setTransform(scale, 0, 0, -scale, (canvas.width - scale * width) / 2, (canvas.height + scale * height) / 2);
  drawFloor(pen, width, height);

  const bots = new Map(tick.botStates.map((bot) => [bot.id, bot]));
  const each = (items, draw) => {
    for (const item of items) {
      pen.save();
      draw(item);
      pen.restore();
    }
  };
  if (options.radar) each(tick.botStates, (bot) => drawRadar(pen, bot));
  each(tick.botStates, (bot) => drawTank(pen, bot));
  if (options.thoughts) each(tick.botStates, (bot) => bot.debugGraphics && drawGraphics(pen, bot.debugGraphics));
  each(tick.bulletStates, (bullet) => drawBullet(pen, bullet, bots.get(bullet.ownerId)));
  each(tick.events, (event) => event.type === "BulletHitBotEvent" && drawHit(pen, bots.get(event.victimId), event));
  each(tick.botStates, (bot) => drawLabel(pen, bot, width, height, Math.max(12, (11 * devicePixelRatio) / scale)));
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

function drawRadar(pen, bot) {
  if (bot.isDroid) return;
  const sweep = Math.abs(bot.radarSweep) < 0.2 ? 0.2 : bot.radarSweep;
  pen.beginPath();
  pen.moveTo(bot.x, bot.y);
  pen.arc(bot.x, bot.y, RADAR_RANGE, radians(bot.radarDirection - sweep), radians(bot.radarDirection), sweep < 0);
  pen.globalAlpha = 0.06;
  pen.fillStyle = own(bot.scanColor, colourOf(bot));
  pen.fill();
}

function drawTank(pen, bot) {
  const part = (direction, colour, ...boxes) => {
    pen.save();
    pen.rotate(radians(direction));
    pen.beginPath();
    for (const box of boxes) pen.roundRect(...box);
    pen.fillStyle = colour;
    pen.fill();
    pen.stroke();
    pen.restore();
  };
  pen.translate(bot.x, bot.y);
  pen.globalAlpha = bot.energy < 0 ? 0.35 : 1;
  pen.strokeStyle = "#cbd5e1";
  pen.lineWidth = 0.7;
  part(bot.direction, own(bot.tracksColor, "#334155"), [-17, -16, 34, 7, 2], [-17, 9, 34, 7, 2]);
  part(bot.direction, colourOf(bot), [-15, -11, 30, 22, 3]);
  part(bot.gunDirection, own(bot.gunColor, "#94a3b8"), [6, -2, 20, 4, 1]);
  part(bot.gunDirection, own(bot.turretColor, colourOf(bot)), [-8, -8, 16, 16, 6]);
  if (!bot.isDroid) part(bot.radarDirection, own(bot.radarColor, "#e2e8f0"), [0, -6, 3, 12, 1.5]);
}

function drawBullet(pen, bullet, owner) {
  pen.beginPath();
  pen.arc(bullet.x, bullet.y, 1.5 + Math.sqrt(3 * bullet.power), 0, 2 * Math.PI);
  pen.fillStyle = own(bullet.color, owner ? colourOf(owner) : "#fff");
  pen.strokeStyle = "#f8fafc";
  pen.lineWidth = 0.7;
  pen.fill();
  pen.stroke();
}

function drawHit(pen, victim, event) {
  if (!victim) return;
  pen.beginPath();
  pen.arc(victim.x, victim.y, TANK_RADIUS + Math.max(event.damage, 0), 0, 2 * Math.PI);
  pen.fillStyle = "#fb923c66";
  pen.fill();
}

function drawLabel(pen, bot, width, height, size) {
  const text = `${(bot.name ?? "").slice(0, 30)} ${Math.max(bot.energy, 0).toFixed(0)}`;
  pen.font = `${size}px system-ui, sans-serif`;
  pen.fillStyle = "#e2e8f0";
  const length = pen.measureText(text).width;
  const above = bot.y + TANK_RADIUS + 8;
  const y = above + size < height ? above : bot.y - TANK_RADIUS - 6 - size;
  drawText(pen, text, Math.max(3, Math.min(bot.x - length / 2, width - length - 3)), y);
}
