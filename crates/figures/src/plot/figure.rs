//! What a figure holds.

use ndarray::ArrayView2;

use super::Axis;

/// A title, a grid of panels and notes below them. A series has one colour throughout.
#[derive(Clone, Debug, PartialEq)]
pub struct Figure {
    pub(super) title: String,
    pub(super) notes: Vec<String>,
    pub(super) panels: Vec<Subplot>,
    pub(super) columns: usize,
}

impl Figure {
    /// Lays the panels out three to a row, or four as a square.
    pub fn new(title: impl Into<String>, panels: impl IntoIterator<Item = Subplot>) -> Self {
        let panels: Vec<_> = panels.into_iter().collect();
        let columns = if panels.len() == 4 { 2 } else { panels.len().clamp(1, 3) };
        Self { title: title.into(), notes: Vec::new(), panels, columns }
    }

    /// Adds a note below the panels, wrapped to fit.
    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(text.into());
        self
    }
}

/// One pair of axes and the series on them. Points that an axis cannot show are left out of the picture.
#[derive(Clone, Debug, PartialEq)]
pub struct Subplot {
    pub(super) title: String,
    pub(super) x: Axis,
    pub(super) y: Axis,
    pub(super) series: Vec<PlotSeries>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct PlotSeries {
    /// Empty to stay out of the legend.
    pub(super) name: String,
    pub(super) mark: Mark,
    pub(super) points: Vec<[f64; 2]>,
    /// One per point for the shaded marks; otherwise none.
    pub(super) values: Vec<f64>,
    pub(super) in_table: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mark {
    Line,
    Dashed,
    Dots,
    Bars,
    Links,
    ShadedDots,
    Cells { size: f64 },
}

impl Subplot {
    /// A panel with nothing on it yet.
    pub fn new(title: impl Into<String>, x: Axis, y: Axis) -> Self {
        Self { title: title.into(), x, y, series: Vec::new() }
    }

    /// A matrix as a picture, first row on top: red above zero, white at it and blue below.
    pub fn image(title: impl Into<String>, matrix: ArrayView2<'_, f64>) -> Self {
        let (rows, columns) = matrix.dim();
        let across = |count: usize| Axis::hidden().range(-0.5, count as f64 - 0.5);
        let cells = matrix
            .indexed_iter()
            .map(|((row, column), &value)| [column as f64, (rows - 1 - row) as f64, value]);
        Self::new(title, across(columns), across(rows)).cells(1.0, cells)
    }

    /// A solid line. A short one also has its points marked.
    pub fn line(self, name: impl Into<String>, points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        self.with(name, Mark::Line, points, Vec::new())
    }

    /// A dashed line, for a bound or a limit.
    pub fn dashed(self, name: impl Into<String>, points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        self.with(name, Mark::Dashed, points, Vec::new())
    }

    /// Separate points. With an empty name they are grey and have no legend entry.
    pub fn dots(self, name: impl Into<String>, points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        self.with(name, Mark::Dots, points, Vec::new())
    }

    /// One bar for each of [`Axis::categories`], beside those of the other series.
    pub fn bars(self, name: impl Into<String>, heights: impl IntoIterator<Item = f64>) -> Self {
        let points = heights.into_iter().enumerate().map(|(category, height)| [category as f64, height]);
        self.with(name, Mark::Bars, points, Vec::new())
    }

    /// Thin grey segments, such as a graph's edges. They are not in the table.
    pub fn links(self, ends: impl IntoIterator<Item = [[f64; 2]; 2]>) -> Self {
        self.with("", Mark::Links, ends.into_iter().flatten(), Vec::new()).picture_only()
    }

    /// Points given as `[x, y, value]` and shaded as in an [`image`](Self::image).
    pub fn shaded_dots(self, dots: impl IntoIterator<Item = [f64; 3]>) -> Self {
        let (points, values): (Vec<_>, _) = dots.into_iter().map(|[x, y, value]| ([x, y], value)).unzip();
        self.with("", Mark::ShadedDots, points, values)
    }

    /// Squares of this side, given as `[x, y, value]` and shaded as in an [`image`](Self::image). Zeros are left out.
    pub fn cells(self, size: f64, cells: impl IntoIterator<Item = [f64; 3]>) -> Self {
        let filled = cells.into_iter().filter(|cell| cell[2] != 0.0);
        let (points, values): (Vec<_>, _) = filled.map(|[x, y, value]| ([x, y], value)).unzip();
        self.with("", Mark::Cells { size }, points, values)
    }

    /// Leaves the series added last out of the table.
    pub fn picture_only(mut self) -> Self {
        if let Some(series) = self.series.last_mut() {
            series.in_table = false;
        }
        self
    }

    fn with(
        mut self,
        name: impl Into<String>,
        mark: Mark,
        points: impl IntoIterator<Item = [f64; 2]>,
        values: Vec<f64>,
    ) -> Self {
        self.series.push(PlotSeries {
            name: name.into(),
            mark,
            points: points.into_iter().collect(),
            values,
            in_table: true,
        });
        self
    }
}
