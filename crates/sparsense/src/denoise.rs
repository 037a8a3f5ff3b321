//! Recovering a pattern from noisy readings on a graph.
