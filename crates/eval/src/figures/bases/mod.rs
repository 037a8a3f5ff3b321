//! The figures of Faulkner, Liu and Krause (2013).

mod california;
mod cascade_limit;
mod early_warning;
mod field;
mod gnutella;
mod latent_tree;
mod recorded;
mod sparsity;

pub(super) use latent_tree::Fits;

use super::Entry;

pub(super) const FIGURES: &[Entry] = &[
    Entry { name: "figure-2", about: "Latent tree events and their sparsity", draw: sparsity::patterns },
    Entry { name: "figure-4", about: "ICA's contrasts", draw: latent_tree::contrasts },
    Entry { name: "figure-5", about: "Latent tree: detection against noise", draw: latent_tree::by_noise },
    Entry { name: "figure-6", about: "Latent tree: network size", draw: latent_tree::by_sensors },
    Entry { name: "figure-7", about: "Latent tree: training set size", draw: latent_tree::by_examples },
    Entry { name: "figure-8", about: "Cascades on the Gnutella network", draw: gnutella::figure },
    Entry { name: "figure-9", about: "Recorded activation patterns of quakes", draw: recorded::figure },
    Entry { name: "figure-10", about: "The prior: southern California quakes", draw: california::figure },
    Entry {
        name: "figure-11",
        about: "Detection time on a community network",
        draw: early_warning::community,
    },
    Entry { name: "figure-12", about: "Detection time on a dense array", draw: early_warning::dense_array },
    Entry {
        name: "guarantees",
        about: "Theorems 1 and 2, and in-network aggregation",
        draw: sparsity::guarantees,
    },
];
