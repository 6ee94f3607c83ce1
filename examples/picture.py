"""Draw the rolling scores of a model that learns to spot phishing sites, one site at a time.

python examples/picture.py docs/rolling.png
"""

import sys

from matplotlib import pyplot
from river import datasets, linear_model, preprocessing

from streamprc import Confusion, plot

model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
sites = datasets.Phishing()
m = Confusion(window=sites.n_samples)
for features, is_phishing in sites:
    m.update(is_phishing, model.predict_one(features))
    model.learn_one(features, is_phishing)

figure, ax = pyplot.subplots(figsize=(8, 3), layout="constrained")
plot.series(m.series(10, window=200), ax=ax)
ax.set(xlabel="sites seen", ylabel="score on the last 200", ylim=(0.5, 1.01))
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "rolling.png", dpi=100)
