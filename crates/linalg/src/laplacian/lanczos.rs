//! The recurrence of Lanczos (1950), `β_k q_(k+1) = L q_k - α_k q_k - β_(k-1) q_(k-1)`, which gives quadratic
//! forms `q' f(L) q` without eigenvectors.

use rayon::prelude::*;
use sparsense_core::{Error, Result, vectorised};

use super::{
    LANES, Laplacian, Solver, Tridiagonal,
    lanes::{BlockRow, Element},
    operator::ROWS_PER_TASK,
    reordered::Reordered,
};

/// Rounding lets the constant vectors drift back in, so they are removed once in so many steps.
const STEPS_PER_CENTRING: usize = 8;

/// The three-term recurrence from one start vector `q`, or from several at little more cost.
///
/// It keeps two vectors for each, and a step costs O(edges). No start affects the result of another.
#[derive(Clone, Debug)]
pub struct Lanczos<'a> {
    reordered: &'a Reordered,
    /// If present, the operator is its inverse matrix and not the Laplacian.
    solver: Option<&'a Solver<'a>>,
    vectors: Recurrences,
    rules: Vec<Tridiagonal>,
    steps: usize,
}

#[derive(Clone, Debug)]
enum Recurrences {
    One(Recurrence<f64>),
    Several(Box<Recurrence<BlockRow>>),
}

/// The last two vectors. They are not normalised, which saves a pass.
#[derive(Clone, Debug)]
struct Recurrence<E> {
    previous: Vec<E>,
    current: Vec<E>,
    /// The inverse length of `current`, or 0 once the rule is complete.
    scale: E,
    /// How much of `previous` the next vector loses.
    overlap: E,
}

impl Laplacian {
    /// Starts the recurrence from `start` less its component means.
    pub fn lanczos(&self, start: &[f64]) -> Result<Lanczos<'_>> {
        self.lanczos_all(&[start])
    }

    /// Starts it from each of 1 to [`LANES`] vectors.
    pub fn lanczos_all(&self, starts: &[&[f64]]) -> Result<Lanczos<'_>> {
        self.check_scale()?;
        Error::check_size("a number of start vectors", starts.len() as u64, LANES as u64)?;
        starts.iter().try_for_each(|start| Error::check_count("entries", self.vertices(), start.len()))?;
        let (reordered, mut rules) = (self.reordered(), Vec::new());
        let vectors = match starts.len() {
            0 => return Err(Error::Empty { what: "start vectors" }),
            1 => Recurrences::One(Recurrence::new(reordered, starts, &mut rules)),
            _ => Recurrences::Several(Box::new(Recurrence::new(reordered, starts, &mut rules))),
        };
        Ok(Lanczos { reordered, solver: None, vectors, rules, steps: 0 })
    }
}

impl Solver<'_> {
    /// Starts the recurrence for the inverse matrix, from 1 to [`LANES`] vectors. A step is a solve, but the
    /// lowest eigenvalues of the Laplacian appear in few steps however far below the highest they lie.
    pub fn lanczos_all(&self, starts: &[&[f64]]) -> Result<Lanczos<'_>> {
        Ok(Lanczos { solver: Some(self), ..self.laplacian.lanczos_all(starts)? })
    }
}

impl Lanczos<'_> {
    /// Goes on until `steps` steps have been taken in all, or the rule is exact. Returns the first start's.
    pub fn run_to(&mut self, steps: usize) -> Result<&Tridiagonal> {
        Ok(&self.run_all_to(steps)?[0])
    }

    /// The same, with the rule of each start.
    pub fn run_all_to(&mut self, steps: usize) -> Result<&[Tridiagonal]> {
        while self.steps < steps && !self.rules.iter().all(Tridiagonal::is_complete) {
            self.steps += 1;
            let Self { reordered, solver, rules, .. } = self;
            let centre = self.steps.is_multiple_of(STEPS_PER_CENTRING);
            match &mut self.vectors {
                Recurrences::One(recurrence) => recurrence.step(reordered, *solver, centre, rules)?,
                Recurrences::Several(recurrence) => recurrence.step(reordered, *solver, centre, rules)?,
            }
        }
        Ok(&self.rules)
    }
}

impl<E: Element> Recurrence<E> {
    fn new(reordered: &Reordered, starts: &[&[f64]], rules: &mut Vec<Tridiagonal>) -> Self {
        let current: Vec<E> = reordered.gather(starts);
        let masses = current.iter().fold(E::default(), |sum, &entry| sum + entry * entry);
        rules.extend((0..starts.len()).map(|lane| Tridiagonal::new(masses.lane(lane))));
        let previous = vec![E::default(); current.len()];
        Self { previous, current, scale: inverse_lengths(masses, rules), overlap: E::default() }
    }

    fn step(
        &mut self,
        reordered: &Reordered,
        solver: Option<&Solver<'_>>,
        centre: bool,
        rules: &mut [Tridiagonal],
    ) -> Result<()> {
        if centre {
            // Taken from one vector alone, the change would feed the next drift.
            reordered.remove_means(&mut self.previous);
            reordered.remove_means(&mut self.current);
        }
        let (next, current, scale, overlap) =
            (&mut self.previous[..], &self.current[..], self.scale, self.overlap);
        let solved = solver.map(|solver| solver.solve_lanes(current)).transpose()?;
        let along = update_and_sum(
            next,
            #[inline(always)]
            |place, entry| {
                let product = match &solved {
                    Some(solved) => solved[place],
                    None => reordered.product_at(current, place),
                };
                *entry = product * scale - *entry * overlap;
                *entry * current[place]
            },
        );
        let diagonal = along * scale;
        let removed = diagonal * scale;
        let squares = update_and_sum(
            next,
            #[inline(always)]
            |place, entry| {
                *entry = *entry - current[place] * removed;
                *entry * *entry
            },
        );
        let coupling = E::from_fn(|lane| squares.lane(lane).sqrt());
        rules
            .iter_mut()
            .enumerate()
            .for_each(|(lane, rule)| rule.push(diagonal.lane(lane), coupling.lane(lane)));
        (self.overlap, self.scale) = (coupling * scale, inverse_lengths(squares, rules));
        std::mem::swap(&mut self.previous, &mut self.current);
        Ok(())
    }
}

fn inverse_lengths<E: Element>(squares: E, rules: &[Tridiagonal]) -> E {
    let running = |lane: usize| rules.get(lane).is_some_and(|rule| !rule.is_complete());
    E::from_fn(|lane| if running(lane) { squares.lane(lane).sqrt().recip() } else { 0.0 })
}

/// Updates each entry and adds up what that returns, in an order that threads do not change.
fn update_and_sum<E: Element>(vector: &mut [E], update: impl Fn(usize, &mut E) -> E + Sync) -> E {
    let run = |(task, entries): (usize, &mut [E])| {
        vectorised!(|| {
            let mut sum = E::default();
            for (place, entry) in (task * ROWS_PER_TASK..).zip(entries) {
                sum = sum + update(place, entry);
            }
            sum
        })
    };
    if vector.len() <= ROWS_PER_TASK {
        return run((0, vector));
    }
    let sums: Vec<E> = vector.par_chunks_mut(ROWS_PER_TASK).enumerate().map(run).collect();
    sums.into_iter().fold(E::default(), |total, sum| total + sum)
}
