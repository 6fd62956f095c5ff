"""The result of `analyze`: typed results, which it offers as tables, pictures, text and files."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from eigenlens.analysis.frames import AnalysisFrames
from eigenlens.analysis.outputs import loadings_frame, write_outputs
from eigenlens.analysis.report import report_page, report_parts, summary_json, summary_text
from eigenlens.analysis.scores import fitted_chain, rows_view, score_frames
from eigenlens.analysis.settings import AnalysisSettings
from eigenlens.analysis.tables.result import USUAL_CUTOFF, StandardTables
from eigenlens.analysis.tables.workbook import write_workbook
from eigenlens.diagnostics.advice.recommend import Advice
from eigenlens.diagnostics.sample import DiagnosticSample
from eigenlens.errors import InputError
from eigenlens.io.atomic import PathLike, replacing
from eigenlens.io.read import input_paths, read_options
from eigenlens.io.stream import Progress
from eigenlens.messages import tr
from eigenlens.methods.apply import transform_table
from eigenlens.methods.chain import Step
from eigenlens.methods.interface import Dataset, Embedding
from eigenlens.methods.pca.report.study import Study
from eigenlens.persist.codec import is_storable
from eigenlens.persist.model import Model
from eigenlens.report.language import KeepsLanguage
from eigenlens.report.origin import Origin
from eigenlens.report.page import Finding
from eigenlens.report.part import Part
from eigenlens.report.plots.view import View
from eigenlens.report.wording import without_values
from eigenlens.tasks.rank.result import Ranking

if TYPE_CHECKING:
    from eigenlens.diagnostics.checklist.result import Checklist
    from eigenlens.diagnostics.choose_k.result import Choice
    from eigenlens.diagnostics.interpret.interpretation import Interpretation
    from eigenlens.methods.plots import Plots
    from eigenlens.tasks.cluster.result import Clustering
    from eigenlens.tasks.predict.result import Predictor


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
        return pl.concat(score_frames(self), how="vertical_relaxed")

    @cached_property
    def loadings(self) -> pl.DataFrame:
        """A row for each column, with its loading on each component: loadings.csv."""
        return loadings_frame(self)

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
        return rows_view(self)

    def transform(self, data: Any, **reading: Any) -> pl.DataFrame:
        """Put new rows, from a file, frame or array, through everything that was fitted.

        Returns
        -------
        The columns of `scores`, for those rows.
        """
        return transform_table(fitted_chain(self), data, read_options(**reading))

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
        page = self._page_text(values=values)
        if path is None:
            return page
        with replacing(path, self._inputs) as draft:
            draft.write_bytes(page.encode(errors="replace"))
        return None

    def to_excel(self, path: PathLike) -> None:
        """Write the standard tables, the scores, and any clusters or ranking as a workbook."""
        with replacing(path, self._inputs) as draft:
            write_workbook(self, score_frames(self), draft)

    def to_model(self) -> Model:
        """The fitted chain.

        Returns
        -------
        What `save` writes, and `load` opens as the method's estimator. It lacks a predictor of
        your own that plain arrays cannot stand for.
        """
        return replace(fitted_chain(self), steps=tuple(filter(is_storable, self.steps)))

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
        page = partial(self._page_text, values=values)
        workbook = xlsx or self.ranking is not None
        return write_outputs(self, folder, page, self._inputs, progress, workbook=workbook)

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

    def _page_text(self, *, values: bool) -> str:
        if values:
            return self._page
        with without_values():
            return report_page(self).html()

    @property
    def _inputs(self) -> Sequence[PathLike]:
        """The files that were read, which are never written over."""
        params = self.settings.params
        return [*self.data.paths, *input_paths(params.tags), *input_paths(params.test)]
