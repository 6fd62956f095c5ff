from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image
from sklearn.datasets import load_sample_image

import eigenlens as el
from eigenlens.tasks.compress.pack import pack
from tests.planted import by_svd, low_rank


@pytest.fixture(scope="module")
def photo():
    return load_sample_image("china.jpg")[100:303, 50:351]


@pytest.fixture
def plant(tmp_path):
    frame = pd.DataFrame(low_rank(600, 20, 3) * np.geomspace(1, 1e3, 20) + 5e3).round(3)
    frame = frame.add_prefix("流量")
    frame.insert(0, "batch", [f"B{i:04}" for i in range(600)])
    frame.insert(5, "grade", ["甲", "乙", "丙"] * 200)
    frame["setpoint"] = 14.62
    frame.iloc[::7, 2] = np.nan
    frame.to_csv(tmp_path / "plant.csv", index=False)
    return frame


def test_a_table_comes_back_with_the_reported_size_and_error(run, plant):
    report = run("compress", "plant.csv", "--quality", "99.5", "-o", "small.npz", "--json").json
    assert report["compressed_bytes"] == Path("small.npz").stat().st_size
    assert (
        report["input_bytes"] == Path("plant.csv").stat().st_size > 8 * report["compressed_bytes"]
    )
    Path("plant.csv").unlink()
    assert run("compress", "small.npz", "--restore", "-o", "back.csv").status == 0
    back = pd.read_csv("back.csv")
    assert back.columns.tolist() == plant.columns.tolist()
    exact = ["batch", "grade", "setpoint"]
    assert back[exact].equals(plant[exact])
    assert back.isna().equals(plant.isna())
    before, after = plant.drop(columns=exact), back.drop(columns=exact)
    error = ((after - before) ** 2 / before.var(ddof=0)).sum().sum() / before.count().sum()
    assert error == pytest.approx(report["reconstruction_error"])
    assert error <= 0.005


def test_full_quality_restores_decimals_exactly(run, plant):
    run("compress", "plant.csv", "--quality", "100")
    run("compress", "plant.csv.pca.npz", "--restore")
    assert pd.read_csv("plant.restored.csv").equals(pd.read_csv("plant.csv"))


@given(
    st.integers(2, 60), st.integers(1, 60), st.sampled_from([0.5, 0.9, 0.999]), st.integers(0, 2)
)
def test_any_shape_reaches_its_quality(n_rows, n_columns, quality, decimals):
    rows = (3 * low_rank(n_rows, n_columns, 2, noise=1)).round(decimals)
    restored = pack(rows, None, quality, scale=False).unpack()
    size = ((rows - rows.mean(axis=0)) ** 2).sum()
    assert ((rows - restored) ** 2).sum() <= (1 - quality) * size + 1e-12


def test_a_count_loses_little_more_than_the_dropped_components():
    rows = low_rank(500, 30, 5)
    dropped = by_svd(rows)[0][3:].sum() * 499
    lost = ((pack(rows, 3, None, scale=False).unpack() - rows) ** 2).sum()
    assert dropped <= lost < 1.07 * dropped


@pytest.mark.parametrize(("mode", "option"), [("L", ("-k", 20)), ("RGB", ()), ("RGBA", ())])
def test_a_picture_comes_back_with_the_reported_psnr(run, photo, mode, option):
    original = Image.fromarray(photo).convert(mode)
    if mode == "RGBA":
        original.putalpha(Image.linear_gradient("L").resize(original.size))
    original.save("photo.png")
    report = run("compress", "photo.png", *option, "--json").json
    run("compress", "photo.png.pca.npz", "--restore", "-o", "back.png")
    with Image.open("back.png") as back, Image.open(report["comparison"]) as sheet:
        assert (back.mode, back.size, sheet.format) == (mode, original.size, "PNG")
        errors = np.atleast_3d(np.asarray(back, float) - np.asarray(original))
    assert not errors[..., 3:].any()
    assert report["psnr"] == pytest.approx(10 * np.log10(255**2 / np.mean(errors[..., :3] ** 2)))
    assert report["psnr"] > 18
    assert report["compressed_bytes"] < report["input_bytes"] / 2


@pytest.mark.parametrize(
    "pixels",
    [
        np.full((9, 5), 7, np.uint8),
        np.array([[[1, 2, 3]]], np.uint8),
        np.random.default_rng(0).integers(2**16, size=(33, 41), dtype=np.uint16),
    ],
)
def test_odd_pictures_come_back_exactly_at_full_quality(run, pixels):
    Image.fromarray(pixels).save("odd.png")
    assert "every pixel is exact" in run("compress", "odd.png", "--quality", "100%").out
    run("compress", "odd.png.pca.npz")
    with Image.open("odd.restored.png") as back:
        assert_array_equal(back, pixels)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("plant.csv", "-k", 2, "--quality", 90), "not both"),
        (("plant.csv", "--quality", "high"), "--quality takes"),
        (("plant.csv", "--quality", "120%"), "--quality takes"),
        (("plant.csv", "-o", "plant.csv"), "one of the inputs"),
        (("plant.csv", "--restore"), "not an eigenlens model"),
        (("cut.png",), "cut short"),
    ],
)
def test_refuses_bad_input(run, plant, photo, arguments, message):
    Image.fromarray(photo).save("cut.png")
    Path("cut.png").write_bytes(Path("cut.png").read_bytes()[:2000])
    outcome = run("compress", *arguments)
    assert (outcome.status, message in outcome.err) == (2, True)
    assert sorted(path.name for path in Path().iterdir()) == ["cut.png", "plant.csv"]


def test_full_quality_is_exact_for_any_numbers_and_names(run):
    random = np.random.default_rng(0)
    shares = [f"{share:.1f}%" for share in random.uniform(0, 100, 50)]
    columns = {"-X": random.normal(size=50), "yield": shares, "t": random.normal(size=50).round(2)}
    pd.DataFrame(columns).to_csv("a.csv", index=False)
    assert run("compress", "a.csv", "--quality", "100").status == 0
    assert run("compress", "a.csv.pca.npz", "--restore", "-o", "b.csv").status == 0
    original, restored = el.read_table("a.csv"), el.read_table("b.csv")
    assert restored.columns == ("-X", "yield", "t")
    assert np.array_equal(original.values, restored.values)


@pytest.mark.parametrize("scale", ["--scale", "--no-scale"])
def test_a_value_whose_square_overflows_is_refused(run, scale):
    rows = np.random.default_rng(0).normal(size=(50, 3))
    rows[7, 1] = 1e300
    pd.DataFrame(rows, columns=["a", "b", "c"]).to_csv("a.csv", index=False)
    outcome = run("compress", "a.csv", scale)
    assert outcome.status == 2
    assert "column 'b'" in outcome.err


def test_full_quality_restores_every_percentage_as_it_is_written(run):
    tenths = np.random.default_rng(0).permutation(1000).tolist()
    Path("t.csv").write_text("a,b\n" + "".join(f"{i / 10}%,{i % 7 / 2}\n" for i in tenths))
    run("compress", "t.csv", "--quality", "100", "-o", "t.npz")
    run("compress", "t.npz", "--restore", "-o", "back.csv")
    assert el.read_table("back.csv").values[:, 0].tolist() == [i / 1000 for i in tenths]
