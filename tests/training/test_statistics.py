"""The estimates and intervals, against scipy's."""

import numpy as np
import pytest
from scipy import stats

from tankppo.training.evaluation.scores import lead_of, score_of
from tankppo.training.evaluation.statistics import interquartile_mean, mean_interval, stratified_iqm


def scipy_interval(samples, statistic, **options):
    rng = np.random.default_rng(1)
    return stats.bootstrap(
        samples, statistic, n_resamples=20_000, method="percentile", rng=rng, **options
    ).confidence_interval


def near(interval):
    """Two bootstraps differ by chance, by a small part of the width."""
    return pytest.approx(tuple(interval), abs=0.04 * (interval[1] - interval[0]))


def games(seed, count=20):
    """Five rounds each, all won or all lost together."""
    rng = np.random.default_rng(seed)
    return np.column_stack([np.full(count, 5), 5 * (rng.random(count) < 0.6), *rng.gamma(2.0, 200.0, (2, count))])


def share(ours, theirs, axis):
    return ours.sum(axis) / (ours + theirs).sum(axis)


@pytest.mark.parametrize("count", [4, 5, 7, 35])
def test_the_iqm_is_scipys_trimmed_mean_and_not_the_mean(count):
    values = np.append(np.random.default_rng(count).random(count - 1), 50.0)
    assert interquartile_mean(values) == pytest.approx(stats.trim_mean(values, 0.25), rel=1e-12)
    assert values.mean() > 2 * interquartile_mean(values)


def test_the_iqms_interval_resamples_runs_within_each_task():
    scores = np.random.default_rng(0).lognormal([-3, -2.5, -2, -1.5, -1, 0, 1.5], 0.3, (5, 7))
    iqm, interval = stratified_iqm(scores)

    def pooled_iqm(*tasks, axis):
        return stats.trim_mean(np.concatenate(tasks, axis), 0.25, axis)

    assert iqm == pytest.approx(stats.trim_mean(scores.ravel(), 0.25))
    assert scores.mean() > 2 * iqm
    assert interval == near(scipy_interval(tuple(scores.T), pooled_iqm))
    assert np.ptp(scipy_interval((scores.ravel(),), pooled_iqm)) > 3 * np.ptp(interval)


@pytest.mark.parametrize("count", [2, 3, 5, 100])
def test_the_interval_of_a_difference_by_seed_is_students(count):
    values = np.random.default_rng(count).normal(1.0, 2.0, count)
    assert mean_interval(values) == pytest.approx(tuple(stats.ttest_1samp(values, 0.0).confidence_interval()), rel=1e-9)


def test_games_are_resampled_and_not_rounds():
    table = games(0)
    score = score_of({"walls": table})
    assert (score.rounds, score.win_rate) == (100, table[:, 1].sum() / 100)
    assert score.share == pytest.approx(share(table[:, 2], table[:, 3], 0))
    assert score.share_interval == near(scipy_interval((table[:, 2], table[:, 3]), share, paired=True))
    assert score.win_rate_interval == pytest.approx(tuple(scipy_interval((table[:, 1] / 5,), np.mean)), abs=0.051)
    by_rounds = scipy_interval((np.repeat(table[:, 1] / 5, 5),), np.mean)
    assert np.ptp(score.win_rate_interval) > 1.8 * np.ptp(by_rounds)


def test_a_win_rate_is_a_mean_and_a_clean_sweep_still_has_an_interval():
    table = games(0)
    table[:, 1] = [5] * 16 + [0] * 4
    assert score_of({"walls": table}).win_rate == 0.8  # The IQM of these wins and losses is 1.
    table[:, 1] = 5
    assert score_of({"walls": table}).win_rate_interval == pytest.approx(tuple(stats.binomtest(20, 20).proportion_ci()))


def test_a_comparison_is_paired_so_a_small_steady_lead_counts_and_noise_does_not():
    table, steady = games(0), games(0) * [1, 1, 1.05, 1]
    assert score_of({"a": table}).share_interval[1] > score_of({"a": steady}).share
    lead = lead_of({"a": steady}, {"a": table})

    def difference(a, b, c, d, axis):
        return share(a, b, axis) - share(c, d, axis)

    assert lead.interval == near(scipy_interval((*steady.T[2:], *table.T[2:]), difference, paired=True))
    others = steady, table[::-1], table
    assert [lead_of({"a": table}, {"a": other}).verdict for other in others] == ["worse", "undecided", "undecided"]
    assert (lead.verdict, lead_of({"a": steady[:3]}, {"a": table[:3]}).verdict) == ("better", "undecided")
