// Fills the page from the embedded report. What comes from a model becomes text, never markup.

const { names, headline, tallies, report, regions } = DATA;
const SECTIONS = ["interface", "structure", "weights"];
const PAGE_ROWS = 200;
const view = { region: 0, selected: null, query: "", sort: null, shown: {} };

const nameOf = (entry) => visible(entry.b ?? entry.a);
const entryOf = (node) => node.entry && report[node.entry[0]][node.entry[1]];
const badge = (tone, text = tone) => html("span", { class: `badge ${tone}` }, text);
const hasQuery = (texts) => texts.some((text) => text?.toLowerCase().includes(view.query));

function matches(entry) {
  const details = entry.details.flatMap((detail) => [detail.what, detail.a, detail.b]);
  return hasQuery([entry.kind, entry.a, entry.b, entry.op, entry.function, ...details]);
}

// The drawing.

function drawNode(node, lines, box) {
  const entry = entryOf(node);
  const isFound = view.query && (entry ? matches(entry) : hasQuery([node.name, node.op]));
  const classes = [entry?.kind, isFound && "found", entry && entry === view.selected && "selected"];
  const group = drawBox(box, lines, node.name, classes);
  return entry ? actOn(group, () => select(entry, "tr.selected")) : group;
}

/** A node's two lines: what it is, and the end of its name. */
function captionOf(node) {
  const LONGEST = 32;
  const old = entryOf(node)?.details.find((detail) => detail.what === "op")?.a;
  const op = node.type ? `${node.op} ${node.type}` : old ? `${old} → ${node.op}` : node.op;
  const parts = node.name.split("/");
  while (parts.length > 2 && parts.join("/").length > LONGEST) parts.shift();
  return caption(op, parts.join("/"));
}

function showRegion() {
  byId("drawing").hidden = !regions.length;
  if (!regions.length) return;
  const region = regions[view.region];
  const captions = region.nodes.map(captionOf);
  const { boxes, routes, width, height } = (region.layout ??= layOut(captions, region.edges));
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, class: view.query ? "searching" : "" },
    region.edges.map((edge, index) => drawEdge(routes[index], [edge.kind, edge.is_control && "control"])),
    region.nodes.map((node, index) => drawNode(node, captions[index].lines, boxes[index])),
  );
  // It shrinks to fit, but scrolls rather than become unreadable.
  picture.style.width = `clamp(${width * 0.75}px, 100%, ${width}px)`;
  byId("canvas").replaceChildren(picture);
  byId("region-title").textContent = `Region ${view.region + 1} of ${regions.length}`;
  const kinds = new Set(region.nodes.map((node) => entryOf(node)?.kind).filter(Boolean));
  byId("legend").replaceChildren(...[...kinds].sort().map((kind) => badge(kind)));
  byId("previous").disabled = view.region === 0;
  byId("next").disabled = view.region === regions.length - 1;
}

/** Turns to the first region with an entry that passes `test`, unless this one has such an entry. */
function turnTo(test) {
  const has = (region) => region?.nodes.some((node) => node.entry && test(entryOf(node)));
  if (!has(regions[view.region]) && regions.some(has)) view.region = regions.findIndex(has);
}

// The tables.

function describe(entry) {
  const isPaired = entry.a !== null && entry.b !== null;
  const details = entry.details.map(({ what, a, b }) => html(
    "div",
    {},
    html("small", {}, `${visible(what)} `),
    isPaired ? [html("del", {}, a ?? "none"), " → ", html("ins", {}, b ?? "none")] : a ?? b,
  ));
  const places = [entry.function, entry.tags].filter(Boolean);
  const place = places.map((name) => ` in ${visible(name)}`).join("");
  const old = isPaired && entry.a !== entry.b && `, was ${visible(entry.a)}`;
  return [nameOf(entry), " ", html("small", {}, entry.type ?? visible(entry.op), place, old), ...details];
}

function alarms({ elements }) {
  const counts = [[elements?.new_nans, "NaN"], [elements?.new_infinities, "Inf"]];
  return counts.map(([count, noun]) => count && html("div", {}, badge("alarm", `${count} new ${noun}`)));
}

const WEIGHT_COLUMNS = [
  { title: "Differing", key: "differing", spell: number },
  { title: "Of", key: "total", spell: number },
  { title: "By at most", key: "max_difference", spell: (value) => value.toPrecision(3) },
];

function rowOf(entry, columns) {
  const cells = columns.map(({ key, spell }) => {
    const value = entry.elements?.[key] ?? null;
    return html("td", { class: "number" }, value !== null && spell(value));
  });
  const row = html(
    "tr",
    { class: `${entry.kind} ${entry === view.selected ? "selected" : ""}` },
    html("td", {}, badge(entry.kind)),
    html("td", {}, describe(entry), alarms(entry)),
    cells,
  );
  return actOn(row, () => select(entry, ".node.selected"));
}

function headOf(columns) {
  const cells = columns.map(({ title, key }) => {
    const sorted = view.sort === key ? { "aria-sort": "descending" } : {};
    return actOn(html("th", { class: "number", ...sorted }, title), () => update({ sort: key }));
  });
  return html("thead", {}, html("tr", {}, html("th", {}), html("th", {}, "Weight"), cells));
}

function tableOf(section) {
  const columns = section === "weights" ? WEIGHT_COLUMNS : [];
  const found = report[section].filter(matches);
  const rank = (entry) => entry.elements?.[view.sort] ?? -1;
  if (columns.length && view.sort) found.sort((a, b) => rank(b) - rank(a));
  const shown = Math.max(view.shown[section] ?? PAGE_ROWS, found.indexOf(view.selected) + 1);
  const more = html("button", { class: "more" }, `Show more of the ${number(found.length)}`);
  more.onclick = () => update({ shown: { ...view.shown, [section]: shown * 3 } });
  const total = number(report[section].length);
  const count = view.query ? `${number(found.length)} of ${total}` : total;
  const rows = found.slice(0, shown).map((entry) => rowOf(entry, columns));
  return html(
    "section",
    { id: section },
    html("div", { class: "bar" }, html("h2", {}, section), html("span", {}, count)),
    html("table", {}, columns.length && rows.length && headOf(columns), html("tbody", {}, rows)),
    found.length > shown && more,
  );
}

// The page.

function update(changes) {
  Object.assign(view, changes);
  showRegion();
  byId("tables").replaceChildren(...SECTIONS.filter((section) => report[section].length).map(tableOf));
}

/** Selects an entry in both the drawing and the tables, and scrolls to `counterpart`. */
function select(entry, counterpart) {
  turnTo((other) => other === entry);
  update({ selected: entry });
  const element = document.querySelector(counterpart);
  element?.scrollIntoView({ block: "nearest", inline: "nearest" });
  (element ?? document.querySelector("tr.selected"))?.focus({ preventScroll: true });
}

document.title = `${headline.word}: ${names.map(visible).join(" → ")}`;
fill(byId("verdict"), { class: report.verdict }, [headline.word]);
byId("reason").textContent = headline.reason;
byId("names").textContent = names.map(visible).join(" → ");
byId("warnings").append(...report.warnings.map((warning) => html("li", {}, warning)));
byId("summary").append(...SECTIONS.map((section, index) => html(
  "a",
  { href: `#${section}`, class: tallies[index] ? "changed" : "same" },
  html("b", {}, section),
  html("span", {}, tallies[index] || "no difference"),
)));
byId("previous").onclick = () => update({ region: view.region - 1 });
byId("next").onclick = () => update({ region: view.region + 1 });
byId("search").oninput = (event) => {
  view.query = event.target.value.trim().toLowerCase();
  turnTo(matches);
  update({});
};
update({});
