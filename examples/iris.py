"""Iris from end to end: reduce, read the components, cluster, classify, save and load."""

from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from sklearn.datasets import load_iris

import eigenlens as el

iris = load_iris()
flowers = pl.DataFrame(iris.data, schema=iris.feature_names, orient="row")
species = iris.target_names[iris.target]

pca = el.PCA(0.95, scale=True).fit(flowers)
print("Share of the variance:", pca.explained_variance_ratio_.round(4))
for name, weight in zip(flowers.columns, pca.components_[0], strict=True):
    print(f"  PC1 {weight:+.2f} {name}")

groups = el.cluster(flowers, 3)
print(groups, groups.profile.to_frame(), sep="\n")

classifier = el.predictor(flowers, species)
print(classifier)
print("The first flower is a", classifier.predict(flowers[:1])[0])

with TemporaryDirectory() as folder:
    el.save(pca, Path(folder, "iris.npz"))
    print("Its scores, reloaded:", el.load(Path(folder, "iris.npz")).transform(flowers[:1]))
