//! Scan statistics for low-cut patterns on a graph.
