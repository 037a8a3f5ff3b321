//! Random patterns on a graph.
