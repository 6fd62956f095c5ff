"""Kernel PCA in `analyze`."""

from dataclasses import replace

from eigenlens.diagnostics.interpret.supplementary import label_columns
from eigenlens.diagnostics.statement import Statement
from eigenlens.messages import marked
from eigenlens.methods.in_memory import embed, in_memory, model_of
from eigenlens.methods.interface import Embedding, Method, MethodParams
from eigenlens.methods.kernel.fit import fit_kernel
from eigenlens.methods.kernel.kernels import Kernel
from eigenlens.methods.kernel.report import describe
from eigenlens.methods.kernel.result import KernelResult, compare_with_pca
from eigenlens.methods.report import standard_report
from eigenlens.table.table import Table


def _fit(table: Table, params: MethodParams) -> Embedding[KernelResult]:
    fit = fit_kernel(
        table.values,
        params.asked_components,
        kernel=Kernel(params.kernel or "rbf"),
        gamma=params.gamma,
        scale=params.scale,
        max_components=params.max_components,
        target=params.target_of(table) if params.gamma == "cv" else None,
    )
    model = model_of(
        "KernelPCA", fit, table, kernel=fit.kernel.name, gamma=fit.kernel.gamma, scale=params.scale
    )
    result = compare_with_pca(fit, table.values, label_columns(table))
    return replace(
        embed(result, model, table),
        shares=fit.ratios,
        spectrum=fit.spectrum,
        grounds=[Statement("bend" if fit.k > 2 else "early bend")],
    )


KERNEL = Method(
    marked("Kernel principal component analysis"),
    in_memory(_fit),
    standard_report(describe),
    options=("kernel", "gamma"),
)
