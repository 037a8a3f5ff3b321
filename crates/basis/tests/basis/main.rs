//! The bases, against their oracles and their guarantees.

mod guarantees;
mod hierarchies;
mod learned;
