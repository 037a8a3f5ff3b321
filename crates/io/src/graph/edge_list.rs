//! Tables with one edge a row: two ids and perhaps a weight.

use rustc_hash::FxHashMap;
use sparsense_core::Edge;

use super::arcs::{Labels, push_arc, weight, whole_number};
use crate::{
    Result, Row, TableReader,
    cell::is_value,
    ids::{IdSet, index_of, to_strings},
};

const FROM: &[&str] =
    &["from", "source", "src", "fromnodeid", "fromid", "node1", "id1", "sensor1", "tail", "u", "i"];
const TO: &[&str] = &["to", "target", "dst", "tonodeid", "toid", "node2", "id2", "sensor2", "head", "v", "j"];
const WEIGHT: &[&str] = &["weight", "w", "value", "strength", "similarity"];
pub(super) const COLUMNS: [&[&str]; 2] = [FROM, TO];

/// Whether the header names both ends, and is not the first row of a matrix with such labels.
pub(super) fn is_named(table: &TableReader) -> Result<bool> {
    let labels_rows =
        table.preview().zip(table.names().iter().skip(1)).all(|(row, name)| row.text(0) == name);
    let is_matrix = labels_rows && table.width() > 3;
    Ok(!is_matrix && table.column(FROM)?.is_some() && table.column(TO)?.is_some())
}

/// Where an edge list keeps its weights.
#[derive(Clone, Copy)]
enum Weights {
    Absent,
    Column(usize),
    /// NetworkX writes an edge's attributes, such as `{'weight': 2.5, 'road': 'A1'}`.
    Dictionary,
}

pub(super) fn read(mut table: TableReader) -> Result<(Labels, Vec<Edge>)> {
    let (ends, weights) = layout(&mut table)?;
    let name = table.name().to_owned();
    let (mut arcs, mut words) = (Vec::new(), None::<IdSet>);
    while let Some(row) = table.next_row()? {
        let weight = weights.read(&row)?;
        let numbers =
            if words.is_none() { number(row.text(ends[0])).zip(number(row.text(ends[1]))) } else { None };
        let (from, to) = if let Some(numbers) = numbers {
            numbers
        } else {
            let words = words.get_or_insert_with(|| words_of_numbers(&mut arcs));
            (index_of(words, row.id(ends[0])?), index_of(words, row.id(ends[1])?))
        };
        push_arc(&mut arcs, Edge { from, to, weight }, &name)?;
    }
    if arcs.is_empty() {
        return Err(table.error("the file lists no edges"));
    }
    let labels = words
        .map_or_else(|| Labels::Numbers(close_gaps(&mut arcs)), |words| Labels::Words(to_strings(&words)));
    Ok((labels, arcs))
}

fn layout(table: &mut TableReader) -> Result<([usize; 2], Weights)> {
    if let (Some(from), Some(to)) = (table.column(FROM)?, table.column(TO)?) {
        return Ok(([from, to], table.column(WEIGHT)?.map_or(Weights::Absent, Weights::Column)));
    }
    // Words in the first row are a header only above numbers.
    let is_header = table.preview().len() > 0
        && table.names().iter().enumerate().any(|(column, name)| {
            !is_value(name)
                && table.preview().all(|row| is_value(row.text(column)))
                && (column > 1 || !table.names().iter().take(2).any(|name| is_value(name)))
        });
    if !is_header {
        table.take_header_as_first_row();
    }
    let first = usize::from(table.names().first().is_some_and(String::is_empty));
    let third = table.preview().next().map_or("", |row| row.text(2));
    let weights = match table.width() - first {
        2 => Weights::Absent,
        3 if third.starts_with('{') => Weights::Dictionary,
        3 => Weights::Column(first + 2),
        _ => return Err(table.error("an edge list has two ids and perhaps a weight on each row")),
    };
    Ok(([first, first + 1], weights))
}

impl Weights {
    #[inline]
    fn read(self, row: &Row<'_>) -> Result<f64> {
        match self {
            Self::Absent => Ok(1.0),
            Self::Column(column) => weight(row, column),
            Self::Dictionary => {
                let Some((_, rest)) = row.text(2).split_once("'weight':") else { return Ok(1.0) };
                // NumPy's numbers print as `np.float64(2.5)`.
                let value = rest.split([',', '}', ')']).next().and_then(|value| value.rsplit('(').next());
                let weight = value.and_then(|text| text.trim().parse().ok());
                let weight = weight.filter(|weight| (0.0..f64::INFINITY).contains(weight));
                weight.ok_or_else(|| row.cell_error(2, "is not a weight of 0 or more"))
            }
        }
    }
}

/// The number that an id plainly is. `007` is a word; `7.0` and `7.0e+00`, as NumPy writes, are 7.
#[inline]
fn number(id: &str) -> Option<usize> {
    const EXACT_BELOW: f64 = 1e15;
    match whole_number(id) {
        Some(number) => (id.len() == 1 || !id.starts_with('0')).then_some(number),
        None if id.ends_with(".0") || id.contains("e+") || id.contains("E+") => {
            let is_whole = |number: &f64| number.fract() == 0.0 && (0.0..EXACT_BELOW).contains(number);
            id.parse().ok().filter(is_whole).map(|number| number as usize)
        }
        None => None,
    }
}

/// Renumbers the ends from 0 in ascending order, and returns the numbers they had.
fn close_gaps(arcs: &mut [Edge]) -> Vec<u64> {
    let ends = || arcs.iter().flat_map(|arc| [arc.from, arc.to]);
    let largest = ends().max().unwrap_or(0);
    let numbers: Vec<_> = if largest / 8 <= arcs.len() {
        let mut ranks = vec![u32::MAX; largest + 1];
        ends().for_each(|end| ranks[end] = 0);
        let numbers: Vec<_> = (0..=largest).filter(|&number| ranks[number] == 0).collect();
        numbers.iter().zip(0..).for_each(|(&number, rank)| ranks[number] = rank);
        renumber(arcs, |end| ranks[end] as usize);
        numbers
    } else {
        let mut numbers: Vec<_> = ends().collect();
        numbers.sort_unstable();
        numbers.dedup();
        let ranks: FxHashMap<_, _> = numbers.iter().copied().zip(0..).collect();
        renumber(arcs, |end| ranks[&end]);
        numbers
    };
    numbers.into_iter().map(|number| number as u64).collect()
}

fn renumber(arcs: &mut [Edge], mut place: impl FnMut(usize) -> usize) {
    arcs.iter_mut().for_each(|arc| (arc.from, arc.to) = (place(arc.from), place(arc.to)));
}

/// Takes over from ids that had all been numbers so far.
fn words_of_numbers(arcs: &mut [Edge]) -> IdSet {
    let mut words = IdSet::default();
    renumber(arcs, |number| index_of(&mut words, &number.to_string()));
    words
}
