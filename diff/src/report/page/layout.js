// Lays a region out in rows, from its inputs down to its outputs.

const BOX_HEIGHT = 36;
const ROW_HEIGHT = 58;
const GAP = 18;
const MARGIN = 16;

/** Each node's row: just above its highest user. An edge that closes a cycle does not count. */
function assignRows(count, edges) {
  const users = Array.from({ length: count }, () => []);
  edges.forEach((edge) => users[edge.from].push(edge.to));
  const heights = new Array(count);
  const open = new Set();
  // A region is small enough to recurse over.
  const heightOf = (node) => {
    if (open.has(node)) return -1;
    if (heights[node] === undefined) {
      open.add(node);
      heights[node] = Math.max(-1, ...users[node].map(heightOf)) + 1;
      open.delete(node);
    }
    return heights[node];
  };
  const top = Math.max(...users.map((_, node) => heightOf(node)));
  const rows = heights.map((height) => top - height);
  // A node that nothing here uses belongs just below its inputs.
  users.forEach((own, node) => {
    const above = edges.filter((edge) => edge.to === node).map((edge) => rows[edge.from]);
    if (!own.length && above.length) rows[node] = Math.max(...above) + 1;
  });
  return rows;
}

/** Moves a row's boxes as near to where they want to be as they can get without overlapping. */
function pack(row) {
  const runs = [];
  for (const box of row) {
    let run = { boxes: [box], width: box.width + GAP, left: box.wanted - (box.width + GAP) / 2 };
    while (runs.length && runs.at(-1).left + runs.at(-1).width > run.left) {
      const before = runs.pop();
      const boxes = [...before.boxes, ...run.boxes];
      const pull = before.left * before.boxes.length + (run.left - before.width) * run.boxes.length;
      run = { boxes, width: before.width + run.width, left: pull / boxes.length };
    }
    runs.push(run);
  }
  for (let { boxes, left } of runs) {
    for (const box of boxes) {
      box.x = left + (box.width + GAP) / 2;
      left += box.width + GAP;
    }
  }
}

/** Gives each node a box, and each edge a route: the boxes and waypoints that it passes. */
function layOut(widths, edges) {
  const rows = [];
  const place = (row, width) => {
    const box = { row, width, x: 0, above: [], below: [] };
    (rows[row] ??= []).push(box);
    return box;
  };
  const boxes = assignRows(widths.length, edges).map((row, node) => place(row, widths[node]));
  const routes = edges.map((edge) => {
    const route = [boxes[edge.from]];
    for (let row = route[0].row + 1; row < boxes[edge.to].row; row++) route.push(place(row, 0));
    route.push(boxes[edge.to]);
    route.slice(1).forEach((box, index) => {
      box.above.push(route[index]);
      route[index].below.push(box);
    });
    return route;
  });

  const filled = rows.filter(Boolean);
  // A leaf follows its user, and must not pull the main path aside.
  const pullOf = (box) => (box.above.length && box.below.length ? 1 : 0.05);
  for (let round = 0; round < 24; round++) {
    const isDownward = round % 2 === 0;
    for (const row of isDownward ? filled : filled.toReversed()) {
      for (const box of row) {
        const ahead = isDownward ? box.above : box.below;
        const near = round < 8 && ahead.length ? ahead : [...box.above, ...box.below];
        const pull = near.reduce((sum, other) => sum + pullOf(other), 0);
        box.wanted = pull ? near.reduce((sum, other) => sum + other.x * pullOf(other), 0) / pull : box.x;
      }
      row.sort((a, b) => a.wanted - b.wanted);
      pack(row);
    }
  }

  const all = filled.flat();
  const left = all.reduce((least, box) => Math.min(least, box.x - box.width / 2), Infinity);
  filled.forEach((row, index) => row.forEach((box) => {
    box.x += MARGIN - left;
    box.y = MARGIN + BOX_HEIGHT / 2 + index * ROW_HEIGHT;
  }));
  const width = all.reduce((most, box) => Math.max(most, box.x + box.width / 2), 0) + MARGIN;
  return { boxes, routes, width, height: 2 * MARGIN + BOX_HEIGHT + (filled.length - 1) * ROW_HEIGHT };
}

/** The SVG path along a route, and the point where it ends. */
function pathOf(route) {
  const half = BOX_HEIGHT / 2;
  // Edges leave and enter a box on the side that they are bound for, so that they stay apart.
  const toward = (box, other) =>
    box.x + Math.max(-box.width / 3, Math.min(box.width / 3, (other.x - box.x) / 3));
  let [x, y] = [toward(route[0], route[1]), route[0].y + half];
  let path = `M${x},${y}`;
  route.slice(1).forEach((box, index) => {
    const isLast = index === route.length - 2;
    const [nextX, top] = [toward(box, route[index]), box.y - half - (isLast ? 5 : 0)];
    const bend = top > y ? (top - y) * 0.6 : ROW_HEIGHT;
    path += ` C${x},${y + bend} ${nextX},${top - bend} ${nextX},${top}`;
    [x, y] = [nextX, isLast ? top : box.y + half];
    path += ` V${y}`;
  });
  return { path, x, y };
}
