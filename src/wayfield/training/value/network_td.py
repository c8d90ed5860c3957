"""Online TD(0) on every weight of the network, as in the poster. It needs torch."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from wayfield.exploration.value.adaptation import Adaptation, Adapter, Transition
from wayfield.exploration.value.learned_value import LearnedValue, NetworkForecast
from wayfield.exploration.value.observation import Observation
from wayfield.maps.grid import Singles
from wayfield.models.archive import ModelFile
from wayfield.models.value import GRAPH
from wayfield.training.checkpoint import restore, to_arrays
from wayfield.training.value.batches import inputs_of
from wayfield.training.value.network import Forecaster, ValueNetwork, export_graph

_CPU = torch.device("cpu")


class AdaptiveNetwork(Adapter[Observation]):
    """Normalised TD(0): each step moves V(s) by `network_step` of its TD error, to first order.

    Attributes:
        network: As it is now.
    """

    def __init__(self, offline: ValueNetwork, settings: Adaptation | None = None) -> None:
        self._offline = offline
        self._start = parameters_to_vector(offline.parameters()).detach()
        super().__init__(settings)

    def value(self, state: Observation) -> float:
        """The ensemble's mean, as it is now."""
        with torch.no_grad():
            return _values(self.network, [state]).item()

    def end_run(self) -> None:
        """TD(0) carries nothing from one transition to the next."""

    def _reset(self) -> None:
        self.network = deepcopy(self._offline)
        self.weights = self.network.heads.detach().double().numpy()

    def _learn(self, step: Transition[Observation]) -> tuple[float, float]:
        value, parameters = _values(self.network, [step.before]), [*self.network.parameters()]
        gradients = torch.autograd.grad(value, parameters, materialize_grads=True)
        error = step.reward + step.discount * self.value(step.after) - value.item()
        with torch.no_grad():
            before, after = _values(self._offline, [step.before, step.after]).tolist()
            gradient = torch.cat([each.flatten() for each in gradients])
            shift = parameters_to_vector(parameters) - self._start
            shift += self.settings.network_step * error * gradient / gradient.square().sum()
            shift *= (self.settings.bound * self._start.norm() / shift.norm()).clamp(max=1)
            vector_to_parameters(self._start + shift, parameters)
        self.weights = self.network.heads.detach().double().numpy()
        return step.reward + step.discount * after - before, error


class NetworkValue(LearnedValue):
    """A `LearnedValue` whose whole network adapts, not only its heads."""

    adapter: AdaptiveNetwork

    def _make_adapter(self, settings: Adaptation | None) -> Adapter[Any]:
        with torch.random.fork_rng([]):
            network = ValueNetwork(self.model.header.network)
        restore(self.model.file, network)
        return AdaptiveNetwork(network, settings)

    def _run(self, observation: Observation) -> tuple[Singles, Singles]:
        with torch.no_grad():
            chance, embeddings = Forecaster(self.adapter.network)(*inputs_of([observation], _CPU))
        return chance[0].numpy(), embeddings[0].numpy()

    def _state_of(self, forecast: NetworkForecast) -> Observation:
        return forecast.observation

    def _adapted_file(self) -> ModelFile:
        network = self.adapter.network
        graphs = {GRAPH: export_graph(network)}
        return replace(self.model.file, arrays=to_arrays(network), graphs=graphs)


def _values(network: ValueNetwork, observations: list[Observation]) -> Tensor:
    own = torch.full((len(observations), 1), network.size.centre_patch)
    embeddings: Tensor = network(inputs_of(observations, _CPU), own)[1][:, 0]
    return (embeddings @ network.heads).mean(dim=1)
