//! The independent cascade on a directed graph.
