"""Stop where a table has its variables in rows, or is a matrix of correlations."""

import re
from collections.abc import Sequence
from itertools import islice

import numpy as np
import polars as pl

from eigenlens.core.blocks import Floats
from eigenlens.errors import InputError, listing
from eigenlens.io.formats.sheet import Sheet
from eigenlens.io.infer.names import means, words_of
from eigenlens.io.infer.times import holds_times
from eigenlens.io.infer.units import are_units
from eigenlens.io.plan import ReadPlan
from eigenlens.io.rows import Block
from eigenlens.messages import setting, tr

_MIN_AXIS, _MIN_UNNAMED_AXIS = 10, 50  # rows
_MIN_COLUMNS, _MANY_COLUMNS = 3, 8
_WIDE = 5  # columns a row
_MAX_CELLS = 100_000
_ORDERS = 2  # of magnitude between the smallest tenth of the rows and the largest
_ORDERS_BY_YEAR = 3  # places by years, which is a right table, differ by two
_ALIKE = np.log10(2)
_YEAR = re.compile(r"\D{0,2}(19|20)\d\d(\D.*)?")
_PLACE = r"(?i)[省市县]$|^(北京|上海|广东|beijing|china|india|germany|united states|california)$"


def refuse_sideways(sheet: Sheet, sample: Block, plan: ReadPlan) -> None:
    """Stop on strong evidence, in the first rows, that each line of the file is a variable."""
    measured = [j for j in plan.measured if j and not means(words_of(plan.names[j]), "annotation")]
    if sheet.typed or len(measured) < 2:
        return
    values = sample.numbers[: max(_MAX_CELLS // len(measured), _MIN_UNNAMED_AXIS), measured]
    if evidence := _axis(sheet, sample, values) or _rows_of_variables(sheet, sample, plan, values):
        raise _sideways(evidence)


def refuse_rows_for_columns(sheet: Sheet, wanted: Sequence[str]) -> None:
    """Stop if the columns that a model or a target needs are named down the first column."""
    header, is_position = sheet.header, len(wanted) == 1 and wanted[0].isdigit()
    if sheet.typed or header.positional or is_position or set(wanted) & set(header.names):
        return
    parts = islice(sheet.parts(), 1 if wanted else 0)
    rows = {cell for part in parts for cell in part.frame.to_series(0).cast(pl.String)}
    if 2 * len(found := [name for name in wanted if name in rows]) > len(wanted):
        raise _sideways(tr("its first column names {names}", names=listing(map(repr, found))))


def _sideways(evidence: str) -> InputError:
    return InputError(
        tr(
            "each line seems to be a variable, as {evidence}; give {transpose} to turn the "
            "table, or {no_transpose} to read it as it stands",
            evidence=evidence,
            transpose=setting("transpose", True),
            no_transpose=setting("transpose", False),
        )
    )


def refuse_scatter_matrix(sheet: Sheet, sample: Block, plan: ReadPlan, n_rows: float) -> None:
    """Stop at a correlation or covariance matrix, or its triangle: its rows are no observations."""
    at = [j for j, name in enumerate(plan.names) if name not in plan.aside]
    at = [j for j in at if not np.isnan(sample.numbers[:, j]).all()]
    size = len(sample.lines)
    whole = size == len(at) == round(n_rows)
    if sheet.given or size < _MIN_COLUMNS or not (whole or size < len(at) < 2 * n_rows):
        return
    square = sample.numbers[:, at[:size]]
    square = np.where(np.isnan(square), square.T, square)
    diagonal = np.diag(square)
    if not (np.isfinite(square).all() and (diagonal > 0).all()):
        return
    correlations = square / np.sqrt(diagonal) / np.sqrt(diagonal)[:, None]
    if np.abs(correlations - correlations.T).max() > 1e-3 or np.abs(correlations).max() > 1.001:
        return
    unit = np.allclose(diagonal, 1)
    message = tr(
        "it is a {matrix}, whose rows are no observations; give the table that it was computed "
        "from, or take its eigenvalues and loadings from `eigenlens explain --covariance` "
        "({no_transpose} reads it as a table all the same)",
        matrix=tr("correlation matrix") if unit else tr("covariance matrix"),
        no_transpose=setting("transpose", False),
    )
    if whole:
        eigenvalues = np.linalg.eigvalsh(square)[::-1]
        message = tr(
            "{refusal}. Its eigenvalues, with their shares, are {eigenvalues}",
            refusal=message,
            eigenvalues=listing(f"{e:.4g} ({e / diagonal.sum():.2%})" for e in eigenvalues),
        )
    raise InputError(message)


def runs_one_way(values: Floats) -> bool:
    """Whether there are enough numbers for an axis, and they only rise or only fall."""
    steps = np.diff(values)
    return len(values) >= _MIN_AXIS and bool((steps > 0).all() or (steps < 0).all())


def _axis(sheet: Sheet, sample: Block, values: Floats) -> str | None:
    start = int(np.argmax(~np.isnan(sample.numbers[:, 0])))  # lines of labels may stand above it
    if start >= len(values) or not runs_one_way(first := sample.numbers[start:, 0]):
        return None
    above = [row[0] for row in (*sheet.header.rows, *map(sample.cells, range(start)))]
    named = any(means(words_of(cell), "axis") for cell in above)
    spectra = values[start:]
    sizes = np.fmax.reduce(np.abs(spectra))
    alike = np.fmax.reduce(sizes) < 30 * np.fmin.reduce(sizes)
    # Without a name, it lies between the ultraviolet in nm and the near infrared in 1/cm.
    years = (np.abs(np.diff(first)) == 1).all() and first.min() > 1000
    plausible = 180 <= first.min() <= first.max() <= 13_000 and not years
    plausible &= sheet.header.names[0] in sheet.header.unnamed
    if alike and (named or (plausible and _are_spectra(spectra))):
        return tr("the first column is an axis, from {first:g} on", first=first[0])
    return None


def _are_spectra(values: Floats) -> bool:
    """Whether the columns are smooth curves of much the same shape."""
    if len(values) < _MIN_UNNAMED_AXIS or not (values.std(axis=0) > 0).all():
        return False
    curves = (values - values.mean(axis=0)) / values.std(axis=0)
    smooth = np.mean(np.diff(curves, axis=0) ** 2) < 0.1
    return bool(values.shape[1] >= _MIN_COLUMNS and smooth and curves.mean(axis=1).var() > 0.8)


def _rows_of_variables(sheet: Sheet, sample: Block, plan: ReadPlan, values: Floats) -> str | None:
    identifiers = plan.schema.names("identifier")
    heading = identifiers[0] if identifiers else plan.names[0]
    if min(values.shape) < _MIN_COLUMNS or plan.clock or means(words_of(heading), "observations"):
        return None
    names = sample.frame.to_series(plan.names.index(heading)).cast(pl.String).drop_nulls()
    named = heading in plan.aside and names.n_unique() > 0.9 * len(sample.lines)
    if not (named or (sheet.header.positional and len(sample.lines) < values.shape[1])):
        return None
    orders, alike = _magnitudes(values)
    by_year = all(_YEAR.fullmatch(name) for name in plan.columns)
    units = set(names.str.extract(r"[(（\[]([^()（）]+)[)）\]]\s*$").drop_nulls())
    if means(words_of(heading), "variables") and (alike or by_year):
        return tr("the rows are named in a column {name!r}", name=heading)
    if len(units) > 1 and alike and (by_year or are_units(list(units))):
        return tr("the rows have units of their own: {units}", units=listing(sorted(units), 3))
    if _are_observations(plan.columns, names):
        return tr("the columns are samples or moments: {names}", names=listing(plan.columns, 3))
    places = names.str.contains(_PLACE).any()
    # Revenue, cost and assets are alike too; samples are numbered, or many.
    samples = len(plan.columns) >= _MANY_COLUMNS or all(re.search(r"\d", c) for c in plan.columns)
    if alike and samples and not places and orders >= (_ORDERS_BY_YEAR if by_year else _ORDERS):
        return tr("the rows differ by orders of magnitude while the columns are alike")
    return None


def _are_observations(columns: Sequence[str], row_names: pl.Series) -> bool:
    """Whether the headings are timestamps, or numbered samples beside rows named in words."""
    headings = pl.Series(columns)
    if headings.str.contains(r"\d{4}.*\d:\d\d").all():
        return holds_times(headings)
    worded = 2 * row_names.str.replace_all(r"\d", "").n_unique() > len(row_names)
    return worded and all(means(words_of(name), "numbered sample") for name in columns)


def _magnitudes(values: Floats) -> tuple[float, bool]:
    """By how many orders the rows differ in size, and whether nearly all columns are alike."""
    sized = np.isfinite(values) & (values != 0)
    logs = np.log10(np.abs(np.where(sized, values, np.nan)))[sized.mean(axis=1) > 0.5]
    if len(logs) < _MIN_COLUMNS:
        return 0, False
    logs = logs[:, ~np.isnan(logs).all(axis=0)]
    rows = np.nanmedian(logs, axis=1)
    departures = np.nanmedian(np.abs(logs - rows[:, None]), axis=0)
    # A few rows of many columns are hardly a sample, and each of them counts.
    low, high = np.quantile(rows, [0, 1] if logs.shape[1] > _WIDE * len(rows) else [0.1, 0.9])
    return float(high - low), bool(np.mean(departures < _ALIKE) >= 0.75)
