// Builds elements, nodes and edges. What comes from a model becomes text, never markup.

const DATA = JSON.parse(byId("data").textContent);

function byId(id) {
  return document.getElementById(id);
}

function fill(element, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children.flat().filter(Boolean));
  return element;
}

function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Makes an element act on a click and on Enter. */
function actOn(element, action) {
  element.setAttribute("tabindex", 0);
  element.onclick = action;
  element.onkeydown = (event) => event.key === "Enter" && action();
  return element;
}

/** Spells out the characters that could hide or reorder a name. */
function visible(text) {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
}

const number = (value) => value.toLocaleString("en");

/** The two lines of a box, made visible and cut short, and the size that they need. */
function caption(title, subtitle) {
  const LONGEST = 32;
  const lines = [title, subtitle].map(visible).map((line) =>
    line.length > LONGEST ? `${line.slice(0, LONGEST - 1)}…` : line);
  return { lines, width: Math.max(lines[0].length * 7.4, lines[1].length * 6.4) + 18, height: BOX_HEIGHT };
}

function drawBox(box, lines, tooltip, classes) {
  return svg(
    "g",
    { class: ["node", ...classes].filter(Boolean).join(" "), transform: `translate(${box.x},${box.y})` },
    svg("title", {}, visible(tooltip)),
    svg("rect", { x: -box.width / 2, y: -box.height / 2, width: box.width, height: box.height, rx: 6 }),
    svg("text", { class: "op", y: -2 }, lines[0]),
    svg("text", { y: 12 }, lines[1]),
  );
}

/** An edge along a route. `from` and `to` are as for `pathOf`, and only one without `to` has a head. */
function drawEdge(route, classes, { from, to, label } = {}) {
  const { path, start, x, y } = pathOf(route, from, to);
  const head = `${x - 3.5},${y - 1} ${x + 3.5},${y - 1} ${x},${y + 5}`;
  return svg(
    "g",
    { class: ["edge", ...classes].filter(Boolean).join(" ") },
    svg("path", { d: path }),
    !to && svg("polygon", { points: head }),
    label && svg("text", { x: start.x + 5, y: start.y + 12 }, label),
  );
}
