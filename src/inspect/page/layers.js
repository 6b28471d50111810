// Folds the flat list of nodes into a tree of layers, by the scopes in their names.
//
// An item of the tree is a node's leaf, or a layer with children. A layer's links are the edges
// between its children, and those that cross its border.

const { nodes, bodies, summary } = DATA;
const DEEPEST_SCOPE = 12;
/** With more children, a layer folds those whose names start alike. */
const MANY_CHILDREN = 24;
/** With more than this, it folds them in running order, so that no one layout is large. */
const MOST_CHILDREN = 160;

/** Gives each node its `users`, and the `weight` that it is or passes on. */
function connect() {
  nodes.forEach((node, index) => Object.assign(node, { index, users: [] }));
  for (const node of nodes) {
    node.inputs = node.inputs.map(([from, port]) => ({ node: nodes[from], port }));
    node.depth = node.body === null ? 0 : nodes[bodies[node.body].caller].depth + 1;
    node.weight = node.kind === "weight" ? node : node.kind === "alias" && node.inputs[0]?.node.weight;
    for (const input of node.inputs) input.node.users.push(node);
  }
  for (const node of nodes) {
    node.isDrawn = !node.weight || !node.users.length;
    node.weights = [...new Set(node.inputs.map((input) => input.node.weight).filter(Boolean))];
  }
}

/** The layers around a node. A function's nodes lie in a layer beside the node that calls it. */
function scopesOf(node) {
  const parts = node.name.split("/");
  const own = parts.slice(0, -1).slice(0, DEEPEST_SCOPE);
  node.label = parts.slice(own.length).join("/");
  if (node.body === null) return own;
  const body = bodies[node.body];
  const caller = nodes[body.caller];
  body.scopes ??= [...scopesOf(caller), `${caller.label}: ${body.role}`];
  return [...body.scopes, ...own];
}

const newLayer = (label, children = []) => ({ label, children, links: [], isOpen: false });

function treeOfScopes() {
  const root = newLayer("");
  for (const node of nodes.filter((node) => node.isDrawn)) {
    let layer = root;
    for (const scope of scopesOf(node)) {
      const known = (layer.scopes ??= new Map());
      if (!known.has(scope)) {
        known.set(scope, newLayer(scope));
        layer.children.push(known.get(scope));
      }
      layer = known.get(scope);
    }
    node.leaf = { label: node.label, node };
    layer.children.push(node.leaf);
  }
  return root;
}

/** Folds the children that share a numbered start, as `conv2_block1_out` and `conv2_block2_add` do. */
function foldByPrefix(children, known = "") {
  if (children.length <= MANY_CHILDREN) return children;
  const prefixOf = ({ label }) => label.slice(known.length).match(/^.*?\d[a-z]?(?=_\D|_\d+_)/)?.[0];
  const families = new Map();
  for (const child of children) {
    const key = prefixOf(child) ?? child;
    if (!families.has(key)) families.set(key, []);
    families.get(key).push(child);
  }
  return [...families].flatMap(([prefix, members]) => {
    if (members.length < 3 || members.length === children.length) return members;
    return newLayer(known + prefix, foldByPrefix(members, known + prefix));
  });
}

function foldInOrder(children) {
  while (children.length > MOST_CHILDREN) {
    const size = Math.min(MOST_CHILDREN, Math.ceil(2 * Math.sqrt(children.length)));
    const parts = [];
    for (let start = 0; start < children.length; start += size) {
      const part = children.slice(start, start + size);
      parts.push(part.length > 1 ? newLayer(`${part[0].label} … ${part.at(-1).label}`, part) : part[0]);
    }
    children = parts;
  }
  return children;
}

/** A layer with one child is no more than a longer name for it. */
function tidy(item) {
  while (item.children?.length === 1) {
    const [only] = item.children;
    only.label = `${item.label}/${only.label}`;
    item = only;
  }
  if (item.children) item.children = foldByPrefix(item.children.map(tidy));
  return item;
}

/** Gives each item its `parent` and `level`, the `members` that it holds, and their totals. */
function measure(item, parent) {
  Object.assign(item, { parent, level: parent ? parent.level + 1 : 0 });
  item.children &&= foldInOrder(item.children);
  item.children?.forEach((child) => measure(child, item));
  item.members = item.node ? [item.node] : item.children.flatMap((child) => child.members);
  // The cost of a node covers that of its functions.
  const depth = item.members.reduce((least, node) => Math.min(least, node.depth), Infinity);
  const costs = item.members.filter((node) => node.depth === depth).map((node) => node.macs);
  item.macs = costs.includes(null) ? null : costs.reduce((sum, macs) => sum + macs, 0);
  item.weights = [...new Set(item.members.flatMap((node) => node.weight || node.weights))];
  item.parameters = item.weights.reduce((sum, weight) => sum + weight.parameters, 0);
}

/** Adds an edge to each layer that it leaves, crosses or enters. */
function link(source, user, tensor) {
  let [from, to] = [source.leaf, user.leaf];
  if (!from || !to || from === to) return;
  while (from.parent !== to.parent) {
    if (from.level >= to.level) {
      from.parent.links.push({ from, ...tensor });
      from = from.parent;
    } else {
      to.parent.links.push({ to, ...tensor });
      to = to.parent;
    }
  }
  from.parent.links.push({ from, to, ...tensor });
}

function buildLayers() {
  connect();
  const root = treeOfScopes();
  root.children = foldByPrefix(root.children.map(tidy));
  measure(root, null);
  for (const user of nodes) {
    for (const { node, port } of user.inputs) {
      // A function hangs from the node that calls it, which has the edges for its arguments.
      if (node.body !== user.body) link(nodes[bodies[user.body].caller], user, { key: null });
      else link(node, user, { key: `${node.index}:${port}`, type: node.types[port] });
    }
    for (const before of user.controls) link(nodes[before], user, { key: null });
  }
  return root;
}

/** Closes each layer but those that hold nearly all of the one around them, as a model's name does. */
function foldAll(layer, isOpen = true) {
  Object.assign(layer, { isOpen, layout: null });
  for (const child of layer.children.filter((child) => child.children)) {
    foldAll(child, isOpen && child.members.length > 0.7 * layer.members.length);
  }
}

const root = buildLayers();
