import numpy as np
import pytest
import torch

from nmoe_planner.networks import MixtureOfExperts
from nmoe_planner.networks.mixture import ACTIVATIONS
from nmoe_planner.training.fitting import Perceptrons, tensor


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_inference_graph_equals_the_networks_in_torch(activation):
    rng, generator = np.random.default_rng(0), torch.Generator().manual_seed(0)
    gate, experts = (
        Perceptrons(1, (3, 7, 6, 4), generator, activation),
        Perceptrons(4, (3, 8, 9, 5), generator, activation),
    )
    mean, deviation, features = rng.normal(size=(4, 3)), rng.uniform(0.1, 1, (4, 3)), 3 * rng.normal(size=(20, 3))
    axes, centers = rng.normal(size=(4, 5, 11)), rng.normal(size=(4, 11))
    gate_layers = [(weights[0], biases[0]) for weights, biases in gate.layers(mean[:1], deviation[:1])]
    mixture = MixtureOfExperts(gate_layers, experts.layers(mean, deviation), (axes, centers), activation)
    gate_graph, expert_graph = mixture.graphs()

    inputs = tensor((features - mean[:, None]) / deviation[:, None])
    probabilities = gate(inputs[:1])[0].softmax(dim=1).numpy(force=True)
    assert pytest.approx(probabilities, abs=1e-5) == gate_graph(features.T, mixture.weights).full().T
    for index, outputs in enumerate(experts(inputs).numpy(force=True) @ axes + centers[:, None]):
        assert pytest.approx(outputs, abs=1e-4) == expert_graph(index, features.T, mixture.weights).full().T
