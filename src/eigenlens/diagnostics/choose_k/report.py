"""The sentences on the number of components: each rule's note, and the recommendation's reason."""

from collections.abc import Callable, Sequence

from eigenlens.diagnostics.statement import Statement, Templates, worded
from eigenlens.messages import marked, tr
from eigenlens.report.wording import components, sentences, series

_RULE_NAMES = {
    "mle": marked("Minka's rule"),
    "parallel": marked("parallel analysis"),
    "gavish-donoho": marked("the Gavish-Donoho threshold"),
    "cv": marked("cross-validation"),
    "loo": marked("cross-validation"),
}
_PURPOSES = {
    "exploring": marked("exploring"),
    "classification": marked("classification"),
    "regression": marked("regression"),
    "anomaly": marked("anomaly detection"),
}


def _for_purpose(template: str) -> Callable[..., str]:
    return lambda purpose, **fields: tr(template, purpose=tr(_PURPOSES[purpose]), **fields)


_NOTES: Templates = {
    "70%": marked("customary for exploring"),
    "80%": marked("customary for exploring"),
    "85%": marked("customary for regression and anomaly detection"),
    "90%": marked("customary for classification"),
    "95%": marked("a close reconstruction"),
    "elbow": marked("before the bend of the scree plot"),
    "kaiser": marked("more variance than an average column"),
    "mle": marked("Minka's most probable rank"),
    "parallel": marked("stands out from what independent columns would give"),
    "gavish-donoho": marked("above the optimal threshold for noise"),
    "holdout": marked("predicts held-out cells best"),
    "task": marked("near the best {metric}"),
    "budget": marked("the most that may be kept"),
    "beyond computed": marked("needs more than the {components} computed"),
    "no spectrum": marked("needs every eigenvalue, which is too costly here"),
    "too wide": marked("needs more rows than columns"),
    "untrusted": marked("not trusted with under two rows a column"),
    "refused": lambda error: str(error),
    "sampled": marked("on a sample of {n_rows:,} rows"),
    "blocks": marked("in blocks of time"),
}

_GROUNDS: Templates = {
    "budget": marked("That is the budget. Without it, keep {k}."),
    "task": marked(
        "That is the fewest within one standard error of the best cross-validated {metric} on "
        "{target} ({score:.3g}, against {best:.3g} at best)."
    ),
    "not learned": marked("No number of them clearly predicts {target}."),
    "only noise": marked("None stands out from noise, so PCA has little to summarise here."),
    "agreed": lambda rules: tr(
        "These rules agree that the rest is noise: {rules}.",
        rules=series(tr(_RULE_NAMES[rule]) for rule in rules),
    ),
    "rules differ": marked("The rules range from {low} to {high}."),
    "all computed": _for_purpose(
        marked(
            "That is all that were computed, and the {share} of the variance that is customary "
            "for {purpose} takes more."
        )
    ),
    "above custom": _for_purpose(
        marked(
            "No rule finds fewer above the noise, though {k} would hold the {share} of the "
            "variance that is customary for {purpose}."
        )
    ),
    "below custom": _for_purpose(
        marked(
            "No rule finds more above the noise, though it takes {k} to hold the {share} of the "
            "variance that is customary for {purpose}."
        )
    ),
    "custom": _for_purpose(
        marked(
            "That is the fewest to hold the {share} of the variance that is customary for "
            "{purpose}."
        )
    ),
}


def rule_note(remarks: Sequence[Statement]) -> str:
    """What a rule measures and how, or why it has no answer."""
    return tr(", ").join(worded([remark], _NOTES) for remark in remarks)


def explanation(grounds: Sequence[Statement]) -> str:
    """Why a number of components is recommended."""
    return worded(grounds, _GROUNDS)


def recommendation(k: int, grounds: Sequence[Statement]) -> str:
    """How many components to keep, and why."""
    return sentences(tr("Keep {components}.", components=components(k)), explanation(grounds))
