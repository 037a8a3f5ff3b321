//! From the sensors' own files to picks, and from events to catalogues.
//!
//! [`Inputs`] reads any files and folders as messages for [`picks::train`](crate::picks::train), picking the
//! waveforms among them. [`Picking`] does the same for a live feed, a chunk at a time.

mod catalogue;
mod hypodd;
mod inputs;
mod picking;
mod plan;
mod quakeml;
mod routes;
pub(crate) mod simulate;

pub use catalogue::{Bulletin, BulletinFormat};
pub use inputs::Inputs;
pub use picking::Picking;
pub use plan::Plan;
pub use routes::Routes;
pub use sparsense_picker::{Method, PickOptions};
