//! Simulated earthquakes, as snapshots or as a stream of picks.
