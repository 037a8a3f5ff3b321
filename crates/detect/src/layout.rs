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
}
