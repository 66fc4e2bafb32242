// Names come from other people's bots, so they only ever become text nodes.

export const $ = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

export const nameNode = (name) => Object.assign(element("bdi", "", name), { title: name });

const shown = new Map();

// Calls `show` only when `state` is not what it last was, so that an open menu or selected text is left alone.
export function onChange(key, state, show) {
  const text = JSON.stringify(state);
  if (shown.get(key) === text) return;
  shown.set(key, text);
  show();
}

export function setText(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

// Clears it, and returns its pen.
export function fitCanvas(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  return canvas.getContext("2d");
}
