use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A place in three-dimensional space, in kilometres.
pub type Point = [f64; 3];

const EARTH_RADIUS_KM: f64 = 6371.0;

/// The straight-line distance between two points.
#[inline]
pub fn distance(a: Point, b: Point) -> f64 {
    let (x, y, z) = (a[0] - b[0], a[1] - b[1], a[2] - b[2]);
    (x * x + y * y + z * z).sqrt()
}

/// What a pair of coordinates means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Frame {
    /// Latitude, then longitude, in degrees.
    Geographic,
    /// x, then y. Wave speeds take the unit to be the kilometre.
    Planar,
}

impl Frame {
    /// Fails unless the coordinates name a place in this frame.
    pub fn check(self, [first, second]: [f64; 2]) -> Result<()> {
        match self {
            Self::Geographic if first.abs() <= 90.0 && (-180.0..=360.0).contains(&second) => Ok(()),
            Self::Planar if first.abs() <= 1e15 && second.abs() <= 1e15 => Ok(()),
            Self::Geographic if first.is_finite() && second.is_finite() => {
                Err(Error::OffEarth { latitude: first, longitude: second })
            }
            _ => {
                let value = if first.abs() <= 1e15 { second } else { first };
                Err(Error::OutOfRange { what: "a coordinate", expected: "a number within ±1e15", value })
            }
        }
    }

    /// The point at these coordinates. Earth is a sphere, so poles and the date line need no care.
    pub fn point(self, [first, second]: [f64; 2]) -> Point {
        match self {
            Self::Planar => [first, second, 0.0],
            Self::Geographic => {
                let (sin_lat, cos_lat) = first.to_radians().sin_cos();
                let (sin_lon, cos_lon) = second.to_radians().sin_cos();
                [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat].map(|x| x * EARTH_RADIUS_KM)
            }
        }
    }

    /// The coordinates of the surface above or below a point.
    pub fn coordinates(self, [x, y, z]: Point) -> [f64; 2] {
        match self {
            Self::Planar => [x, y],
            Self::Geographic => [z.atan2(x.hypot(y)).to_degrees(), y.atan2(x).to_degrees()],
        }
    }

    /// The names of the two coordinates, as written in results.
    pub fn names(self) -> [&'static str; 2] {
        match self {
            Self::Geographic => ["latitude", "longitude"],
            Self::Planar => ["x", "y"],
        }
    }
}

/// Where each sensor stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "StoredPositions", into = "StoredPositions")]
pub struct Positions {
    frame: Frame,
    coordinates: Vec<[f64; 2]>,
    elevations: Option<Vec<f64>>,
}

#[derive(Serialize, Deserialize)]
struct StoredPositions(
    Frame,
    Vec<[f64; 2]>,
    #[serde(default, skip_serializing_if = "Option::is_none")] Option<Vec<f64>>,
);

impl Positions {
    /// Checks that every pair is a place in `frame`.
    pub fn new(frame: Frame, coordinates: Vec<[f64; 2]>) -> Result<Self> {
        coordinates.iter().try_for_each(|&pair| frame.check(pair))?;
        Ok(Self { frame, coordinates, elevations: None })
    }

    /// Adds each sensor's height above sea level, in kilometres. It is negative under the sea or in a deep borehole.
    pub fn with_elevations(self, elevations: Vec<f64>) -> Result<Self> {
        Error::check_count("elevations", self.coordinates.len(), elevations.len())?;
        for &height in &elevations {
            Error::check_range(height.abs() <= EARTH_RADIUS_KM, "an elevation", "within ±6371 km", height)?;
        }
        Ok(Self { elevations: Some(elevations), ..self })
    }

    /// The positions of these sensors, in this order.
    pub fn select(&self, sensors: &[usize]) -> Self {
        let coordinates = sensors.iter().map(|&sensor| self.coordinates[sensor]).collect();
        let elevations = self.elevations().map(|all| sensors.iter().map(|&sensor| all[sensor]).collect());
        Self { frame: self.frame, coordinates, elevations }
    }

    /// What the coordinates mean.
    pub fn frame(&self) -> Frame {
        self.frame
    }

    /// One pair per sensor.
    pub fn coordinates(&self) -> &[[f64; 2]] {
        &self.coordinates
    }

    /// One height per sensor in kilometres, if they are known.
    pub fn elevations(&self) -> Option<&[f64]> {
        self.elevations.as_deref()
    }

    /// One point per sensor at its elevation, for distances in three dimensions.
    pub fn elevated_points(&self) -> Vec<Point> {
        let mut points = self.points();
        for (point, height) in points.iter_mut().zip(self.elevations().unwrap_or_default()) {
            match self.frame {
                Frame::Planar => point[2] = *height,
                Frame::Geographic => *point = point.map(|axis| axis * (1.0 + height / EARTH_RADIUS_KM)),
            }
        }
        points
    }

    /// One point per sensor at sea level, for distances on the map.
    pub fn points(&self) -> Vec<Point> {
        self.coordinates.iter().map(|&pair| self.frame.point(pair)).collect()
    }

    /// The coordinates of the mean position of some sensors, or `None` if there are none.
    pub fn centre(&self, sensors: impl IntoIterator<Item = usize>) -> Option<[f64; 2]> {
        let points = sensors.into_iter().map(|sensor| self.frame.point(self.coordinates[sensor]));
        let add = |(sum, count): (Point, f64), point: Point| {
            (std::array::from_fn(|axis| sum[axis] + point[axis]), count + 1.0)
        };
        let (sum, count) = points.fold(([0.0; 3], 0.0), add);
        (count > 0.0).then(|| self.frame.coordinates(sum.map(|total| total / count)))
    }
}

impl TryFrom<StoredPositions> for Positions {
    type Error = Error;

    fn try_from(StoredPositions(frame, coordinates, elevations): StoredPositions) -> Result<Self> {
        elevations.into_iter().try_fold(Self::new(frame, coordinates)?, Self::with_elevations)
    }
}

impl From<Positions> for StoredPositions {
    fn from(positions: Positions) -> Self {
        Self(positions.frame, positions.coordinates, positions.elevations)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_date_line_is_no_barrier() {
        let positions = Positions::new(Frame::Geographic, vec![[0.0, 179.5], [0.0, -179.5]]).unwrap();
        let points = positions.points();
        assert!((distance(points[0], points[1]) - 111.19).abs() < 0.01);
        assert!((positions.centre([0, 1]).unwrap()[1].abs() - 180.0).abs() < 1e-9);
    }

    #[test]
    fn elevations_are_vertical_and_are_stored() {
        for frame in [Frame::Geographic, Frame::Planar] {
            let flat = Positions::new(frame, vec![[42.0, 13.0]; 2]).unwrap();
            let string = flat.clone().with_elevations(vec![0.5, -1.0]).unwrap();
            let points = string.elevated_points();
            assert!((distance(points[0], points[1]) - 1.5).abs() < 1e-9);
            for positions in [flat, string] {
                let stored = serde_json::to_string(&positions).unwrap();
                assert_eq!(serde_json::from_str::<Positions>(&stored).unwrap(), positions);
            }
        }
    }

    #[test]
    fn swapped_and_missing_coordinates_are_refused() {
        assert!(matches!(Frame::Geographic.check([-118.0, 34.0]), Err(Error::OffEarth { .. })));
        assert!(Frame::Planar.check([0.0, f64::NAN]).is_err());
    }
}
