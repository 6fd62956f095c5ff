"""PCA and an SVM on 200 simulated samples of 512 features, with a shuffled control."""

import numpy as np

import eigenlens as el

rng = np.random.default_rng(0)
causes = rng.standard_normal((200, 4))
labels = np.where(np.hypot(causes[:, 0], causes[:, 1]) > 1.18, "outer", "inner")
features = causes @ rng.standard_normal((4, 512)) + 4 * rng.standard_normal((200, 512))

result = el.predictor(features, labels, "svm", n_components=[2, 4, 8, 16])
print(result, result.settings, sep="\n")
print(
    "Shuffled:", el.predictor(features, rng.permutation(labels), "svm", n_components=[2, 4, 8, 16])
)
