"""t-SNE and UMAP in `analyze`."""

from functools import partial
from typing import Literal

from eigenlens.diagnostics.statement import Statement
from eigenlens.messages import marked
from eigenlens.methods.in_memory import in_memory
from eigenlens.methods.interface import Embedding, Method, MethodParams
from eigenlens.methods.neighbour_map.fit import NeighbourMap, map_neighbours
from eigenlens.methods.neighbour_map.report import describe
from eigenlens.methods.report import standard_report
from eigenlens.table.table import Table


def _method(name: Literal["tsne", "umap"], title: str) -> Method[NeighbourMap]:
    def fit(table: Table, params: MethodParams) -> Embedding[NeighbourMap]:
        found = map_neighbours(name, table.values, params.count(2), scale=params.scale)
        names = [f"{name.upper()}{i + 1}" for i in range(found.points.shape[1])]
        return Embedding(
            found, None, found.points, names, table.columns, grounds=[Statement("map")]
        )

    return Method(title, in_memory(fit, sparse=True), standard_report(partial(describe, name)))


TSNE = _method("tsne", marked("t-SNE map"))
UMAP = _method("umap", marked("UMAP map"))
