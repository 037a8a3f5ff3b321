//! The figures of Faulkner, Liu and Krause (2013).

pub mod california;
mod cascade_limit;
pub mod early_warning;
mod field;
pub mod gnutella;
pub mod latent_tree;
pub mod recorded;
pub mod sparsity;
