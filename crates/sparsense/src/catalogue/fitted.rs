//! Any fitted detector, as data that a model file can hold.

use std::ops::Deref;

use ndarray::{Array1, ArrayView2};
use serde::{Deserialize, Serialize};
use sparsense_core::Detector;
use sparsense_detect::{self as detect, Calibration, Reading, Threshold};

use crate::Result;

macro_rules! fitted {
    ($($variant:ident($detector:ty),)*) => {
        /// A fitted detector of the catalogue. It dereferences to [`Detector`].
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        #[non_exhaustive]
        pub enum Fitted {
            $(#[doc = concat!("A [`", stringify!($detector), "`].")] $variant(Box<$detector>),)*
        }

        impl Deref for Fitted {
            type Target = dyn Detector;

            fn deref(&self) -> &Self::Target {
                match self {
                    $(Self::$variant(detector) => detector.as_ref(),)*
                }
            }
        }

        $(impl From<$detector> for Fitted {
            fn from(detector: $detector) -> Self {
                Self::$variant(Box::new(detector))
            }
        })*
    };
}

// Model files hold these variants' names, so none may change.
fitted! {
    Linear(detect::Linear),
    Count(detect::Count),
    HigherCriticism(detect::graph::HigherCriticism),
    SpectralScan(detect::graph::SpectralScan),
    FourierScan(detect::graph::FourierScan),
    Less(detect::graph::Less),
    BlockScan(detect::graph::BlockScan),
    ExhaustiveScan(detect::graph::ExhaustiveScan),
    Mixture(detect::Mixture),
}

impl Fitted {
    /// The score of each row, for readings of any plain type, without copying them whole.
    pub fn score_rows<T: Reading>(&self, snapshots: ArrayView2<'_, T>) -> Result<Array1<f64>> {
        Ok(match self {
            Self::Linear(linear) => linear.score_rows(snapshots),
            Self::Mixture(mixture) => mixture.score_rows(snapshots),
            Self::SpectralScan(scan) => scan.score_rows(snapshots),
            Self::FourierScan(scan) => scan.score_rows(snapshots),
            other => detect::score_rows(&**other, snapshots),
        }?)
    }

    /// The threshold for a false-alarm probability, by the deepest method that suits this detector.
    pub fn threshold(&self, calibration: &Calibration<'_>) -> Result<Threshold> {
        Ok(match self {
            Self::Linear(linear) => calibration.linear(linear),
            Self::Mixture(mixture) => calibration.mixture(mixture),
            Self::Less(less) => less.threshold(calibration),
            other => calibration.monte_carlo(&**other),
        }?)
    }
}
