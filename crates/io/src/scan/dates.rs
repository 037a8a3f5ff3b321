//! Dates that name a whole year, month or week, and dates in a stated format.

use std::{fmt, ops::Range, str::FromStr};

use jiff::{
    Timestamp,
    civil::{Date, Weekday},
    fmt::strtime,
    tz::Offset,
};
use sparsense_core::{Error as CoreError, Moment, Time};

use crate::parse_time;

const DAY: f64 = 86_400.0;
/// As seconds since 1970 this is in 1973; smaller numbers count periods.
pub(super) const LEAST_EPOCH: f64 = 1e8;

/// Midnight UTC at the start of a date, if there is such a date.
pub fn start_of_day(year: i64, month: i64, day: i64) -> Option<Time> {
    let date = Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    Some(Time(Offset::UTC.to_timestamp(date.into()).ok()?.as_microsecond()))
}

fn date_of(time: Time) -> Date {
    Timestamp::from_microsecond(time.0).map_or(Date::MAX, |stamp| Offset::UTC.to_datetime(stamp).date())
}

/// The year and the month, from 1, that an instant falls in.
pub fn year_and_month(time: Time) -> (i64, i64) {
    (date_of(time).year().into(), date_of(time).month().into())
}

/// A year in full. One of two digits is put in the century that brings it nearest to `reference`.
pub fn nearest_year(year: i64, reference: i64) -> i64 {
    if (0..100).contains(&year) { year + 100 * (reference - year + 50).div_euclid(100) } else { year }
}

/// The start of a numbered week. Week 1 holds 4 January, both in ISO 8601, whose weeks begin on Monday, and in
/// the CDC's MMWR calendar, whose weeks begin on Sunday.
pub(super) fn start_of_week(year: i64, week: i64, first_day: Weekday) -> Option<Time> {
    let first_week = |year| {
        let fourth = start_of_day(year, 1, 4)?;
        Some(fourth.plus(-DAY * f64::from(date_of(fourth).weekday().since(first_day))))
    };
    let start = first_week(year)?.plus(7.0 * DAY * (week as f64 - 1.0));
    (week >= 1 && start < first_week(year + 1)?).then_some(start)
}

/// The year and the rest of `2023-W27`, `2023W27`, `2023/07` or `202327`.
pub(super) fn year_and_number(text: &str) -> Option<(i64, i64)> {
    let (year, rest) = text.split_at_checked(4)?;
    let rest = rest.trim_start_matches(['-', '/', '_', ' ', 'W', 'w']);
    Some((year.parse().ok()?, rest.parse().ok().filter(|_| rest.len() <= 2)?))
}

/// The week that `2023-W27` names, or the day that `2023-W27-3` does.
pub(super) fn week(text: &str, first_day: Weekday) -> Option<Range<Time>> {
    let (year, rest) = text.split_once(['W', 'w'])?;
    let (number, day) = rest.split_once('-').map_or((rest, None), |(number, day)| (number, Some(day)));
    let year = year.trim_end_matches(['-', '/', '_', ' ']);
    let start =
        start_of_week(year.parse().ok().filter(|_| year.len() == 4)?, number.parse().ok()?, first_day)?;
    let Some(day) = day else { return Some(start..start.plus(7.0 * DAY)) };
    let day = f64::from(day.parse::<u8>().ok().filter(|day| (1..=7).contains(day))?);
    Some(start.plus(DAY * (day - 1.0))..start.plus(DAY * day))
}

/// The month that `2023-07`, `07/2023` or `Jul 2023` names.
pub(super) fn month(text: &str) -> Option<Range<Time>> {
    let (first, second) = text
        .split_once(['-', '/', ' '])
        .filter(|(_, second)| second.bytes().all(|byte| byte.is_ascii_alphanumeric()))?;
    let is_year = |part: &str| part.len() == 4 && part.bytes().all(|byte| byte.is_ascii_digit());
    let (year, month) = if is_year(first) { (first, second) } else { (second, first) };
    let start = parse_time(&format!("{year}-{month}-01")).ok().filter(|_| is_year(year))?;
    let (year, month) = year_and_month(start);
    Some(start..start_of_day(year + month / 12, month % 12 + 1, 1)?)
}

/// The day that `20240131` spells.
pub(super) fn compact_day(number: f64) -> Option<Time> {
    let digits = number as i64;
    let has_eight = number.fract() == 0.0 && (LEAST_EPOCH / 10.0..LEAST_EPOCH).contains(&number);
    has_eight.then(|| start_of_day(digits / 10_000, digits / 100 % 100, digits % 100))?
}

/// Reads a time by a `strptime` format. What the format leaves out is the first month, day or weekday.
pub(super) fn formatted(text: &str, format: &str) -> Option<Time> {
    let mut fields = strtime::parse(format, text).ok()?;
    if let Ok(instant) = fields.to_timestamp() {
        return Some(Time(instant.as_microsecond()));
    }
    if fields.iso_week().or(fields.monday_based_week()).is_some() {
        fields.set_weekday(fields.weekday().or(Some(Weekday::Monday)));
    } else if fields.sunday_based_week().is_some() {
        fields.set_weekday(fields.weekday().or(Some(Weekday::Sunday)));
    } else if fields.day_of_year().is_none() {
        fields.set_month(fields.month().or(Some(1))).ok()?;
        fields.set_day(fields.day().or(Some(1))).ok()?;
    }
    Some(Time(Offset::UTC.to_timestamp(fields.to_datetime().ok()?).ok()?.as_microsecond()))
}

/// A date as a user states it: a year, a month, an ISO week, a day, an instant, or a period's number.
#[derive(Clone, Debug, PartialEq)]
pub struct StudyDate {
    text: String,
    number: Option<f64>,
    times: Option<Range<Time>>,
}

impl FromStr for StudyDate {
    type Err = CoreError;

    fn from_str(text: &str) -> Result<Self, CoreError> {
        let text = text.trim();
        let number = text.parse().ok().filter(|number: &f64| number.abs() < LEAST_EPOCH);
        let day = |start: Time| start..start.plus(DAY);
        let times = match number {
            Some(year @ 1000.0..10_000.0) => {
                start_of_day(year as i64, 1, 1).zip(start_of_day(year as i64 + 1, 1, 1)).map(|(a, b)| a..b)
            }
            Some(number) => compact_day(number).map(day),
            None => {
                let is_day = |time: Time| !text.contains([':', 'T']) && time.seconds() % DAY == 0.0;
                let exact =
                    parse_time(text).ok().map(|at| if is_day(at) { day(at) } else { at..Time(at.0 + 1) });
                exact.or_else(|| week(text, Weekday::Monday)).or_else(|| month(text))
            }
        };
        if number.is_none() && times.is_none() {
            let expected = "a date such as 2024-01-31, 2024-W05, 2024-01 or 2024, or a period's number";
            return Err(CoreError::Unreadable { text: text.into(), expected });
        }
        Ok(Self { text: text.into(), number, times })
    }
}

impl fmt::Display for StudyDate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl StudyDate {
    /// Its start, as a time if it can be one.
    pub fn moment(&self) -> Moment {
        self.times.as_ref().map_or(Moment::Number(self.number.unwrap_or(0.0)), |times| times.start.into())
    }

    /// The [positions](Moment::position) that it covers among moments of the same kind as `sample`.
    pub fn covers(&self, sample: Moment) -> Result<Range<f64>, CoreError> {
        let unfit = |expected| Err(CoreError::Unreadable { text: self.text.clone(), expected });
        let only = |number: f64| Ok(number..number.next_up());
        match (sample, self.number, &self.times) {
            (Moment::Time(_), _, Some(times)) => Ok(times.start.seconds()..times.end.seconds()),
            (Moment::Time(_), ..) => unfit("a date, which this table's periods have"),
            (_, Some(number), _) => only(number),
            (_, _, Some(times)) if sample.is_year() => only(year_and_month(times.start).0 as f64),
            _ => unfit("a number, which this table's periods have"),
        }
    }
}

/// `FIRST..LAST`, both included, of which either may be left out; or one date alone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DateRange {
    /// By default, the start of the data.
    pub first: Option<StudyDate>,
    /// By default, the end of the data.
    pub last: Option<StudyDate>,
}

impl FromStr for DateRange {
    type Err = CoreError;

    fn from_str(text: &str) -> Result<Self, CoreError> {
        let (first, last) = text.split_once("..").unwrap_or((text, text));
        let date = |text: &str| (!text.trim().is_empty()).then(|| text.parse()).transpose();
        Ok(Self { first: date(first)?, last: date(last)? })
    }
}

impl DateRange {
    /// See [`StudyDate::covers`]. An open end is infinite.
    pub fn covers(&self, sample: Moment) -> Result<Range<f64>, CoreError> {
        let [first, last] =
            [&self.first, &self.last].map(|date| date.as_ref().map(|date| date.covers(sample)));
        let start = first.transpose()?.map_or(f64::NEG_INFINITY, |first| first.start);
        Ok(start..last.transpose()?.map_or(f64::INFINITY, |last| last.end))
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::ISOWeekDate;

    use super::*;

    #[test]
    fn weeks_agree_with_jiff_and_with_the_mmwr_calendar() {
        for (year, number) in (1990..2040).flat_map(|year| (0..55).map(move |number| (year, number))) {
            let theirs = ISOWeekDate::new(year, number, Weekday::Monday).ok().map(ISOWeekDate::date);
            assert_eq!(start_of_week(year.into(), number.into(), Weekday::Monday).map(date_of), theirs);
        }
        assert_eq!(start_of_week(2014, 53, Weekday::Sunday), start_of_day(2014, 12, 28));
        assert_eq!(start_of_week(2015, 53, Weekday::Sunday), None);
    }

    #[test]
    fn a_date_covers_as_much_as_it_names() {
        for (text, first, after) in [
            ("2024", "2024-01-01", "2025-01-01"),
            ("2023-12", "2023-12-01", "2024-01-01"),
            ("Feb 2024", "2024-02-01", "2024-03-01"),
            ("2020-W53", "2020-12-28", "2021-01-04"),
            ("2023-W27-3", "2023-07-05", "2023-07-06"),
            ("20240229", "2024-02-29", "2024-03-01"),
            ("2024/2/29", "2024-02-29", "2024-03-01"),
            ("2024-02-29 00:00", "2024-02-29", "2024-02-29 00:00:00.000001"),
        ] {
            let [first, after] = [first, after].map(|text| parse_time(text).unwrap().seconds());
            assert_eq!(text.parse::<StudyDate>().unwrap().covers(Time(0).into()), Ok(first..after), "{text}");
        }
        assert!("2021-W53".parse::<StudyDate>().is_err());
        assert_eq!([80, 5, 1980].map(|year| nearest_year(year, 1999)), [1980, 2005, 1980]);
    }
}
