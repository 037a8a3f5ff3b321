//! The Matrix Market exchange format, in coordinate and array form.

use sparsense_core::{Edge, Sensors};

use super::arcs::{NEGATIVE, push_arc, whole_number};
use crate::{
    Error, Result,
    error::quoted,
    table::{Line, Lines},
};

pub(super) fn is_banner(line: &str) -> bool {
    line.trim_start_matches('%').get(..12).is_some_and(|word| word.eq_ignore_ascii_case("MatrixMarket"))
}

/// What the first line says.
struct Banner {
    is_dense: bool,
    has_weights: bool,
    is_symmetric: bool,
}

impl Banner {
    fn parse(line: &str) -> Option<Self> {
        let line = line.to_ascii_lowercase();
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [
                _,
                "matrix",
                form @ ("coordinate" | "array"),
                field @ ("pattern" | "integer" | "unsigned-integer" | "real" | "double"),
                symmetry @ ("general" | "symmetric"),
            ] => Some(Self {
                is_dense: form == "array",
                has_weights: field != "pattern",
                is_symmetric: symmetry == "symmetric",
            }),
            _ => None,
        }
    }
}

/// The number of vertices, the arcs, and whether each stands for its reverse too.
pub(super) fn read(banner: &str, mut lines: Lines) -> Result<(usize, Vec<Edge>, bool)> {
    let name = lines.name.clone();
    let Some(banner) = Banner::parse(banner) else {
        return Err(Error::line(
            name,
            1,
            "a graph is a general or symmetric matrix of real, integer or pattern entries",
        ));
    };
    let mut line = Line::default();
    if !next_entry(&mut lines, &mut line)? {
        return Err(Error::content(name, "the matrix has no size line"));
    }
    let (size, expected) =
        sizes(&line.text, &banner).map_err(|cause| Error::line(&name, line.number, cause))?;
    let mut dense_cells = (0..size).flat_map(|column| {
        (if banner.is_symmetric { column } else { 0 }..size).map(move |row| (row, column))
    });

    let (mut arcs, mut found) = (Vec::new(), 0);
    while next_entry(&mut lines, &mut line)? {
        let fail = |cause: String| Error::line(&name, line.number, cause);
        found += 1;
        if found > expected {
            return Err(fail(format!("more entries than the {expected} that the size line states")));
        }
        let cell = if banner.is_dense { dense_cells.next() } else { None };
        let arc = entry(&line.text, cell, size, &banner).map_err(fail)?;
        if arc.weight > 0.0 {
            push_arc(&mut arcs, arc, &name)?;
        }
    }
    if found < expected {
        return Err(Error::content(
            name,
            format!("the file is truncated: it has {found} of {expected} entries"),
        ));
    }
    Ok((size, arcs, banner.is_symmetric))
}

fn next_entry(lines: &mut Lines, line: &mut Line) -> Result<bool> {
    while lines.read(line)? {
        if !matches!(line.text.trim_ascii_start().as_bytes().first(), None | Some(b'%')) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The numbers of vertices and of entries.
fn sizes(line: &str, banner: &Banner) -> Result<(usize, u64), String> {
    let numbers: Option<Vec<_>> = line.split_ascii_whitespace().map(whole_number).collect();
    let (rows, columns, stated) = match (numbers.as_deref(), banner.is_dense) {
        (Some(&[rows, columns, entries]), false) => (rows, columns, Some(entries as u64)),
        (Some(&[rows, columns]), true) => (rows, columns, None),
        _ => return Err(format!("{} is not the size of a matrix", quoted(line))),
    };
    if rows != columns || rows == 0 {
        return Err(format!("the matrix is {rows} by {columns}; a graph's is square and not empty"));
    }
    let size = rows as u64;
    sparsense_core::Error::check_size("a vertex count", size, Sensors::LIMIT as u64)
        .map_err(|cause| cause.to_string())?;
    Ok((rows, stated.unwrap_or(if banner.is_symmetric { size * (size + 1) / 2 } else { size * size })))
}

/// `cell` is where the entry goes, if the line does not say.
#[inline]
fn entry(line: &str, cell: Option<(usize, usize)>, size: usize, banner: &Banner) -> Result<Edge, String> {
    let mut words = line.split_ascii_whitespace();
    let mut vertex = || {
        let word = words.next().unwrap_or("");
        let index = whole_number(word).filter(|number| (1..=size).contains(number)).map(|number| number - 1);
        index.ok_or_else(|| format!("{} is not a vertex from 1 to {size}", quoted(word)))
    };
    let (from, to) = match cell {
        Some(cell) => cell,
        None => (vertex()?, vertex()?),
    };
    if !banner.has_weights {
        return Ok(Edge::unit(from, to));
    }
    let word = words.next().unwrap_or("");
    match fast_float2::parse::<f64, _>(word) {
        Ok(weight) if (0.0..f64::INFINITY).contains(&weight) => Ok(Edge { from, to, weight }),
        Ok(weight) if weight < 0.0 => Err(format!("the weight {word} {NEGATIVE}")),
        _ => Err(format!("the weight {} is not a finite number", quoted(word))),
    }
}
