//! Detectors by name.
