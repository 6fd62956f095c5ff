"""`advise`: which method suits a table."""

from typing import Any

from eigenlens.diagnostics.advice.recommend import Advice, Invocation, gather_advice
from eigenlens.diagnostics.sample import diagnostic_sample
from eigenlens.io.read import input_paths, open_table, read_options
from eigenlens.report.language import in_language
from eigenlens.table.target import split_target


@in_language
def advise(
    data: Any, target: Any = None, *, scale: bool = True, lang: str | None = None, **reading: Any
) -> Advice:
    """Say which method suits a table, on what evidence, and what to run next.

    Parameters
    ----------
    data : a file of any length, a frame, an array or a sparse matrix
    target : a column's name, or one value a row; never part of the PCA
    scale : whether the PCA that is judged standardises the columns
    lang : "en" or "zh", which the result keeps; by default `EIGENLENS_LANG`, else the system's
    reading : the options of `read_table`

    Returns
    -------
    advice : an `Advice`, with the recommended methods, best first, and their evidence

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> advise(load_iris().data)
    Use plain PCA. No measurement speaks against it.
      el.analyze(data)
    """
    options, name = read_options(**reading), target if isinstance(target, str) else None
    stream = open_table(data, options, labels=[name] if name else ())
    whole = stream.small or (target is not None and name is None)
    table = stream.read() if whole else diagnostic_sample(stream, None).sample
    table, wanted = split_target(table, target)
    invocation = Invocation(tuple(input_paths(data)), options, scale, name)
    return gather_advice(table, invocation, target=wanted, n_rows=None if whole else stream.n_rows)
