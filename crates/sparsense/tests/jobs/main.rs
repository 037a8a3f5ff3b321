//! The jobs that the command line and Python call.

mod damaged_models;
mod graph_solvers;
mod own_detectors;
mod readings;
mod streams;
