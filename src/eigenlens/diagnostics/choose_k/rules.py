"""Every rule for k side by side, and one recommendation with its reason."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.pca import fit_whole
from eigenlens.core.rank.holdout import HoldoutCurve, holdout_count, holdout_curve
from eigenlens.core.rank.recommend import EXPLORING_SHARE, RankEstimate, estimate_rank, rule_counts
from eigenlens.core.rank.relations import worth_naming
from eigenlens.core.rank.rules import DATA_RULES, NComponents, reach_share
from eigenlens.core.solvers.problem import Request
from eigenlens.core.source import ArraySource
from eigenlens.diagnostics.choose_k.result import Choice, Vote
from eigenlens.diagnostics.neighbourhoods import recall_curve
from eigenlens.diagnostics.statement import Statement
from eigenlens.errors import InputError, check_choice
from eigenlens.table.ordering import in_order
from eigenlens.table.table import Table
from eigenlens.table.target import Target

if TYPE_CHECKING:
    from eigenlens.diagnostics.choose_k.task import TaskCurve

CUSTOMARY_SHARES = {
    "exploring": EXPLORING_SHARE,
    "classification": 0.9,
    "regression": 0.85,
    "anomaly": 0.85,
    "clustering": 0.9,
    "search": 0.9,
}
"""The share of the variance that is usually kept, by purpose."""
_SHARES = (0.7, 0.8, 0.85, 0.9, 0.95)
_MODEL_RULES = ("elbow", "kaiser", "mle", "parallel", "gavish-donoho", "gcv")
_FEW_COMPONENTS = 10  # more scores of mere noise than this would blur every distance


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
    settings: dict[str, Any] = {"scale": scale, "ordered": ordered, "random_state": random_state}
    if n_components == "auto" and target is not None:
        return choose_components(
            table, target=target, metric=metric, max_components=max_components, **settings
        ).k
    if n_components not in DATA_RULES:
        return n_components
    rows, target, settings["ordered"] = in_order(table, ordered, target)
    if n_components != "task":
        return holdout_count(rows, str(n_components), max_components=max_components, **settings)
    from eigenlens.diagnostics.choose_k.task import task_count

    return task_count(rows, target, metric=metric, max_components=max_components, **settings)


def choose_components(
    table: Table,
    *,
    scale: bool,
    kept: int | None = None,
    target: Target | None = None,
    metric: Any = None,
    estimator: Any = None,
    purpose: str | None = None,
    max_components: int | None = None,
    leave_one_out: bool = False,
    ordered: bool | None = None,
    random_state: int = 0,
) -> Choice:
    """Ask every rule about a table. The task and the recall are also scored at the k `kept`."""
    purpose = _checked_purpose(purpose, target)
    rows, target, ordered = in_order(table, ordered, target)
    settings: dict[str, Any] = {"scale": scale, "ordered": ordered, "random_state": random_state}
    whole = fit_whole(ArraySource(rows), Request(scale=scale))[0]
    ratios = whole.ratios if whole.spectrum is None else whole.spectrum / whole.total_variance
    estimate = estimate_rank(whole, CUSTOMARY_SHARES[purpose], rows)
    holdout, holdout_vote = _holdout(
        rows, leave_one_out, settings | {"likely": estimate.counts.get("gcv", 0)}
    )
    votes = [*_share_votes(ratios), *_model_votes(whole, estimate), holdout_vote]
    k, grounds = estimate.k, _grounds(estimate, ratios, purpose, whole.n_rows > len(whole.mean))
    if purpose == "clustering" and k < (needed := _for_clustering(ratios, estimate.counts)):
        k, grounds = needed, [Statement("clustering")]
    task, include = None, [min(k, max_components or k), kept or 1]
    if target is not None:
        from eigenlens.diagnostics.choose_k.task import task_curve

        settings |= {"metric": metric, "estimator": estimator, "max_components": max_components}
        task = task_curve(rows, target, include=include, **settings)
        how = _how(task.n_rows, int(target.known.sum()), ordered)
        votes.append(Vote("task", task.k, None, [Statement("task", metric=task.metric), *how]))
        k, grounds = _with_task(task, k, grounds, purpose)
    recall = recall_curve(whole, rows, [*include, k], needed=purpose == "search")
    if recall is not None and purpose == "search":
        k, grounds = recall.k, [Statement("search", share=recall.at(recall.k))]
    if max_components:
        votes.append(Vote("budget", max_components, None, [Statement("budget")]))
        if k > max_components:
            k, grounds = max_components, [Statement("budget", k=k), *grounds]
    shown = _with_shares(votes, ratios)
    return Choice(k, grounds, purpose, shown, ratios, holdout, task, recall, estimate.relations)


def method_choice(
    k: int,
    grounds: Sequence[Statement],
    ratios: Floats | None = None,
    counts: Mapping[str, int] | None = None,
) -> Choice:
    """The choice of a method that has a rule of its own, and perhaps `counts` by further ones."""
    ratios = np.zeros(0) if ratios is None else ratios
    votes = [vote for vote in _share_votes(ratios) if vote.k] if len(ratios) else []
    votes += [Vote(rule, count, None, [Statement(rule)]) for rule, count in (counts or {}).items()]
    return Choice(k, grounds, "exploring", _with_shares(votes, ratios), ratios)


def for_purpose(choice: Choice, task: "TaskCurve | None", purpose: str | None) -> Choice:
    """A method's choice, as clusters or a target would have it."""
    k, grounds, votes = choice.k, list(choice.grounds), choice.votes
    if purpose == "clustering" and k == 1 < len(choice.ratios):
        k, grounds = 2, [Statement("clustering")]
    purpose = purpose or choice.purpose
    if task is not None:
        vote = Vote("task", task.k, None, [Statement("task", metric=task.metric)])
        votes += _with_shares([vote], choice.ratios)
        k, grounds = _with_task(task, k, grounds, purpose)
    if k == 1 < choice.k:
        k, grounds = 2, [Statement("two to draw")]
    return replace(choice, k=k, grounds=grounds, purpose=purpose, votes=votes, task=task)


def _share_votes(ratios: Floats) -> list[Vote]:
    """How many components each customary share of the variance takes."""
    votes = []
    for share in _SHARES:
        rule, k = f"{share:.0%}", reach_share(ratios, 1.0, share)
        remark = Statement(rule) if k else Statement("beyond computed", components=len(ratios))
        votes.append(Vote(rule, k, None, [remark]))
    return votes


def _with_shares(votes: Sequence[Vote], ratios: Floats) -> tuple[Vote, ...]:
    """The votes, each with the share of the variance that its k keeps, where that is known."""

    def share(k: int | None) -> float | None:
        known = k is not None and (k <= len(ratios) or ratios.sum() > 1 - 1e-9)
        return min(1.0, float(ratios[:k].sum())) if known else None

    return tuple(replace(vote, share=share(vote.k)) for vote in votes)


def _checked_purpose(purpose: str | None, target: Target | None) -> str:
    if purpose is None:
        if target is None:
            return "exploring"
        return "classification" if target.classes else "regression"
    check_choice("purpose", purpose, CUSTOMARY_SHARES)
    return purpose


def _holdout(
    rows: Rows, leave_one_out: bool, settings: Mapping[str, Any]
) -> tuple[HoldoutCurve | None, Vote]:
    rule = "loo" if leave_one_out else "cv"
    try:
        curve = holdout_curve(rows, leave_one_out=leave_one_out, **settings)
    except InputError as error:
        return None, Vote(rule, None, None, [Statement("refused", error=str(error))])
    how = _how(curve.n_rows, rows.shape[0], settings["ordered"] and not leave_one_out)
    return curve, Vote(rule, curve.k, None, [Statement("holdout"), *how])


def _model_votes(whole: Decomposition, estimate: RankEstimate) -> list[Vote]:
    """Each rule's k on the table as it is, with any columns that others determine."""
    if not estimate.counts:
        return [Vote(rule, None, None, [Statement("no spectrum")]) for rule in _MODEL_RULES]
    rows_a_column = whole.n_rows / (~whole.constant).sum()
    counts = {} if estimate.relations else dict(estimate.counts)
    asked = [rule for rule in _MODEL_RULES if rule != "mle" or rows_a_column > 1]
    counts |= rule_counts(whole, [rule for rule in asked if rule not in counts])
    votes = {rule: Vote(rule, counts.get(rule), None, [Statement(rule)]) for rule in _MODEL_RULES}
    if rows_a_column <= 1:
        votes["mle"] = replace(votes["mle"], remarks=[Statement("too wide")])
    elif rows_a_column < 2:
        votes["mle"] = replace(votes["mle"], remarks=[Statement("untrusted")], trusted=False)
    return list(votes.values())


def _how(used: int, n_rows: int, ordered: bool) -> list[Statement]:
    sampled = [Statement("sampled", n_rows=used)] if used < n_rows else []
    return [*sampled, Statement("blocks")] if ordered else sampled


def _grounds(estimate: RankEstimate, ratios: Floats, purpose: str, tall: bool) -> list[Statement]:
    share = CUSTOMARY_SHARES[purpose]
    custom = {"share": share, "purpose": purpose, "k": reach_share(ratios, 1.0, share)}
    fields: dict[str, Any] = {"rules": estimate.agreeing} if estimate.basis == "agreed" else custom
    grounds = [Statement(estimate.basis, **fields)]
    # In a wide table a relation leaves no eigenvalue near zero, and so sways no rule.
    if tall and (named := worth_naming(estimate.relations)) and estimate.basis != "custom":
        grounds.append(Statement("relations", n=len(named)))
    return grounds


def _for_clustering(ratios: Floats, counts: Mapping[str, int]) -> int:
    """Groups can part along columns that are not correlated, which the rules take for noise."""
    usual = reach_share(ratios, 1.0, CUSTOMARY_SHARES["clustering"]) or len(ratios)
    if usual > _FEW_COMPONENTS:
        usual = min(usual, counts.get("gavish-donoho", _FEW_COMPONENTS))
    return min(max(usual, 2), int((ratios > 0).sum()))


def _with_task(
    task: "TaskCurve", k: int, grounds: list[Statement], purpose: str
) -> tuple[int, list[Statement]]:
    """A target that can be learned decides, unless the scores are wanted for clusters too."""
    model = [Statement("linear")] if task.linear else []
    if not task.learned:
        return k, [*grounds, Statement("not learned", target=task.target), *model]
    if purpose == "clustering" and task.k < k:
        return k, grounds
    score, best = task.scores[task.position(task.k)], task.scores.max()
    about = {"metric": task.metric, "target": task.target}
    return task.k, [Statement("task", score=score, best=best, **about), *model]
