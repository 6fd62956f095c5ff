"""The result of `analyze`: typed results, which it offers as tables, pictures, text and files."""

import html
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from eigenlens.analysis.frames import AnalysisFrames
from eigenlens.analysis.outputs import WORKBOOK, output_paths
from eigenlens.analysis.report import report_page, report_parts, summary_json, summary_text
from eigenlens.analysis.settings import AnalysisSettings
from eigenlens.analysis.tables.result import USUAL_CUTOFF, StandardTables
from eigenlens.analysis.tables.workbook import write_workbook
from eigenlens.core.blocks import Floats
from eigenlens.diagnostics.advice.recommend import Advice
from eigenlens.diagnostics.sample import DiagnosticSample
from eigenlens.errors import InputError
from eigenlens.io.atomic import PathLike, replacing, replacing_all
from eigenlens.io.read import input_paths, read_options
from eigenlens.io.stream import Progress
from eigenlens.io.write import beside, write_frame
from eigenlens.messages import tr
from eigenlens.methods.apply import chain_frame, scored_batches, scores_frame, transform_table
from eigenlens.methods.chain import Columns, Step, step_columns
from eigenlens.methods.interface import Dataset, Embedding
from eigenlens.methods.pca.report.study import Study
from eigenlens.persist.codec import is_storable
from eigenlens.persist.file import dump_model
from eigenlens.persist.model import Model
from eigenlens.preprocess.tables import raw_stream, treatments_of
from eigenlens.report.language import KeepsLanguage
from eigenlens.report.origin import Origin
from eigenlens.report.page import Finding
from eigenlens.report.part import Part
from eigenlens.report.plots.view import View
from eigenlens.report.wording import without_values
from eigenlens.table.table import Table
from eigenlens.tasks.rank.result import Ranking

if TYPE_CHECKING:
    from eigenlens.diagnostics.checklist.result import Checklist
    from eigenlens.diagnostics.choose_k.result import Choice
    from eigenlens.diagnostics.interpret.interpretation import Interpretation
    from eigenlens.methods.plots import Plots
    from eigenlens.tasks.cluster.result import Clustering
    from eigenlens.tasks.predict.result import Predictor

_ROWS_A_WRITE = 50_000


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(KeepsLanguage):
    """What `analyze` found.

    Attributes
    ----------
    settings, data, origin : what was asked, the open table, and what that was like
    rows : the rows that were looked at closely: all of them, or a sample and the outliers
    embedding : the fitted method; its own result is also `analysis["pca"]`, `["robust"]`, ...
    clustering, predictor : None unless asked for; also `analysis["cluster"]` and `["predictor"]`
    ranking : None unless asked for; also `analysis["ranking"]`
    advice : which method suits the table; also `analysis["advice"]`
    """

    settings: AnalysisSettings
    data: Dataset
    origin: Origin
    rows: DiagnosticSample
    embedding: Embedding[object]
    clustering: "Clustering | None"
    predictor: "Predictor | None"
    ranking: Ranking | None
    advice: Advice

    @property
    def frames(self) -> AnalysisFrames:
        """The tables as pandas frames."""
        return AnalysisFrames(self)

    def __getitem__(self, name: str) -> Any:
        steps = {
            self.settings.method_name: self.embedding.result,
            "cluster": self.clustering,
            "predictor": self.predictor,
            "ranking": self.ranking,
            "advice": self.advice,
        }
        results = {step: result for step, result in steps.items() if result is not None}
        if name not in results:
            raise KeyError(
                tr(
                    "this analysis has no {name!r}; it has {steps}",
                    name=name,
                    steps=", ".join(results),
                )
            )
        return results[name]

    def __str__(self) -> str:
        return self.summary()

    def __repr__(self) -> str:
        return f"<Analysis: {self.findings[0].headline} See summary(), frames and plot.>"

    @property
    def n_components(self) -> int:
        """How many components were kept."""
        return len(self.embedding.names)

    @cached_property
    def labels(self) -> list[str]:
        """What each variable is called in the report: by its description, if it has one."""
        return self.settings.params.labels(self.rows.with_outliers)

    @property
    def steps(self) -> tuple[Step, ...]:
        """What gives the columns of scores.csv that follow the scores, in their order."""
        steps = list(self.embedding.steps)
        if self.clustering is not None:
            steps.append(self.clustering.grouping)
        if self.predictor is not None:
            steps.append(self.predictor.prediction)
        if self.ranking is not None:
            steps.append(self.ranking.step)
        return tuple(steps)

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
        if self.embedding.choice is None:
            raise InputError(
                tr("{method} has no number of components to choose", method=self._title)
            )
        return self.embedding.choice

    @property
    def interpretation(self) -> "Interpretation":
        """Loadings, cos², contributions, unusual rows, errors, KMO and bootstrap intervals."""
        return self._study.interpretation

    @property
    def checklist(self) -> "Checklist":
        """The deployment checklist."""
        if self.embedding.checklist is None:
            raise InputError(tr("{method} has no model to check", method=self._title))
        return self.embedding.checklist

    @cached_property
    def scores(self) -> pl.DataFrame:
        """Every row's identifiers, times and labels, then its scores: scores.csv."""
        return pl.concat(self._score_frames(), how="vertical_relaxed")

    @cached_property
    def loadings(self) -> pl.DataFrame:
        """A row for each column, with its loading on each component: loadings.csv."""
        loadings, result = self.embedding.loadings, self.embedding.result
        if loadings is None:
            raise InputError(tr("{method} has no loadings", method=self._title))
        names = pl.DataFrame({"column": list(loadings.variables)})
        frame = beside(names, loadings.values.T, self.embedding.names)
        if isinstance(result, Study) and (rotated := result.interpretation.rotated):
            labels = [component.label for component in rotated.components]
            frame = beside(frame, rotated.rotation.loadings.T, labels)
        if isinstance(result, Study) and result.labels != list(loadings.variables):
            frame = frame.with_columns(description=pl.Series(result.labels))
        return frame

    @cached_property
    def tables(self) -> StandardTables:
        """The numbers of the workbook: descriptives, correlations, coefficients and scales."""
        cutoff = USUAL_CUTOFF if self.settings.cutoff is None else self.settings.cutoff
        return StandardTables(self.data, self.rows, self.embedding, self.settings.params, cutoff)

    @cached_property
    def plot(self) -> "Plots":
        """The pictures: `plot.scree()`, `plot.scores(color="grade")` and the rest."""
        from eigenlens.methods.plots import Plots

        result = self.embedding.result
        return Plots(self.view, result if isinstance(result, Study) else self.embedding)

    @cached_property
    def parts(self) -> list[Part]:
        """What each step adds to the report."""
        return report_parts(self)

    @cached_property
    def view(self) -> View:
        """The rows to draw, coloured as asked, or else by clusters, the target, a label or time."""
        table, embedding = self.rows.with_outliers, self.embedding
        steps = [step for step in self.steps if not hasattr(step, "lags")]  # a sample has no past
        extra = self._step_columns(steps, table, embedding.scores)
        clusters = None if self.clustering is None else pl.Series("cluster", extra["cluster"])
        times = table.schema.names("time") if table.times is not None else ()
        choices = [
            self.settings.color,
            clusters,
            self.settings.params.target,
            embedding.best_label,
            *times,
        ]
        colour = next((choice for choice in choices if choice is not None), None)
        return View(
            table, self.origin.n_rows, embedding.scores, embedding.axis_labels, extra, colour
        )

    def transform(self, data: Any, **reading: Any) -> pl.DataFrame:
        """Put new rows, from a file, frame or array, through everything that was fitted.

        Returns
        -------
        The columns of `scores`, for those rows.
        """
        return transform_table(self._chain(), data, read_options(**reading))

    def summary(self) -> str:
        """The findings and the main numbers.

        Returns
        -------
        The text that the command prints.
        """
        return summary_text(self)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values.

        Returns
        -------
        What `--json` prints.
        """
        return summary_json(self)

    def to_html(self, path: PathLike | None = None, *, values: bool = True) -> str | None:
        """Write the report, one offline file, to `path`.

        Without `values` it has no explorer, and quotes no cell of the table.

        Returns
        -------
        The report's text if there is no path, and else None.
        """
        page = self._page if values else self._page_without_values
        if path is None:
            return page
        with replacing(path, self._inputs) as draft:
            draft.write_bytes(page.encode(errors="replace"))
        return None

    def to_excel(self, path: PathLike) -> None:
        """Write the standard tables, the scores, and any clusters or ranking as a workbook."""
        with replacing(path, self._inputs) as draft:
            write_workbook(self, self._score_frames(), draft)

    def to_model(self) -> Model:
        """The fitted chain.

        Returns
        -------
        What `save` writes, and `load` opens as the method's estimator. It lacks a predictor of
        your own that plain arrays cannot stand for.
        """
        return replace(self._chain(), steps=tuple(filter(is_storable, self.steps)))

    def write(
        self,
        folder: PathLike,
        progress: Progress = None,
        *,
        xlsx: bool = False,
        values: bool = True,
    ) -> list[Path]:
        """Write the report, scores, loadings and model in a folder: all of them, or none.

        With `xlsx`, or with a ranking, results.xlsx is among them. `values` is as for `to_html`.

        Returns
        -------
        The files' paths, the report's first.
        """
        workbook = xlsx or self.ranking is not None
        paths = output_paths(self.embedding, self._title, folder, workbook=workbook)
        with replacing_all(paths, self._inputs) as drafts:
            draft = dict(zip((path.name for path in paths), drafts, strict=True))
            write_frame(self._score_frames(progress), draft["scores.csv"])
            page = self._page if values else self._page_without_values
            draft["report.html"].write_bytes(page.encode(errors="replace"))
            if "loadings.csv" in draft:
                write_frame(self.loadings, draft["loadings.csv"])
            if WORKBOOK in draft:
                write_workbook(self, self._score_frames(progress), draft[WORKBOOK])
            for name, frame in self.embedding.tables.items():
                write_frame(frame, draft[name])
            if "model.npz" in draft:
                with draft["model.npz"].open("wb") as file:
                    dump_model(self.to_model(), file)
        return paths

    def _repr_html_(self) -> str:
        """A frame keeps the report's styles and the notebook's apart."""
        return (
            '<iframe title="eigenlens report" sandbox="allow-scripts" style="width:100%;'
            f'height:720px;border:1px solid #dde1e6" srcdoc="{html.escape(self._page)}"></iframe>'
        )

    @property
    def _title(self) -> str:
        return tr(self.settings.method.title)

    @property
    def _study(self) -> Study:
        if not isinstance(self.embedding.result, Study):
            raise InputError(tr("that is for PCA, and the method is {method}", method=self._title))
        return self.embedding.result

    @cached_property
    def _page(self) -> str:
        return report_page(self).html()

    @property
    def _page_without_values(self) -> str:
        with without_values():
            return report_page(self).html()

    @property
    def _inputs(self) -> Sequence[PathLike]:
        """The files that were read, which are never written over."""
        params = self.settings.params
        return [*self.data.paths, *input_paths(params.tags), *input_paths(params.test)]

    def _chain(self) -> Model:
        if self.embedding.model is None:
            raise InputError(
                tr("{method} cannot place new rows, so it has no model", method=self._title)
            )
        treatments = treatments_of(self.data.stream)
        return replace(self.embedding.model, preprocessing=treatments, steps=self.steps)

    def _score_frames(self, progress: Progress = None) -> Iterator[pl.DataFrame]:
        if self.rows.sampled and self.embedding.model is not None:
            model = self._chain()
            for rows in scored_batches(model, raw_stream(self.data.stream), progress):
                yield chain_frame(model, rows)
        else:
            table, scores = self.rows.with_outliers, self.embedding.scores
            columns = self._step_columns(self.steps, table, scores)
            if self.rows.sampled:
                columns = {"row": table.row_numbers, **columns}
            frame = scores_frame(table, scores, self.embedding.names, columns)
            yield from frame.iter_slices(_ROWS_A_WRITE)

    def _step_columns(self, steps: Sequence[Step], table: Table, scores: Floats) -> Columns:
        model = self.embedding.model
        return step_columns(steps, model and model.fitted, table, scores)
