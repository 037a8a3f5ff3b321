//! The latent tree model of multi-scale events.
