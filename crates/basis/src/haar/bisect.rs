//! Top-down clustering of points by 2-means (Lloyd, 1982): each split lowers `Σ |x - its mean|²`.

use sparsense_core::{Dendrogram, Point};

use crate::merges::Merges;

/// Rounds of 2-means per split. The first few do nearly all the good.
const ROUNDS: usize = 6;
/// The smaller side of a split holds at least this share, which keeps the depth logarithmic.
const SMALLEST_SHARE: f64 = 1.0 / 32.0;

type IndexedPoint = (Point, u32);

pub(super) fn hierarchy(points: &[Point]) -> Dendrogram {
    let mut merges = Merges::new(points.len());
    let mut sensors: Vec<IndexedPoint> = points.iter().copied().zip(0..).collect();
    cluster(&mut sensors, &mut merges);
    merges.finish()
}

fn cluster(sensors: &mut [IndexedPoint], merges: &mut Merges) -> u32 {
    if let [(_, index)] = sensors {
        return *index;
    }
    let cut = split(sensors);
    let (first, second) = sensors.split_at_mut(cut);
    let (first, second) = (cluster(first, merges), cluster(second, merges));
    merges.join(first, second)
}

/// Moves one of two compact groups to the front, and returns its size.
fn split(sensors: &mut [IndexedPoint]) -> usize {
    let centre = mean(sensors);
    let spread = |axis: usize| sensors.iter().map(|(point, _)| (point[axis] - centre[axis]).powi(2)).sum();
    let spreads: [f64; 3] = std::array::from_fn(spread);
    let widest = (0..3).max_by(|&one, &other| spreads[one].total_cmp(&spreads[other])).unwrap_or(0);
    let mut normal = std::array::from_fn(|axis| f64::from(axis == widest));
    let mut cut = partition(sensors, centre, normal);
    for _ in 0..ROUNDS {
        if cut == 0 || cut == sensors.len() {
            break;
        }
        let (near, far) = (mean(&sensors[..cut]), mean(&sensors[cut..]));
        normal = std::array::from_fn(|axis| far[axis] - near[axis]);
        let midpoint = std::array::from_fn(|axis| near[axis].midpoint(far[axis]));
        let next = partition(sensors, midpoint, normal);
        if std::mem::replace(&mut cut, next) == next {
            break;
        }
    }
    if cut.min(sensors.len() - cut) as f64 >= SMALLEST_SHARE * sensors.len() as f64 {
        return cut;
    }
    let half = sensors.len() / 2;
    let along = |sensor: &IndexedPoint| height(sensor.0, centre, normal);
    sensors.select_nth_unstable_by(half, |one, other| along(one).total_cmp(&along(other)));
    half
}

/// Moves the sensors below a plane to the front, and counts them.
fn partition(sensors: &mut [IndexedPoint], origin: Point, normal: Point) -> usize {
    let mut below = 0;
    for index in 0..sensors.len() {
        let is_below = height(sensors[index].0, origin, normal) < 0.0;
        sensors.swap(below, index);
        below += usize::from(is_below);
    }
    below
}

fn height(point: Point, origin: Point, normal: Point) -> f64 {
    (0..3).map(|axis| (point[axis] - origin[axis]) * normal[axis]).sum()
}

fn mean(sensors: &[IndexedPoint]) -> Point {
    let add = |sum: Point, (point, _): &IndexedPoint| std::array::from_fn(|axis| sum[axis] + point[axis]);
    sensors.iter().fold([0.0; 3], add).map(|sum| sum / sensors.len() as f64)
}
