// A bot's debug graphics. The SVG is someone else's, so it never enters the page: the shapes that the official bot
// APIs can make are read from it and painted on the canvas.

const MOST_SHAPES = 5000;

export function drawText(pen, text, x, y) {
  pen.save();
  pen.scale(1, -1);
  pen.fillText(text, x, -y);
  pen.restore();
}

export function drawGraphics(pen, svg) {
  const picture = new DOMParser().parseFromString(svg, "image/svg+xml");
  const shapes = picture.querySelectorAll("line, rect, circle, polygon, polyline, text");
  for (const shape of [...shapes].slice(0, MOST_SHAPES)) drawShape(pen, shape);
}

function drawShape(pen, shape) {
  const number = (name, otherwise = 0) => (shape.hasAttribute(name) ? parseFloat(shape.getAttribute(name)) : otherwise);
  const [fill, stroke] = [shape.getAttribute("fill") ?? "#000", shape.getAttribute("stroke") ?? "none"];
  pen.fillStyle = fill;
  pen.globalAlpha = number("fill-opacity", 1);
  if (shape.localName === "text") {
    pen.font = `${number("font-size", 12)}px system-ui, sans-serif`;
    drawText(pen, shape.textContent.slice(0, 500), number("x"), number("y"));
    return;
  }
  trace(pen, shape, number);
  if (fill !== "none") pen.fill();
  if (stroke !== "none") {
    pen.strokeStyle = stroke;
    pen.globalAlpha = number("stroke-opacity", 1);
    pen.lineWidth = number("stroke-width", 1);
    pen.stroke();
  }
}

function trace(pen, shape, number) {
  pen.beginPath();
  if (shape.localName === "circle") {
    pen.arc(number("cx"), number("cy"), Math.abs(number("r")), 0, 2 * Math.PI);
  } else if (shape.localName === "rect") {
    pen.rect(number("x"), number("y"), number("width"), number("height"));
  } else if (shape.localName === "line") {
    pen.moveTo(number("x1"), number("y1"));
    pen.lineTo(number("x2"), number("y2"));
  } else {
    const values = (shape.getAttribute("points") ?? "").trim().split(/[\s,]+/).map(Number);
    for (let index = 0; index + 1 < values.length; index += 2) pen.lineTo(values[index], values[index + 1]);
    if (shape.localName === "polygon") pen.closePath();
  }
}
