//! The detector for real-valued readings, on generated networks.

mod budget;
mod events;
mod field;
mod live;
