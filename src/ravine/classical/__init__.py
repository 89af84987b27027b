"""The classical feed-forward family: learning rules, RBF networks and dynamic neurons."""

from typing import TYPE_CHECKING

from ravine.core.lazy import lazy_names

if TYPE_CHECKING:
    from ravine.classical.adaline import Adaline
    from ravine.classical.backpropagation import OnlineNetwork, backpropagate
    from ravine.classical.bases import WaveNetwork, fit_fourier, fit_gabor
    from ravine.classical.blocks import DeadTime, FirstOrder, Integrator, SecondOrder, Static
    from ravine.classical.dynamic import DynamicNetwork, dynamic_layers, dynamic_neuron
    from ravine.classical.feedforward import FeedForward
    from ravine.classical.parzen import fit_grnn, fit_pnn
    from ravine.classical.perceptron import Perceptron
    from ravine.classical.pruning import prune_network
    from ravine.classical.radial import RBFNetwork, rbf_network
    from ravine.classical.rbf import fit_rbf
    from ravine.classical.reinforcement import reinforce
    from ravine.classical.rules import Learning, largest_stable_rate, learn
    from ravine.classical.structure import grow_network
    from ravine.classical.tuning import fit_dynamic
    from ravine.classical.units import fit_higher_order, mcculloch_pitts

__all__ = [
    "Adaline",
    "DeadTime",
    "DynamicNetwork",
    "FeedForward",
    "FirstOrder",
    "Integrator",
    "Learning",
    "OnlineNetwork",
    "Perceptron",
    "RBFNetwork",
    "SecondOrder",
    "Static",
    "WaveNetwork",
    "backpropagate",
    "dynamic_layers",
    "dynamic_neuron",
    "fit_dynamic",
    "fit_fourier",
    "fit_gabor",
    "fit_grnn",
    "fit_higher_order",
    "fit_pnn",
    "fit_rbf",
    "grow_network",
    "largest_stable_rate",
    "learn",
    "mcculloch_pitts",
    "prune_network",
    "rbf_network",
    "reinforce",
]

__getattr__, __dir__ = lazy_names(
    __name__,
    {
        "adaline": ["Adaline"],
        "backpropagation": ["OnlineNetwork", "backpropagate"],
        "bases": ["WaveNetwork", "fit_fourier", "fit_gabor"],
        "blocks": ["DeadTime", "FirstOrder", "Integrator", "SecondOrder", "Static"],
        "dynamic": ["DynamicNetwork", "dynamic_layers", "dynamic_neuron"],
        "feedforward": ["FeedForward"],
        "parzen": ["fit_grnn", "fit_pnn"],
        "perceptron": ["Perceptron"],
        "pruning": ["prune_network"],
        "radial": ["RBFNetwork", "rbf_network"],
        "rbf": ["fit_rbf"],
        "reinforcement": ["reinforce"],
        "rules": ["Learning", "largest_stable_rate", "learn"],
        "structure": ["grow_network"],
        "tuning": ["fit_dynamic"],
        "units": ["fit_higher_order", "mcculloch_pitts"],
    },
)
