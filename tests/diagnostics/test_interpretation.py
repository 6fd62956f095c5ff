import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import eigenlens as el
from eigenlens.core.pca import fit_pca
from eigenlens.core.source import ArraySource
from eigenlens.diagnostics.interpret.bootstrap import bootstrap
from eigenlens.diagnostics.interpret.describe import describe_components
from eigenlens.diagnostics.interpret.interpretation import interpret
from eigenlens.diagnostics.interpret.quality import row_quality, variable_quality
from eigenlens.diagnostics.interpret.report import (
    first_tie,
    score_plot_notes,
    suitability_sentences,
    target_warnings,
)
from eigenlens.diagnostics.interpret.suitability import (
    assess_suitability,
    correlations,
)
from eigenlens.diagnostics.interpret.supplementary import (
    supplementary_category,
    supplementary_variable,
)
from eigenlens.diagnostics.outliers.report import blame
from eigenlens.io.read import load_table
from eigenlens.persist.model import Tag
from eigenlens.table.target import Target, as_target
from tests.planted import low_rank, with_singular_values


def explained(data, keep=0.9, scale=True, **settings):
    table = load_table(data)
    return interpret(table, fit_pca(table.values, keep, scale=scale), **settings)


def close(found, known):
    return found == pytest.approx(np.asarray(known), abs=1e-9)


@pytest.mark.parametrize("case", ["", "_indsup", "_weighted"])
def test_variables_and_rows_match_factominer(reference, case):
    known = reference(f"factominer_pca_decathlon{case}.json")["result"]
    everyone = reference("decathlon.csv").iloc[:, :10].to_numpy()
    rows = everyone[:36] if case == "_indsup" else everyone
    weights = None
    if case == "_weighted":
        weights = reference("decathlon_weights.csv").to_numpy(float).ravel()
    model = fit_pca(ArraySource(rows, weights), 5, scale=True)
    variables, found = variable_quality(model), row_quality(model, rows, weights)
    sign = np.sign((variables.loadings.T * known["var"]["coord"]).sum(axis=0))
    stretch = np.sqrt((model.dof + 1) / model.dof)
    assert close(model.variances, known["eig"][:5, 0])
    assert close(variables.loadings.T * sign, known["var"]["coord"])
    assert close(variables.correlations.T * sign, known["var"]["cor"])
    assert close(variables.cos2.T, known["var"]["cos2"])
    assert close(100 * variables.contributions.T, known["var"]["contrib"])
    assert close(found.scores * sign * stretch, known["ind"]["coord"])
    assert close(found.cos2, known["ind"]["cos2"])
    assert close(100 * found.contributions, known["ind"]["contrib"])
    assert close(found.distances * stretch, known["ind"]["dist"])
    if case == "_indsup":
        others = row_quality(model, everyone[36:])
        assert close(others.scores * sign * stretch, known["ind.sup"]["coord"])
        assert close(others.cos2, known["ind.sup"]["cos2"])


def test_supplementary_columns_match_factominer(reference):
    known, frame = reference("factominer_pca_decathlon.json")["result"], reference("decathlon.csv")
    rows = frame.iloc[:, :10].to_numpy()
    model = fit_pca(rows, 5, scale=True)
    sign, scores = np.sign((model.loadings.T * known["var"]["coord"]).sum(0)), model.scores(rows)
    for i, name in enumerate(["Rank", "Points"]):
        found = supplementary_variable(scores, Target(name, frame[name].to_numpy(float)))
        assert close(found.correlations * sign, known["quanti.sup"]["cor"][i])
        assert close(found.cos2, known["quanti.sup"]["cos2"][i])
    found = supplementary_category(model, rows, scores, as_target(frame["Competition"]))
    assert close(found.centres * sign * np.sqrt(41 / 40), known["quali.sup"]["coord"])
    assert close(found.cos2, known["quali.sup"]["cos2"])
    assert close(found.v_tests * sign, known["quali.sup"]["v.test"])
    assert close(found.eta2, known["quali.sup"]["eta2"][0])


@pytest.mark.parametrize("name", ["usarrests", "decathlon", "iris", "mtcars"])
def test_kmo_and_bartlett_match_psych(reference, name):
    known = reference("psych_kmo_bartlett.json")[name]
    rows = reference(f"{name}.csv")[known["columns"]].to_numpy(float)
    found = assess_suitability(fit_pca(rows, 2), rows, known["columns"])
    assert close(found.kmo, known["kmo"])
    assert close(found.kmo_by_variable, known["kmo_per_variable"])
    assert close(found.bartlett.chi2, known["bartlett_chisq"])
    assert found.bartlett.dof == known["bartlett_df"]
    assert found.bartlett.p_value == pytest.approx(known["bartlett_p"], rel=1e-8, abs=0)


def test_correlations_with_gaps_are_pairwise():
    rows = low_rank(80, 5, 2)
    rows[np.random.default_rng(0).random(rows.shape) < 0.2] = np.nan
    assert close(correlations(rows), pd.DataFrame(rows).corr())


def test_unsuitable_data_is_called_so():
    noise = np.random.default_rng(0).standard_normal((300, 12))
    findings = " ".join(map(str, el.analyze(noise, 3).findings))
    assert "no clear correlation" in el.analyze(noise, 3).to_html()
    assert "None stands out from noise" in findings
    assert "A plot of PC1 and PC2 shows only" in findings
    assert score_plot_notes(fit_pca(low_rank(100, 8, 2), 2), "rows") == []
    repeated = explained(np.column_stack([noise, -2 * noise[:, 4]])).suitability
    assert (repeated.kmo, repeated.collinear[0].first, repeated.collinear[0].second) == (
        None, "x5", "x13",
    )  # fmt: skip
    assert repeated.obstacle == "singular"


def test_a_component_is_described_with_tags_and_the_users_name():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(0.1 * rng.standard_normal((200, 4)), columns=["T1", "T2", "F", "压力"])
    frame[["T1", "T2"]] += np.outer(rng.standard_normal(200), [3, -2.5])
    frame["压力"] *= 10
    tags = {"T1": Tag("inlet temperature"), "T2": Tag("outlet temperature")}
    first, second = explained(
        frame, 2, False, tags=tags, component_names={"PC1": "duty"}
    ).components
    assert first.phrase == "inlet temperature against outlet temperature"
    assert (first.title, len(first.leading), second.phrase) == ("PC1 (duty)", 3, "mostly 压力")


def test_a_spectrum_is_described_by_its_bands():
    place, rng = np.arange(300), np.random.default_rng(0)
    shape = np.exp(-(((place - 50) / 10) ** 2)) - 0.8 * np.exp(-(((place - 200) / 10) ** 2))
    model = fit_pca(np.outer(rng.standard_normal(30), shape), 1)
    assert describe_components(model, list(map(str, place)))[0].phrase == (
        "columns 40 to 60 against 190 to 210"
    )


@pytest.mark.parametrize("method", ["varimax", "promax"])
def test_rotation_separates_groups_of_columns(method):
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((500, 2)) @ [[1, 0.4], [0, 1]]
    rows = np.repeat(factors, [4, 3], axis=1) + 0.3 * rng.standard_normal((500, 7))
    first, second = explained(rows, 2, rotation=method).rotated.components
    assert {leader.column for leader in first.leading} == {0, 1, 2, 3}
    assert {leader.column for leader in second.leading} == {4, 5, 6}


def test_the_point_off_a_line_has_the_largest_residual():
    rows = np.vstack([np.outer(np.arange(10.0), [1.1, 2.3]), [7.0, 7.0]])
    assert explained(rows, 1, False).errors.by_row.argmax() == 10


@pytest.mark.parametrize("seed", range(5))
def test_an_unusual_row_names_its_cell_and_the_right_value(seed):
    rows = low_rank(400, 12, 3, seed=seed) + 100
    truth = rows[17, 5]
    rows[17, 5] += 4
    rows[17, 2] = np.nan
    worst = explained(rows, 3).unusual.rows[0]
    assert (worst.position, worst.name, worst.causes[0].label) == (17, "row 18", "x6")
    assert worst.causes[0].expected == pytest.approx(truth, abs=1)


def test_a_cell_is_quoted_with_every_whole_digit():
    rows = 1000 * low_rank(400, 30, 3) + 20_000
    rows[5, 7] = 47_943
    assert blame(explained(rows, 3, False).unusual.rows[0]).startswith("x8 is 47,943 where ")


def test_a_row_that_is_off_everywhere_blames_no_single_column():
    rows = low_rank(400, 100, 3)
    rows[9] += 0.3 * np.random.default_rng(1).choice([-1, 1], 100)
    worst = explained(rows, 3, False).unusual.rows[0]
    assert (worst.position, blame(worst).startswith("no single column")) == (9, True)


def test_a_name_that_many_rows_share_gets_the_rows_number():
    frame = pd.DataFrame(low_rank(90, 5, 2), columns=list("abcde")).assign(unit=["u1", "u2"] * 45)
    frame.loc[41, "a"] += 9
    worst = el.analyze(frame, 2, id="unit").interpretation.unusual.rows[0]
    assert worst.name == "u2 row 42"


def test_gaussian_rows_are_flagged_as_often_as_stated():
    found = explained(low_rank(20_000, 10, 3, 0.5), 3).unusual
    assert found.flagged.sum() == pytest.approx(20_000 * (1 - 0.99**2), rel=0.2)


def test_limits_without_residual_or_rows_are_unavailable():
    assert explained(low_rank(50, 4, 2), 4).unusual.limits.spe is None
    found = explained(low_rank(6, 20, 2), 5).unusual
    assert (found.limits.t2, found.limits.spe, found.flagged.any()) == (None, None, False)
    assert "too few rows" in el.analyze(low_rank(6, 20, 2), 5).summary()


def test_errors_by_row_variable_and_group():
    rows = low_rank(90, 5, 2, 0.5)
    frame = pd.DataFrame(rows, columns=list("abcde")).assign(shift=["day", "day", "night"] * 30)
    centred = (rows - rows.mean(axis=0)) / rows.std(axis=0, ddof=1)
    axes = np.linalg.svd(centred)[2][:2]
    squares = (centred - centred @ axes.T @ axes) ** 2
    found = explained(frame, 2).errors
    assert close(found.by_row, squares.sum(axis=1))
    assert close(found.by_variable, squares.sum(axis=0) / 89)
    assert close(found.by_group["shift"]["night"], squares[2::3].sum() / (centred[2::3] ** 2).sum())


@pytest.mark.parametrize("n_rows", [200, 3000])
def test_bootstrap_intervals_have_the_width_that_theory_gives(n_rows):
    values = np.array([9.0, 4.0, 1.0, 0.25])
    rows = np.random.default_rng(0).standard_normal((n_rows, 4)) * np.sqrt(values)
    found = bootstrap(fit_pca(rows, 2), rows)
    widths = np.log(found.eigenvalues[:, 1] / found.eigenvalues[:, 0])
    assert widths == pytest.approx(2 * 1.96 * np.sqrt(2 / n_rows), rel=0.3)
    margin = (found.loadings_high - found.loadings_low)[0, 1] / 2
    assert margin == pytest.approx(1.96 * 3 * np.sqrt(9 * 4 / 25 / n_rows), rel=0.3)
    assert found.ties == ()


def test_blocks_widen_the_intervals_of_slow_series():
    rows = np.repeat(low_rank(40, 5, 2), 20, axis=0)
    model = fit_pca(rows, 1)
    by_row, by_block = (
        np.ptp(bootstrap(model, rows, ordered=o).eigenvalues) for o in (False, True)
    )
    assert by_block > 2.5 * by_row


def test_near_equal_eigenvalues_are_noted():
    found = explained(with_singular_values([5, 2.02, 2, 0.5], 300, 4), 2, False)
    assert found.stability.ties == ((1, 2),)
    assert first_tie(found.stability).startswith("PC2 and PC3 are too close")


@pytest.mark.parametrize("classes", [False, True])
def test_signal_in_a_discarded_direction_is_found(classes):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((300, 4)) * [10, 5, 1, 0.1]
    noisy = rows / rows.std(axis=0) + 0.3 * rng.standard_normal((300, 4))
    lost, safe = (as_target(noisy[:, j] > 0 if classes else noisy[:, j]) for j in (3, 0))
    (missed,) = explained(rows, 2, False, target=lost).target.missed
    assert (missed.label, missed.phrase) == ("PC4", "mostly x4")
    assert target_warnings(explained(rows, 2, False, target=safe).target, too_few=True) == []


@pytest.mark.parametrize(
    ("formula", "leaks"),
    [
        (lambda x: 1.8 * x[:, 2] + 32, ("x3",)),
        (lambda x: x[:, 0] - x[:, 1], ("x1", "x2")),
        (lambda x: x[:, 3:].sum(axis=1), ("x4", "x5", "x6")),
        (lambda x: x[:, 2] + np.sin(9 * x[:, 3]), ()),
    ],
)
def test_columns_that_reproduce_the_target_are_pointed_out(formula, leaks):
    rows = np.random.default_rng(0).standard_normal((100, 6))
    rows[:, 1] = rows[:, 0] + 0.01 * rows[:, 1]
    assert explained(rows, target=as_target(formula(rows))).target.leaks == leaks


def test_sparse_and_dense_tell_the_same_story():
    rows = np.maximum(low_rank(120, 15, 3), 1) - 1
    thin, full = (
        el.analyze(form, target=rows[:, 0] > 0) for form in (sparse.csr_array(rows), rows)
    )
    assert thin.findings[:-1] == full.findings[:-1]  # the last is the advice on methods


@given(
    st.integers(3, 25),
    st.integers(1, 12),
    st.sampled_from([0.9, None]),
    st.booleans(),
    st.booleans(),
)
def test_any_small_table_is_explained_in_finite_words(n, p, keep, scale, gaps):
    rows = np.column_stack([low_rank(n, p, 2, seed=n), np.full(n, 14.62)])
    if gaps and n > 5:
        rows[1, 0], rows[4] = np.nan, np.nan
    target = np.arange(n) % 2 if n >= 12 else None
    found = el.analyze(rows, keep or 1.0, scale=scale, target=target, rotate="promax")
    assert (
        "nan" not in f"{found.summary()} {suitability_sentences(found.interpretation.suitability)}"
    )
