"""The advice's questions, answers and remedies."""

from eigenlens.diagnostics.outliers.report import INFLUENCES
from eigenlens.diagnostics.statement import Templates
from eigenlens.messages import marked, tr, trn
from eigenlens.report.grid import counted

QUESTIONS: Templates = {
    "sparse": marked("Is it sparse?"),
    "categories": marked("Is it mostly categories?"),
    "missing": marked("Has it many missing values?"),
    "size": marked("Is it larger than memory?"),
    "outliers": marked("Do outliers turn the axes?"),
    "curved": marked("Is the structure curved?"),
    "classes": marked("Do the components part the classes of {target}?"),
    "selection": marked("Would a few columns do as well?"),
}

ANSWERS: Templates = {
    "no zeros": marked("No cell is zero."),
    "some zeros": marked("{share} of the cells are zero."),
    "sparse": marked(
        "{share} of the cells are zero, as with word counts; standardising would blow up the "
        "rarest columns."
    ),
    "no categories": marked("No."),
    "categories": lambda n, n_numeric: trn(
        "Plain PCA leaves out {n:,} categorical column and uses {numeric_columns}.",
        "Plain PCA leaves out {n:,} categorical columns and uses {numeric_columns}.",
        n,
        numeric_columns=counted(n_numeric, "numeric column"),
    ),
    "complete": marked("No cell is missing."),
    "missing": marked("{share} of the cells are missing."),
    "fits": lambda n_bytes: tr("No: its numbers take {size}.", size=_size(n_bytes)),
    "too large": lambda n_bytes: tr(
        "Its numbers take {size}, over half of the free memory.", size=_size(n_bytes)
    ),
    "too small": marked("The table is too small to tell."),
    "no outliers": marked("No row lies far from the rest."),
    **INFLUENCES,
    "axes hold": marked("The leading axes hardly depend on the rows furthest out."),
    "few distinct": marked("Under {min_rows} distinct rows are too few to tell."),
    "dimension": marked(
        "The intrinsic dimension is about {dimension:.1f}, and a projection on {components} keeps "
        "{share} of each row's {n_neighbours} nearest neighbours."
    ),
    "spiky": marked("What it leaves is spikes, and no bend."),
    "flat dimension": marked("A flat cloud of the same spread would measure {dimension:.1f}."),
    "kernel": marked("Kernel PCA keeps {share}."),
    "curved": marked(
        "The rows lie on a curved shape, so a projection on {components} loses {share} of their "
        "nearest neighbours."
    ),
    "classes parted": marked(
        "The kept components explain {kept_share} of the difference, and no discarded direction "
        "comes close."
    ),
    "classes missed": marked(
        "The kept components explain {kept_share} of the difference; the discarded {component}, "
        "with {variance_share} of the variance, explains {target_share}."
    ),
    "not selected": marked(
        "Not tried: {n_columns:,} columns need {components}, too many for a short list."
    ),
    "selected": lambda n, **fields: trn(
        "{columns} alone explains {share} of the variance, against {pca_share} for {components}.",
        "{columns} alone explain {share} of the variance, against {pca_share} for {components}.",
        n,
        **fields,
    ),
}

REMEDIES = {
    "mixed": (
        marked("FAMD, the mixed method"),
        marked("It gives every column, number or category, the same say."),
    ),
    "svd": (marked("truncated SVD"), marked("It neither centres nor scales, so zeros stay zeros.")),
    "lda": (
        marked("LDA"),
        marked("It seeks the directions that part the classes, whatever their variance."),
    ),
    "cluster": (marked("clustering"), marked("It keeps the group, and says what sets it apart.")),
    "robust": (marked("robust PCA"), marked("It fits the regular rows and names the others.")),
    "kernel": (marked("kernel PCA"), marked("It is non-linear, and can still score new rows.")),
    "tsne": (
        marked("a non-linear map, t-SNE or UMAP"),
        marked("These keep neighbours together, for looking at; t-SNE cannot place new rows."),
    ),
    "probabilistic": (
        marked("probabilistic PCA"),
        marked(
            "Plain PCA fits the observed cells too; this adds how uncertain each row's scores are."
        ),
    ),
    "stream": (
        marked("plain PCA, streamed"),
        marked("It reads the file in bounded memory, with the same result."),
    ),
    "pca": (marked("plain PCA"), marked("No measurement speaks against it.")),
    "select": (
        marked("feature selection"),
        marked("The columns keep their meaning, and fewer need measuring."),
    ),
}
"""Each method's name and benefit, in order of precedence."""


def _size(n_bytes: int) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e8 else f"{max(n_bytes / 1e6, 0.1):.1f} MB"
