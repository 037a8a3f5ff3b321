//! Finds faulty sensors in a recording.
