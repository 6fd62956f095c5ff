"""Read a small table or a covariance matrix, and work its PCA."""

from typing import Any

from eigenlens.analysis.worked import Worked, work_covariance, work_rows
from eigenlens.core.rules import Keep, checked_keep
from eigenlens.data.options import ReadOptions
from eigenlens.data.reading import load_table
from eigenlens.data.table import Table


def explain(
    source: Any, options: ReadOptions, keep: Keep, *, scale: bool, covariance: bool
) -> tuple[Worked, Table]:
    """The worked steps, and the table as it was read."""
    table = load_table(source, options, keep_constant=True)
    work = work_covariance if covariance else work_rows
    return work(table.values, table.columns, checked_keep(keep), scale=scale), table
