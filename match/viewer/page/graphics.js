// A bot's debug graphics. The SVG is someone else's, so it never enters the page: the shapes that the official bot
// APIs can make, and paths, are read from it and painted on the canvas.

const MOST_SHAPES = 5000;
const MOST_THICKENING = 2; // Of lines, in a small window.

export function drawGraphics(pen, svg, pixel, labels) {
  const picture = new DOMParser().parseFromString(svg, "image/svg+xml");
  const shapes = picture.querySelectorAll("line, rect, circle, polygon, polyline, path, text");
  for (const shape of [...shapes].slice(0, MOST_SHAPES)) drawShape(pen, shape, pixel, labels);
}

function drawShape(pen, shape, pixel, labels) {
  const style = (name, otherwise) => shape.closest(`[${name}]`)?.getAttribute(name) ?? otherwise;
  const number = (name) => parseFloat(shape.getAttribute(name) ?? 0);
  const [fill, stroke] = [style("fill", "#000"), style("stroke", "none")];
  pen.fillStyle = fill;
  pen.globalAlpha = parseFloat(style("fill-opacity", 1));
  if (shape.localName === "text") {
    // As in the official GUI, which mirrors text where it stands, it hangs below its y.
    const size = parseFloat(style("font-size", 12)) || 12;
    const anchor = style("text-anchor") === "end" ? 1 : style("text-anchor") === "middle" ? 0.5 : 0;
    const text = shape.textContent.slice(0, 500);
    if (fill !== "none") labels.add(text, fill, number("x"), number("y") - 0.85 * size, { size, anchor, opacity: pen.globalAlpha });
    return;
  }
  const path = outline(shape, number);
  if (fill !== "none") pen.fill(path);
  if (stroke !== "none") {
    pen.strokeStyle = stroke;
    pen.globalAlpha = parseFloat(style("stroke-opacity", 1));
    pen.lineWidth = parseFloat(style("stroke-width", 1)) * Math.min(Math.max(1, pixel), MOST_THICKENING);
    pen.lineCap = style("stroke-linecap", "butt");
    if (pen.globalAlpha === 1 && pen.lineWidth > 2) drawHalo(pen, path, pixel);
    pen.stroke(path);
  }
}

// So that a bold mark shows on a tank of any colour.
function drawHalo(pen, path, pixel) {
  pen.save();
  Object.assign(pen, { strokeStyle: "#0b1120", lineWidth: pen.lineWidth + 2.5 * pixel, lineCap: "round" });
  pen.stroke(path);
  pen.restore();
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
