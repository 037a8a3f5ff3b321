//! The best convex combination of some sets: a linear programme with three rows, solved by the simplex method.
//!
//! The rows say that the shares sum to 1, that the combination has the right size, and that its cut is in budget.

/// A result below this share of the terms that made it is rounding error, and counts as zero.
const ROUNDING: f64 = 1e-14;
/// These first pivots take the greatest gain. Sets often tie, and the rounding of the prices can show that as a
/// gain either way, which would hide a real one further on.
const GREEDY_PIVOTS: usize = 100;
/// Later ones follow the rule of Bland (1977), which cannot cycle unless by rounding. This limit covers that.
const PIVOT_LIMIT: usize = 10_000;

type Triple = [f64; 3];

/// A set, or the slack of a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct LpColumn {
    /// For a set: 1, its size and its cut.
    pub rows: Triple,
    /// The sum of its readings.
    pub value: f64,
}

impl LpColumn {
    pub const SIZE_SLACK: Self = Self { rows: [0.0, 1.0, 0.0], value: 0.0 };
    pub const CUT_SLACK: Self = Self { rows: [0.0, 0.0, 1.0], value: 0.0 };
}

#[derive(Clone, Copy, Debug)]
pub(super) struct BasicSolution {
    pub columns: [usize; 3],
    pub shares: Triple,
    /// What one more unit of each row would be worth.
    pub prices: Triple,
    pub value: f64,
}

/// The best convex combination with the given row `totals`. The first three columns must make a feasible one.
pub(super) fn best(columns: &[LpColumn], totals: Triple) -> BasicSolution {
    let mut solution = evaluate(columns, [0, 1, 2], totals);
    for pivot in 0..PIVOT_LIMIT {
        let gain = |index: usize| {
            let LpColumn { rows, value } = columns[index];
            let terms = [
                value,
                -solution.prices[0] * rows[0],
                -solution.prices[1] * rows[1],
                -solution.prices[2] * rows[2],
            ];
            (index, clean_sum(terms))
        };
        let outside = (0..columns.len()).filter(|index| !solution.columns.contains(index));
        let mut gains = outside.map(gain).filter(|&(_, gain)| gain > 0.0);
        let found =
            if pivot < GREEDY_PIVOTS { gains.max_by(|a, b| a.1.total_cmp(&b.1)) } else { gains.next() };
        let Some((entering, _)) = found else { break };
        let direction = solve(solution.columns.map(|index| columns[index].rows), columns[entering].rows);
        let room = |place: usize| solution.shares[place] / direction[place];
        let sooner = |&a: &usize, &b: &usize| {
            room(a).total_cmp(&room(b)).then(solution.columns[a].cmp(&solution.columns[b]))
        };
        let Some(leaving) = (0..3).filter(|&place| direction[place] > 0.0).min_by(sooner) else { break };
        let mut chosen = solution.columns;
        chosen[leaving] = entering;
        solution = evaluate(columns, chosen, totals);
    }
    solution
}

fn evaluate(columns: &[LpColumn], chosen: [usize; 3], totals: Triple) -> BasicSolution {
    let (matrix, values) =
        (chosen.map(|index| columns[index].rows), chosen.map(|index| columns[index].value));
    let shares = solve(matrix, totals).map(|share| if share > 0.0 { share } else { 0.0 });
    let prices = solve([0, 1, 2].map(|row| matrix.map(|column| column[row])), values);
    let value = shares.iter().zip(values).fold(0.0, |sum, (share, value)| sum + share * value);
    BasicSolution { columns: chosen, shares, prices, value }
}

/// Cramer's rule, which no scaling of rows or columns can upset.
fn solve(matrix: [Triple; 3], right: Triple) -> Triple {
    let whole = determinant(matrix);
    std::array::from_fn(|place| {
        let mut replaced = matrix;
        replaced[place] = right;
        determinant(replaced) / whole
    })
}

fn determinant([a, b, c]: [Triple; 3]) -> f64 {
    let minor = |i: usize, j: usize| clean_sum([b[i] * c[j], -b[j] * c[i]]);
    clean_sum([a[0] * minor(1, 2), a[1] * minor(2, 0), a[2] * minor(0, 1)])
}

fn clean_sum<const N: usize>(terms: [f64; N]) -> f64 {
    let sum: f64 = terms.iter().sum();
    if sum.abs() > ROUNDING * terms.iter().map(|term| term.abs()).sum::<f64>() { sum } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sets_that_tie_do_not_hide_a_better_one() {
        let sets = [
            (0.0, 0.0, 0.0),
            (4900.0, 0.0, 114.96452246229718),
            (41.0, 132.0, 102.15961301158264),
            (43.0, 141.0, 107.42833818901245),
            (43.0, 138.0, 106.49168782218445),
            (45.0, 147.0, 111.76041299961426),
            (43.0, 140.0, 107.12189129039868),
        ];
        let mut columns = vec![LpColumn::CUT_SLACK];
        columns.extend(sets.map(|(size, cut, value)| LpColumn { rows: [1.0, size, cut], value }));
        let BasicSolution { prices, .. } = best(&columns, [1.0, 44.0, 144.0]);
        for (size, cut, value) in sets {
            assert!(value <= prices[0] + prices[1] * size + prices[2] * cut + 1e-9);
        }
    }
}
