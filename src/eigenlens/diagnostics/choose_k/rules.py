"""Every rule for k side by side, and one recommendation with its reason."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank import rules
from eigenlens.core.rank.holdout import HoldoutCurve, holdout_count, holdout_curve
from eigenlens.core.rank.noise import equal_noise_counts, needs_equal_noise
from eigenlens.core.rank.rules import NComponents, Spectrum, reach_share
from eigenlens.diagnostics.choose_k.report import recommendation, rule_note
from eigenlens.diagnostics.statement import Statement
from eigenlens.errors import InputError
from eigenlens.messages import setting, tr
from eigenlens.table.ordering import in_order
from eigenlens.table.table import Table
from eigenlens.table.target import Target

if TYPE_CHECKING:
    from eigenlens.diagnostics.choose_k.task import TaskCurve

CUSTOMARY_SHARES = {"exploring": 0.8, "classification": 0.9, "regression": 0.85, "anomaly": 0.85}
"""The share of the variance that is usually kept, by purpose. Exploring is content with 70%."""
MAX_EIGENVALUES = 3000
"""Where rows and columns both exceed this, the whole spectrum is not computed."""
_SHARES = (0.7, 0.8, 0.85, 0.9, 0.95)
_NOISE_RULES = ("mle", "parallel", "gavish-donoho", "cv", "loo")
_MIN_COLUMNS = 6  # fewer leave the rules that measure noise too little of it to go on
_SPECTRUM_RULES = ("elbow", "kaiser", "mle", "parallel", "gavish-donoho")


@dataclass(frozen=True)
class Vote:
    """One rule's k and the share of the variance that it keeps; None where `note` says why.

    A k of 0 means that the rule sees only noise. A vote that is not `trusted` is not counted.
    """

    rule: str
    k: int | None
    share: float | None
    remarks: Sequence[Statement]
    trusted: bool = True

    @property
    def note(self) -> str:
        """What the rule measures, or why it has no answer."""
        return rule_note(self.remarks)

    def to_dict(self) -> dict[str, Any]:
        """The vote as plain values."""
        numbers = {"rule": self.rule, "k": self.k, "share": self.share}
        return {**numbers, "note": self.note, "trusted": self.trusted}


@dataclass(frozen=True, eq=False, repr=False)
class Choice:
    """The recommended `k`, its `reason`, and the evidence. `choice["mle"]` is that rule's k.

    `ratios` are the known eigenvalues as shares of the variance.
    """

    k: int
    grounds: Sequence[Statement]
    purpose: str
    votes: tuple[Vote, ...]
    ratios: Floats
    holdout: HoldoutCurve | None
    task: "TaskCurve | None"
    notes: tuple[str, ...] = ()

    @property
    def reason(self) -> str:
        """The recommendation and its `grounds`, in words."""
        return recommendation(self.k, self.grounds)

    def __getitem__(self, rule: str) -> int | None:
        return {vote.rule: vote.k for vote in self.votes}[rule]

    def to_dict(self) -> dict[str, Any]:
        """Describe the choice in plain values.

        Returns
        -------
        description : a dict that `json.dumps` takes
        """
        votes = [vote.to_dict() for vote in self.votes]
        head = {"k": self.k, "reason": self.reason, "purpose": self.purpose}
        return {**head, "rules": votes, "notes": list(self.notes)}

    def __repr__(self) -> str:
        rule, variance = tr("Rule"), tr("Variance")
        lines = [f"{rule:<14}{'k':>5}{variance:>10}"]
        for vote in self.votes:
            kept = "" if vote.share is None else f"{vote.share:.1%}"
            k = "-" if vote.k is None else vote.k
            lines.append(f"{vote.rule:<14}{k:>5}{kept:>10}  {vote.note}")
        return "\n".join([*map(str.rstrip, lines), "", self.reason, *self.notes])


def resolve_n_components(
    table: Table,
    n_components: NComponents,
    *,
    scale: bool,
    target: Target | None = None,
    metric: Any = None,
    max_components: int | None = None,
    ordered: bool | None = None,
    random_state: int = 0,
) -> NComponents:
    """Turn a rule that needs the rows into a count, with the table's order in time respected."""
    if n_components not in rules.DATA_RULES:
        return n_components
    rows, target, ordered = in_order(table, ordered, target)
    settings: dict[str, Any] = {"scale": scale, "ordered": ordered, "random_state": random_state}
    if n_components != "task":
        return holdout_count(rows, str(n_components), max_components=max_components, **settings)
    from eigenlens.diagnostics.choose_k.task import task_count

    return task_count(rows, target, metric=metric, max_components=max_components, **settings)


def choose_components(
    table: Table,
    model: Decomposition,
    *,
    target: Target | None = None,
    metric: Any = None,
    estimator: Any = None,
    purpose: str | None = None,
    max_components: int | None = None,
    leave_one_out: bool = False,
    ordered: bool | None = None,
    random_state: int = 0,
) -> Choice:
    """Ask every rule about a table, given any PCA of it. The task is also scored at its k."""
    purpose = _checked_purpose(purpose, target)
    rows, target, ordered = in_order(table, ordered, target)
    settings: dict[str, Any] = {
        "scale": model.scale is not None,
        "ordered": ordered,
        "random_state": random_state,
    }
    spectrum = _whole_spectrum(model, rows)
    ratios = model.ratios if spectrum is None else spectrum.values / model.total_variance
    votes = [*_share_votes(ratios), *_spectrum_votes(spectrum, model, rows)]
    holdout = task = None
    rule = "loo" if leave_one_out else "cv"
    try:
        holdout = holdout_curve(rows, leave_one_out=leave_one_out, **settings)
        how = _how(holdout.n_rows, table.n_rows, ordered and not leave_one_out)
        votes.append(Vote(rule, holdout.k, None, [Statement("holdout"), *how]))
    except InputError as error:
        votes.append(Vote(rule, None, None, [Statement("refused", error=str(error))]))
    if target is not None:
        from eigenlens.diagnostics.choose_k.task import task_curve

        settings |= {"metric": metric, "estimator": estimator, "max_components": max_components}
        task = task_curve(rows, target, include=[model.k], **settings)
        how = _how(task.n_rows, int(target.known.sum()), ordered)
        votes.append(Vote("task", task.k, None, [Statement("task", metric=task.metric), *how]))
    if max_components:
        votes.append(Vote("budget", max_components, None, [Statement("budget")]))
    votes = [replace(vote, share=_kept(ratios, vote.k)) for vote in votes]
    k, grounds = _recommend(votes, ratios, purpose, task, int((~model.constant).sum()))
    if max_components and k > max_components:
        k, grounds = max_components, [Statement("budget", k=k), *grounds]
    return Choice(k, grounds, purpose, tuple(votes), ratios, holdout, task)


def _checked_purpose(purpose: str | None, target: Target | None) -> str:
    if purpose is None:
        if target is None:
            return "exploring"
        return "classification" if target.classes else "regression"
    if purpose not in CUSTOMARY_SHARES:
        raise InputError(
            tr(
                "{setting} must be one of {purposes}; got {purpose!r}",
                setting=setting("purpose"),
                purposes=", ".join(CUSTOMARY_SHARES),
                purpose=purpose,
            )
        )
    return purpose


def _whole_spectrum(model: Decomposition, rows: Rows) -> Spectrum | None:
    if model.spectrum is None and min(rows.shape) <= MAX_EIGENVALUES:
        # Any rule makes the solver find every eigenvalue.
        model = fit_pca(rows, "elbow", scale=model.scale is not None, max_components=1)
    if model.spectrum is None:
        return None
    variances = model.column_variances[~model.constant]
    return Spectrum(model.spectrum, model.n_rows, len(variances), variances)


def _share_votes(ratios: Floats) -> list[Vote]:
    votes = []
    for share in _SHARES:
        rule, k = f"{share:.0%}", reach_share(ratios, 1.0, share)
        remark = Statement(rule) if k else Statement("beyond computed", components=len(ratios))
        votes.append(Vote(rule, k, None, [remark]))
    return votes


def _spectrum_votes(spectrum: Spectrum | None, model: Decomposition, rows: Rows) -> list[Vote]:
    if spectrum is None:
        return [Vote(rule, None, None, [Statement("no spectrum")]) for rule in _SPECTRUM_RULES]
    rows_a_column = spectrum.n_rows / spectrum.n_columns
    asked = [rule for rule in _SPECTRUM_RULES if rule != "mle" or rows_a_column > 1]
    scale, n_columns = model.scale is not None, rows.shape[1]
    uneven = [rule for rule in asked if needs_equal_noise(rule, scale=scale, n_columns=n_columns)]
    counts = equal_noise_counts(fit_pca(rows, 1.0, scale=True), uneven) if uneven else {}
    counts |= {rule: rules.SPECTRUM_RULES[rule](spectrum) for rule in asked if rule not in uneven}
    votes = {
        rule: Vote(rule, counts.get(rule), None, [Statement(rule)]) for rule in _SPECTRUM_RULES
    }
    if rows_a_column <= 1:
        votes["mle"] = replace(votes["mle"], remarks=[Statement("too wide")])
    elif rows_a_column < 2:
        votes["mle"] = replace(votes["mle"], remarks=[Statement("untrusted")], trusted=False)
    return list(votes.values())


def _how(used: int, n_rows: int, ordered: bool) -> list[Statement]:
    sampled = [Statement("sampled", n_rows=used)] if used < n_rows else []
    return [*sampled, Statement("blocks")] if ordered else sampled


def _kept(ratios: Floats, k: int | None) -> float | None:
    known = k is not None and (k <= len(ratios) or ratios.sum() > 1 - 1e-9)
    return min(1.0, float(ratios[:k].sum())) if known else None


def _recommend(
    votes: list[Vote], ratios: Floats, purpose: str, task: "TaskCurve | None", n_columns: int
) -> tuple[int, list[Statement]]:
    """The task decides if it can be learned, then agreement among the rules that tell signal from
    noise, and otherwise custom."""
    if task is not None and task.learned:
        score, best = task.scores[task.position(task.k)], task.scores.max()
        return task.k, [
            Statement("task", metric=task.metric, target=task.target, score=score, best=best)
        ]
    unlearned = [Statement("not learned", target=task.target)] if task else []
    counted = {
        vote.rule: vote.k
        for vote in votes
        if vote.rule in _NOISE_RULES and vote.trusted and vote.k is not None
    }
    if counted.get("parallel") == counted.get("gavish-donoho") == 0:
        return 1, [Statement("only noise"), *unlearned]
    if n_columns < _MIN_COLUMNS or len(counted) < 2:
        counted = {}
    agreed = [k for k, count in Counter(counted.values()).items() if k and count > 1]
    if len(agreed) == 1:
        agreeing = [rule for rule, k in counted.items() if k == agreed[0]]
        return agreed[0], [Statement("agreed", rules=agreeing), *unlearned]
    k, grounds = _by_custom(ratios, purpose, [max(1, k) for k in counted.values()])
    return k, [*grounds, *unlearned]


def _by_custom(ratios: Floats, purpose: str, counts: list[int]) -> tuple[int, list[Statement]]:
    """The customary share, held within the range of the counts that the rules gave."""
    share = CUSTOMARY_SHARES[purpose]
    usual = reach_share(ratios, 1.0, share)
    custom = {"share": share, "purpose": purpose}
    if usual is None:
        return len(ratios), [Statement("all computed", **custom)]
    low, high = min(counts, default=usual), max(counts, default=usual)
    if usual < low:
        return low, [Statement("above custom", k=usual, **custom)]
    if usual > high:
        return high, [Statement("below custom", k=usual, **custom)]
    differ = [Statement("rules differ", low=low, high=high)] if low < high else []
    return usual, [Statement("custom", **custom), *differ]
