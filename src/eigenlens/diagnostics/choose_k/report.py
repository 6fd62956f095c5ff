"""The sentences on the number of components: each rule's note, and the recommendation's reason."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from eigenlens.core.rank.relations import Relation, worth_naming
from eigenlens.diagnostics.neighbourhoods import NEIGHBOURS, RecallCurve
from eigenlens.diagnostics.statement import Statement, Templates, worded
from eigenlens.errors import listing
from eigenlens.messages import marked, setting, tr, trn
from eigenlens.report.wording import components, percentage, sentences, series, spoken

if TYPE_CHECKING:
    from eigenlens.diagnostics.choose_k.result import Choice

_POOR_RECALL, _FINE_RECALL = 0.6, 0.9
_SEARCHED_COLUMNS = 64  # the shortest embeddings in common use
_RULE_NAMES = {
    "mle": marked("Minka's rule"),
    "parallel": marked("parallel analysis"),
    "gavish-donoho": marked("the Gavish-Donoho threshold"),
    "gcv": marked("generalised cross-validation"),
}
_PURPOSES = {
    "exploring": marked("exploring"),
    "classification": marked("classification"),
    "regression": marked("regression"),
    "anomaly": marked("anomaly detection"),
    "clustering": marked("clustering"),
    "search": marked("search"),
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
    "gcv": marked("predicts each cell best from the others in its row"),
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
    "linear": marked("The model tried was a linear one."),
    "only noise": marked("None stands out from noise, so PCA has little to summarise here."),
    "agreed": lambda rules: tr(
        "These rules agree that the rest cannot be told from noise: {rules}.",
        rules=series(tr(_RULE_NAMES[rule]) for rule in rules),
    ),
    "cliff": marked("Next to nothing of the variance is left after that."),
    "gap": marked("A wide gap in the scree plot follows them."),
    "few rows": marked(
        "Each holds more than an average column (Kaiser's rule); the rows are too few to test "
        "them against noise."
    ),
    "relations": lambda n, **_: trn(
        "The column that others determine had no say in that.",
        "The {n:,} columns that others determine had no say in that.",
        n,
    ),
    "clustering": marked("Clusters can part along weaker components too, so those are kept."),
    "search": marked("That keeps {share} of each row's nearest neighbours."),
    "regular rows": marked("That is what PCA's rules give for the regular rows."),
    "polychoric": marked("That is what PCA's rules give for the polychoric correlations."),
    "own rule": marked("That is what PCA's rules give, within what the method can determine."),
    "most allowed": marked("That is the most that may be kept."),
    "rank found": marked("That is the rank of what is left without the corrupted cells."),
    "bend": marked("The scree plot bends there."),
    "early bend": marked("The scree plot bends there or sooner, and a picture takes two."),
    "bend after first": marked("Leaving aside the first, the scree plot bends there."),
    "classes": marked("The classes differ along no more directions than that."),
    "real pairs": marked("That many pairs still correlate on held-out rows."),
    "no real pair": marked("On held-out rows, no pair correlates more than chance allows."),
    "map": marked("A map is for looking at, and two dimensions fit on a page."),
    "two to draw": marked("One would predict the target as well, and a second is kept to draw."),
    "shuffled": marked("No more stand out from what shuffled columns give."),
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


_RELATIONS = {
    "copy": marked("{column} repeats {others}."),
    "sum": marked("{column} is the sum of {others}."),
    "mean": marked("{column} is the mean of {others}."),
    "constant sum": marked("{others} add up to about {total:.3g} in every row."),
    "formula": marked("{column} is a weighted sum of {others}, or very nearly."),
}
_MAX_NAMED = 6


def relation_sentences(relations: Sequence[Relation], labels: Sequence[str]) -> list[str]:
    """The relations that are worth naming, in words."""
    told = []
    for relation in worth_naming(relations):
        own = [relation.column] * (relation.kind == "constant sum")
        names = [spoken(labels[j]) for j in sorted([*relation.others, *own])]
        others = series(names) if len(names) <= _MAX_NAMED else listing(names, 3)
        column, template = spoken(labels[relation.column]), _RELATIONS[relation.kind]
        told.append(tr(template, column=column, others=others, total=relation.total))
    return told


def rule_note(remarks: Sequence[Statement]) -> str:
    """What a rule measures and how, or why it has no answer."""
    return tr(", ").join(worded([remark], _NOTES) for remark in remarks)


def explanation(grounds: Sequence[Statement]) -> str:
    """Why a number of components is recommended."""
    return worded(grounds, _GROUNDS)


def recommendation(k: int, grounds: Sequence[Statement]) -> str:
    """How many components to keep, and why."""
    return sentences(tr("Keep {components}.", components=components(k)), explanation(grounds))


def against_recommended(choice: "Choice", kept: int) -> str:
    """How the k that was `kept` stands to the recommended one."""
    if choice.only_noise:
        return explanation(choice.grounds)
    if choice.k == kept:
        return tr("That is the recommended number.")
    how = setting("n_components", "auto")
    if choice.k > len(choice.ratios):
        return tr("The recommended number is {k} ({setting}).", k=choice.k, setting=how)
    return tr(
        "The recommended number is {k}, holding {share} ({setting}).",
        k=choice.k,
        share=percentage(float(choice.ratios[: choice.k].sum())),
        setting=how,
    )


def recall_sentence(recall: RecallCurve | None, kept: int) -> str:
    """What a search for similar rows would lose: always for embeddings, and for other wide tables
    if it is much. Else empty."""
    if recall is None:
        return ""
    better = recall.reaching(_FINE_RECALL) if recall.unit_rows else recall.k
    poor = recall.n_columns >= _SEARCHED_COLUMNS and recall.at(kept) < _POOR_RECALL
    if better <= kept or not (recall.unit_rows or poor):
        return ""
    return tr(
        "A search for similar rows would find {share} of each row's {n_neighbours} nearest "
        "neighbours with these, and {better_share} with {k} ({setting}).",
        share=percentage(recall.at(kept)),
        n_neighbours=NEIGHBOURS,
        better_share=percentage(recall.at(better)),
        k=better,
        setting=setting("n_components", better),
    )
