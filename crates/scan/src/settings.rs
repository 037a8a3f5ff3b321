//! What to search for, and under which null.

use std::{fmt, ops::Range, str::FromStr};

use sparsense_core::{Detector, Error as CoreError, Probability, Seed};

/// The shapes that a cluster may take.
#[derive(Clone, Debug, Default)]
pub enum Search<'a> {
    /// The likelihood ratio averaged over circles, ellipses, neighbourhoods and paths.
    #[default]
    Auto,
    /// Kulldorff's circles around every sensor; hop neighbourhoods where there are no coordinates.
    Circles(Cap),
    /// The sensors nearest in hops to every vertex of the graph.
    Neighbourhoods(Cap),
    /// The linear-time subset scan: any subset of a sensor's nearest neighbours.
    Subsets {
        /// The size of each neighbourhood. At the number of sensors or more, any subset at all.
        neighbours: usize,
    },
    /// Any detector, given each sensor's standardised excess.
    Detector(&'a dyn Detector),
}

/// How large a window may grow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cap {
    /// The largest share of the population, or of the sensors where there is none.
    pub share: f64,
    /// The most sensors.
    pub sensors: usize,
}

impl Default for Cap {
    fn default() -> Self {
        Self { share: 0.5, sensors: usize::MAX }
    }
}

impl Cap {
    /// The largest total of `sizes` in a window. Rounding must not bar a window of exactly the share.
    pub(crate) fn room(self, sizes: &[f64]) -> f64 {
        self.share * sizes.iter().sum::<f64>() * (1.0 + 1e-12)
    }
}

macro_rules! named_choice {
    ($(#[$doc:meta])* $name:ident, $expected:literal, $($(#[$about:meta])* $variant:ident = $text:literal),+) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($(#[$about])* $variant),+
        }

        impl FromStr for $name {
            type Err = CoreError;

            fn from_str(text: &str) -> Result<Self, CoreError> {
                match text.to_ascii_lowercase().as_str() {
                    $($text => Ok(Self::$variant),)+
                    _ => Err(CoreError::Unreadable { text: text.into(), expected: $expected }),
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$variant => $text),+ })
            }
        }
    };
}

named_choice!(
    /// A probability model for the values.
    Model, "a model: poisson, bernoulli, normal or permutation",
    /// Counts in proportion to the population, given their total.
    Poisson = "poisson",
    /// Cases among trials, or values of 0 and 1, given the number of cases.
    Bernoulli = "bernoulli",
    /// Real readings.
    Normal = "normal",
    /// Counts over time, given the total of each sensor and of each period.
    Permutation = "permutation"
);
named_choice!(
    /// Which way a cluster differs from its baseline.
    Direction, "a direction: high, low or both",
    /// More than expected.
    High = "high",
    /// Less than expected.
    Low = "low",
    /// Either, under one p-value.
    Both = "both"
);

impl Direction {
    pub(crate) fn signs(self) -> &'static [f64] {
        match self {
            Self::High => &[1.0],
            Self::Low => &[-1.0],
            Self::Both => &[1.0, -1.0],
        }
    }
}

/// How to scan. The default needs no tuning.
#[derive(Clone, Debug)]
pub struct Settings<'a> {
    /// The shapes searched.
    pub search: Search<'a>,
    /// A textbook model to take on trust. By default the null is fitted to the table.
    pub model: Option<Model>,
    /// Whether to look for high clusters, low ones or both.
    pub direction: Direction,
    /// Whether only clusters that last into the latest period count.
    pub latest: bool,
    /// The most periods in a cluster. By default half the table, or all of it against a population or a
    /// baseline period. With `latest` it is a week of days, up to a day of shorter periods, or else four.
    pub max_periods: Option<usize>,
    /// The furthest that a cluster reaches from its centre: in kilometres on the globe, in the units of planar
    /// positions, or in hops where there is only a graph.
    pub max_radius: Option<f64>,
    /// Rows that are known to be ordinary. Levels and dispersion are learned there, and clusters sought elsewhere.
    pub baseline: Option<Range<usize>>,
    /// The number of null tables behind each p-value.
    pub replicates: usize,
    /// The p-value at or below which a cluster is significant.
    pub level: Probability,
    /// Whether also to work out how strong an event must be to be found.
    pub power: bool,
    /// The source of the null tables.
    pub seed: Seed,
}

impl Settings<'_> {
    /// The most replicates that may be asked for.
    pub const REPLICATE_LIMIT: usize = 10_000_000;

    pub(crate) fn check(&self) -> Result<(), CoreError> {
        let require = CoreError::check_range;
        let at_least_one = |what, count: usize| require(count >= 1, what, "at least 1", count as f64);
        at_least_one("the number of replicates", self.replicates)?;
        CoreError::check_size("a replicate count", self.replicates as u64, Self::REPLICATE_LIMIT as u64)?;
        at_least_one("max-periods", self.max_periods.unwrap_or(1))?;
        let radius = self.max_radius.unwrap_or(0.0);
        require(radius >= 0.0, "max-radius", "0 or more", radius)?;
        match self.search {
            Search::Circles(Cap { share, sensors }) | Search::Neighbourhoods(Cap { share, sensors }) => {
                require(share > 0.0 && share <= 1.0, "max-share", "above 0 and at most 1", share)?;
                at_least_one("max-sensors", sensors)
            }
            Search::Subsets { neighbours } => at_least_one("neighbours", neighbours),
            Search::Auto | Search::Detector(_) => Ok(()),
        }
    }
}

impl Default for Settings<'_> {
    fn default() -> Self {
        Self {
            search: Search::Auto,
            model: None,
            direction: Direction::High,
            latest: false,
            max_periods: None,
            max_radius: None,
            baseline: None,
            replicates: 999,
            level: Probability::try_from(0.05).expect("0.05 is a probability"),
            power: false,
            seed: Seed::default(),
        }
    }
}
