"""Every rule for k side by side, and one recommendation with its reason."""

from collections import Counter
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank import rules
from eigenlens.core.rank.holdout import HoldoutCurve, holdout_count, holdout_curve
from eigenlens.core.rank.noise import equal_noise_counts, needs_equal_noise
from eigenlens.core.rank.rules import NComponents, Spectrum, reach_share
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.report.wording import components, series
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
_NOISE_RULES = {
    "mle": "Minka's rule",
    "parallel": "parallel analysis",
    "gavish-donoho": "the Gavish-Donoho threshold",
    "cv": "cross-validation",
    "loo": "cross-validation",
}
_MIN_COLUMNS = 6  # fewer leave the rules that measure noise too little of it to go on
_NOTES = {
    "elbow": "before the bend of the scree plot",
    "kaiser": "more variance than an average column",
    "mle": "Minka's most probable rank",
    "parallel": "stands out from what independent columns would give",
    "gavish-donoho": "above the optimal threshold for noise",
}


@dataclass(frozen=True)
class Vote:
    """One rule's k and the share of the variance that it keeps; None where `note` says why.

    A k of 0 means that the rule sees only noise. A vote that is not `trusted` is not counted.
    """

    rule: str
    k: int | None
    share: float | None
    note: str
    trusted: bool = True


@dataclass(frozen=True, eq=False, repr=False)
class Choice:
    """The recommended `k`, its `reason`, and the evidence. `choice["mle"]` is that rule's k.

    `ratios` are the known eigenvalues as shares of the variance.
    """

    k: int
    reason: str
    purpose: str
    votes: tuple[Vote, ...]
    ratios: Floats
    holdout: HoldoutCurve | None
    task: "TaskCurve | None"
    notes: tuple[str, ...] = ()

    def __getitem__(self, rule: str) -> int | None:
        return {vote.rule: vote.k for vote in self.votes}[rule]

    def to_dict(self) -> dict[str, Any]:
        """The choice as plain values."""
        votes = [asdict(vote) for vote in self.votes]
        head = {"k": self.k, "reason": self.reason, "purpose": self.purpose}
        return {**head, "rules": votes, "notes": list(self.notes)}

    def __repr__(self) -> str:
        lines = [f"{'Rule':<14}{'k':>5}{'Variance':>10}"]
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
        votes.append(Vote(rule, holdout.k, None, tr("predicts held-out cells best{how}", how=how)))
    except InputError as error:
        votes.append(Vote(rule, None, None, str(error)))
    if target is not None:
        from eigenlens.diagnostics.choose_k.task import task_curve

        settings |= {"metric": metric, "estimator": estimator, "max_components": max_components}
        task = task_curve(rows, target, include=[model.k], **settings)
        how = _how(task.n_rows, int(target.known.sum()), ordered)
        votes.append(
            Vote(
                "task", task.k, None, tr("near the best {metric}{how}", metric=task.metric, how=how)
            )
        )
    if max_components:
        votes.append(Vote("budget", max_components, None, tr("the most that may be kept")))
    votes = [replace(vote, share=_kept(ratios, vote.k)) for vote in votes]
    k, reason = _recommend(votes, ratios, purpose, task, int((~model.constant).sum()))
    if max_components and k > max_components:
        k, reason = (
            max_components,
            tr("that is the budget. Without it, keep {k}: {reason}", k=k, reason=reason),
        )
    reason = f"Keep {components(k)}: {reason}."
    return Choice(k, reason, purpose, tuple(votes), ratios, holdout, task)


def _checked_purpose(purpose: str | None, target: Target | None) -> str:
    if purpose is None:
        return "exploring" if not target else "classification" if target.classes else "regression"
    if purpose not in CUSTOMARY_SHARES:
        raise InputError(
            tr(
                "purpose must be one of {customary_shares}; got {purpose!r}",
                customary_shares=", ".join(CUSTOMARY_SHARES),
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
    customs = {0.7: "exploring", 0.8: "exploring", 0.85: tr("regression and anomaly detection")}
    customs[0.9] = "classification"
    votes = []
    for share in _SHARES:
        k = reach_share(ratios, 1.0, share)
        note = f"customary for {customs[share]}" if share in customs else "a close reconstruction"
        note = (
            note
            if k
            else tr("needs more than the {components} computed", components=components(len(ratios)))
        )
        votes.append(Vote(f"{share:.0%}", k, None, note))
    return votes


def _spectrum_votes(spectrum: Spectrum | None, model: Decomposition, rows: Rows) -> list[Vote]:
    if spectrum is None:
        why = tr("needs every eigenvalue, which is too costly here")
        return [Vote(rule, None, None, why) for rule in _NOTES]
    rows_a_column = spectrum.n_rows / spectrum.n_columns
    asked = [rule for rule in _NOTES if rule != "mle" or rows_a_column > 1]
    scale, n_columns = model.scale is not None, rows.shape[1]
    uneven = [rule for rule in asked if needs_equal_noise(rule, scale=scale, n_columns=n_columns)]
    counts = equal_noise_counts(fit_pca(rows, 1.0, scale=True), uneven) if uneven else {}
    counts |= {rule: rules.SPECTRUM_RULES[rule](spectrum) for rule in asked if rule not in uneven}
    votes = {rule: Vote(rule, counts.get(rule), None, note) for rule, note in _NOTES.items()}
    if rows_a_column <= 1:
        votes["mle"] = replace(votes["mle"], note=tr("needs more rows than columns"))
    elif rows_a_column < 2:
        why = tr("not trusted with under two rows a column")
        votes["mle"] = replace(votes["mle"], note=why, trusted=False)
    return list(votes.values())


def _how(used: int, n_rows: int, ordered: bool) -> str:
    sample = tr(", on a sample of {used:,} rows", used=used) if used < n_rows else ""
    return sample + (tr(", in blocks of time") if ordered else "")


def _kept(ratios: Floats, k: int | None) -> float | None:
    known = k is not None and (k <= len(ratios) or ratios.sum() > 1 - 1e-9)
    return min(1.0, float(ratios[:k].sum())) if known else None


def _recommend(
    votes: list[Vote], ratios: Floats, purpose: str, task: "TaskCurve | None", n_columns: int
) -> tuple[int, str]:
    """The task decides if it can be learned, then agreement among the rules that tell signal from
    noise, and otherwise custom."""
    if task is not None and task.learned:
        return task.k, (
            tr(
                "that is the fewest within one standard error of the best cross-validated "
                "{metric} on {target} ({scores:.3g}, against {scores2:.3g} at best)",
                metric=task.metric,
                target=task.target,
                scores=task.scores[task.position(task.k)],
                scores2=task.scores.max(),
            )
        )
    aside = tr("; no number of them clearly predicts {target}", target=task.target) if task else ""
    counted = {
        vote.rule: vote.k
        for vote in votes
        if vote.rule in _NOISE_RULES and vote.trusted and vote.k is not None
    }
    if counted.get("parallel") == counted.get("gavish-donoho") == 0:
        return 1, tr(
            "none stands out from noise, so PCA has little to summarise here{aside}", aside=aside
        )
    if n_columns < _MIN_COLUMNS or len(counted) < 2:
        counted = {}
    agreed = [k for k, count in Counter(counted.values()).items() if k and count > 1]
    if len(agreed) == 1:
        agreeing = series(_NOISE_RULES[rule] for rule, k in counted.items() if k == agreed[0])
        return agreed[0], tr(
            "{agreeing} agree that the rest is noise{aside}", agreeing=agreeing, aside=aside
        )
    k, reason = _by_custom(ratios, purpose, [max(1, k) for k in counted.values()])
    return k, reason + aside


def _by_custom(ratios: Floats, purpose: str, counts: list[int]) -> tuple[int, str]:
    """The customary share, held within the range of the counts that the rules gave."""
    share = CUSTOMARY_SHARES[purpose]
    usual = reach_share(ratios, 1.0, share)
    doing = "anomaly detection" if purpose == "anomaly" else purpose
    custom = tr(
        "the {share:.0%} of the variance that is customary for {doing}", share=share, doing=doing
    )
    if usual is None:
        return len(ratios), tr(
            "that is all that were computed, and {custom} takes more", custom=custom
        )
    low, high = min(counts, default=usual), max(counts, default=usual)
    if usual < low:
        return low, tr(
            "no rule finds fewer above the noise, though {usual} would hold {custom}",
            usual=usual,
            custom=custom,
        )
    if usual > high:
        return high, tr(
            "no rule finds more above the noise, though it takes {usual} to hold {custom}",
            usual=usual,
            custom=custom,
        )
    spread = (
        tr("the rules range from {low} to {high}, and ", low=low, high=high) if low < high else ""
    )
    return usual, tr("{spread}that is the fewest to hold {custom}", spread=spread, custom=custom)
