"""Small synthetic cohorts with known clusters."""

import numpy as np
import pandas as pd


def make_long_table(**variables):
    """Return a long table of `[subject, time]` arrays. The subjects are s0, s1 and so on."""
    count, length = np.shape(next(iter(variables.values())))
    rows = {
        "subject": np.repeat([f"s{number}" for number in range(count)], length),
        "time": np.tile(np.arange(length), count),
    }
    return pd.DataFrame(rows | {name: np.ravel(values) for name, values in variables.items()})


def make_three_cluster_table(count=36, length=30, seed=0):
    """Return smooth, complete curves. Subject `n` has label `n % 3`; 0 is highest in `lift`."""
    rng, labels = np.random.default_rng(seed), np.arange(count)[:, None] % 3
    times = np.linspace(0, 1, length)

    def sample_noise():
        return rng.normal(0, 0.2, (count, 1)) + rng.normal(0, 0.1, (count, length))

    table = make_long_table(
        lift=20 - 4 * labels + 3 * np.sin(np.pi * times * (1 + labels)) + sample_noise(),
        drift=5 + 4 * times * (labels - 1) + sample_noise(),
    )
    return table.assign(side=np.where(np.arange(count) % 2, "left", "right").repeat(length))


def get_true_labels(names):
    """Return the labels of the subjects `names` of `make_three_cluster_table`."""
    return [int(name[1:]) % 3 for name in names]


def make_clinic_visits(count=150):
    """Simulate liver tests whose progression rate predicts `outcome` and `age`, but not `arm`."""
    rng = np.random.default_rng(0)
    rates = rng.normal(np.resize([0.0, 0.0, 0.9, 1.8], count), 0.15)
    patients = pd.DataFrame(
        {
            "patient": [f"P{number + 1:03}" for number in range(count)],
            "outcome": np.where(rng.random(count) < 0.1 + 0.35 * rates, "died", "alive"),
            "arm": rng.choice(["drug", "placebo"], count),
            "age": rng.normal(52 + 5 * rates, 9).round(),
        }
    )
    subject_indices = np.repeat(np.arange(count), rng.integers(3, 9, count))
    days = rng.integers(1, 1_500, len(subject_indices)) * (
        np.diff(subject_indices, prepend=-1) == 0
    )
    damage = rates[subject_indices] * (0.3 + days / 1_500)
    return patients.iloc[subject_indices].assign(
        day=days,
        bilirubin=rng.lognormal(damage, 0.15).round(1),
        albumin=rng.normal(4 - 0.5 * damage, 0.15).round(2),
    )
