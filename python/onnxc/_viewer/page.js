// Draws nested boxes that were placed while folded. Text from the model is only ever set as textContent.
"use strict";

const byId = (id) => document.getElementById(id);
const { title, notes, root, heatTitle } = JSON.parse(byId("data").textContent);
const canvas = byId("canvas");
const AXES = [0, 1];
const MARGIN = 12, HEADING = 28, BEND = 22, SHOWN_AT_FIRST = 120, READABLE_SCALE = 0.75;
const view = { offset: [0, 0], scale: 1 };
let selected = null, dragged = false;

const boxes = [root]; // Breadth first.
for (const box of boxes) {
  for (const child of box.children) {
    child.parent = box;
    boxes.push(child);
  }
  for (let holder = box.mark && box.parent; holder; holder = holder.parent) holder.holdsChanges = true;
}

// Along one axis, moves the children apart so that those that grew fit. Returns how far any other point moves.
function makeRoom(children, axis) {
  const sorted = [...children].sort((a, b) => a.at[axis] - b.at[axis]);
  const growth = (box) => (box.drawn[axis] - box.size[axis]) / 2;
  const edge = (box, side) => box.at[axis] + (side * box.size[axis]) / 2;
  sorted.forEach((box, index) => {
    let shift = growth(box);
    for (const earlier of sorted.slice(0, index)) {
      const apart = edge(earlier, 1) <= edge(box, -1);
      shift = Math.max(shift, earlier.shift[axis] + (apart ? growth(earlier) + growth(box) : 0));
    }
    box.shift[axis] = shift;
  });
  const pushBy = (box, place) => (place < edge(box, -1) ? 0 : box.shift[axis] + (place > edge(box, 1) ? growth(box) : 0));
  return (place) => Math.max(0, ...sorted.map((box) => pushBy(box, place)));
}

function measure(box) {
  box.shift = [0, 0];
  box.drawn = box.size;
  if (!box.open) return;
  box.children.forEach(measure);
  box.push = AXES.map((axis) => makeRoom(box.children, axis));
  const [width, height] = AXES.map((axis) => box.extent[axis] + box.push[axis](Infinity));
  box.drawn = [Math.max(width + 2 * MARGIN, box.size[0]), height + HEADING + MARGIN];
  box.inset = [(box.drawn[0] - width) / 2, HEADING];
}

function addShape(parent, tag, attributes, text) {
  const element = parent.appendChild(document.createElementNS(canvas.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  if (text !== undefined) element.textContent = text;
  return element;
}

// Where an edge meets the top (-1) or the bottom (1) of a box, as near to `x` as looks right.
function anchor(box, side, x) {
  const reach = box.open ? box.drawn[0] / 2 - MARGIN : box.drawn[0] / 4;
  const offset = Math.max(-reach, Math.min(reach, x - box.centre[0]));
  return [box.centre[0] + offset, box.centre[1] + (side * box.drawn[1]) / 2];
}

// Graphviz's curve no longer fits once its ends have moved apart. A long edge still goes round what lies between them.
function reroute(holder, edge, source, reader, origin) {
  const middle = edge.points[edge.points.length >> 1];
  const between = (box) => box.at[1] > source.at[1] + 1 && box.at[1] < reader.at[1] - 1;
  const lane = holder.children.some(between) ? origin[0] + middle[0] + holder.push[0](middle[0]) : null;
  const start = anchor(source, 1, lane ?? reader.centre[0]);
  const end = anchor(reader, -1, lane ?? start[0]);
  const stops = lane === null ? [start, end] : [start, [lane, start[1] + BEND], [lane, end[1] - BEND], end];
  const curves = stops.slice(1).flatMap((to, index) => {
    const y = (stops[index][1] + to[1]) / 2;
    return [[stops[index][0], y], [to[0], y], to];
  });
  const label = [(lane ?? (start[0] + end[0]) / 2) + 3 * edge.caption.length + 6, (start[1] + end[1]) / 2];
  return [label, start, ...curves];
}

function drawEdge(scene, holder, edge, origin) {
  const [source, reader] = edge.ends.map((index) => holder.children[index]);
  const intact = !source.open && !reader.open && AXES.every((axis) => source.shift[axis] === reader.shift[axis]);
  const moved = (point) => AXES.map((axis) => origin[axis] + point[axis] + source.shift[axis]);
  const [[x, y], start, ...curves] = intact ? [edge.at, ...edge.points].map(moved) : reroute(holder, edge, source, reader, origin);
  addShape(addShape(scene, "path", { class: "edge", d: `M${start}C${curves.join(" ")}` }), "title", {}, edge.title);
  addShape(scene, "text", { class: "shape", x, y }, edge.caption);
}

// From pale yellow to red, and light enough throughout for dark text.
const heatColour = (heat) => `hsl(${50 - 42 * heat} 100% ${96 - 32 * heat}%)`;

function drawBox(scene, box) {
  const [width, height] = box.drawn;
  const [x, y] = AXES.map((axis) => box.centre[axis] - box.drawn[axis] / 2);
  if (box !== root) {
    const states = [box.open && "open", box.holdsChanges && "holds-changes", box === selected && "selected"];
    const classes = [box.kind, box.mark, ...states].filter(Boolean).join(" ");
    const rx = ["input", "output", "stub"].includes(box.kind) ? 12 : 4;
    const shape = addShape(scene, "rect", { class: classes, x, y, width, height, rx });
    shape.onclick = () => dragged || activate(box);
    if (box.heat !== undefined && !box.open) shape.style.fill = heatColour(box.heat);
    const sign = box.children.length ? (box.open ? "− " : "+ ") : "";
    addShape(scene, "text", { x: box.centre[0], y: box.open ? y + HEADING / 2 : box.centre[1] }, sign + box.caption);
  }
  if (!box.open) return;
  const origin = [x + box.inset[0], y + box.inset[1]];
  for (const child of box.children) {
    child.centre = AXES.map((axis) => origin[axis] + child.at[axis] + child.shift[axis]);
    drawBox(scene, child);
  }
  for (const edge of box.edges) drawEdge(scene, box, edge, origin);
}

function draw() {
  root.open = root.children.length > 0;
  measure(root);
  root.centre = root.drawn.map((size) => size / 2);
  const scene = document.createDocumentFragment();
  drawBox(scene, root);
  byId("scene").replaceChildren(scene);
}

// Brings a point of the scene to a point of the canvas.
function aim(point, target, scale = view.scale) {
  view.scale = scale;
  view.offset = AXES.map((axis) => target[axis] - point[axis] * scale);
  byId("scene").setAttribute("transform", `translate(${view.offset}) scale(${scale})`);
}

const canvasSize = () => [canvas.clientWidth, canvas.clientHeight];
const canvasCentre = () => canvasSize().map((size) => size / 2);
const topOf = (box) => [box.centre[0], box.centre[1] - box.drawn[1] / 2];
const fittingScale = (axis) => Math.min(1, canvasSize()[axis] / root.drawn[axis]);
const fit = () => aim(root.centre, canvasCentre(), Math.min(...AXES.map(fittingScale)));

function addText(parent, tag, text) {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

function showDetails(heading, rows) {
  byId("details").replaceChildren();
  addText(byId("details"), "h3", heading);
  const list = addText(byId("details"), "dl", "");
  rows.forEach(([key, text], index) => {
    if (key !== rows[index - 1]?.[0]) addText(list, "dt", key);
    addText(list, "dd", text);
  });
}

function select(box) {
  selected = box;
  showDetails([box.mark, box.label].join(" "), [...(box.name ? [["name", box.name]] : []), ...box.details]);
}

function activate(box) {
  const onCanvas = topOf(box).map((place, axis) => view.offset[axis] + place * view.scale);
  box.open = !box.open && box.children.length > 0;
  select(box);
  draw();
  aim(topOf(box), onCanvas);
}

const search = { text: "", matches: [], index: -1 };

function findNext(backwards) {
  const text = byId("search").value.toLowerCase();
  if (text !== search.text) {
    const words = (box) => [box.label, box.name, box.mark, ...box.details.map((row) => row[1])].join("\n").toLowerCase();
    const matches = text ? boxes.filter((box) => box !== root && box.kind !== "stub" && words(box).includes(text)) : [];
    Object.assign(search, { text, matches, index: backwards ? 0 : -1 });
  }
  const count = search.matches.length;
  byId("found").textContent = text && "no match";
  if (count === 0) return;
  search.index = (search.index + (backwards ? count - 1 : 1)) % count;
  byId("found").textContent = `${search.index + 1} of ${count}`;
  const box = search.matches[search.index];
  for (let holder = box.parent; holder; holder = holder.parent) holder.open = true;
  select(box);
  draw();
  aim(topOf(box), canvasCentre(), Math.max(view.scale, 1));
}

function setAllOpen(open) {
  for (const box of boxes) box.open = open && box.children.length > 0;
  draw();
  fit();
}

byId("search").onkeydown = (event) => {
  if (event.key === "Enter") findNext(event.shiftKey);
};
byId("fold").onclick = () => setAllOpen(false);
byId("unfold").onclick = () => setAllOpen(true);
byId("fit").onclick = fit;

canvas.onpointerdown = (down) => {
  const start = view.offset;
  dragged = false;
  window.onpointermove = (event) => {
    const moved = [event.clientX - down.clientX, event.clientY - down.clientY];
    dragged ||= Math.hypot(...moved) > 4;
    if (dragged) aim([0, 0], AXES.map((axis) => start[axis] + moved[axis]));
  };
};
window.onpointerup = window.onpointercancel = () => (window.onpointermove = null);
canvas.onwheel = (event) => {
  event.preventDefault();
  const frame = canvas.getBoundingClientRect();
  const pointer = [event.clientX - frame.left, event.clientY - frame.top];
  const scale = Math.min(4, Math.max(0.002, view.scale * Math.exp(-event.deltaY / 400)));
  aim(AXES.map((axis) => (pointer[axis] - view.offset[axis]) / view.scale), pointer, scale);
};

document.title = byId("title").textContent = title;
for (const mark of ["removed", "added", "changed"]) {
  const count = boxes.filter((box) => box.mark === mark).length;
  if (count > 0) addText(byId("legend"), "span", `${count} ${mark}`).className = mark;
}
if (heatTitle) {
  const scale = `linear-gradient(to right, ${[0, 0.5, 1].map(heatColour)})`;
  addText(byId("legend"), "span", `${heatTitle}: low to high`).style.background = scale;
}
if (notes.length > 0) showDetails("Other changes", notes.map((note) => ["", note]));

// Whole levels unfold while the page stays small, and narrow enough to be read without panning sideways.
root.open = root.children.length > 0;
for (let level = root.children, shown = level.length; level.length > 0; ) {
  const next = level.flatMap((box) => box.children);
  shown += next.length;
  if (shown > SHOWN_AT_FIRST) break;
  for (const box of level) box.open = box.children.length > 0;
  measure(root);
  if (fittingScale(0) < READABLE_SCALE) {
    for (const box of level) box.open = false;
    break;
  }
  level = next;
}
draw();
// What is too wide even so is shown from its first box.
const [first] = [...root.children].sort((a, b) => a.centre[1] - b.centre[1]);
const middle = first && fittingScale(0) < READABLE_SCALE ? first.centre[0] : root.centre[0];
aim([middle, 0], [canvasCentre()[0], 0], Math.max(fittingScale(0), READABLE_SCALE));
