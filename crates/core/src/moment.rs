use std::fmt;

use serde::{Serialize, Serializer};

use crate::Time;

/// A place on a timeline.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Moment {
    /// An instant. It is written as RFC 3339 in UTC.
    Time(Time),
    /// A period's number, such as a week or a year.
    Number(f64),
}

impl Moment {
    /// Whether it is a number that may well be a year. SaTScan's calendar begins in 1753.
    pub fn is_year(self) -> bool {
        matches!(self, Self::Number(year @ 1753.0..2200.0) if year.fract() == 0.0)
    }

    /// Seconds since 1970, or the number itself.
    pub fn position(self) -> f64 {
        match self {
            Self::Time(time) => time.seconds(),
            Self::Number(number) => number,
        }
    }
}

impl From<Time> for Moment {
    fn from(time: Time) -> Self {
        Self::Time(time)
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Time(time) => time.fmt(f),
            Self::Number(number) => number.fmt(f),
        }
    }
}

impl Serialize for Moment {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Time(time) => serializer.collect_str(&time),
            Self::Number(number) if number == number as i64 as f64 => serializer.serialize_i64(number as i64),
            Self::Number(number) => serializer.serialize_f64(number),
        }
    }
}
