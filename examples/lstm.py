"""PCA and an LSTM on 128 simulated sensors. It needs the torch extra."""

import numpy as np

import eigenlens as el

rng = np.random.default_rng(0)
minutes = np.arange(1200)[:, None]
cycles = np.sin(2 * np.pi * minutes / rng.uniform(20, 90, 16) + rng.uniform(0, 6, 16))
sensors = 80 + cycles @ rng.standard_normal((16, 128)) + 0.5 * rng.standard_normal((1200, 128))

forecaster = el.Forecaster(16, model="lstm", window=16, horizon=6, max_epochs=12)
backtest = forecaster.backtest(sensors)
print(backtest)
print(forecaster.fit(sensors).predict_frame(sensors)[:, :5])
