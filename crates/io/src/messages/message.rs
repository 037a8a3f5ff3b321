//! One message, before its sensor is looked up.

use std::borrow::Cow;

use sparsense_core::{Frame, Marks, Phase, Signal, Time};

/// What one sensor says at one time.
#[derive(Clone, Debug, PartialEq)]
pub struct Message<'a> {
    /// The sensor's id, for a [`Matcher`](crate::Matcher).
    pub sensor: Cow<'a, str>,
    /// The time by the sensor's clock.
    pub time: Time,
    /// What it says. A reading is finite.
    pub signal: Signal,
    /// A pick's score, amplitude and soft label.
    pub marks: Marks,
    /// A pick's own id.
    pub id: Option<Cow<'a, str>>,
    /// Where the sensor stands, if it says; already checked.
    pub place: Option<(Frame, [f64; 2])>,
}

/// What a message says, by its phase and type, and its value if it has a place for one. A missing value is NaN.
#[inline]
pub(super) fn signal_of<E>(
    [phase, kind]: [&str; 2],
    value: Option<impl FnOnce() -> Result<Option<f64>, E>>,
) -> Result<Signal, E> {
    if phase.eq_ignore_ascii_case("heartbeat") || kind.eq_ignore_ascii_case("heartbeat") {
        return Ok(Signal::Heartbeat);
    }
    Ok(match (parse_phase(phase), value) {
        (Phase::Unknown, Some(value)) if !kind.eq_ignore_ascii_case("pick") => {
            Signal::Reading(value()?.unwrap_or(f64::NAN))
        }
        (phase, _) => Signal::Pick(phase),
    })
}

/// The phase that a label such as `P`, `s` or `Pg` names; any other label is unknown.
#[inline]
fn parse_phase(label: &str) -> Phase {
    let is_suffix = |rest: &[u8]| rest.len() <= 1 || rest[1..].eq_ignore_ascii_case(b"wave");
    match label.as_bytes() {
        [b'P' | b'p', rest @ ..] if is_suffix(rest) => Phase::P,
        [b'S' | b's', rest @ ..] if is_suffix(rest) => Phase::S,
        _ => Phase::Unknown,
    }
}
