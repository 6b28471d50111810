// Draws the open layers, and lets the user pan and zoom.
//
// Each open layer is laid out by itself, and is then one large box of the layer around it. A tensor
// that crosses its border does so at a port.

const HEADING_HEIGHT = 24;
const ROW_GAP = 30;
/** If more tensors than this enter or leave a layer, their edges stop at its border. */
const MOST_PORTS = 12;
const camera = { x: 0, y: 0, scale: 1 };
const view = { selected: null, found: new Set(), isSearching: false, drawn: [] };

const compact = (value) =>
  value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 }).replace("B", "G");

/** The node that tells most about a layer: its dearest, or else its last that does some work. */
function mainNodeOf({ members }) {
  const last = members.findLast((node) => node.kind !== "alias") ?? members.at(-1);
  const products = members.filter((node) => node.kind === "product");
  return products.reduce((best, node) => (node.macs > best.macs ? node : best), products[0] ?? last);
}

function captionOf(item) {
  if (item.node) {
    const { op } = item.node;
    return caption(op, item.label.endsWith(`/${op}`) ? item.label.slice(0, -op.length - 1) : item.label);
  }
  const size = item.macs ? `${compact(item.macs)} MACs` : `${item.members.length} nodes`;
  return caption(`▸ ${item.label}`, `${mainNodeOf(item).op} · ${size}`);
}

/** The size of an item's box: for an open layer, that of all it holds. */
function sizeOf(item) {
  if (!item.isOpen) return (item.caption ??= captionOf(item));
  const { width, height } = layoutOf(item);
  return { width: Math.max(width, visible(item.label).length * 7.4 + 36), height: height + HEADING_HEIGHT };
}

function layoutOf(layer) {
  if (layer.layout) return layer.layout;
  const sizes = layer.children.map(sizeOf);
  const places = new Map(layer.children.map((child, index) => [child, index]));
  const portsAt = (pin, links) => {
    const keys = [...new Set(links.map((link) => link.key).filter(Boolean))];
    if (keys.length > MOST_PORTS) return new Map();
    return new Map(keys.map((key) => [key, sizes.push({ width: 0, height: 0, pin }) - 1]));
  };
  const entries = portsAt("top", layer.links.filter((link) => !link.from));
  const exits = portsAt("bottom", layer.links.filter((link) => !link.to));
  const edges = new Map();
  for (const link of layer.links) {
    const from = link.from ? places.get(link.from) : entries.get(link.key);
    const to = link.to ? places.get(link.to) : exits.get(link.key);
    if (from === undefined || to === undefined) continue;
    // Edges between two boxes are drawn as one, unless they have ports of their own.
    const hasPort = portOf(link.from, "exits", link.key) || portOf(link.to, "entries", link.key);
    const id = `${from} ${to} ${hasPort ? link.key : ""}`;
    if (!edges.get(id)?.link.key) edges.set(id, { from, to, link });
  }
  layer.layout = { ...layOut(sizes, [...edges.values()], ROW_GAP), edges: [...edges.values()], entries, exits };
  return layer.layout;
}

/** Where a tensor crosses an open layer's border, from the middle of that layer's box. */
function portOf(item, side, key) {
  if (!item?.isOpen) return null;
  const layout = layoutOf(item);
  const port = layout.boxes[layout[side].get(key)];
  return port && { x: port.x - layout.width / 2, y: port.y + (HEADING_HEIGHT - layout.height) / 2 };
}

const shapeOf = (type) => type?.slice(type.indexOf("[") + 1, -1).replaceAll(",", "×");

function drawLinks({ edges, routes }) {
  const labelled = new Set();
  return edges.map(({ link }, index) => {
    const route = routes[index];
    const end = (item, side, box) => {
      const port = item ? portOf(item, side, link.key) : { x: 0, y: 0 };
      return port && { x: box.x + port.x, y: box.y + port.y };
    };
    const [from, to] = [end(link.from, "exits", route[0]), end(link.to, "entries", route.at(-1))];
    // Edges that leave a box side by side have room for one label. A port has its label further up.
    const label = link.key && !from && !labelled.has(link.from) && shapeOf(link.type);
    if (label) labelled.add(link.from);
    const isFar = route.at(-1).row - route[0].row >= route.length;
    return drawEdge(route, [!link.key && "control", isFar && "far"], { from, to, label });
  });
}

/** Draws what a layer holds. `left` and `top` are where its layout starts in the whole drawing. */
function drawLayer(layer, left, top) {
  const layout = layoutOf(layer);
  const children = layer.children.map((child, index) => {
    const box = layout.boxes[index];
    child.place = { x: left + box.x, y: top + box.y - box.height / 2 };
    return child.isOpen ? drawFrame(child, box) : drawItem(child, box);
  });
  return svg("g", {}, drawLinks(layout), children);
}

function drawItem(item, box) {
  const { kind, name } = item.node ?? mainNodeOf(item);
  const classes = item.node ? [kind] : ["layer", kind === "product" && kind];
  item.element = drawBox(box, item.caption.lines, item.node ? name : item.label, classes);
  view.drawn.push(item);
  return actOn(item.element, () => (item.node ? select(item.node) : toggle(item)));
}

function drawFrame(layer, box) {
  const { width, height } = box;
  const indent = (width - layoutOf(layer).width) / 2;
  const inner = drawLayer(layer, layer.place.x - width / 2 + indent, layer.place.y + HEADING_HEIGHT);
  layer.element = svg(
    "g",
    { class: "heading" },
    svg("rect", { width, height: HEADING_HEIGHT, rx: 8 }),
    svg("text", { x: 10, y: 16 }, `▾ ${visible(layer.label)}`),
  );
  return svg(
    "g",
    { transform: `translate(${box.x - width / 2},${box.y - height / 2})` },
    svg("rect", { class: "frame", width, height, rx: 8 }),
    actOn(layer.element, () => toggle(layer)),
    fill(inner, { transform: `translate(${indent},${HEADING_HEIGHT})` }, []),
  );
}

function draw() {
  view.drawn = [];
  byId("scene").replaceChildren(drawLayer(root, 0, 0));
  highlight();
}

function highlight() {
  byId("scene").classList.toggle("searching", view.isSearching);
  for (const item of view.drawn) {
    item.element.classList.toggle("selected", item === view.selected);
    item.element.classList.toggle("found", view.found.has(item));
  }
}

/** Opens or closes a layer, and opens all those around it. */
function setOpen(item, isOpen) {
  if (item.children) Object.assign(item, { isOpen, layout: null });
  for (let layer = item.parent; layer; layer = layer.parent) Object.assign(layer, { isOpen: true, layout: null });
  draw();
}

/** Opens or closes a layer, whose top stays where it is on the screen. */
function toggle(layer) {
  const before = layer.place;
  setOpen(layer, !layer.isOpen);
  panBy((before.x - layer.place.x) * camera.scale, (before.y - layer.place.y) * camera.scale);
  layer.element.focus({ preventScroll: true });
  selectLayer(layer);
}

/** Brings an item to the middle, at a size that can be read. */
function reveal(item) {
  setOpen(item, item.isOpen);
  const { width, height } = byId("canvas").getBoundingClientRect();
  const scale = Math.max(camera.scale, 0.9);
  moveCamera({ x: width / 2 - item.place.x * scale, y: height * 0.4 - item.place.y * scale, scale });
}

// The camera.

function moveCamera(changes) {
  const { x, y, scale } = Object.assign(camera, changes);
  byId("scene").setAttribute("transform", `translate(${x},${y}) scale(${scale})`);
}

function panBy(x, y) {
  moveCamera({ x: camera.x + x, y: camera.y + y });
}

/** Zooms about a point of the canvas, or else its middle. */
function zoomBy(factor, point) {
  const { width, height } = byId("canvas").getBoundingClientRect();
  const { x, y } = point ?? { x: width / 2, y: height / 2 };
  const scale = Math.max(0.01, Math.min(4, camera.scale * factor));
  const ratio = scale / camera.scale;
  moveCamera({ x: x - (x - camera.x) * ratio, y: y - (y - camera.y) * ratio, scale });
}

/** Shows the whole drawing or, if that needs a scale below `least`, its first box. */
function fit(least) {
  const [canvas, layout] = [byId("canvas").getBoundingClientRect(), layoutOf(root)];
  const scale = Math.max(least, Math.min(1, canvas.width / layout.width, canvas.height / layout.height));
  const first = view.drawn.find((item) => item.node?.kind === "input") ?? view.drawn[0];
  const middle = layout.width * scale > canvas.width + 1 ? first.place.x : layout.width / 2;
  moveCamera({ x: canvas.width / 2 - middle * scale, y: Math.max(0, (canvas.height - layout.height * scale) / 2), scale });
}

function startOver() {
  foldAll(root);
  draw();
  fit(0.75);
}

function followPointer(canvas) {
  const CLICK_SLACK = 4;
  let last = null;
  canvas.onpointerdown = (event) => (last = event);
  canvas.onpointermove = (event) => {
    if (!last || !event.buttons) return;
    const [x, y] = [event.clientX - last.clientX, event.clientY - last.clientY];
    if (!canvas.hasPointerCapture(event.pointerId) && Math.hypot(x, y) < CLICK_SLACK) return;
    // With the pointer captured, the end of a drag is no click on the box beneath it.
    canvas.setPointerCapture(event.pointerId);
    panBy(x, y);
    last = event;
  };
  canvas.onpointerup = () => (last = null);
  canvas.onwheel = (event) => {
    event.preventDefault();
    const { left, top } = canvas.getBoundingClientRect();
    // Browsers report a pinch on a touchpad as the wheel with Ctrl.
    if (!event.ctrlKey && !event.metaKey) return panBy(-event.deltaX, -event.deltaY);
    const notch = Math.max(-25, Math.min(25, event.deltaY));
    zoomBy(Math.exp(-notch / 100), { x: event.clientX - left, y: event.clientY - top });
  };
}

followPointer(byId("canvas"));
byId("zoom-in").onclick = () => zoomBy(1.4);
byId("zoom-out").onclick = () => zoomBy(1 / 1.4);
byId("fit").onclick = () => fit(0);
