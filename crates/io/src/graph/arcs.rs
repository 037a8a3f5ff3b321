//! What the forms of graph file share.

use sparsense_core::Edge;

use crate::{Error, Result, Row, error::reserve, limits};

/// What a file calls its vertices.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Labels {
    /// The rows of a matrix, called 1 to n.
    Counted(usize),
    /// The labelled rows of a matrix.
    Ordered(Vec<String>),
    /// The whole numbers in an edge list, ascending.
    Numbers(Vec<u64>),
    /// The words in an edge list, as they first appear.
    Words(Vec<String>),
}

pub(super) const NEGATIVE: &str = "is negative; weights must be 0 or more";

#[inline]
pub(super) fn weight(row: &Row<'_>, column: usize) -> Result<f64> {
    let weight = row.number(column)?;
    if weight >= 0.0 { Ok(weight) } else { Err(row.cell_error(column, NEGATIVE)) }
}

#[inline]
pub(super) fn push_arc(arcs: &mut Vec<Edge>, arc: Edge, file: &str) -> Result<()> {
    if arcs.len() == limits::EDGES {
        return Err(Error::content(file, format!("more than the limit of {} edges", limits::EDGES)));
    }
    reserve(arcs, 1, file)?;
    arcs.push(arc);
    Ok(())
}

/// A run of digits as a number.
#[inline]
pub(super) fn whole_number(text: &str) -> Option<usize> {
    const SAFE_DIGITS: usize = 18;
    let digit = |number: u64, byte: u8| byte.is_ascii_digit().then(|| number * 10 + u64::from(byte - b'0'));
    (1..=SAFE_DIGITS).contains(&text.len()).then(|| text.bytes().try_fold(0, digit))??.try_into().ok()
}
