//! Standard graphs.
