/// How peak ground velocity falls with distance, after Picozzi and others (2018):
/// `log10(cm/s) = 1.08 + 0.93 (M - 3.5) - 1.68 log10(km)`.
///
/// Magnitude scales differ by region, by some tenths of a unit.
#[derive(Clone, Copy, Debug)]
pub struct Attenuation;

impl Attenuation {
    /// The rise in the amplitude's logarithm with each unit of magnitude.
    pub const PER_MAGNITUDE: f64 = 0.93;
    /// Its fall with each tenfold distance.
    pub const PER_DECADE: f64 = 1.68;

    /// The base-10 logarithm of the peak velocity in metres a second, at a distance from the hypocentre.
    pub fn log_velocity(magnitude: f64, distance_km: f64) -> f64 {
        1.08 - 2.0 + Self::PER_MAGNITUDE * (magnitude - 3.5) - Self::PER_DECADE * distance_km.log10()
    }

    /// The magnitude that gives that logarithm at that distance.
    pub fn magnitude(log_velocity: f64, distance_km: f64) -> f64 {
        (log_velocity - Self::log_velocity(0.0, distance_km)) / Self::PER_MAGNITUDE
    }
}
