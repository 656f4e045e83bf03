"""Promise 8, on seeded series run through the real life of an alert. `pytest -s` prints the rates."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from freshgraph.config.alerts import AlertSettings
from freshgraph.config.mapping import Mapping
from freshgraph.health.drift_alerts import judge_sweep
from freshgraph.ledger.alerts import accept
from freshgraph.ledger.health import Health, Note, Sweep
from freshgraph.results import DRIFT, SweepCounts

MAPPING = Mapping.model_validate(
    {"source_name": "crm", "primary_key": "id", "predicate_mapping": {"name": "https://schema.org/name"}},
    context={"prefixes": {}},
)
START = datetime(2020, 1, 5, tzinfo=UTC)
SERIES = 1000
DEFAULTS = AlertSettings()


def sweep(health, day, values, settings=DEFAULTS):
    """Record a sweep, and say for each of the three counts whether an alert is then open."""
    alerting = dict(zip(DRIFT, values, strict=True))
    health.sweeps.append(
        Sweep(
            id=len(health.sweeps) + 1,
            target="graph",
            at=START + timedelta(days=day),
            counts=SweepCounts(**alerting),
            alerting=alerting,
            samples={kind: ["k"] for kind in DRIFT},
        )
    )
    judge_sweep(health, MAPPING, settings, health.sweeps[-1])
    kinds = {alert.kind for alert in health.alerts if not alert.resolved_at}
    return [kind in kinds for kind in DRIFT]


def open_after_each(values, days=None, settings=DEFAULTS):
    health, days = Health(), days or range(0, 7 * len(values), 7)
    return [sweep(health, day, (value, 0, 0), settings)[0] for day, value in zip(days, values, strict=True)]


def open_in(series):
    """For weekly series, one to a row, where an alert is open. The three counts carry a series each."""
    rows = np.rint(np.vstack([series, series[: -len(series) % 3]])).clip(0).astype(int)
    found = []
    for three in rows.reshape(-1, 3, rows.shape[1]):
        health = Health()
        found += zip(*(sweep(health, 7 * n, values) for n, values in enumerate(three.T.tolist())), strict=True)
    return np.array(found[: len(series)])


NOISES = {
    "poisson": lambda rng, levels: rng.poisson(levels),
    "uniform": lambda rng, levels: levels * rng.uniform(0.95, 1.05, levels.shape),
    "gaussian": lambda rng, levels: levels * rng.normal(1, 0.05, levels.shape),
}
LEVELS = [0, 1, 3, 10, 30, 100, 300, 1000, 10_000, 100_000]


@pytest.mark.parametrize("noise", NOISES)
def test_a_steady_level_has_an_alert_open_in_under_one_sweep_in_a_hundred(noise):
    levels = np.repeat(LEVELS, SERIES // len(LEVELS))[:, None] * np.ones(26)
    alerting = open_in(NOISES[noise](np.random.default_rng(1), levels))
    by_level = alerting.reshape(len(LEVELS), -1).mean(axis=1)
    print(f"\nsteady, {noise}: {alerting.mean():.3%} of sweeps; at the worst level {by_level.max():.3%}")
    assert by_level.max() < 0.01


@pytest.mark.parametrize("noise", ["poisson", "uniform"])
def test_a_doubling_from_100_or_more_alerts_at_once(noise):
    rng, missed = np.random.default_rng(2), 0
    for earlier in (1, 2, 3, 6, 20):
        levels = rng.choice([100, 120, 300, 1000, 100_000], (SERIES // 5, 1)) * np.ones(earlier)
        before = NOISES[noise](rng, levels)
        doubled = 2 * np.maximum(levels[:, :1], before.mean(axis=1, keepdims=True))
        missed += (~open_in(np.hstack([before, doubled]))[:, -1]).sum()
    assert missed == 0


@pytest.mark.parametrize("earlier", [1, 2, 5, 30])
def test_a_step_from_0_to_10_alerts_at_once(earlier):
    assert open_after_each([0] * earlier + [10]) == [False] * earlier + [True]


@pytest.mark.parametrize("steady", [0, 12])
def test_a_climb_of_five_percent_a_week_alerts_within_six_sweeps(steady):
    levels = np.ones((SERIES, 1)) * np.r_[np.full(steady, 1000), 1000 * 1.05 ** np.arange(6)]
    caught = open_in(np.random.default_rng(3).poisson(levels))[:, steady + 1 :].any(axis=1).mean()
    print(f"\nclimb after {steady} steady sweeps: {caught:.1%}")
    assert caught >= 0.95


def test_an_alert_stays_open_until_the_count_is_back_in_its_band():
    assert open_after_each([0, 5000, 5000]) == [False, True, True]
    assert open_after_each([100, 5000, 5000, 2000, 110, 100, 5000]) == [False, True, True, True, False, False, True]


@pytest.mark.parametrize("values", [[100_000], [5000, 4000, 3000, 100, 0], [5000] * 40, [5000, 5000, 0, 0, 1]])
def test_first_steady_and_falling_counts_raise_nothing(values):
    assert not any(open_after_each(values))


def test_a_count_that_fell_is_measured_from_its_new_level():
    assert open_after_each([5000, 5000, 0, 50])[-1]
    assert open_after_each([1000] * 8 + [400] * 3 + [800])[-1]


def test_slopes_are_per_day():
    assert open_after_each([1000, 1300], days=[0, 7])[-1]
    assert not open_after_each([1000, 1300], days=[0, 700])[-1]
    days = [0, 1, 2, 16, 17, 40]
    assert open_after_each([round(1000 * 1.05 ** (day / 7)) for day in days], days)[-1]
    assert not any(open_after_each([1000, 1040, 970, 1045, 1010], days=[0, 0.001, 0.002, 0.003, 30]))


def test_an_accepted_level_is_the_new_normal():
    health = Health()
    assert [sweep(health, 7 * n, (value, 0, 0))[0] for n, value in enumerate([0, 0, 5000])][-1]
    accept(health.alerts[0], Note(by="ann", at=START))
    later = [sweep(health, 21 + 7 * n, (value, 0, 0))[0] for n, value in enumerate([5000, 5050, 4990, 10_000])]
    assert later == [False, False, False, True]


def test_a_sweep_dated_far_ahead_does_not_blind_later_ones():
    assert open_after_each([0, 0, 5000], days=[0, 40_000, 7])[-1]


def test_a_sweep_dated_before_others_is_not_judged():
    assert open_after_each([0, 0, 5000], days=[0, 14, 7]) == [False] * 3


def test_thresholds_can_be_moved():
    assert not any(open_after_each([0, 10], settings=AlertSettings(min_rise=11)))
    assert not any(open_after_each([1000, 2000], settings=AlertSettings(jitter=0.5)))
