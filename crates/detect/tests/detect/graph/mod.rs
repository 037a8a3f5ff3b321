//! The graph detectors against brute force, closed forms and each other.

mod large;
mod properties;
mod sensors;
