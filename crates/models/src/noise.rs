//! Sensor noise: Gaussian, binary channel and Poisson.
