//! Training and scoring on snapshots.
