//! Units of length and of ground motion, as column names and station lists spell them.

use sparsense_core::Motion;

use crate::columns;

const GRAVITY: f64 = 9.806_65;

/// The metres in a unit of length.
fn metres(unit: &str) -> Option<f64> {
    Some(match unit {
        "km" => 1e3,
        "m" | "metres" | "meters" => 1.0,
        "ft" | "feet" => 0.3048,
        "cm" => 1e-2,
        "mm" => 1e-3,
        "um" | "µm" | "μm" | "micron" | "microns" => 1e-6,
        "nm" => 1e-9,
        _ => return None,
    })
}

/// A unit's letters and digits, so that `M/S**2`, `m s^-2` and `m_per_s2` are all `ms2`.
fn letters(unit: &str) -> String {
    let unit =
        unit.to_lowercase().replace("per", "").replace("sec", "s").replace('²', "2").replace('%', "pct");
    unit.chars().filter(|letter| letter.is_alphanumeric()).collect()
}

/// The metres, or metres a second, in a unit.
pub(crate) fn of_length_or_speed(unit: &str) -> Option<f64> {
    let speed = of_motion(unit).filter(|&(_, motion)| motion == Motion::Velocity);
    speed.map(|(factor, _)| factor).or_else(|| metres(&letters(unit)))
}

/// What a unit measures, and how many metres a second, or metres a second squared, it is.
pub(crate) fn of_motion(unit: &str) -> Option<(f64, Motion)> {
    let unit = letters(unit);
    let per = |endings: &[&str]| endings.iter().find_map(|ending| metres(unit.strip_suffix(ending)?));
    Some(match unit.as_str() {
        "count" | "counts" => (1.0, Motion::Counts),
        "g" => (GRAVITY, Motion::Acceleration),
        "pctg" => (GRAVITY / 100.0, Motion::Acceleration),
        "mg" => (GRAVITY / 1000.0, Motion::Acceleration),
        "gal" => (1e-2, Motion::Acceleration),
        "mgal" => (1e-5, Motion::Acceleration),
        _ if let Some(factor) = per(&["s2", "ss"]) => (factor, Motion::Acceleration),
        _ => (per(&["s", "s1", "ps"])?, Motion::Velocity),
    })
}

/// What stands in a name's brackets.
pub(crate) fn bracketed(name: &str) -> Option<&str> {
    name.split_once(['(', '[']).map(|(_, unit)| unit.trim_end_matches([')', ']', ' ']))
}

/// A name's [`key`](columns::key) and its unit, which is in brackets or ends it, as in `pga_g`.
pub(crate) fn split<T>(name: &str, unit_of: impl Fn(&str) -> Option<T>) -> (String, Option<T>) {
    if let Some(unit) = bracketed(name) {
        return (columns::key(name), unit_of(unit));
    }
    let ending = |(at, _)| Some((columns::key(&name[..at]), Some(unit_of(&name[at + 1..])?)));
    name.match_indices(['_', ' ']).find_map(ending).unwrap_or_else(|| (columns::key(name), None))
}
