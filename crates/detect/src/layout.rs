//! Which sensors are near which.

use sparsense_core::{Graph, NeighbourIndex, Point};

/// Where sensors stand relative to each other: at points in space, or on a graph.
#[derive(Debug)]
pub enum Layout<'a> {
    /// Nearness is distance. Made by [`Layout::of_points`].
    Points(&'a [Point], NeighbourIndex),
    /// Nearness is the number of hops.
    Graph(&'a Graph),
}

impl<'a> Layout<'a> {
    /// Sensors at these points.
    pub fn of_points(points: &'a [Point]) -> Self {
        Self::Points(points, NeighbourIndex::new(points))
    }

    /// The number of sensors.
    pub fn sensors(&self) -> usize {
        match self {
            Self::Points(points, _) => points.len(),
            Self::Graph(graph) => graph.vertices(),
        }
    }

    /// `centre` and the sensors nearest to it, nearest first: `count` in all, or fewer if no more are in reach.
    pub fn nearest(&self, centre: usize, count: usize) -> Vec<usize> {
        match self {
            Self::Points(points, index) => {
                // Sensors may share a point, so the index need not list the centre first.
                let others =
                    index.nearest(points[centre]).map(|found| found.0).filter(|&other| other != centre);
                std::iter::once(centre).chain(others).take(count).collect()
            }
            Self::Graph(graph) => graph.ball(centre, count).into_iter().map(|found| found.0).collect(),
        }
    }

    /// The same sensors as [`nearest`](Self::nearest) but for ties, ascending. Far quicker for many points.
    pub(crate) fn ball(&self, centre: usize, count: usize) -> Vec<usize> {
        /// The distance to this many sensors gives a first radius, which then grows by this factor.
        const PROBE: usize = 12;
        const GROWTH: f64 = 1.25;

        let by_radius = |points: &[Point], index: &NeighbourIndex| {
            let place = points[centre];
            let reach = index.nearest(place).nth(PROBE).map(|found| found.1).filter(|&reach| reach > 0.0)?;
            let radii = std::iter::successors(Some(reach * (count as f64 / PROBE as f64).sqrt()), |radius| {
                Some(radius * GROWTH).filter(|radius| radius.is_finite())
            });
            let squared =
                |sensor: usize| (0..3).map(|axis| (points[sensor][axis] - place[axis]).powi(2)).sum::<f64>();
            let within = |radius| {
                index.within(place, radius * GROWTH).map(|sensor| (squared(sensor).to_bits(), sensor))
            };
            let mut found: Vec<_> =
                radii.map(|radius| within(radius).collect::<Vec<_>>()).find(|found| found.len() >= count)?;
            found.select_nth_unstable(count - 1);
            Some(found[..count].iter().map(|found| found.1).collect())
        };
        let quick = match self {
            Self::Points(points, index) if (2 * PROBE..=points.len()).contains(&count) => {
                by_radius(points, index)
            }
            _ => None,
        };
        let mut members = quick.unwrap_or_else(|| self.nearest(centre, count));
        members.sort_unstable();
        members
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use sparsense_core::Seed;

    use super::*;

    #[test]
    fn a_ball_holds_the_nearest_sensors_however_uneven_the_layout() {
        let mut rng = Seed(1).trial(0);
        let points: Vec<Point> =
            (0..300).map(|_| [rng.random::<f64>().powi(9), rng.random::<f64>().powi(5), 0.0]).collect();
        let layout = Layout::of_points(&points);
        for (centre, count) in (0..300).zip([1, 24, 70, 300, 301].into_iter().cycle()) {
            let mut nearest = layout.nearest(centre, count);
            nearest.sort_unstable();
            assert_eq!(layout.ball(centre, count), nearest);
        }
    }
}
