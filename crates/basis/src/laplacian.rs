//! The Laplacian eigenbasis.
