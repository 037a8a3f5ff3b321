//! Draws a panel's series, and chooses their colours.

use plotters::prelude::*;

use super::{
    Figure, Subplot,
    axis::FittedAxis,
    figure::{Mark, PlotSeries},
};

pub(super) type Drawn<T = ()> = Result<T, DrawingAreaErrorKind<std::io::Error>>;
type Chart<'a, 'b, 'c> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<FittedAxis<'c>, FittedAxis<'c>>>;

const GREY: RGBColor = RGBColor(190, 190, 190);
/// Each colour, and the detectors that keep it in every figure. Other series take those left over, in order.
const PALETTE: [(RGBColor, &[&str]); 10] = [
    (RGBColor(0, 114, 178), &["slsa"]),
    (RGBColor(230, 159, 0), &["ica"]),
    (RGBColor(0, 158, 115), &["haar", "wavelet"]),
    (RGBColor(204, 121, 167), &["ss-k"]),
    (RGBColor(86, 180, 233), &["ss-r"]),
    (RGBColor(200, 30, 30), &["mixture"]),
    (RGBColor(140, 86, 75), &["max"]),
    (RGBColor(100, 60, 170), &["wavefront"]),
    (RGBColor(125, 125, 125), &["avg", "count"]),
    (BLACK, &["limit"]),
];
/// Up to this many points, each gets a marker that can be told from the next.
const FEW_POINTS: usize = 20;
/// The share of a category's width that its bars fill.
const BAR_GROUP: f64 = 0.8;

pub(super) struct Colours<'a>(Vec<(&'a str, RGBColor)>);

impl<'a> Colours<'a> {
    pub fn of(figure: &'a Figure) -> Self {
        let names = figure.panels.iter().flat_map(|panel| &panel.series).map(|series| series.name.as_str());
        let mut chosen = vec![("", GREY)];
        let own = |name| PALETTE.iter().find(|(_, keepers)| keepers.contains(&name)).map(|entry| entry.0);
        let (kept, others): (Vec<_>, Vec<_>) = names.partition(|name| own(name).is_some());
        for name in kept.into_iter().chain(others) {
            if chosen.iter().all(|entry| entry.0 != name) {
                let is_free = |colour: &RGBColor| chosen.iter().all(|entry| entry.1 != *colour);
                let free = own(name).into_iter().chain(PALETTE.map(|entry| entry.0)).find(is_free);
                chosen.push((name, free.unwrap_or(PALETTE[chosen.len() % PALETTE.len()].0)));
            }
        }
        Self(chosen)
    }

    pub fn get(&self, name: &str) -> RGBColor {
        self.0.iter().find(|entry| entry.0 == name).map_or(GREY, |entry| entry.1)
    }
}

pub(super) fn draw(chart: &mut Chart<'_, '_, '_>, panel: &Subplot, colours: &Colours<'_>) -> Drawn {
    let bar_width =
        BAR_GROUP / panel.series.iter().filter(|series| series.mark == Mark::Bars).count().max(1) as f64;
    let mut bar_offset = -BAR_GROUP / 2.0;
    for series in &panel.series {
        let colour = colours.get(&series.name);
        let shown =
            series.points.iter().enumerate().filter(|(_, [x, y])| panel.x.shows(*x) && panel.y.shows(*y));
        let points = shown.clone().map(|(_, &[x, y])| (x, y));
        let shaded = shown.map(|(index, _)| index).zip(points.clone());
        let dots = |radius: i32| points.clone().map(move |point| Circle::new(point, radius, colour.filled()));
        let is_short = series.points.len() <= FEW_POINTS;
        let shade = shading(series);
        match series.mark {
            Mark::Line => {
                chart.draw_series(dots(2).filter(|_| is_short))?;
                chart.draw_series(LineSeries::new(points.clone(), colour.stroke_width(2)))?
            }
            Mark::Dashed => {
                chart.draw_series(DashedLineSeries::new(points.clone(), 7, 4, colour.stroke_width(2)))?
            }
            Mark::Dots => chart.draw_series(dots(if is_short && !series.name.is_empty() { 5 } else { 2 }))?,
            Mark::Links => {
                let ends: Vec<_> = points.collect();
                chart.draw_series(ends.chunks(2).map(|ends| PathElement::new(ends, colour)))?
            }
            Mark::Bars => {
                let (left, foot) = (bar_offset, chart.y_range().start.max(0.0));
                bar_offset += bar_width;
                let bar =
                    |(x, y)| Rectangle::new([(x + left, foot), (x + left + bar_width, y)], colour.filled());
                chart.draw_series(points.map(bar))?
            }
            Mark::ShadedDots => {
                chart.draw_series(shaded.map(|(index, point)| Circle::new(point, 3, shade(index))))?
            }
            Mark::Cells { size } => chart.draw_series(shaded.map(|(index, (x, y))| {
                Rectangle::new(
                    [(x - size / 2.0, y - size / 2.0), (x + size / 2.0, y + size / 2.0)],
                    shade(index),
                )
            }))?,
        };
    }
    Ok(())
}

/// The fill of each point: deepest at the series' largest value in size, and nearly white at zero.
fn shading(series: &PlotSeries) -> impl Fn(usize) -> ShapeStyle {
    const PALEST: f64 = 238.0;
    let largest = series.values.iter().fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    move |index| {
        let share = series.values[index] / largest;
        let deepest = if share > 0.0 { [178.0, 24.0, 43.0] } else { [33.0, 102.0, 172.0] };
        let [red, green, blue] = deepest.map(|channel| (PALEST + (channel - PALEST) * share.abs()) as u8);
        RGBColor(red, green, blue).filled()
    }
}
