//! Where the sensors of a table are: who is near whom, and along which links.

use std::{borrow::Cow, sync::OnceLock};

use sparsense_core::{Frame, Graph, Metric, Point, distance};

use crate::table::Table;

pub(crate) struct Geometry<'a> {
    /// Distance on the map if there are positions, since circles are defined by it; or else hops.
    pub metric: Metric<'a>,
    /// The user's own graph.
    pub graph: Option<&'a Graph>,
    /// No window reaches further than this from its centre.
    pub max_radius: f64,
    frame: Option<Frame>,
    links: OnceLock<Option<Graph>>,
}

impl<'a> Geometry<'a> {
    pub fn new(table: &'a Table, max_radius: Option<f64>) -> Self {
        let positions = table.sensors().positions();
        let metric = match (positions, table.graph()) {
            (Some(positions), _) => Metric::between(positions.points()),
            (None, Some(graph)) => Metric::Hops(graph),
            (None, None) => Metric::Apart(table.sensors().count()),
        };
        Self {
            metric,
            graph: table.graph(),
            max_radius: max_radius.unwrap_or(f64::INFINITY),
            frame: positions.map(|positions| positions.frame()),
            links: OnceLock::new(),
        }
    }

    pub fn points(&self) -> Option<&[Point]> {
        if let Metric::Distance(points, _) = &self.metric { Some(points) } else { None }
    }

    /// The user's graph, or else the Gabriel graph of the positions.
    pub fn links(&self) -> Option<&Graph> {
        self.graph.or_else(|| self.links.get_or_init(|| self.metric.links().map(Cow::into_owned)).as_ref())
    }

    /// Whether two sensors may share a window, as far as their positions tell.
    pub fn is_in_range(&self, centre: usize, other: usize) -> bool {
        self.max_radius.is_infinite()
            || self.points().is_none_or(|points| distance(points[centre], points[other]) <= self.max_radius)
    }

    /// The most hops from a window's centre. With positions, the radius is a distance instead.
    pub fn max_hops(&self) -> f64 {
        if self.points().is_some() { f64::INFINITY } else { self.max_radius }
    }

    /// `centre` and the sensors within the largest radius, nearest first by `metric`, for a caller that
    /// takes about `wanted`.
    pub fn outward<'m>(
        &'m self,
        metric: &'m Metric<'_>,
        centre: usize,
        wanted: usize,
    ) -> Box<dyn Iterator<Item = usize> + 'm> {
        if self.max_radius.is_infinite() {
            return metric.outward(centre, wanted);
        }
        let is_near =
            move |&(other, apart): &(usize, f64)| self.is_in_range(centre, other) && apart <= self.max_hops();
        Box::new(std::iter::once(centre).chain(metric.others(centre).take_while(is_near).map(|near| near.0)))
    }

    /// The unit vector along the ground at `point`, so many radians anticlockwise from east.
    pub fn bearing(&self, point: Point, angle: f64) -> Point {
        let (north, east) = angle.sin_cos();
        let Some(frame @ Frame::Geographic) = self.frame else { return [east, north, 0.0] };
        let [(sin_lat, cos_lat), (sin_lon, cos_lon)] =
            frame.coordinates(point).map(|x| x.to_radians().sin_cos());
        [
            -east * sin_lon - north * sin_lat * cos_lon,
            east * cos_lon - north * sin_lat * sin_lon,
            north * cos_lat,
        ]
    }

    /// The distance from `centre` to the furthest of `members`, which must be sorted.
    pub fn reach(&self, centre: usize, members: &[usize]) -> f64 {
        if let Some(points) = self.points() {
            return members
                .iter()
                .map(|&member| distance(points[centre], points[member]))
                .fold(0.0, f64::max);
        }
        let others = members.len() - usize::from(members.binary_search(&centre).is_ok());
        let met = self.metric.others(centre).filter(|(other, _)| members.binary_search(other).is_ok());
        met.take(others).fold(0.0, |_, (_, hops)| hops)
    }

    /// Reorders sensors so that each half of them is compact, and each half of those, down to pairs.
    pub fn bisect(&self, sensors: &mut [usize]) {
        let mut waiting = vec![false; self.metric.sensors()];
        let mut parts = vec![sensors];
        while let Some(part) = parts.pop() {
            match &self.metric {
                _ if part.len() <= 2 => continue,
                Metric::Distance(points, _) => split_across_widest_axis(part, points),
                // The second sweep starts where the first ended, at the edge of the part.
                Metric::Hops(graph) => (0..2).for_each(|_| sweep_from_last(part, graph, &mut waiting)),
                Metric::Apart(_) => return,
            }
            parts.extend(<[_; 2]>::from(part.split_at_mut(part.len() / 2)));
        }
    }
}

/// What a window of the nearest sensors is called in results.
pub(crate) fn shape_of(metric: &Metric<'_>) -> &'static str {
    match metric {
        Metric::Distance(..) => "circle",
        Metric::Hops(_) => "neighbourhood",
        Metric::Apart(_) => "sensor",
    }
}

fn split_across_widest_axis(part: &mut [usize], points: &[Point]) {
    let variances = [0, 1, 2].map(|axis| {
        let middle = part.iter().map(|&sensor| points[sensor][axis]).sum::<f64>() / part.len() as f64;
        part.iter().map(|&sensor| (points[sensor][axis] - middle).powi(2)).sum::<f64>()
    });
    let axis = (1..3).fold(0, |widest, axis| if variances[axis] > variances[widest] { axis } else { widest });
    // On a lattice the other axes break the ties, so the split does not depend on the sensors' order.
    let key = |sensor: usize| [0, 1, 2].map(|turn| points[sensor][(axis + turn) % 3]);
    let compare = |&a: &usize, &b: &usize| key(a).partial_cmp(&key(b)).expect("positions are finite");
    part.select_nth_unstable_by(part.len() / 2, compare);
}

/// Puts `part` in breadth-first order from its last sensor, by links that stay inside it.
fn sweep_from_last(part: &mut [usize], graph: &Graph, waiting: &mut [bool]) {
    part.iter().for_each(|&sensor| waiting[sensor] = true);
    let (mut order, mut explored) = (Vec::with_capacity(part.len()), 0);
    for &root in part.iter().rev() {
        order.extend(std::mem::take(&mut waiting[root]).then_some(root));
        while let Some(&sensor) = order.get(explored) {
            let next = graph.neighbours(sensor).map(|(next, _)| next);
            order.extend(next.filter(|&next| std::mem::take(&mut waiting[next])));
            explored += 1;
        }
    }
    part.copy_from_slice(&order);
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use sparsense_core::{Edge, Positions, Sensors};

    use super::*;

    #[test]
    fn a_scrambled_line_is_bisected_into_stretches_by_position_and_by_hops() {
        let place = |sensor: usize| sensor * 7 % 16;
        let positions = Positions::new(Frame::Planar, (0..16).map(|at| [place(at) as f64, 0.0]).collect());
        let pairs = (0..256).map(|pair| (pair / 16, pair % 16));
        let line = pairs.filter(|&(a, b)| place(a) + 1 == place(b)).map(|(a, b)| Edge::unit(a, b));
        let table = |sensors| Table::new(sensors, Array2::ones((1, 16))).unwrap();
        let linked = table(Sensors::unnamed(16, None).unwrap()).with_graph(Graph::new(16, line).unwrap());
        for table in [table(Sensors::at(positions.unwrap()).unwrap()), linked.unwrap()] {
            let mut order: Vec<_> = (0..16).collect();
            Geometry::new(&table, None).bisect(&mut order);
            for size in [2, 4, 8] {
                assert!(
                    order
                        .chunks(size)
                        .all(|part| part.iter().all(|&at| place(at) / size == place(part[0]) / size))
                );
            }
        }
    }

    #[test]
    fn bearings_on_the_globe_lie_along_the_ground() {
        let positions = Positions::new(Frame::Geographic, vec![[48.0, 11.0], [48.001, 11.0]]).unwrap();
        let table = Table::new(Sensors::at(positions).unwrap(), Array2::ones((1, 2))).unwrap();
        let geometry = Geometry::new(&table, None);
        let [from, to] = [0, 1].map(|sensor| geometry.points().unwrap()[sensor]);
        let along = |angle: f64| {
            let bearing = geometry.bearing(from, angle.to_radians());
            (0..3).map(|axis| bearing[axis] * (to[axis] - from[axis])).sum::<f64>() / distance(from, to)
        };
        assert!(along(0.0).abs() < 1e-6 && (along(90.0) - 1.0).abs() < 1e-6);
    }
}
