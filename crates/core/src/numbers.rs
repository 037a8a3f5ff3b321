//! Numbers that are validated once, by their type.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

macro_rules! checked_number {
    ($(#[$doc:meta])* $name:ident, $what:literal, $expected:literal, $inside:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
        #[serde(try_from = "f64")]
        pub struct $name(f64);

        impl $name {
            /// Checks `value`, calling it `what` in the error.
            pub fn new(what: &'static str, value: f64) -> Result<Self> {
                let inside: fn(f64) -> bool = $inside;
                inside(value).then_some(Self(value)).ok_or(Error::OutOfRange { what, expected: $expected, value })
            }

            /// The number itself.
            pub const fn get(self) -> f64 {
                self.0
            }
        }

        impl TryFrom<f64> for $name {
            type Error = Error;

            fn try_from(value: f64) -> Result<Self> {
                Self::new($what, value)
            }
        }
    };
}

checked_number!(
    /// A probability strictly between 0 and 1.
    Probability, "a probability", "above 0 and below 1", |x| x > 0.0 && x < 1.0
);
checked_number!(
    /// A finite number above 0.
    Positive, "the value", "finite and above 0", |x| x > 0.0 && x.is_finite()
);
checked_number!(
    /// A length of time in seconds. Reads from text such as `2.5`, `30s`, `10 min` or `1day`.
    Span, "a duration in seconds", "from 0 to 1e12", |x| (0.0..=1e12).contains(&x)
);
checked_number!(
    /// False alarms per second. Reads from text such as `4/day`, `1/year` or `1/10min`.
    FalseAlarmRate, "a false-alarm rate per second", "from 1e-15 to 1", |x| (1e-15..=1.0).contains(&x)
);

const DAY: f64 = 86_400.0;

/// Longest first; the first spelling is the one shown.
const UNITS: [(&[&str], f64); 8] = [
    (&["year", "yr", "y", "a"], 365.25 * DAY),
    (&["month", "mo"], 365.25 * DAY / 12.0),
    (&["week", "wk", "w"], 7.0 * DAY),
    (&["day", "d"], DAY),
    (&["hour", "hr", "h"], 3600.0),
    (&["minute", "min", "m"], 60.0),
    (&["second", "sec", "s"], 1.0),
    (&["millisecond", "ms"], 1e-3),
];

fn seconds_in(text: &str) -> Option<f64> {
    let text = text.trim().to_ascii_lowercase();
    let count = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = &text[count.len()..];
    if unit.is_empty() {
        return count.parse().ok();
    }
    let named = |unit: &str| UNITS.iter().find(|(names, _)| names.contains(&unit));
    let (_, seconds) = named(unit).or_else(|| named(unit.strip_suffix('s')?))?;
    let count = if count.is_empty() { 1.0 } else { count.trim().parse().ok()? };
    Some(count * seconds)
}

fn three_digits(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}

impl FromStr for Probability {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let unreadable =
            |_| Error::Unreadable { text: text.into(), expected: "a probability such as 0.01 or 1e-8" };
        text.trim().parse::<f64>().map_err(unreadable)?.try_into()
    }
}

impl FromStr for Span {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let unreadable = || Error::Unreadable { text: text.into(), expected: "a duration such as 30s or 2h" };
        seconds_in(text).ok_or_else(unreadable)?.try_into()
    }
}

impl FromStr for FalseAlarmRate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let rate = text
            .split_once('/')
            .and_then(|(count, period)| Some(count.trim().parse::<f64>().ok()? / seconds_in(period)?));
        let unreadable =
            || Error::Unreadable { text: text.into(), expected: "a rate such as 4/day or 1/year" };
        rate.ok_or_else(unreadable)?.try_into()
    }
}

impl FalseAlarmRate {
    /// A budget of `count` false alarms a day.
    pub fn per_day(count: f64) -> Result<Self> {
        (count / DAY).try_into()
    }

    /// The mean time between false alarms, in seconds.
    pub fn interval(self) -> f64 {
        self.0.recip()
    }
}

impl fmt::Display for FalseAlarmRate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unit, seconds) =
            if three_digits(self.0 * DAY) >= 0.1 { ("day", DAY) } else { ("year", UNITS[0].1) };
        write!(f, "{}/{unit}", three_digits(self.0 * seconds))
    }
}

impl Span {
    /// A length of time in words, such as `2.5 days`.
    pub fn describe(seconds: f64) -> String {
        let mut common =
            UNITS.iter().filter(|(names, _)| !["month", "week", "millisecond"].contains(&names[0]));
        let (unit, length) = common
            .find(|(_, length)| seconds >= *length)
            .map_or(("second", 1.0), |(names, length)| (names[0], *length));
        let count = three_digits(seconds / length);
        format!("{count} {unit}{}", if count == 1.0 { "" } else { "s" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_read_in_any_unit() {
        for (text, interval) in
            [("4/day", 21_600.0), (" 1 / Hours", 3600.0), ("2/10min", 300.0), ("1e-1/s", 10.0)]
        {
            let rate: FalseAlarmRate = text.parse().unwrap();
            assert!((rate.interval() - interval).abs() < 1e-6, "{text}");
        }
        assert_eq!("1/year".parse::<FalseAlarmRate>().unwrap().to_string(), "1/year");
        assert_eq!(Span::describe(216_000.0), "2.5 days");
    }

    #[test]
    fn values_outside_their_range_are_refused() {
        for text in ["4", "0/day", "nan/day", "-1/day", "4/fortnight", "1/0", "4/"] {
            assert!(text.parse::<FalseAlarmRate>().is_err(), "{text}");
        }
        assert!(Probability::try_from(f64::NAN).is_err());
        assert!(Positive::try_from(f64::INFINITY).is_err());
    }
}
