//! Scores snapshots block by block, so that memory does not grow with their number.

use ndarray::{Array1, ArrayView2, Axis, parallel::prelude::*};
use sparsense_core::{Error as CoreError, Reading};
use sparsense_io::Readings;

use super::SnapshotModel;
use crate::{Error, Result};

/// Scores the blocks of one sequence of snapshots, and counts rows across them for its messages.
#[derive(Debug)]
pub struct BlockScorer<'a> {
    model: &'a SnapshotModel,
    explain: bool,
    rows_done: usize,
}

/// The results for one block.
#[derive(Clone, Debug, PartialEq)]
pub struct Scored {
    /// One per snapshot.
    pub scores: Array1<f64>,
    /// The sensors behind each score; empty unless asked for. With a threshold, only alarms name any.
    pub sensors: Vec<Vec<usize>>,
}

impl<'a> BlockScorer<'a> {
    /// With `explain`, each result also names the sensors behind it.
    pub fn new(model: &'a SnapshotModel, explain: bool) -> Self {
        Self { model, explain, rows_done: 0 }
    }

    /// Counts as if this many rows had come before.
    pub fn after_rows(self, rows_done: usize) -> Self {
        Self { rows_done, ..self }
    }

    /// Scores the next block as a file gave it.
    pub fn score(&mut self, block: &Readings) -> Result<Scored> {
        match block {
            Readings::Bytes(rows) => self.score_rows(rows.view()),
            Readings::Single(rows) => self.score_rows(rows.view()),
            Readings::Double(rows) => self.score_rows(rows.view()),
        }
    }

    /// Scores the next block.
    pub fn score_rows<T: Reading>(&mut self, rows: ArrayView2<'_, T>) -> Result<Scored> {
        let (sensors, columns) = (self.model.sensors(), rows.ncols());
        if sensors != columns {
            return Err(Error::Columns { what: "snapshots", sensors, columns });
        }
        let scores = self.model.detector().score_rows(rows).map_err(|error| match error {
            Error::Core(CoreError::InSnapshot { row, cause }) => {
                CoreError::InSnapshot { row: row + self.rows_done, cause }.into()
            }
            other => other,
        })?;
        let behind = |(row, readings): (usize, ndarray::ArrayView1<'_, T>)| match self.model.threshold() {
            Some(threshold) if !threshold.alarms(scores[row]) => Ok(Vec::new()),
            _ => self.model.detector().sensors_behind(readings.mapv(Into::into).view()),
        };
        let explained = rows.axis_iter(Axis(0)).into_par_iter().enumerate().take(if self.explain {
            usize::MAX
        } else {
            0
        });
        let sensors = explained.map(behind).collect::<Result<_, _>>()?;
        self.rows_done += rows.nrows();
        Ok(Scored { scores, sensors })
    }
}
