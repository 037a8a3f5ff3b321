//! The exact factors of `L + shift I`, by faer's supernodal Cholesky in order of approximate minimum degree
//! (Amestoy, Davis and Duff, 1996).
//!
//! They stay sparse on trees, meshes and maps, where they beat any iteration. On expanders they fill in, so
//! their cost is counted before they are made.

use faer::{
    Par, Side,
    dyn_stack::{MemBuffer, MemStack},
    sparse::{
        SparseColMatRef, SymbolicSparseColMat,
        linalg::{
            SupernodalThreshold,
            cholesky::{
                CholeskySymbolicParams, SymbolicCholesky, SymbolicCholeskyRaw, SymmetricOrdering,
                factorize_symbolic_cholesky,
                supernodal::{SupernodalLltRef, SymbolicSupernodalCholesky},
            },
        },
    },
};
use sparsense_core::{SparseRows, memory};

use super::elimination::ApproximateFactor;

/// Where the factors of a Laplacian are not zero.
pub(super) struct SymbolicFactor<'a> {
    adjacency: &'a SparseRows,
    /// The upper triangle, with each column's diagonal entry last.
    pattern: SymbolicSparseColMat<usize>,
    symbolic: SymbolicCholesky<usize>,
}

fn above(adjacency: &SparseRows, column: usize) -> impl Iterator<Item = (usize, f64)> {
    adjacency.entries(column).filter(move |&(row, _)| row < column)
}

impl<'a> SymbolicFactor<'a> {
    /// `None` if there is not the memory.
    pub fn new(adjacency: &'a SparseRows) -> Option<Self> {
        let (size, mut starts, mut rows) = (adjacency.rows(), vec![0], Vec::new());
        for column in 0..size {
            rows.extend(above(adjacency, column).map(|(row, _)| row).chain([column]));
            starts.push(rows.len());
        }
        let pattern = SymbolicSparseColMat::new_unsorted_checked(size, size, starts, None, rows);
        let settings = CholeskySymbolicParams {
            supernodal_flop_ratio_threshold: SupernodalThreshold::FORCE_SUPERNODAL,
            ..Default::default()
        };
        let symbolic =
            factorize_symbolic_cholesky(pattern.as_ref(), Side::Upper, SymmetricOrdering::Amd, settings)
                .ok()?;
        Some(Self { adjacency, pattern, symbolic })
    }

    fn supernodes(&self) -> Option<&SymbolicSupernodalCholesky<usize>> {
        match self.symbolic.raw() {
            SymbolicCholeskyRaw::Supernodal(supernodes) => Some(supernodes),
            SymbolicCholeskyRaw::Simplicial(_) => None,
        }
    }

    /// About how many numbers the factors hold.
    pub fn entries(&self) -> usize {
        self.symbolic.len_val()
    }

    /// About how many multiplications it takes to make them.
    pub fn multiplications(&self) -> f64 {
        let Some(supernodes) = self.supernodes() else { return f64::INFINITY };
        let cost = |node: usize| {
            let width = (supernodes.supernode_end()[node] - supernodes.supernode_begin()[node]) as f64;
            width * (supernodes.supernode(node).pattern().len() as f64 + width / 2.0).powi(2) / 2.0
        };
        (0..supernodes.n_supernodes()).map(cost).sum()
    }

    /// `None` if there is not the memory, or the shift is lost in rounding.
    pub fn factor(&self, shift: f64) -> Option<ApproximateFactor> {
        let (size, supernodes) = (self.adjacency.rows(), self.supernodes()?);
        let column = |column: usize| {
            let diagonal = self.adjacency.row(column).1.iter().sum::<f64>() + shift;
            above(self.adjacency, column).map(|(_, weight)| -weight).chain([diagonal])
        };
        let entries: Vec<f64> = (0..size).flat_map(column).collect();
        let mut values = Vec::new();
        memory::reserve(&mut values, self.entries()).ok()?;
        values.resize(self.entries(), 0.0);
        let scratch = self.symbolic.factorize_numeric_llt_scratch::<f64>(Par::Seq, Default::default());
        self.symbolic
            .factorize_numeric_llt(
                &mut values,
                SparseColMatRef::new(self.pattern.as_ref(), &entries),
                Side::Upper,
                Default::default(),
                Par::Seq,
                MemStack::new(&mut MemBuffer::try_new(scratch).ok()?),
                Default::default(),
            )
            .ok()?;
        let (lower, vertices) =
            (SupernodalLltRef::new(supernodes, &values), self.symbolic.perm()?.arrays().0);
        let mut factor =
            ApproximateFactor { pivots: Vec::with_capacity(size), shares: SparseRows::new(size) };
        for node in (0..supernodes.n_supernodes()).map(|node| lower.supernode(node)) {
            let (block, start) = (node.val(), node.start());
            for (column, entries) in block.col_iter().enumerate() {
                let inverse = entries[column].recip();
                factor.pivots.push((vertices[start + column], inverse * inverse));
                let rows = (start..start + block.ncols()).chain(node.pattern().iter().copied());
                let below = rows.zip(entries.iter()).skip(column + 1).filter(|&(_, &entry)| entry != 0.0);
                factor.shares.push_row(below.map(|(row, entry)| (vertices[row], -entry * inverse)));
            }
        }
        Some(factor)
    }
}
