use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// An instant, in whole microseconds since 1970 UTC, so that bin edges are exact.
///
/// It displays as RFC 3339 in UTC with three or six decimals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Time(pub i64);

impl Time {
    /// Ticks in one second.
    pub const PER_SECOND: i64 = 1_000_000;

    /// The instant `seconds` after the epoch, if it falls in the years 1 to 9998.
    #[inline]
    pub fn from_seconds(seconds: f64) -> Result<Self> {
        let inside = (-62_135_596_800.0..253_370_764_800.0).contains(&seconds);
        Error::check_range(inside, "a time in seconds since 1970", "within the years 1 to 9998", seconds)?;
        Ok(Self(0).plus(seconds))
    }

    /// Seconds since the epoch.
    #[inline]
    pub fn seconds(self) -> f64 {
        self.since(Self(0))
    }

    /// Seconds from `earlier` to this instant.
    #[inline]
    pub fn since(self, earlier: Self) -> f64 {
        self.0.saturating_sub(earlier.0) as f64 / Self::PER_SECOND as f64
    }

    /// The instant `seconds` later.
    #[inline]
    pub fn plus(self, seconds: f64) -> Self {
        // Rounds to the nearest tick without a call into the maths library, since every pick comes here.
        let ticks = seconds * Self::PER_SECOND as f64;
        let whole = ticks as i64;
        Self(self.0.saturating_add(whole).saturating_add((2.0 * (ticks - whole as f64)) as i64))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = if self.0 % 1000 == 0 { 3 } else { 6 };
        match jiff::Timestamp::from_microsecond(self.0) {
            Ok(stamp) => write!(f, "{stamp:.decimals$}"),
            Err(_) => write!(f, "{}", self.seconds()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn epoch_seconds_round_to_the_microsecond() {
        assert_eq!(Time::from_seconds(1_700_000_000.1).unwrap().to_string(), "2023-11-14T22:13:20.100Z");
        assert_eq!(Time(1).to_string(), "1970-01-01T00:00:00.000001Z");
        assert!(Time::from_seconds(f64::NAN).is_err());
    }
}
