"""Remove simulated noise from scikit-learn's handwritten digits, and draw the result."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

import eigenlens as el

clean = load_digits().images
noisy = clean + 4 * np.random.default_rng(0).standard_normal(clean.shape)
denoised = el.denoise(noisy)
print(f"RMSE: {(noisy - clean).std():.2f} noisy, {(denoised - clean).std():.2f} denoised")

figure = Figure(figsize=(9, 3), layout="constrained")
stacks = {"clean": clean, "noisy": noisy, "denoised": denoised}
for axes, (name, stack) in zip(figure.subplots(3, 10), stacks.items(), strict=True):
    axes[0].set_ylabel(name)
    for ax, picture in zip(axes, stack, strict=False):
        ax.imshow(picture, cmap="gray_r", vmin=0, vmax=16)
        ax.set(xticks=[], yticks=[])
figure.savefig("digits.png")
print("Wrote digits.png")
