// The explorer's numbers: columns, how their values are written, and what sets rows apart.

function decoded(column) {
  const unit = 10 ** column.power;
  return { ...column, values: Float64Array.from(column.values, (v) => (v ?? NaN) * unit) };
}

function figures(value, digits = 4) {
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e15)) return value.toExponential(digits - 1);
  const whole = size >= 1 ? Math.floor(Math.log10(size)) + 1 : 0;
  return (value + 0).toLocaleString("en", { maximumSignificantDigits: Math.max(digits, whole) });
}

// A value to the last decimal place that the page holds of its column.
function written(column, value) {
  if (Number.isNaN(value)) return "–";
  if (column.levels) return column.levels[value];
  if (!column.timed) {
    const digits = Math.floor(Math.log10(Math.abs(value))) + 1 - column.power;
    return figures(value, Math.min(15, Math.max(1, digits)));
  }
  const moment = new Date(value * 1000).toISOString();
  return moment.slice(0, 19).replace("T", " ").replace(" 00:00:00", "");
}

// The means of the chosen rows and of the others, and their distance in standard deviations.
function contrast(values, chosen) {
  const [counts, sums] = [[0, 0], [0, 0]];
  values.forEach((value, row) => {
    if (Number.isNaN(value)) return;
    counts[chosen[row]] += 1;
    sums[chosen[row]] += value;
  });
  const count = counts[0] + counts[1];
  const mean = (sums[0] + sums[1]) / count;
  const varies = values.some((value) => Math.abs(value - mean) > 1e-12 * Math.abs(mean));
  const squares = values.reduce((sum, value) => sum + ((value - mean) ** 2 || 0), 0);
  const [others, selected] = [sums[0] / counts[0], sums[1] / counts[1]];
  const difference = varies ? (selected - others) / Math.sqrt(squares / (count - 1)) : NaN;
  return { selected, others, difference };
}

// A category is represented by the level that the chosen rows have most in excess.
function levelContrast(column, chosen) {
  const counts = [0, 1].map(() => column.levels.map(() => 0));
  column.values.forEach((code, row) => Number.isNaN(code) || counts[chosen[row]][code]++);
  const [others, selected] = counts.map((each) => {
    const total = each.reduce((sum, count) => sum + count, 0);
    return each.map((count) => count / total);
  });
  const excess = selected.map((share, code) => share - others[code]);
  const level = excess.indexOf(Math.max(...excess));
  const has = column.values.map((code) => (Number.isNaN(code) ? NaN : code === level));
  const found = contrast(has, chosen);
  const texts = [found.selected, found.others].map((share) => `${figures(100 * share, 3)}%`);
  return { name: `${column.name} = ${column.levels[level]}`, texts, difference: found.difference };
}

function numberContrast(column, chosen) {
  const { selected, others, difference } = contrast(column.values, chosen);
  const finer = column.power > -2 && Math.abs(others) < 100 ? { power: -2 } : column;
  const texts = [selected, others].map((mean) => written(finer, mean));
  return { name: column.name, texts, difference };
}

function contrasts(columns, chosen) {
  return columns
    .map((column) => (column.levels ? levelContrast : numberContrast)(column, chosen))
    .filter((found) => Number.isFinite(found.difference) && found.difference)
    .sort((a, b) => Math.abs(b.difference) - Math.abs(a.difference));
}
