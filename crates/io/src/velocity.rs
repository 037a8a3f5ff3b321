//! Layered models of wave speeds.

use std::ops::RangeInclusive;

use crate::{AsInput, Header, Result, columns, error::reserve, units};

const DEPTH: &[&str] = &["depth", "top", "layertop", "topdepth", "z"];
const P_SPEED: &[&str] = &["vp", "pvelocity", "pspeed", "velocityp", "p", "velocity", "v"];
const S_SPEED: &[&str] = &["vs", "svelocity", "sspeed", "velocitys", "s"];
/// From loose soil to the base of the mantle.
const SPEEDS_KM_S: RangeInclusive<f64> = 0.01..=15.0;
const DEPTHS_KM: RangeInclusive<f64> = -9.0..=6371.0;

/// Reads a table of `depth`, `vp` and perhaps `vs`, in km and km/s unless their names give other units.
///
/// The rows come in order of depth, and those of one depth, which mark a discontinuity, from above to below.
/// An S speed that is missing or 0, as in water, is `None`.
pub fn read_velocity(input: impl AsInput) -> Result<Vec<(f64, f64, Option<f64>)>> {
    let mut table = input.as_input().table(Header::Naming(&[DEPTH, P_SPEED, S_SPEED]))?;
    let split: Vec<_> =
        table.names().iter().map(|name| units::split(name, units::of_length_or_speed)).collect();
    let keys: Vec<_> = split.iter().map(|(key, _)| key).collect();
    let find = |aliases| columns::find(&keys, aliases).map_err(|cause| table.error(cause));
    let require = |what, aliases| find(aliases)?.map_or_else(|| table.require(what, aliases), Ok);
    let (depth, p_speed, s_speed) = (require("depth", DEPTH)?, require("P speed", P_SPEED)?, find(S_SPEED)?);
    let (name, mut layers) = (table.name().to_owned(), Vec::new());
    while let Some(row) = table.next_row()? {
        let read = |column: usize, range: RangeInclusive<f64>, fault: &str| {
            let value = row.number(column)? * split[column].1.map_or(1.0, |metres| metres / 1000.0);
            if range.contains(&value) { Ok(value) } else { Err(row.cell_error(column, fault)) }
        };
        let speed = |column| {
            read(
                column,
                SPEEDS_KM_S,
                "is not a speed from 0.01 to 15 km/s; for metres, name the column as in \"vp (m/s)\"",
            )
        };
        let top = read(depth, DEPTHS_KM, "is not a depth in km; for metres, name the column \"depth (m)\"")?;
        let s_speed = s_speed.filter(|&column| !row.is_missing(column) && row.as_number(column) != Some(0.0));
        let (p, s) = (speed(p_speed)?, s_speed.map(speed).transpose()?);
        if s.is_some_and(|s| s >= p) {
            return Err(row.error("the S speed must be below the P speed; are the two swapped?"));
        }
        reserve(&mut layers, 1, &name)?;
        layers.push((top, p, s));
    }
    if layers.first().ok_or_else(|| table.error("the file lists no layers"))?.0 > layers[layers.len() - 1].0 {
        layers.reverse();
    }
    layers.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(layers)
}
