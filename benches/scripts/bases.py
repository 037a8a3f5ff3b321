"""Basis learning, linkage and cascades against NumPy, scikit-learn, fastcluster and CyNetDiff.

An iteration's time is the difference between a long fit and a short one, which leaves out setting up.
"""

import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import fastcluster
import networkx as nx
import numpy as np
from cynetdiff.utils import networkx_to_ic_model
from harness import BINARY, DATA, QUICK, THREADS, Comparison, seconds
from numpy.typing import NDArray
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

import sparsense

Floats = NDArray[np.float64]

LAMBDA = 1.0
EXAMPLES, DEGREE, POINTS, CASCADES = (1000, 4, 500, 500) if QUICK else (20_000, 6, 10_000, 50_000)
SHAPE = f"{EXAMPLES:,} x {DEGREE**4:,}"
INFECTION = 0.1
# A child's peak memory starts from its parent's, so a small process stands between.
PEAK_OF_CHILD = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def per_iteration(fit: Callable[[int], object], extra: int) -> float:
    short = 2
    return (seconds(lambda: fit(short + extra), 2) - seconds(lambda: fit(short), 2)) / extra


def our_iteration(examples: Floats, method: str, **settings: Any) -> float:
    return per_iteration(
        lambda steps: sparsense.Basis(method, iterations=steps, tolerance=0, **settings).fit(examples), 8
    )


def peak_megabytes(examples: Floats, folder: Path) -> float:
    path = folder / "examples.npy"
    np.save(path, examples)
    train = [BINARY, "train", "--examples", path, "--noise", "gaussian:1", "--detector", "slsa:iterations=3"]
    line = [sys.executable, "-c", PEAK_OF_CHILD, *train, "-o", folder / "slsa.model", "--threads", THREADS]
    peak = float(
        subprocess.run([str(word) for word in line], check=True, capture_output=True, text=True).stdout
    )
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


def slsa(examples: Floats, folder: Path) -> Comparison:
    start = np.linalg.qr(np.random.default_rng(1).normal(size=(examples.shape[1],) * 2))[0]

    def dense(steps: int) -> None:
        basis = start
        for _ in range(steps):
            codes = examples @ basis
            codes -= codes.clip(-LAMBDA / 2, LAMBDA / 2)
            left, _, right = np.linalg.svd(examples.T @ codes)
            basis = left @ right

    ours, note = (
        our_iteration(examples, "slsa", lambda_=LAMBDA),
        f"peak {peak_megabytes(examples, folder):.0f} MB",
    )
    return Comparison(f"SLSA iteration, {SHAPE}", "Python", "NumPy", ours, per_iteration(dense, 2), 4, note)


def ica(examples: Floats) -> Comparison:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        peer = per_iteration(
            lambda steps: FastICA(whiten=False, max_iter=steps, tol=0, random_state=1).fit(examples), 2
        )
    ours = our_iteration(examples, "ica", contrast="logcosh")
    return Comparison(f"ICA iteration, {SHAPE}", "Python", "scikit-learn", ours, peer, 3)


def linkage() -> Comparison:
    distances = pdist(np.random.default_rng(1).random((POINTS, 2)))
    similarity = squareform(-distances)
    ours = seconds(lambda: sparsense.Basis.from_similarity(similarity))
    peer = seconds(lambda: fastcluster.linkage(distances, "average"))
    return Comparison(f"Average linkage, matrix of {POINTS:,}", "Python", "fastcluster", ours, peer)


def cascades() -> Comparison:
    if DATA is None:
        name, graph = "a random graph", nx.gnm_random_graph(8846, 43_000, seed=1)
    else:
        name, graph = "Gnutella05", nx.read_edgelist(DATA / "graphs/p2p-Gnutella05.txt.gz", nodetype=int)
    model, _ = networkx_to_ic_model(graph, activation_prob=INFECTION)
    sources = np.random.default_rng(1).integers(len(graph), size=CASCADES).tolist()

    def spread() -> None:
        for source in sources:
            model.set_seeds([source])
            model.advance_until_completion()

    adjacency = nx.to_scipy_sparse_array(graph)
    ours = seconds(lambda: sparsense.simulate.cascades(adjacency, CASCADES, probability=INFECTION, decay=1.0))
    return Comparison(f"{CASCADES:,} cascades on {name}", "Python", "CyNetDiff", ours, seconds(spread))


def comparisons(folder: Path) -> Iterator[Comparison]:
    sparsense.set_threads(THREADS)
    examples = sparsense.simulate.latent_tree(EXAMPLES, degree=DEGREE, seed=1)
    yield slsa(examples, folder)
    yield ica(examples)
    yield linkage()
    yield cascades()
