// The explorer's controls. Users' text only ever becomes the text of an element.

const explorer = document.getElementById("explorer");
const part = (selector) => explorer.querySelector(selector);
const control = (name) => part(`[name="${name}"]`);
const held = JSON.parse(part("script").textContent);
const [axes, columns] = [held.axes.map(decoded), held.columns.map(decoded)];
const everyRow = held.names.map((_, row) => row);
const [canvas, key, heading] = [part(".map > canvas"), part(".key"), part("h3")];
const [MAX_CONTRASTS, MAX_MEMBERS, MIN_DRAG] = [10, 6, 8];
const UNCOLOURED = [GREY, "o"];
const far = new Set(held.far);
let inSight = everyRow.filter((row) => !far.has(row));
let [selection, styles, spots, outline] = [[], [], [], null];

function add(parent, tag, textContent = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent, className }));
}

function chosenRows() {
  const chosen = new Uint8Array(everyRow.length);
  for (const row of selection) chosen[row] = 1;
  return chosen;
}

function draw() {
  if (!canvas.clientWidth) return;
  const shown = ["across", "up"].map((name) => axes[control(name).value]);
  spots = drawRows(canvas, shown, styles, chosenRows(), inSight);
  const [beyond, count] = [part(".beyond"), everyRow.length - spots.length];
  beyond.textContent = count ? beyond.dataset.text.replace("{count}", figures(count)) : "";
}

function addGroup(name, rows, style, column) {
  if (!rows.length) return;
  const button = add(key, "button");
  mark(sized(add(button, "canvas"), 12, 12), 6, 6, 4.5, style);
  button.append(name);
  button.addEventListener("click", () => select(rows, column, button));
  for (const row of rows) styles[row] = style;
}

function colourByGroup(column, known) {
  const groups = new Map();
  for (const row of known) {
    if (!groups.has(column.values[row])) groups.set(column.values[row], []);
    groups.get(column.values[row]).push(row);
  }
  const largest = [...groups].sort((a, b) => b[1].length - a[1].length);
  const rest = largest.splice(held.styles.length).flatMap(([, rows]) => rows);
  largest.sort((a, b) => a[0] - b[0]);
  largest.forEach(([value, rows], i) => addGroup(written(column, value), rows, held.styles[i], column));
  addGroup(key.dataset.other, rest, UNCOLOURED, column);
}

function colourByScale(column, known) {
  const sorted = Float64Array.from(known, (row) => column.values[row]).sort();
  // A few wild values would otherwise leave every other point the same colour.
  let trim = column.timed ? 0 : Math.floor(sorted.length / 100);
  if (sorted[trim] === sorted.at(-1 - trim)) trim = 0;
  const [low, high] = [sorted[trim], sorted.at(-1 - trim)];
  for (const row of known) {
    const share = Math.min(1, Math.max(0, (column.values[row] - low) / (high - low) || 0));
    styles[row] = [held.ramp[Math.round(share * (held.ramp.length - 1))], "o"];
  }
  add(key, "span", (trim ? "≤ " : "") + written(column, low));
  add(key, "i").style.background = `linear-gradient(to right, ${held.ramp})`;
  add(key, "span", (trim ? "≥ " : "") + written(column, high));
}

function colour() {
  const column = columns[control("colour").value];
  key.replaceChildren();
  styles = everyRow.map(() => [BLUE, "o"]);
  if (column) {
    const lacks = (row) => Number.isNaN(column.values[row]);
    const known = everyRow.filter((row) => !lacks(row));
    if (known.length) (column.grouped ? colourByGroup : colourByScale)(column, known);
    addGroup(key.dataset.missing, everyRow.filter(lacks), UNCOLOURED, column);
  }
  draw();
}

function listContrasts(found) {
  part("tbody").replaceChildren();
  part(".contrasts").hidden = !found.length;
  const reach = Math.max(2, Math.abs(found[0]?.difference));
  for (const { name, texts, difference } of found) {
    const line = add(part("tbody"), "tr");
    add(line, "td", name);
    for (const text of texts) add(line, "td", text, "n");
    const cell = add(line, "td", (difference > 0 ? "+" : "") + difference.toFixed(2), "n");
    const bar = add(add(cell, "span", "", "bar"), "i", "", difference < 0 ? "low" : "");
    bar.style.width = `${(100 * Math.abs(difference)) / reach}%`;
  }
}

function selectionTitle() {
  const { idle, unfound, several } = heading.dataset;
  if (!selection.length) return control("search").value.trim() ? unfound : idle;
  if (selection.length === 1) return held.names[selection[0]];
  return several.replace("{count}", figures(selection.length)).replace("{total}", figures(everyRow.length));
}

// `by` is the column that defines a group, which would say nothing about it.
function select(rows, by = null, source = null) {
  selection = rows;
  if (source !== control("search")) control("search").value = "";
  for (const button of key.querySelectorAll("button")) {
    button.setAttribute("aria-pressed", button === source);
  }
  heading.textContent = selectionTitle();
  const members = rows.slice(0, MAX_MEMBERS).map((row) => held.names[row]);
  if (rows.length > MAX_MEMBERS) members.push("…");
  part(".members").textContent = rows.length > 1 ? members.join(" · ") : "";
  part(".hint").hidden = rows.length > 0;
  control("zoom").disabled = rows.length < 2;
  const compared = rows.length ? columns.filter((column) => column.compared && column !== by) : [];
  listContrasts(contrasts(compared, chosenRows()).slice(0, MAX_CONTRASTS));
  draw();
}

// A whole name, or else a whole word of one, wins over the names that merely contain the text.
function search() {
  const plain = (text) => text.normalize("NFKC").toLowerCase().replace(/[,#]/g, "").trim();
  const wanted = plain(control("search").value);
  const names = held.names.map(plain);
  const tests = [
    (name) => name === wanted,
    (name) => ` ${name} `.includes(` ${wanted} `),
    (name) => name.includes(wanted),
  ];
  const found = tests.map((test) => everyRow.filter((row) => wanted && test(names[row])));
  const rows = found.find((each) => each.length) ?? [];
  if (rows.length && rows.length <= MAX_MEMBERS) inSight = [...new Set([...inSight, ...rows])];
  select(rows, null, control("search"));
}

function armLasso(armed) {
  control("lasso").setAttribute("aria-pressed", armed);
  canvas.classList.toggle("drawing", armed);
}

function nameRow(event) {
  const spot = nearest(spots, event.offsetX, event.offsetY);
  if (!spot) return hide();
  const [box, column] = [canvas.getBoundingClientRect(), columns[control("colour").value]];
  const value = column ? `\n${written(column, column.values[spot.row])}` : "";
  show(box.left + spot.x, box.top + spot.y, held.names[spot.row] + value);
}

canvas.addEventListener("pointerdown", (event) => {
  if (event.button) return;
  canvas.setPointerCapture(event.pointerId);
  outline = { path: new Path2D(), x: event.offsetX, y: event.offsetY, dragged: false };
  outline.path.moveTo(outline.x, outline.y);
});
canvas.addEventListener("pointermove", (event) => {
  if (!outline) return nameRow(event);
  hide();
  outline.dragged ||= Math.hypot(event.offsetX - outline.x, event.offsetY - outline.y) > MIN_DRAG;
  outline.path.lineTo(event.offsetX, event.offsetY);
  if (outline.dragged) canvas.getContext("2d").stroke(outline.path);
});
canvas.addEventListener("pointerup", (event) => {
  if (!outline) return;
  const untransformed = document.createElement("canvas").getContext("2d");
  const picked = outline.dragged
    ? spots.filter(({ x, y }) => untransformed.isPointInPath(outline.path, x, y))
    : [nearest(spots, event.offsetX, event.offsetY)].filter(Boolean);
  outline = null;
  armLasso(false);
  select(picked.map(({ row }) => row));
});
canvas.addEventListener("pointercancel", () => {
  outline = null;
  draw();
});
canvas.addEventListener("mouseleave", hide);

for (const [name, listed] of Object.entries({ across: axes, up: axes, colour: columns })) {
  listed.forEach((column, i) => control(name).add(new Option(column.name, i)));
  control(name).addEventListener("change", name === "colour" ? colour : draw);
}
const lone = axes.length === 2; // one component, and the order of the rows
[control("across").value, control("up").value] = lone ? [1, 0] : [0, 1];
control("colour").value = held.colour;
control("search").addEventListener("input", search);
control("lasso").addEventListener("click", () => armLasso(!canvas.classList.contains("drawing")));
control("zoom").addEventListener("click", () => {
  inSight = selection;
  draw();
});
control("reset").addEventListener("click", () => {
  inSight = everyRow;
  select([]);
});
for (const type of ["click", "input"]) {
  explorer.addEventListener(type, () => explorer.classList.add("used"));
}
colour();
select([]);
new ResizeObserver(draw).observe(canvas);
