// The panel beside the drawing: the model, the selected node or layer, or what a search found.

const MOST_ROWS = 100;

const macsOf = ({ macs }) => (macs === null ? "unknown" : number(macs));
const valueOf = (node) => node.attrs.find(([key]) => key === "value")?.[1];

/** A row of the panel, which leads to `node` if there is one. */
function row(left, right, node) {
  const element = html("div", { class: "row" }, [left, right ?? ""].map((text) => html("span", {}, visible(text))));
  return node ? actOn(element, () => goTo(node)) : element;
}

function list(title, items, rowOf) {
  const more = items.length > MOST_ROWS && html("p", {}, `and ${number(items.length - MOST_ROWS)} more`);
  const rows = items.slice(0, MOST_ROWS).map(rowOf);
  return rows.length && html("div", { "data-list": title }, html("h3", {}, title), rows, more);
}

function show(title, subtitle, ...parts) {
  const heading = [html("h2", {}, visible(title)), subtitle && html("p", {}, visible(subtitle))];
  byId("panel").replaceChildren(html("div", {}, heading, parts.flat()));
  byId("panel").scrollTop = 0;
}

function costOf(item) {
  const rows = [["parameters", number(item.parameters)], ["multiply-adds", macsOf(item)]];
  return list("Cost", rows, ([what, amount]) => row(what, amount));
}

function weightsOf(all) {
  const weights = all.toSorted((a, b) => b.parameters - a.parameters);
  const describe = (weight) => [weight.types[0], valueOf(weight)].filter(Boolean).join(" = ");
  return list("Weights and constants", weights, (weight) => row(weight.name, describe(weight)));
}

/** The end of a name, which is the part that tells nodes apart. */
const shortName = (node) => node.name.split("/").slice(-2).join("/");

function dearestOf(members) {
  const products = members.filter((node) => node.kind === "product" && node.macs);
  const dearest = products.toSorted((a, b) => b.macs - a.macs).slice(0, 10);
  return list("Most multiply-adds", dearest, (node) => row(shortName(node), compact(node.macs), node));
}

function showModel() {
  const ends = (title, kind) => list(
    title,
    nodes.filter((node) => node.kind === kind),
    (node) => row(node.name, node.types.join(" "), node),
  );
  show(
    summary?.signature ?? DATA.kind,
    summary?.form,
    summary?.obstacle && [html("h3", {}, "Freezing would stop"), html("pre", {}, summary.obstacle)],
    ends("Inputs", "input"),
    ends("Outputs", "output"),
    costOf(summary ?? root),
    dearestOf(root.members),
    html("h3", {}, "Moving about"),
    html("p", {}, "Click a layer to open it. Drag or scroll to pan, and scroll with Ctrl to zoom."),
  );
}

function select(node) {
  view.selected = node.leaf;
  highlight();
  const inputs = node.inputs.filter((input) => input.node.isDrawn);
  show(
    node.op,
    node.name,
    costOf(node.leaf),
    weightsOf(node.leaf.weights),
    list("Attributes", node.attrs.filter(([, value]) => value), ([key, value]) => row(key, value)),
    list("Inputs", inputs, (it) => row(shortName(it.node), it.node.types[it.port], it.node)),
    list("Outputs", node.types, (type, port) => row(`:${port}`, type)),
    list("Used by", [...new Set(node.users)], (user) => row(shortName(user), user.op, user)),
  );
}

function selectLayer(layer) {
  view.selected = layer;
  highlight();
  const weights = layer.weights.filter((weight) => weight.parameters);
  show(layer.label, `${number(layer.members.length)} nodes`, costOf(layer), dearestOf(layer.members), weightsOf(weights));
}

function goTo(node) {
  reveal(node.leaf);
  select(node);
}

/** A node is also found by the names of its weights, since those are not drawn. */
function textOf(node) {
  const words = [node.name, node.op, ...node.attrs.flat(), ...node.weights.map((weight) => weight.name)];
  return words.join("\n").toLowerCase();
}

/** Marks and lists the nodes that match, and returns them. */
function search(typed) {
  const query = typed.trim().toLowerCase();
  const found = query ? root.members.filter((node) => (node.text ??= textOf(node)).includes(query)) : [];
  Object.assign(view, { selected: null, found: new Set(), isSearching: query !== "" });
  for (const node of found) {
    for (let item = node.leaf; item && !view.found.has(item); item = item.parent) view.found.add(item);
  }
  highlight();
  if (query) {
    show(`${number(found.length)} found`, null, list("Nodes", found, (node) => row(node.name, node.op, node)));
  } else {
    showModel();
  }
  return found;
}

function headline() {
  const facts = [DATA.kind, `${number(nodes.length)} ${summary ? "nodes" : "tensors"}`];
  if (summary) facts.push(`${compact(summary.parameters)} parameters`);
  if (summary?.macs) facts.push(`${compact(summary.macs)} multiply-adds`);
  return facts.join(" · ");
}

document.title = visible(DATA.path);
byId("path").textContent = visible(DATA.path);
byId("facts").textContent = headline();
byId("search").oninput = (event) => search(event.target.value);
// Enter goes to the next node that matches.
byId("search").onkeydown = (event) => {
  if (event.key !== "Enter") return;
  const current = view.selected?.node;
  const found = search(event.target.value);
  if (found.length) goTo(found[(found.indexOf(current) + 1) % found.length]);
};
byId("fold").onclick = () => {
  startOver();
  search(byId("search").value);
};
startOver();
showModel();
