//! The estimators against slow solvers, and the searches against known answers.

mod compressive;
mod edge_lasso;
mod tuning;
