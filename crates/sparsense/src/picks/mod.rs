//! Training, detection and evaluation on streams of picks.
