// Lays a graph out in rows, from its inputs down to its outputs.

const BOX_HEIGHT = 36;
const GAP = 18;
const MARGIN = 16;
/** Edges bend round boxes at this many points in all. The longest ones beyond that cut across. */
const MOST_WAYPOINTS = 6000;

/** The length of the longest path down from each node. An edge that closes a cycle does not count. */
function heightsOf(users) {
  const heights = new Array(users.length);
  const isSeen = new Array(users.length);
  users.forEach((_, root) => {
    const path = isSeen[root] ? [] : [{ node: root, next: 0 }];
    isSeen[root] = true;
    while (path.length) {
      const step = path.at(-1);
      const user = users[step.node][step.next++];
      if (user === undefined) {
        heights[step.node] = users[step.node].reduce((most, it) => Math.max(most, heights[it] ?? -1), -1) + 1;
        path.pop();
      } else if (!isSeen[user]) {
        isSeen[user] = true;
        path.push({ node: user, next: 0 });
      }
    }
  });
  return heights;
}

/** Each node's row: just above its highest user, unless it is pinned. */
function assignRows(nodes, edges) {
  const [users, sources] = [nodes.map(() => []), nodes.map(() => [])];
  for (const { from, to } of edges) {
    if (nodes[from].pin || nodes[to].pin) continue;
    users[from].push(to);
    sources[to].push(from);
  }
  const heights = heightsOf(users);
  const last = heights.reduce((most, height) => Math.max(most, height), 0) + 1;
  return nodes.map(({ pin }, node) => {
    if (pin) return pin === "top" ? 0 : last + 1;
    if (users[node].length) return last - heights[node];
    // A node that nothing here uses belongs just below its inputs.
    return sources[node].reduce((most, source) => Math.max(most, last - heights[source]), 0) + 1;
  });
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

/**
 * Gives each node a box, and each edge a route: the boxes and waypoints that it passes.
 * A node has a `width`, a `height`, and perhaps a `pin` that holds it to the "top" or the "bottom".
 */
function layOut(nodes, edges, rowGap = 22) {
  const rows = [];
  const place = (row, { width, height }) => {
    const box = { row, width, height, x: 0, above: [], below: [] };
    (rows[row] ??= []).push(box);
    return box;
  };
  const boxes = assignRows(nodes, edges).map((row, node) => place(row, nodes[node]));
  const routes = edges.map(({ from, to }) => [boxes[from], boxes[to]]);
  const span = (route) => route.at(-1).row - route[0].row;
  let waypoints = 0;
  for (const route of routes.toSorted((a, b) => span(a) - span(b))) {
    waypoints += Math.max(0, span(route) - 1);
    if (waypoints > MOST_WAYPOINTS) break;
    const end = route.pop();
    for (let row = route[0].row + 1; row < end.row; row++) route.push(place(row, { width: 0, height: 0 }));
    route.push(end);
    route.slice(1).forEach((box, index) => {
      box.above.push(route[index]);
      route[index].below.push(box);
    });
  }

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
  let top = MARGIN;
  for (const row of filled) {
    const bottom = top + row.reduce((most, box) => Math.max(most, box.height), 0);
    for (const box of row) {
      Object.assign(box, { x: box.x + MARGIN - left, y: (top + bottom) / 2, rowTop: top, rowBottom: bottom });
    }
    top = bottom + rowGap;
  }
  const width = all.reduce((most, box) => Math.max(most, box.x + box.width / 2), 0) + MARGIN;
  return { boxes, routes, width, height: top - rowGap + MARGIN };
}

/**
 * The SVG path along a route, with the points where it starts and ends. It joins the borders of its
 * two boxes, or else the points `from` and `to` within them.
 */
function pathOf(route, from, to) {
  const ARROW = 5;
  // Edges leave and enter a box on the side that they are bound for, so that they stay apart.
  const toward = (box, other) =>
    box.x + Math.max(-box.width / 3, Math.min(box.width / 3, (other.x - box.x) / 3));
  const [first, last] = [route[0], route.at(-1)];
  const start = from ?? { x: toward(first, route[1]), y: first.y + first.height / 2 };
  const end = to ?? { x: toward(last, route.at(-2)), y: last.y - last.height / 2 - ARROW };
  let [x, y] = [start.x, first.rowBottom];
  let path = `M${x},${start.y} V${y}`;
  for (const box of route.slice(1)) {
    const [nextX, top] = box === last ? [end.x, Math.min(end.y, box.rowTop)] : [box.x, box.rowTop];
    const bend = top > y ? (top - y) * 0.6 : 1.5 * BOX_HEIGHT;
    path += ` C${x},${y + bend} ${nextX},${top - bend} ${nextX},${top}`;
    [x, y] = [nextX, box === last ? end.y : box.rowBottom];
    path += ` V${y}`;
  }
  return { path, start, x, y };
}
