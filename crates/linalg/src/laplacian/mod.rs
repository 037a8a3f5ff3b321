//! Sparse methods on a graph's Laplacian.
