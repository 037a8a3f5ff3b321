use super::{geometry::ArrayGeometry, propagation::Propagation, screen::SourceScreen};

/// Everything about waves that stays fixed while a stream runs.
#[derive(Debug)]
pub(crate) struct WaveTables {
    pub geometry: std::sync::Arc<ArrayGeometry>,
    pub model: Propagation,
    pub screen: SourceScreen,
}
