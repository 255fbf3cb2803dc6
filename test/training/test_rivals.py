import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import huber
from scipy.stats import multivariate_normal

from nmoe_planner.training.rivals import Contest, count_parameters, expected_loss, gaussian_loss, shared_widths


def draw(seed):
    rng = np.random.default_rng(seed)
    return rng.dirichlet(np.ones(3), 5).T, 2 * rng.normal(size=(3, 5, 4)), rng.normal(size=(5, 4))


def evaluated(loss, shares, outputs, targets):
    return float(loss(*map(torch.tensor, (np.log(shares), outputs, targets))))


@given(st.integers(0, 1000))
def test_moe_one_weighs_each_experts_huber_loss_by_its_share(seed):
    shares, outputs, targets = draw(seed)
    expected = np.average(huber(1, outputs - targets).mean(axis=2), axis=0, weights=shares).mean()
    assert evaluated(expected_loss, shares, outputs, targets) == pytest.approx(expected)


@given(st.integers(0, 1000))
def test_moe_two_is_the_negative_log_likelihood_of_a_gaussian_mixture(seed):
    shares, outputs, targets = draw(seed)
    unit = multivariate_normal(np.zeros(4))
    expected = -np.log((shares * unit.pdf(outputs - targets)).sum(axis=0) / unit.pdf(np.zeros(4))).mean()
    assert evaluated(gaussian_loss, shares, outputs, targets) == pytest.approx(expected)


@pytest.mark.parametrize("widths", [(2, 300, 75), (4, 200, 200, 149), (7, 500, 500, 317), (11, 2000, 2000, 317)])
@pytest.mark.parametrize("experts", [3, 5, 10, 20, 40])
def test_the_experts_together_have_about_the_one_networks_parameters(widths, experts):
    def counted(widths):
        layers = map(torch.nn.Linear, widths[:-1], widths[1:])
        return sum(each.numel() for layer in layers for each in layer.parameters())

    own = shared_widths(widths, experts)
    assert (len(own), own[0], own[-1]) == (len(widths), widths[0], widths[-1])
    assert count_parameters(own) == counted(own)
    assert experts * counted(own) == pytest.approx(counted(widths), rel=0.07)


def jump(x):
    return np.hstack([x + 10 * np.sign(x), 100 + 5 * np.sign(x) - x])


@pytest.fixture(scope="module")
def contest():
    x = np.random.default_rng(0).uniform(-1, 1, (500, 1))
    return Contest(x, jump(x), hidden=(32,), gate=16, steps=300, rate=1e-2, seed=0)


def test_only_argmax_over_clusters_never_averages_across_a_jump(contest):
    x, mixture = np.linspace(-0.9, 0.9, 1000)[:, None], contest.clustered(2)

    def between_the_branches(rival, blend):
        return np.sum(np.abs(contest.predict(rival, x, blend)[0][:, 0]) < 9)

    assert between_the_branches(mixture, blend=False) == 0
    assert between_the_branches(mixture, blend=True) > 0
    assert between_the_branches(contest.one_network(), blend=False) > 0


@pytest.mark.parametrize("loss", [expected_loss, gaussian_loss])
def test_a_joint_mixture_learns_the_map_away_from_its_jump(contest, loss):
    x = np.array([[-0.8], [-0.5], [0.5], [0.8]])
    assert contest.predict(contest.joint(2, loss), x, blend=True)[0] == pytest.approx(jump(x), abs=0.5)


def test_the_loss_counts_errors_in_deviations_of_the_training_set():
    outputs = np.array([[0.0, 0], [2, 200]])  # deviations 1 and 100
    contest = Contest(outputs[:, :1], outputs, hidden=(1,), gate=1, steps=1, rate=1, seed=0)
    assert contest.loss(outputs + np.array([0.5, 300]), outputs) == pytest.approx((0.125 + 2.5) / 2)
