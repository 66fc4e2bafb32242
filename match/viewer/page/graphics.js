// A bot's debug graphics. The SVG is someone else's, so it never enters the page: the shapes that the official bot
// APIs can make, and paths, are read from it and painted on the canvas.

const MOST_SHAPES = 5000;

export function drawText(pen, text, x, y) {
  pen.save();
  pen.scale(1, -1);
  pen.fillText(text, x, -y);
  pen.restore();
}

export function drawGraphics(pen, svg) {
  const picture = new DOMParser().parseFromString(svg, "image/svg+xml");
  const shapes = picture.querySelectorAll("line, rect, circle, polygon, polyline, path, text");
  for (const shape of [...shapes].slice(0, MOST_SHAPES)) drawShape(pen, shape);
}

function drawShape(pen, shape) {
  const style = (name, otherwise) => shape.closest(`[${name}]`)?.getAttribute(name) ?? otherwise;
  const number = (name) => parseFloat(shape.getAttribute(name) ?? 0);
  const [fill, stroke] = [style("fill", "#000"), style("stroke", "none")];
  pen.fillStyle = fill;
  pen.globalAlpha = parseFloat(style("fill-opacity", 1));
  if (shape.localName === "text") {
    pen.font = `${parseFloat(style("font-size", 12))}px system-ui, sans-serif`;
    drawText(pen, shape.textContent.slice(0, 500), number("x"), number("y"));
    return;
  }
  const path = outline(shape, number);
  if (fill !== "none") pen.fill(path);
  if (stroke !== "none") {
    pen.strokeStyle = stroke;
    pen.globalAlpha = parseFloat(style("stroke-opacity", 1));
    pen.lineWidth = parseFloat(style("stroke-width", 1));
    pen.lineCap = style("stroke-linecap", "butt");
    pen.stroke(path);
  }
}

function outline(shape, number) {
  // SVG shows the ends of a line of no length, and a canvas need not.
  if (shape.localName === "path") return new Path2D((shape.getAttribute("d") ?? "").replace(/h0(?![\d.])/g, "h.01"));
  const path = new Path2D();
  if (shape.localName === "circle") {
    path.arc(number("cx"), number("cy"), Math.abs(number("r")), 0, 2 * Math.PI);
  } else if (shape.localName === "rect") {
    path.rect(number("x"), number("y"), number("width"), number("height"));
  } else if (shape.localName === "line") {
    path.moveTo(number("x1"), number("y1"));
    path.lineTo(number("x2"), number("y2"));
  } else {
    const values = (shape.getAttribute("points") ?? "").trim().split(/[\s,]+/).map(Number);
    for (let index = 0; index + 1 < values.length; index += 2) path.lineTo(values[index], values[index + 1]);
    if (shape.localName === "polygon") path.closePath();
  }
  return path;
}
