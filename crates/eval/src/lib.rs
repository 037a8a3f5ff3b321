//! Compares detectors on shared draws and reproduces the papers' figures.
