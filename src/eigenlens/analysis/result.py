"""The result of `analyze`, which presents itself as text, JSON, pictures, a page and files."""

import html
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from eigenlens.analysis.transform import scores_frame
from eigenlens.errors import InputError
from eigenlens.io.atomic import PathLike, replacing, replacing_all
from eigenlens.io.stream import Progress, TableStream
from eigenlens.io.write import beside, write_frame
from eigenlens.messages import tr
from eigenlens.methods.pca.report.study import Study
from eigenlens.persist.file import dump_model
from eigenlens.persist.model import Model
from eigenlens.report import terminal
from eigenlens.report.origin import Origin
from eigenlens.report.page import Finding, Page
from eigenlens.report.part import Embedding, Part
from eigenlens.report.plots.view import View
from eigenlens.table.table import Table

if TYPE_CHECKING:
    from eigenlens.diagnostics.checklist.result import Checklist
    from eigenlens.diagnostics.choose_k.rules import Choice
    from eigenlens.diagnostics.interpret.interpretation import Interpretation
    from eigenlens.report.plots.accessor import Plots

OUTPUTS = ("report.html", "scores.csv", "loadings.csv", "model.npz")
_ROWS_A_WRITE = 50_000
_BULLETS = {"plain": "- ", "good": "- ", "warn": "! ", "bad": "! "}


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """What `analyze` found. `analysis["advice"]`, `["cluster"]` and `["predictor"]` are those
    steps' own results.

    `stream` is set where `view` holds only a sample, and `inputs` are never written over.
    """

    origin: Origin
    view: View
    embedding: Embedding
    parts: Sequence[Part]
    stream: TableStream | None
    inputs: Sequence[PathLike]

    def __getitem__(self, name: str) -> Any:
        results = {part.name: part.result for part in self.parts}
        if name not in results:
            raise KeyError(f"this analysis has no {name!r}; it has {', '.join(results)}")
        return results[name]

    def __repr__(self) -> str:
        return self.summary()

    @property
    def n_components(self) -> int:
        return len(self.embedding.names)

    @property
    def findings(self) -> list[Finding]:
        """The conclusions, as they head the report."""
        return [finding for part in self.parts for finding in part.findings]

    @property
    def notes(self) -> tuple[str, ...]:
        """What was decided about the data, and any sampling."""
        return self.origin.notes

    @property
    def choice(self) -> "Choice":
        """Every rule for k, and the recommendation."""
        return self._study.choice

    @property
    def interpretation(self) -> "Interpretation":
        """Loadings, cos², contributions, unusual rows, errors, KMO and bootstrap intervals."""
        return self._study.interpretation

    @property
    def checklist(self) -> "Checklist":
        """The deployment checklist."""
        return self._study.checklist

    @cached_property
    def scores(self) -> pl.DataFrame:
        """Every row's identifiers, times and labels, then its scores: scores.csv."""
        return pl.concat(self._score_frames(), how="vertical_relaxed")

    @cached_property
    def loadings(self) -> pl.DataFrame:
        """A row for each column, with its loading on each component: loadings.csv."""
        found = self.embedding
        if found.loadings is None:
            raise InputError(tr("{title} has no loadings", title=found.title))
        names = pl.DataFrame({"column": list(found.variables)})
        frame = beside(names, found.loadings.T, found.names)
        study = found.part.result
        if isinstance(study, Study) and (rotated := study.interpretation.rotated):
            frame = beside(
                frame, rotated.rotation.loadings.T, [c.label for c in rotated.components]
            )
        return frame

    @cached_property
    def plot(self) -> "Plots":
        """The pictures: `plot.scree()`, `plot.scores(color="grade")` and the rest."""
        from eigenlens.report.plots.accessor import Plots

        study = self.embedding.part.result
        return Plots(self.view, study if isinstance(study, Study) else self.embedding)

    def summary(self) -> str:
        """The findings and the main numbers, as the command prints them."""
        findings = [terminal.paragraph(str(found), _BULLETS[found.tone]) for found in self.findings]
        texts = [self.origin.text(), "\n".join(findings), *(part.text for part in self.parts)]
        return "\n\n".join(filter(None, texts))

    def to_dict(self) -> dict[str, Any]:
        """The result as `--json` prints it."""
        origin = self.origin
        values = {
            "rows": origin.n_rows,
            "columns": {"used": list(origin.columns), "set_aside": origin.set_aside},
            "missing_cells": origin.missing_cells,
            "scaled": origin.scaled,
            "n_components": self.n_components,
            "explained_variance_ratio": None,
            "reconstruction_error": None,
            "notes": list(self.notes),
            "findings": [str(finding) for finding in self.findings],
        }
        return values | {key: value for part in self.parts for key, value in part.json.items()}

    def to_html(self, path: PathLike | None = None) -> str | None:
        """Write the report, one offline file, to `path`; without a path, return its text."""
        if path is None:
            return self._page
        with replacing(path, self.inputs) as draft:
            draft.write_bytes(self._page.encode(errors="replace"))
        return None

    def to_model(self) -> Model:
        """The fitted chain, which `save` writes and `load` opens as the method's estimator."""
        if self.embedding.model is None:
            raise InputError(
                tr("{title} cannot place new rows, so it has no model", title=self.embedding.title)
            )
        return self.embedding.model

    def write(self, folder: PathLike, progress: Progress = None) -> list[Path]:
        """Write the report, scores, loadings and model in a folder: all of them, or none."""
        found = self.embedding
        made = (True, True, found.loadings is not None, found.model is not None)
        paths = [Path(folder, name) for name, exists in zip(OUTPUTS, made, strict=True) if exists]
        for path in (Path(folder, name) for name in OUTPUTS):
            if path not in paths and path.exists():
                raise InputError(
                    tr(
                        "{path} is from another analysis, and {title} has none to put in its "
                        "place; remove it, or give another folder with -o",
                        path=path,
                        title=found.title,
                    )
                )
        with replacing_all(paths, self.inputs) as drafts:
            report, scores, *rest = drafts
            write_frame(self._score_frames(progress), scores)
            report.write_bytes(self._page.encode(errors="replace"))
            if found.loadings is not None:
                write_frame(self.loadings, rest[0])
            if found.model is not None:
                with rest[-1].open("wb") as file:
                    dump_model(found.model, file)
        return paths

    def _repr_html_(self) -> str:
        """A frame keeps the report's styles and the notebook's apart."""
        return (
            '<iframe title="eigenlens report" sandbox="allow-scripts" style="width:100%;'
            f'height:720px;border:1px solid #dde1e6" srcdoc="{html.escape(self._page)}"></iframe>'
        )

    @property
    def _study(self) -> Study:
        if not isinstance(study := self.embedding.part.result, Study):
            raise InputError(
                tr("that is for PCA, and the method is {title}", title=self.embedding.title)
            )
        return study

    @cached_property
    def _page(self) -> str:
        sections = [section for part in self.parts for section in part.sections()]
        cover = self.embedding.part.cover
        return Page(
            title=self.origin.name,
            subtitle=self.origin.line,
            facts=[fact for part in self.parts for fact in part.facts],
            findings=self.findings,
            sections=[*sections, self.origin.section()],
            kind=self.embedding.title,
            cover=cover() if cover else None,
        ).html()

    def _score_frames(self, progress: Progress = None) -> Iterator[pl.DataFrame]:
        score = self.embedding.score
        if self.stream is None or score is None:
            yield from self._frame(self.view.table, self.view.scores).iter_slices(_ROWS_A_WRITE)
            return
        for batch in self.stream.batches(progress):
            yield self._frame(batch, score(batch))

    def _frame(self, table: Table, scores: Any) -> pl.DataFrame:
        frame = scores_frame(table, scores, self.embedding.names)
        for part in self.parts:
            for name, values in (part.columns(table, scores) if part.columns else {}).items():
                frame = beside(frame, values[:, None], [name])
        return frame
