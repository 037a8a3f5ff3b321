//! Numbers with either decimal mark, and with their thousands grouped.

use super::Fault;

pub(super) const NOT_A_NUMBER: Fault = "is not a number";
const NOT_FINITE: Fault = "is not a finite number";
const AMBIGUOUS: Fault =
    "could hold a decimal mark or a thousands mark; save the file with decimal points and no thousands marks";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    /// The only mark under which `text` is a number, if there is only one.
    pub fn proved_by(text: &str) -> Option<Self> {
        if !text.contains(['.', ',']) {
            return None;
        }
        match (Self::Point.read(text), Self::Comma.read(text)) {
            (Some(_), None) => Some(Self::Point),
            (None, Some(_)) => Some(Self::Comma),
            _ => None,
        }
    }

    fn read(self, text: &str) -> Option<f64> {
        let (decimal, thousands) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let unsigned = text.strip_prefix(['-', '\u{2212}']);
        let sign = if unsigned.is_some() { -1.0 } else { 1.0 };
        let digits = unsigned.or(text.strip_prefix('+')).unwrap_or(text);
        if !digits.starts_with(|first: char| first.is_ascii_digit() || first == decimal) {
            return None;
        }
        let (whole, fraction) = digits.split_once(decimal).map_or((digits, None), |(a, b)| (a, Some(b)));
        let groups: Vec<_> = whole.split([thousands, ' ', '\u{a0}', '\u{202f}', '\'']).collect();
        if let [first, rest @ ..] = groups.as_slice()
            && !rest.is_empty()
            && !((1..=3).contains(&first.len())
                && !first.starts_with('0')
                && rest.iter().all(|g| g.len() == 3))
        {
            return None;
        }
        let plain =
            fraction.map_or_else(|| groups.concat(), |fraction| format!("{}.{fraction}", groups.concat()));
        fast_float2::parse::<f64, _>(plain).ok().map(|magnitude| sign * magnitude)
    }
}

pub(super) fn could_have_decimal_comma(text: &str) -> bool {
    text.contains(',') && DecimalMark::Comma.read(text).is_some()
}

/// `mark` settles the cells that could be read either way, such as `1,234`.
#[inline]
pub(super) fn parse(text: &str, mark: Option<DecimalMark>) -> Result<f64, Fault> {
    let number = match fast_float2::parse::<f64, _>(text) {
        Ok(number) if mark != Some(DecimalMark::Comma) || !text.contains('.') => number,
        _ => parse_marked(text, mark)?,
    };
    if number.is_finite() { Ok(number) } else { Err(NOT_FINITE) }
}

fn parse_marked(text: &str, mark: Option<DecimalMark>) -> Result<f64, Fault> {
    match (DecimalMark::Point.read(text), DecimalMark::Comma.read(text)) {
        (Some(point), Some(comma)) if point != comma => match mark {
            // A lone point among decimal commas may be a slip as well as a thousands mark.
            Some(DecimalMark::Comma) if text.contains(',') => Ok(comma),
            Some(DecimalMark::Point) => Ok(point),
            _ => Err(AMBIGUOUS),
        },
        (Some(number), _) | (_, Some(number)) => Ok(number),
        _ if text.eq_ignore_ascii_case("true") => Ok(1.0),
        _ if text.eq_ignore_ascii_case("false") => Ok(0.0),
        _ => Err(NOT_A_NUMBER),
    }
}
