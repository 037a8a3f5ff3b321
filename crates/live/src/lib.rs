//! Feeds and metrics for a running monitor: standard input, MQTT and Prometheus.
