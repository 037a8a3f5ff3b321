//! Square tables of weights, with or without labels.

use rustc_hash::FxHashMap;
use sparsense_core::{Edge, Sensors};

use super::arcs::{Labels, push_arc, weight, whole_number};
use crate::{Result, TableReader, cell::is_value, error::quoted};

/// The most columns that an edge list without a header has.
const EDGE_LIST_WIDTH: usize = 3;

/// A narrow table is a matrix only if it is square with nothing on its diagonal.
pub(super) fn fits(table: &TableReader) -> bool {
    if table.width() > EDGE_LIST_WIDTH {
        return !is_numbered_edge_list(table);
    }
    let labels = usize::from(has_row_labels(table));
    let is_zero = |(row, at): (crate::Row<'_>, usize)| row.number(at).is_ok_and(|weight| weight == 0.0);
    table.preview().len() + labels == table.width() && table.preview().zip(labels..).all(is_zero)
}

/// Row names before two ids and a weight.
fn is_numbered_edge_list(table: &TableReader) -> bool {
    table.width() == EDGE_LIST_WIDTH + 1 && has_row_labels(table) && table.preview().len() > EDGE_LIST_WIDTH
}

fn has_row_labels(table: &TableReader) -> bool {
    let [corner, names @ ..] = table.names() else { return false };
    corner.is_empty()
        || table.preview().any(|row| !is_value(row.text(0)) && !row.text(0).is_empty())
        || table.preview().zip(names).all(|(row, name)| row.text(0) == name)
}

pub(super) fn read(mut table: TableReader) -> Result<(Labels, Vec<Edge>)> {
    if table.names().is_empty() && starts_with_ids(&table) {
        table.take_first_row_as_header();
    }
    let first = usize::from(has_row_labels(&table));
    let (size, name) = (table.width() - first, table.name().to_owned());
    let ids = table.names().get(first..).unwrap_or_default().to_vec();
    if !ids.is_empty() {
        Sensors::new(ids.clone(), None).map_err(|cause| table.error(cause))?;
    }
    let places: FxHashMap<_, _> = ids.iter().map(String::as_str).zip(0..).collect();
    // R numbers the rows of a matrix whose columns alone have names.
    let is_by_label = first == 1 && table.preview().all(|row| places.contains_key(row.text(0)));
    let (mut arcs, mut is_seen, mut rows) = (Vec::new(), vec![false; size], 0);
    let not_square = |rows: &str| {
        format!(
            "a table of {size} columns and {rows} rows is no adjacency table, and an edge list has two ids and perhaps a weight"
        )
    };
    while let Some(row) = table.next_row()? {
        if rows == size {
            return Err(row.error(not_square("more")));
        }
        let from = if is_by_label { places.get(row.text(0)).copied() } else { Some(rows) };
        let Some(from) = from.filter(|&from| !std::mem::replace(&mut is_seen[from], true)) else {
            return Err(row.error(format!("row {} is repeated, or names no column", quoted(row.text(0)))));
        };
        for to in (0..size).filter(|to| !matches!(row.text(first + to), "0" | "") && *to != from) {
            let weight = weight(&row, first + to)?;
            if weight > 0.0 {
                push_arc(&mut arcs, Edge { from, to, weight }, &name)?;
            }
        }
        rows += 1;
    }
    if rows < size {
        return Err(table.error(not_square(&rows.to_string())));
    }
    Ok((if ids.is_empty() { Labels::Counted(size) } else { Labels::Ordered(ids) }, arcs))
}

/// Whether the first row holds distinct whole numbers, and the rows below have an empty diagonal.
fn starts_with_ids(table: &TableReader) -> bool {
    let mut rows = table.preview();
    let Some(first) = rows.next() else { return false };
    let ids = (0..table.width()).map(|column| first.text(column).to_owned()).collect();
    table.width() > EDGE_LIST_WIDTH
        && table.preview().len() != table.width()
        && Sensors::new(ids, None).is_ok_and(|ids| ids.ids().iter().all(|id| whole_number(id).is_some()))
        && rows.zip(0..).all(|(row, at)| row.number(at).is_ok_and(|weight| weight == 0.0))
}
