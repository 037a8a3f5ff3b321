//! The HTML page. Users' text reaches it only as JSON, which the script sets as text.

use serde_json::json;
use sparsense_core::{Frame, Moment, Sensors};

use crate::{Feature, Grid, Layer, Report, drawing};

const SKELETON: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = concat!(
    "\"use strict\";\nfunction show(report, kept) {\n",
    include_str!("shared.js"),
    include_str!("grid.js"),
    include_str!("map.js"),
    include_str!("timeline.js"),
    include_str!("tables.js"),
    "}\n",
    include_str!("start.js")
);
/// More edges than this are a grey wash, and slow to draw.
const MOST_EDGES: usize = 300_000;

/// Only a page with a `live` source of data may use the network, and only to reach its own server.
pub(crate) fn html(report: &Report<'_>, live: Option<&str>) -> String {
    let mut data = data(report);
    data["live"] = live.into();
    // With no "<" in it, the data can neither close its element nor open a comment.
    let data = data.to_string().replace('<', "\\u003c");
    let page = SKELETON.replace("/*CONNECT*/", if live.is_some() { "'self'" } else { "'none'" });
    page.replace("/*STYLE*/", STYLE).replace("/*SCRIPT*/", SCRIPT).replace("/*DATA*/", &data)
}

fn grid(report: &Report<'_>, grid: &Grid) -> serde_json::Value {
    let cells = || grid.cells.features.iter().filter_map(|cell| Some((cell.centre?, &cell.details)));
    let columns: Vec<_> = cells().take(1).flat_map(|cell| cell.1).map(|detail| detail.0).collect();
    let rows: Vec<Vec<_>> = cells().map(|cell| cell.1.iter().map(|detail| &detail.1).collect()).collect();
    let centres: Vec<_> = cells().map(|cell| report.east_north(cell.0)).collect();
    json!({"columns": columns, "rows": rows, "centres": centres, "size": report.east_north(grid.size)})
}

pub(crate) fn data(report: &Report<'_>) -> serde_json::Value {
    let positions = report.sensors.and_then(Sensors::positions);
    let drawn = report.graph.filter(|_| positions.is_none());
    let places = match positions {
        Some(positions) => positions.coordinates().iter().map(|&place| report.east_north(place)).collect(),
        None => drawn.map(drawing::draw).unwrap_or_default(),
    };
    let graph = report.graph.filter(|graph| graph.edge_count() <= MOST_EDGES);
    let edges = graph.iter().flat_map(|graph| graph.edges()).flat_map(|edge| [edge.from, edge.to]);
    let mark = |feature: &Feature| {
        json!({
            "sensors": feature.sensors,
            "centre": feature.centre.filter(|_| drawn.is_none()).map(|centre| report.east_north(centre)),
            "start": feature.start.map(Moment::position),
            "end": feature.end.or(feature.start).map(Moment::position),
            "score": feature.score,
        })
    };
    let layer = |layer: &Layer| {
        let (columns, rows) = report.tabulate(layer.features.iter());
        let marks: Vec<_> = layer.features.iter().map(mark).collect();
        json!({"name": layer.name, "tone": layer.tone, "columns": columns, "rows": rows, "marks": marks})
    };
    let mut moments =
        report.features().filter_map(|(_, feature)| feature.start).chain(report.span.into_iter().flatten());
    json!({
        "title": report.title,
        "figures": report.figures,
        "notes": report.notes,
        "footnotes": report.footnotes,
        "grid": report.grid.as_ref().map(|cells| grid(report, cells)),
        "ids": if report.names.is_empty() { report.ids() } else { &report.names },
        "places": places,
        "ground": match (drawn, report.coordinate_frame()) {
            (Some(_), _) => "graph",
            (None, Frame::Geographic) => "earth",
            (None, Frame::Planar) => "plane",
        },
        "edges": edges.collect::<Vec<_>>(),
        "shading": report.shading,
        "dated": moments.any(|moment| matches!(moment, Moment::Time(_))),
        "span": report.span.map(|span| span.map(Moment::position)),
        "groups": report.layers.iter().map(layer).collect::<Vec<_>>(),
    })
}
