"""What the checklist says to do about an item."""

from eigenlens.diagnostics.statement import Templates
from eigenlens.messages import marked, setting, tr
from eigenlens.report.wording import spoken

MAX_EXCLUDED = 5
"""More far rows than this are a tail, and others take their place."""

ACTIONS: Templates = {
    "use kernel": lambda: tr(
        "To score new rows, use kernel PCA ({setting}).", setting=setting("method", "kernel")
    ),
    "one unit": lambda: tr(
        "That suits counts in one unit. If the units differ, use PCA ({setting}).",
        setting=setting("method", "pca"),
    ),
    "use pca": lambda: tr(
        "If the aim is to predict, use PCA ({setting}).", setting=setting("method", "pca")
    ),
    "give test": lambda: tr(
        "The model had more rows, and may hold better; check it on new ones ({setting}).",
        setting=setting("test"),
    ),
    "fit on more": marked(
        "The model follows chance in its rows. Fit on more rows, or fewer columns."
    ),
    "cover conditions": marked(
        "Either the rows are too few, or something has changed. Fit on rows that cover every "
        "normal condition."
    ),
    "correct": lambda keys: tr(
        "If those rows are errors, correct them or leave them out ({exclude}).",
        exclude=setting("exclude_rows", ",".join(keys) if len(keys) <= MAX_EXCLUDED else None),
    ),
    "screen": marked(
        "The table's own rows hardly move that axis. Screen the rows for wild values before "
        "you fit again."
    ),
    "check sensor": marked(
        "Check the units and the sensor of {column}. If its level has really moved, or the model "
        "does not centre, fit a PCA on these rows."
    ),
    "standardise": lambda: tr(
        "Standardise (leave out {setting}), unless all columns share one unit and the quiet ones "
        "should count for little.",
        setting=setting("scale", False),
    ),
    "keep": lambda components, k: tr(
        "Keep {components} ({setting}).", components=components, setting=setting("n_components", k)
    ),
    "slightly better": marked("That would score a little better."),
    "few rows": marked("The cause is too few rows, not drift."),
    "too few rows": marked(
        "The cause is too few rows for so many columns and components. Fit on more rows, or "
        "fewer columns."
    ),
    "too few for k": marked(
        "These rows are described by {components}, but are too few to carry that over to new ones."
    ),
    "fewer hold": lambda components, k: tr(
        "To score new rows, keep {components} ({setting}), or fit on more rows or fewer columns.",
        components=components,
        setting=setting("n_components", k),
    ),
    "none hold": marked("Fewer components do not mend that; fit on more rows, or fewer columns."),
    "target needs": marked(
        "The target needs more than they bear, so fit on more rows, or fewer columns."
    ),
    "rare values": lambda column: tr(
        "The cause is rare values, most of all in {column}: too few rows show them. Fit on rows "
        "that hold more of them, or leave such columns out ({setting}).",
        column=spoken(column),
        setting=setting("exclude"),
    ),
    "general drift": marked(
        "The cause is drift, in many columns. Find what changed, and fit on rows that cover "
        "every normal condition."
    ),
    "drift": lambda column: tr(
        "The cause is drift, most of all in {column}. Find what changed, and fit on rows that "
        "cover every normal condition.",
        column=spoken(column),
    ),
    "keep fewer": marked("Keep the first {components}, as a component like that is usually noise."),
    "fewer columns": marked(
        "Choose the columns more narrowly, as a component like that is usually noise."
    ),
    "name it": lambda label: tr(
        "If you know what {label} means, name it (analyze with {setting}).",
        label=label,
        setting=setting("names"),
    ),
    "refit": marked(
        "Do not deploy this model. Fit it again from a file that does not change meanwhile."
    ),
    "exclude outliers": lambda keys: tr(
        "If those rows are errors, correct them or leave them out ({exclude}); if not, use the "
        "robust method (analyze with {robust}).",
        exclude=setting("exclude_rows", ",".join(keys)),
        robust=setting("method", "robust"),
    ),
    "use robust": lambda: tr(
        "Use the robust method (analyze with {setting}).", setting=setting("method", "robust")
    ),
    "split group": lambda where: tr(
        "If the group is another population, fit the other rows without it ({setting}).",
        setting=setting("where", where),
    ),
    "see group": marked("If the group is another population, fit it on its own."),
    "restore columns": marked(
        "Restore those readings, or fit a model of the columns that are left."
    ),
    "expect outliers": lambda: tr(
        "The table's own rows hardly move that axis. If wild rows may come, use the robust "
        "method (analyze with {setting}).",
        setting=setting("method", "robust"),
    ),
}
