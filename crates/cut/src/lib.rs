//! Minimum cuts that reuse their flow from one problem to the next.
