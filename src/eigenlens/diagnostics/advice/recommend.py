"""Which method suits a table, on what evidence, and what to run next."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from eigenlens.core.blocks import dense, is_sparse
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.memory import fits_in_memory
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.folds import sample_rows
from eigenlens.diagnostics.advice import evidence as measure
from eigenlens.diagnostics.advice.evidence import Indication
from eigenlens.diagnostics.advice.sentences import ANSWERS, QUESTIONS, REMEDIES
from eigenlens.diagnostics.outliers.sensitivity import OutlierSensitivity, outlier_sensitivity
from eigenlens.diagnostics.statement import Statement, worded
from eigenlens.errors import ColumnError, InputError, naming
from eigenlens.io.options import ReadOptions, command_line
from eigenlens.messages import tr
from eigenlens.methods.preparation import blank
from eigenlens.report.language import KeepsLanguage
from eigenlens.report.wording import sentences
from eigenlens.table.categories import filled_categories
from eigenlens.table.spectrum import spectral_axis
from eigenlens.table.table import Table
from eigenlens.table.tags import TagList, table_tags
from eigenlens.table.target import Target, as_target

SAMPLE_ROWS, _SAMPLE_CELLS, _MIN_SAMPLE = 2000, 400_000, 200
_MAX_LABELS, _MAX_CLASSES = 3, 20
_ALWAYS_SCALED = ("mixed", "lda")


@dataclass(frozen=True)
class MethodTrial:
    """An `Indication` in words: a question, what was `found`, and the `method` it calls for."""

    question: str
    found: str
    method: str | None
    columns: tuple[str, ...]
    gist: str


@dataclass(frozen=True)
class Recommendation:
    """A `method` of `analyze`, "stream", "select" or "cluster", with its evidence and command."""

    method: str
    title: str
    evidence: str
    benefit: str
    command: str


@dataclass(frozen=True)
class Advice(KeepsLanguage):
    """The `recommendations`, best first, and all the `evidence`, measured on `n_sampled` rows."""

    recommendations: tuple[Recommendation, ...]
    evidence: tuple[MethodTrial, ...]
    n_sampled: int

    @property
    def method(self) -> str:
        """The first recommendation's."""
        return self.recommendations[0].method

    @property
    def command(self) -> str:
        """What to run next: a command for a file, and a Python call for anything else."""
        return self.recommendations[0].command

    def to_dict(self) -> dict[str, Any]:
        """Describe the advice in plain values.

        Returns
        -------
        description : a dict that `json.dumps` takes
        """
        return {"method": self.method, "command": self.command, **asdict(self)}

    def __str__(self) -> str:
        lines = []
        for i, one in enumerate(self.recommendations):
            opening = (
                tr("Also consider {method}.", method=one.title)
                if i
                else tr("Use {method}.", method=one.title)
            )
            lines += [sentences(opening, one.evidence, one.benefit), f"  {one.command}"]
        return "\n".join(lines)

    __repr__ = __str__


@dataclass(frozen=True)
class Invocation:
    """How the table was read, so that the next command reads it in the same way."""

    paths: tuple[str, ...] = ()
    reading: ReadOptions = field(default_factory=ReadOptions)
    scale: bool = True
    target: str | None = None
    preprocess: tuple[str, ...] = ()

    def command(self, method: str, columns: tuple[str, ...] = ()) -> str:
        """The shell command, or without files the Python call, that follows a recommendation."""
        reading = replace(self.reading, columns=columns) if method == "select" else self.reading
        options = reading.given
        if method == "select" and self.paths and "," not in "".join(columns):
            options["columns"] = ",".join(columns)
        target = columns[0] if method == "lda" else self.target
        if target is not None and method == "stream":
            options["exclude"] = (*reading.exclude, target)
        elif target is not None:
            options["target"] = target
        if method == "cluster":
            options["cluster"] = True
        elif method not in ("pca", "stream", "select"):
            options = {"method": method, **options}
        if not self.scale and method not in _ALWAYS_SCALED:
            options["scale"] = False
        if self.preprocess and method != "select":
            options["preprocess"] = self.preprocess
        if method == "stream" and self.paths:
            return command_line(["fit"], self.paths, {"output": "model.npz", **options})
        return analyze_command(self.paths, options)


def analyze_command(paths: Sequence[str], options: dict[str, Any]) -> str:
    """The command that analyses these files, or without any the Python call."""
    if paths:
        return command_line(["analyze"], paths, options)
    arguments = ["data", *(f"{name}={value!r}" for name, value in options.items())]
    return f"el.analyze({', '.join(arguments)})"


def gather_advice(
    table: Table,
    invocation: Invocation,
    *,
    fit: Decomposition | None = None,
    far: OutlierSensitivity | None = None,
    target: Target | None = None,
    n_rows: int | None = None,
    tags: TagList | None = None,
) -> Advice:
    """Measure a table, or a sample of its `n_rows`.

    `fit` is its plain PCA, and `far` what outliers do to that, if those are known yet.
    """
    labels = [name for name in filled_categories(table) if target is None or name != target.name]
    evidence = [measure.categories(len(labels), len(table.columns))]
    most = min(SAMPLE_ROWS, max(_MIN_SAMPLE, _SAMPLE_CELLS // max(len(table.columns), 1)))
    chosen = sample_rows(table.n_rows, most)
    if table.columns:
        sample = table if is_sparse(table.values) else table.take(chosen)
        evidence += [measure.sparseness(sample), measure.missing_values(sample)]
        evidence.append(_size(n_rows or table.n_rows, table, bool(invocation.paths)))
    if len(table.columns) > 1 and not any(found.method == "svd" for found in evidence):
        sample, known = table.take(chosen), target and target.take(chosen)
        with naming(table.columns), suppress(ColumnError):  # nothing varies, so there is no shape
            fit = fit or fit_pca(table.values, "auto", scale=invocation.scale)
            evidence.append(measure.outliers(far or outlier_sensitivity(fit, table)))
            evidence += _geometry(
                sample, fit, _classes(sample, known, labels), tags, select=not target
            )
    trials = tuple(map(_trial, evidence))
    return Advice(_recommended(trials, invocation), trials, len(chosen))


def _size(n_rows: int, table: Table, from_file: bool) -> Indication:
    question = Statement("size")
    n_bytes = 12 * table.values.size if is_sparse(table.values) else 8 * n_rows * len(table.columns)
    if not from_file or fits_in_memory(2 * n_bytes):
        return Indication(question, [Statement("fits", n_bytes=n_bytes)])
    return Indication(question, [Statement("too large", n_bytes=n_bytes)], "stream")


def _geometry(
    sample: Table, fit: Decomposition, targets: list[Target], tags: TagList | None, *, select: bool
) -> list[Indication]:
    """Columns that explain most of the variance are no answer to a target, nor in a spectrum."""
    rows, names = dense(sample.values), sample.columns
    standard = fit.standardise(fit.impute(rows[~blank(rows)]))[:, ~fit.constant]
    found = [
        measure.curvature(standard),
        *(measure.separation(fit, rows, target, names) for target in targets),
    ]
    if select and spectral_axis(names, fit.loadings) is None:
        varying = [names[j] for j in np.flatnonzero(~fit.constant)]
        found.append(measure.selection(standard, fit.k, varying, table_tags(sample.schema, tags)))
    return found


def _classes(sample: Table, target: Target | None, labels: list[str]) -> list[Target]:
    """The target if it has classes; without one, the labels, if they are few enough to be it."""
    targets = [target] if target else []
    for name in labels if target is None and len(labels) <= _MAX_LABELS else ():
        try:
            targets.append(as_target(sample.column(name), name))
        except InputError:
            continue
    return [found for found in targets if found.classes and len(found.classes) <= _MAX_CLASSES]


def _trial(indication: Indication) -> MethodTrial:
    question = worded([indication.question], QUESTIONS)
    found, gist = worded(indication.found, ANSWERS), worded(indication.gist, ANSWERS)
    return MethodTrial(question, found, indication.method, indication.columns, gist)


def _recommended(
    trials: tuple[MethodTrial, ...], invocation: Invocation
) -> tuple[Recommendation, ...]:
    """Each method that a trial calls for, on the evidence of the first that does."""
    called = {t.method: (t.gist or t.found, t.columns) for t in reversed(trials) if t.method}
    if called.keys() <= {"select"}:
        called["pca"] = "", ()
    recommendations = []
    for method, (title, benefit) in REMEDIES.items():
        if method in called:
            evidence, columns = called[method]
            command = invocation.command(method, columns)
            recommendations.append(
                Recommendation(method, tr(title), evidence, tr(benefit), command)
            )
    return tuple(recommendations)
