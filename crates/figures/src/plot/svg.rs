//! Lays a figure out: title, panels, legends and notes.

use plotters::{coord::Shift, prelude::*};

use super::{
    Figure, Subplot,
    figure::Mark,
    marks::{self, Drawn},
};

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

const PANEL_WIDTH: i32 = 380;
const PANEL_HEIGHT: i32 = 320;
const LONE_PANEL_WIDTH: i32 = 600;
const TITLE_HEIGHT: i32 = 36;
const LINE_HEIGHT: i32 = 17;
const PADDING: i32 = 12;
/// Text is laid out without a font, on this generous width per character.
const CHARACTER_WIDTH: i32 = 7;
const SWATCH_WIDTH: i32 = 22;
const FONT: &str = "sans-serif";
const TEXT_SIZE: i32 = 15;
const GRID: RGBColor = RGBColor(230, 230, 230);
const NOTE: RGBColor = RGBColor(80, 80, 80);

pub(super) fn render(figure: &Figure) -> Drawn<String> {
    let width = (figure.columns as i32 * PANEL_WIDTH).max(LONE_PANEL_WIDTH);
    let panel_width = width / figure.columns as i32;
    let colours = marks::Colours::of(figure);
    let legends: Vec<_> = figure.panels.iter().map(|panel| legend(panel, panel_width)).collect();
    let row_heights: Vec<_> = (legends.chunks(figure.columns))
        .map(|row| {
            PANEL_HEIGHT + row.iter().flatten().map(|entry| entry.place.1 + LINE_HEIGHT).max().unwrap_or(0)
        })
        .collect();
    let notes: Vec<_> =
        figure.notes.iter().flat_map(|note| wrap(note, (width - 2 * PADDING) / CHARACTER_WIDTH)).collect();
    let notes_top = TITLE_HEIGHT + row_heights.iter().sum::<i32>() + PADDING;
    let height = notes_top + notes.len() as i32 * LINE_HEIGHT + PADDING;

    let mut svg = String::new();
    {
        let page = SVGBackend::with_string(&mut svg, (width as u32, height as u32)).into_drawing_area();
        page.fill(&WHITE)?;
        page.draw_text(
            &figure.title,
            &(FONT, 20).into_font().style(FontStyle::Bold).into(),
            (PADDING, PADDING),
        )?;
        for (index, (panel, legend)) in figure.panels.iter().zip(&legends).enumerate() {
            let left = (index % figure.columns) as i32 * panel_width;
            let top = TITLE_HEIGHT + row_heights[..index / figure.columns].iter().sum::<i32>();
            draw_panel(&page.clone().shrink((left, top), (panel_width, PANEL_HEIGHT)), panel, &colours)?;
            for entry in legend {
                let corner = (left + entry.place.0, top + PANEL_HEIGHT + entry.place.1);
                draw_legend_item(&page, entry, corner, colours.get(entry.name))?;
            }
        }
        for (line, text) in (0..).zip(&notes) {
            page.draw_text(
                text,
                &(FONT, TEXT_SIZE, &NOTE).into_text_style(&page),
                (PADDING, notes_top + line * LINE_HEIGHT),
            )?;
        }
        page.present()?;
    }
    Ok(without_defaults(&svg))
}

fn draw_panel(area: &Area<'_>, panel: &Subplot, colours: &marks::Colours<'_>) -> Drawn {
    let points = || panel.series.iter().flat_map(|series| &series.points);
    let bar_foot = panel.series.iter().any(|series| series.mark == Mark::Bars).then_some(0.0);
    let x = panel.x.fitted(points().map(|point| point[0]));
    let y = panel.y.fitted(points().map(|point| point[1]).chain(bar_foot));
    let room = |label: &str, size| if label.is_empty() { 20 } else { size };
    let mut chart = ChartBuilder::on(area)
        .caption(&panel.title, (FONT, 17))
        .margin(6)
        .margin_right(18)
        .x_label_area_size(room(&panel.x.label, 38))
        .y_label_area_size(room(&panel.y.label, 54))
        .build_cartesian_2d(x, y)?;
    if panel.x.is_hidden() && panel.y.is_hidden() {
        let (x, y) = (chart.x_range(), chart.y_range());
        chart.draw_series([Rectangle::new([(x.start, y.start), (x.end, y.end)], GRID)])?;
        return marks::draw(&mut chart, panel, colours);
    }
    chart
        .configure_mesh()
        .x_desc(&panel.x.label)
        .y_desc(&panel.y.label)
        .label_style((FONT, 14))
        .axis_desc_style((FONT, TEXT_SIZE))
        .bold_line_style(GRID)
        .draw()?;
    marks::draw(&mut chart, panel, colours)
}

struct LegendItem<'a> {
    name: &'a str,
    mark: Mark,
    place: (i32, i32),
}

/// Flows the named series into lines below the panel.
fn legend(panel: &Subplot, width: i32) -> Vec<LegendItem<'_>> {
    let indent = 2 * PADDING;
    let (mut left, mut top, mut entries) = (indent, 0, Vec::<LegendItem<'_>>::new());
    for series in panel.series.iter().filter(|series| !series.name.is_empty()) {
        if entries.iter().any(|entry| entry.name == series.name) {
            continue;
        }
        let needed = SWATCH_WIDTH + series.name.chars().count() as i32 * CHARACTER_WIDTH;
        if left > indent && left + needed > width {
            (left, top) = (indent, top + LINE_HEIGHT);
        }
        entries.push(LegendItem { name: &series.name, mark: series.mark, place: (left, top) });
        left += needed + PADDING;
    }
    entries
}

fn draw_legend_item(
    page: &Area<'_>,
    entry: &LegendItem<'_>,
    (left, top): (i32, i32),
    colour: RGBColor,
) -> Drawn {
    let middle = top + 5;
    let stroke =
        |from, to| PathElement::new([(left + from, middle), (left + to, middle)], colour.stroke_width(2));
    match entry.mark {
        Mark::Line => page.draw(&stroke(0, 18))?,
        Mark::Dashed => [stroke(0, 7), stroke(11, 18)].iter().try_for_each(|dash| page.draw(dash))?,
        _ => page.draw(&Circle::new((left + 12, middle), 4, colour.filled()))?,
    }
    page.draw_text(entry.name, &(FONT, TEXT_SIZE).into(), (left + SWATCH_WIDTH, top))
}

fn wrap(text: &str, characters: i32) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < characters as usize => line.extend([" ", word]),
            _ => lines.push(word.into()),
        }
    }
    lines
}

/// Drops the attributes that only restate SVG's defaults, which are a third of the file.
fn without_defaults(svg: &str) -> String {
    let defaults = [r#" opacity="1""#, r#" stroke="none""#, r#" stroke-width="1""#];
    defaults.iter().fold(svg.into(), |svg: String, attribute| svg.replace(attribute, ""))
}
