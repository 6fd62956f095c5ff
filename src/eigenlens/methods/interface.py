"""What `analyze` asks of a method, and what it gets back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

import numpy as np
import polars as pl

from eigenlens.core.blocks import Floats
from eigenlens.core.brief import brief
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.rank.relations import Relation
from eigenlens.core.rank.rules import NComponents
from eigenlens.core.rotation import NO_ROTATION
from eigenlens.diagnostics.checklist.result import Checklist
from eigenlens.diagnostics.choose_k.result import Choice
from eigenlens.diagnostics.sample import DiagnosticSample
from eigenlens.diagnostics.statement import Statement
from eigenlens.errors import InputError, listing
from eigenlens.io.options import ReadOptions
from eigenlens.io.stream import Progress, TableStream
from eigenlens.messages import tr
from eigenlens.methods.chain import Step
from eigenlens.persist.model import Model
from eigenlens.report.grid import percent
from eigenlens.report.part import Part
from eigenlens.report.plots.view import View
from eigenlens.report.wording import column_labels
from eigenlens.table.holdout import group_numbers
from eigenlens.table.table import Table
from eigenlens.table.tags import TagList, table_tags
from eigenlens.table.target import Target, as_target

Result = TypeVar("Result")
Result_co = TypeVar("Result_co", covariant=True)
ViewSpec = str | Sequence[object] | Mapping[str, object]


@dataclass(frozen=True, eq=False)
class Dataset:
    """An open table of any length, the files it came from and how they were read."""

    stream: TableStream
    paths: Sequence[str]
    reading: ReadOptions
    progress: Progress = None
    index: Any = None  # that of a pandas frame that the rows came from
    is_fold: bool = False
    """Whether these are the training rows of a fold, of which only the model is wanted."""


@dataclass(frozen=True, eq=False)
class MethodParams:
    """The arguments of `analyze` that methods read. The target is a column's name."""

    n_components: NComponents = None
    scale: bool = True
    max_components: int | None = None
    target: str | None = None
    metric: object = None
    group: str | None = None
    ordered: bool | None = None
    rotate: str | None = None
    extraction: str | None = None
    correlation: str | None = None
    rank: bool = False
    reverse: Sequence[str] = ()
    tags: TagList | None = None
    names: Mapping[str, str] = field(default_factory=dict)
    test: object = None
    views: ViewSpec | None = None
    kernel: str | None = None
    gamma: float | str | None = None
    alpha: float | None = None
    n_nonzero: int | None = None
    purpose: str | None = None

    @property
    def automatic(self) -> bool:
        """Whether k is to be the recommended one."""
        return self.n_components in (None, "auto")

    @property
    def asked_components(self) -> NComponents:
        """`n_components`, which is "auto" unless it was given."""
        return self.n_components or "auto"

    @property
    def rotation(self) -> str | None:
        """The rotation that was asked for, if any."""
        return None if self.rotate == NO_ROTATION else self.rotate

    @property
    def factor_options(self) -> dict[str, Any]:
        """How `analyze` has a factor analysis made."""
        return {
            "rotation": self.rotate or "varimax",
            "extraction": self.extraction or "ml",
            "correlation": self.correlation or "pearson",
        }

    def directions(self, columns: Sequence[str]) -> Floats:
        """For a ranking: -1 for each column of which less is better, and 1 for the others."""
        return np.where(np.isin(columns, self.reverse), -1.0, 1.0)

    def count(self, default: int) -> NComponents:
        """`n_components`, or else the method's default count, within `max_components`."""
        wanted = default if self.automatic else self.n_components
        if isinstance(wanted, int) and self.max_components:
            return min(wanted, self.max_components)
        return wanted

    def component_names(self, labels: Sequence[str]) -> dict[str, str]:
        """The user's names for components, which must be among those that the model has."""
        if unknown := [label for label in self.names if label not in labels]:
            raise InputError(
                tr(
                    "there is no {unknown} to name; the model has {labels}",
                    unknown=unknown[0],
                    labels=listing(labels),
                )
            )
        return {label: str(name) for label, name in self.names.items()}

    def target_of(self, table: Table) -> Target | None:
        """The target's values in these rows."""
        if self.target is None:
            return None
        return as_target(table.column(self.target), self.target, self.metric)

    def held_out(self, target: Target, table: Table) -> Target:
        """The target of these rows, with the user's word on how they are held out."""
        groups = None if self.group is None else group_numbers(table.column(self.group))
        return replace(target, groups=groups, ordered=self.ordered)

    def labels(self, table: Table, columns: Sequence[str] | None = None) -> list[str]:
        """What to call these columns, or else the table's variables: by their descriptions."""
        return column_labels(columns or table.columns, table_tags(table.schema, self.tags))


@brief
@dataclass(frozen=True, eq=False)
class Loadings:
    """Components by `variables`. Those at the positions `redundant` only mirror another one."""

    values: Floats
    variables: Sequence[str]
    redundant: Sequence[int] = ()

    @property
    def distinct(self) -> "Loadings":
        """Without the redundant variables."""
        kept = np.delete(np.arange(len(self.variables)), list(self.redundant)).tolist()
        return Loadings(self.values[:, kept], [self.variables[j] for j in kept])


@brief
@dataclass(frozen=True, eq=False)
class Embedding(Generic[Result_co]):
    """A fitted method, in the terms that all methods share. `result` is what is its own.

    Attributes
    ----------
    model : what scores new rows; None for a method that cannot place them
    scores, names : the analysed rows' coordinates, and what each is called: PC1, PC2, ...
    columns : the table's columns that took part
    shares : each kept component's share of the whole, where the method has one
    spectrum : the same for further components too, where they are known
    meanings : what each component stands for, where that is known
    steps : what gives the columns that scores.csv holds besides the scores
    best_label : the label that the first components show best
    target : the name of the target's column
    notes : what was decided while fitting
    choice, checklist : the recommended k, and the checks
    grounds : why the method's own rule gives this k; none if that is PCA's rule
    rule_counts : the k by each rule, of a method that has rules of its own
    relations : the totals and copies that such a method found among the numeric columns
    tables : further files to write, by name
    """

    result: Result_co
    model: Model | None
    scores: Floats
    names: Sequence[str]
    columns: tuple[str, ...]
    shares: Floats | None = None
    spectrum: Floats | None = None
    loadings: Loadings | None = None
    meanings: Sequence[str] = ()
    steps: tuple[Step, ...] = ()
    best_label: str | None = None
    target: str | None = None
    notes: tuple[str, ...] = ()
    choice: Choice | None = None
    checklist: Checklist | None = None
    grounds: Sequence[Statement] = ()
    rule_counts: Mapping[str, int] = field(default_factory=dict)
    relations: tuple[Relation, ...] = ()
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)

    @property
    def plain_pca(self) -> Decomposition | None:
        """The fit, if the method is plain PCA."""
        fitted = self.model.fitted if self.model else None
        return fitted if isinstance(fitted, Decomposition) else None

    @property
    def axis_labels(self) -> list[str]:
        """Each component's name, with its meaning and its share where those are known."""
        labels = list(self.names)
        for i, meaning in enumerate(self.meanings):
            labels[i] += f": {meaning}" if meaning else ""
        if self.shares is None:
            return labels
        return [
            f"{label} ({percent(share)})" for label, share in zip(labels, self.shares, strict=True)
        ]


@dataclass(frozen=True, eq=False)
class Method(Generic[Result]):
    """An entry of the registry.

    Attributes
    ----------
    title : its name for people, translated where it is shown
    fit : gives the embedding, and the rows whose scores that holds
    report : presents the embedding
    options : the keywords of `analyze` that it takes, of those that not every method does
    scales : whether it standardises; None where the user decides
    added_columns : those of its extra columns by which scores can be coloured
    needs_numbers : False where a table of nothing but categories will do
    """

    title: str
    fit: Callable[[Dataset, MethodParams], tuple[Embedding[Result], DiagnosticSample]]
    report: Callable[[Embedding[Result], View], Part]
    options: tuple[str, ...] = ()
    scales: bool | None = None
    added_columns: tuple[str, ...] = ()
    needs_numbers: bool = True
