//! Every value in `fixtures/graph-solvers.json`. General convex solvers found them from the primal problems.

use ndarray::{Array1, Axis};
use serde::Deserialize;
use sparsense::{
    Edge, Graph,
    catalogue::{self, FitInput},
    denoise::{self, Fit, Request},
    detect::graph::SpectralScan,
    linalg::laplacian::Laplacian,
};

#[derive(Deserialize)]
struct Fixture {
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    edges: Vec<(usize, usize)>,
    weights: Option<Vec<f64>>,
    y: Vec<f64>,
    sss: Vec<Spectral>,
    less: Vec<Less>,
    less_max: Vec<Less>,
    edge_lasso: Vec<Lasso>,
    resistance: Vec<f64>,
}

#[derive(Deserialize)]
struct Spectral {
    rho_s: f64,
    value: f64,
    gfss: f64,
}

#[derive(Deserialize)]
struct Less {
    c: Option<usize>,
    rho: f64,
    value: f64,
}

#[derive(Deserialize)]
struct Lasso {
    lambda: f64,
    objective: f64,
    x: Vec<f64>,
}

fn for_each_case(check: impl Fn(&Case, &Graph, &Array1<f64>)) {
    let text =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/graph-solvers.json"));
    let Fixture { cases } = serde_json::from_str(&text.unwrap()).unwrap();
    assert_eq!(cases.len(), 12);
    for case in &cases {
        let weight = |index: usize| case.weights.as_ref().map_or(1.0, |weights| weights[index]);
        let edges = case.edges.iter().enumerate().map(|(index, &(from, to))| Edge {
            from,
            to,
            weight: weight(index),
        });
        check(case, &Graph::new(case.y.len(), edges).unwrap(), &case.y.clone().into());
    }
}

fn assert_close(case: &Case, what: &str, found: f64, reference: f64) {
    assert!(
        (found - reference).abs() <= 1e-8 * reference.abs().max(1.0),
        "{} {what}: {found} for {reference}",
        case.name
    );
}

#[test]
fn detectors() {
    for_each_case(|case, graph, readings| {
        let check = |spec: String, reference: f64| {
            let network = graph.clone().into();
            let detector = catalogue::fit(&spec.parse().unwrap(), &FitInput::new(&network)).unwrap();
            assert_close(case, &spec, detector.score(readings.view()).unwrap(), reference);
        };
        for Spectral { rho_s, value, gfss } in &case.sss {
            check(format!("sss:rho={rho_s}"), *value);
            check(format!("gfss:rho={rho_s}"), *gfss);
            for bound in SpectralScan::new(graph, *rho_s).unwrap().bounds(readings.view(), 1000).unwrap() {
                assert_close(case, "Lanczos bound", bound, *value);
            }
        }
        for Less { c, rho, value } in case.less.iter().chain(&case.less_max) {
            check(
                format!("less:cut={rho}{}", c.map_or(String::new(), |size| format!(",size={size}"))),
                *value,
            );
        }
    });
}

#[test]
fn edge_lasso() {
    for_each_case(|case, graph, readings| {
        for reference in &case.edge_lasso {
            let spec = format!("edge-lasso:lambda={}", reference.lambda);
            let request = Request::new(graph, readings.view().insert_axis(Axis(0)));
            let denoised = denoise::denoise(&spec.parse().unwrap(), &request).unwrap();
            let [Fit::EdgeLasso { objective, gap, .. }] = denoised.fits[..] else {
                panic!("one fit of the lasso")
            };
            assert_close(case, &spec, objective, reference.objective);
            assert_close(case, &spec, gap, 0.0);
            denoised
                .estimates
                .iter()
                .zip(&reference.x)
                .for_each(|(&found, &value)| assert_close(case, &spec, found, value));
        }
    });
}

#[test]
fn resistances() {
    for_each_case(|case, graph, _| {
        let resistances = Laplacian::new(graph.clone()).resistances().unwrap();
        assert_eq!(resistances.len(), case.resistance.len());
        for (edge, found) in graph.edges().zip(resistances) {
            let index = case.edges.iter().position(|&ends| ends == (edge.from, edge.to)).unwrap();
            assert_close(case, "resistance", found, case.resistance[index]);
        }
    });
}
