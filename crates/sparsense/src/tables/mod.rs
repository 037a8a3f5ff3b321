//! Scanning an analyst's table for clusters.
