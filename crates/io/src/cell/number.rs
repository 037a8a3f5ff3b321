//! Numbers with either decimal mark, and with their thousands grouped.

pub(super) const NOT_A_NUMBER: &str = "is not a number";
const NOT_FINITE: &str = "is not a finite number";
const AMBIGUOUS: &str =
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
pub(super) fn parse(text: &str, mark: Option<DecimalMark>) -> Result<f64, &'static str> {
    if mark != Some(DecimalMark::Comma)
        && let Some(number) = parse_short(text.as_bytes())
    {
        return Ok(number);
    }
    parse_any(text, mark)
}

/// Up to 15 digits and a point: both the digits and the power of ten are exact, so their quotient is
/// rounded correctly.
#[inline]
fn parse_short(text: &[u8]) -> Option<f64> {
    const POWERS: [f64; 16] =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    let is_negative = *text.first()? == b'-';
    let text = &text[usize::from(is_negative)..];
    if text.len() >= POWERS.len() || !text.first()?.is_ascii_digit() {
        return None;
    }
    let (mut digits, mut point) = (0i64, None);
    for (at, &byte) in text.iter().enumerate() {
        match byte {
            b'0'..=b'9' => digits = digits * 10 + i64::from(byte - b'0'),
            b'.' if point.is_none() => point = Some(at),
            _ => return None,
        }
    }
    let magnitude = digits as f64 / POWERS[point.map_or(0, |at| text.len() - 1 - at)];
    Some(f64::from_bits(magnitude.to_bits() | u64::from(is_negative) << 63))
}

fn parse_any(text: &str, mark: Option<DecimalMark>) -> Result<f64, &'static str> {
    let number = match fast_float2::parse::<f64, _>(text) {
        Ok(number) if mark != Some(DecimalMark::Comma) || !text.contains('.') => number,
        _ => parse_marked(text, mark)?,
    };
    if number.is_finite() { Ok(number) } else { Err(NOT_FINITE) }
}

fn parse_marked(text: &str, mark: Option<DecimalMark>) -> Result<f64, &'static str> {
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
