// The explorer's picture: axes and marks on a canvas.

const [INK, MUTED, GREY, FAINT, BLUE] = ["#1c2430", "#566170", "#a9b2bd", "#e6e9ed", "#0072b2"];
const MARGIN = { left: 62, right: 14, top: 8, bottom: 40 };
// Corners and their first angle in turns, for matplotlib's markers. Crosses are drawn as stars.
const SHAPES = {
  o: [12, 0], "^": [3, 0.75], s: [4, 0.125], D: [4, 0], v: [3, 0.25], "<": [3, 0.5],
  P: [8, 0, 0.4], X: [8, 0.125, 0.4],
};

function mark(pen, x, y, radius, [colour, marker]) {
  const [corners, turn, waist = 1] = SHAPES[marker];
  pen.beginPath();
  for (let i = 0; i < corners; i++) {
    const angle = 2 * Math.PI * (turn + i / corners);
    const reach = radius * (marker === "o" ? 1 : 1.3) * (i % 2 ? waist : 1);
    pen.lineTo(x + reach * Math.cos(angle), y + reach * Math.sin(angle));
  }
  pen.closePath();
  pen.fillStyle = colour;
  pen.fill();
}

function sized(canvas, width, height) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

// Maps the values of these rows onto the pixels from `start` to `end`.
function scale(axis, rows, start, end) {
  const values = rows.map((row) => axis.values[row]).filter(Number.isFinite);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const margin = 0.06 * (most - least) || 1;
  const [low, high] = [least - margin, most + margin];
  const rough = ((high - low) * 60) / Math.abs(end - start);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((times) => times * decade).find((each) => each >= rough);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return {
    name: axis.name,
    ticks: Array.from({ length }, (_, i) => (first + i) * step),
    place: (value) => start + ((value - low) / (high - low)) * (end - start),
  };
}

function drawAxes(pen, across, up, [left, top, right, bottom]) {
  const line = (tick, ...box) => {
    pen.fillStyle = tick ? FAINT : GREY;
    pen.fillRect(...box);
    pen.fillStyle = MUTED;
  };
  const text = (tick) => figures(tick, Math.abs(tick) < 1e-4 ? 2 : 8);
  pen.font = `12px ${getComputedStyle(document.body).fontFamily}`;
  pen.textBaseline = "middle";
  pen.textAlign = "right";
  for (const tick of up.ticks) {
    line(tick, left, Math.round(up.place(tick)), right - left, 1);
    pen.fillText(text(tick), left - 5, up.place(tick), left - 22);
  }
  pen.textAlign = "center";
  for (const tick of across.ticks) {
    line(tick, Math.round(across.place(tick)), top, 1, bottom - top);
    pen.fillText(text(tick), across.place(tick), bottom + 11, 56);
  }
  pen.fillText(across.name, (left + right) / 2, bottom + 30, right - left);
  pen.save();
  pen.rotate(-Math.PI / 2);
  pen.fillText(up.name, -(top + bottom) / 2, 8, bottom - top);
  pen.restore();
}

// Draws the rows, framed on those `inSight`. Returns the places of those that are drawn.
function drawRows(canvas, axes, styles, chosen, inSight) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const pen = sized(canvas, width, height);
  const frame = [MARGIN.left, MARGIN.top, width - MARGIN.right, height - MARGIN.bottom];
  const [left, top, right, bottom] = frame;
  const [across, up] = [scale(axes[0], inSight, left, right), scale(axes[1], inSight, bottom, top)];
  drawAxes(pen, across, up, frame);
  const spots = styles
    .map((_, row) => ({ row, x: across.place(axes[0].values[row]), y: up.place(axes[1].values[row]) }))
    .filter(({ x, y }) => x >= left && x <= right && y >= top && y <= bottom);
  const radius = Math.min(4.5, Math.max(1.8, 14 / spots.length ** 0.25));
  const selected = spots.filter(({ row }) => chosen[row]);
  pen.globalAlpha = selected.length > 1 ? 0.22 : 0.75;
  for (const { row, x, y } of spots) if (!chosen[row]) mark(pen, x, y, radius, styles[row]);
  pen.globalAlpha = 1;
  pen.strokeStyle = INK;
  pen.lineWidth = 2;
  const few = selected.length <= 10;
  for (const { row, x, y } of selected) {
    mark(pen, x, y, few ? 6.5 : radius, styles[row]);
    if (few) pen.stroke();
  }
  return spots;
}
