//! The phase file of HypoDD's `ph2dt` (Waldhauser, 2001).

use std::fmt::Write;

use rustc_hash::FxHashSet;

use super::catalogue::{Bulletin, Located};

/// A line for each quake, numbered from 1, and under it a line for each arrival. What is not known is 0.
pub(super) fn render(bulletin: &Bulletin<'_>) -> String {
    // HypoDD takes seven letters, so the network is left out unless that would make two stations one.
    let code_of = |id: &str| id.split('.').nth(1).unwrap_or(id).to_owned();
    let ids = bulletin.sensors.ids();
    let are_distinct = ids.iter().map(|id| code_of(id)).collect::<FxHashSet<_>>().len() == ids.len();
    let mut text = String::new();
    for (Located { event, origin, epicentre: [latitude, longitude] }, number) in
        bulletin.quakes.iter().zip(1..)
    {
        let time = origin.to_string().replace(['-', 'T', ':', 'Z'], " ");
        let [depth, magnitude, horizontal, vertical, rms] =
            [event.depth_km, event.magnitude, event.horizontal_error_km, event.depth_error_km, event.rms_s]
                .map(Option::unwrap_or_default);
        let place = format!("{latitude:.6} {longitude:.6} {depth:.4}");
        writeln!(text, "# {time}{place} {magnitude:.2} {horizontal:.4} {vertical:.4} {rms:.4} {number}").ok();
        for arrival in &event.arrivals {
            let code = if are_distinct { code_of(&arrival.sensor) } else { arrival.sensor.clone() };
            let code = code.replace(|letter: char| letter.is_whitespace() || "#,/".contains(letter), "_");
            writeln!(text, "{code:7} {:9.4} 1.000 {}", arrival.time.since(*origin), arrival.phase).ok();
        }
    }
    text
}
