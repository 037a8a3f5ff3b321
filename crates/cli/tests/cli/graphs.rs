//! `sparsense denoise`, and the graph detectors of `sparsense score`.

use std::{fs, path::Path};

use ndarray::{Array2, array};
use sparsense::io::{read_snapshots, write_npy};
use tempfile::TempDir;

use crate::common::run;

const BANNER: &str = "%%MatrixMarket matrix coordinate real symmetric";

/// A folder with readings and graphs on four sensors.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    write_npy(folder.path().join("y.npy"), array![[0.25, -0.25, 4.25, 3.75], [2.0, 2.0, 2.0, 2.0]].view())
        .unwrap();
    let files = [
        ("path.mtx", format!("{BANNER}\n4 4 3\n2 1 1\n3 2 1\n4 3 1\n")),
        ("pairs.mtx", format!("{BANNER}\n4 4 2\n2 1 1\n4 3 1\n")),
        ("edgeless.mtx", format!("{BANNER}\n4 4 0\n")),
        ("negative.mtx", format!("{BANNER}\n4 4 1\n2 1 -1\n")),
        ("nan.mtx", format!("{BANNER}\n4 4 1\n2 1 NaN\n")),
        ("five.mtx", format!("{BANNER}\n5 5 1\n2 1 1\n")),
        ("table.csv", "a,b,=c,d\n0,,6,6\n".into()),
        ("weights.csv", "d,=c,b,a\n1,1,1,4\n".into()),
        ("arcs.csv", "from,to,weight\nd,=c,1\nb,=c,1\nb,a,0.5\na,b,2\n".into()),
    ];
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

fn estimates(folder: &Path, graph: &str, method: &str) -> Array2<f64> {
    run(folder, &format!("denoise y.npy --graph {graph}.mtx --method {method} -o x.npy")).unwrap();
    read_snapshots(folder.join("x.npy"), None).unwrap().readings.into_f64()
}

#[test]
fn denoising_gives_the_worked_answers() {
    let (folder, unchanged) = (folder(), [0.25, -0.25, 4.25, 3.75]);
    for (graph, method, expected) in [
        ("path", "edge-lasso:lambda=1", [0.5, 0.5, 3.5, 3.5]),
        ("path", "edge-lasso:lambda=0", unchanged),
        ("path", "edge-lasso:lambda=1e300", [2.0; 4]),
        ("pairs", "edge-lasso:lambda=9", [0.0, 0.0, 4.0, 4.0]),
        ("pairs", "edge-lasso", [0.0, 0.0, 4.0, 4.0]),
        ("pairs", "laplacian", [0.0, 0.0, 4.0, 4.0]),
        ("path", "laplacian:k=1", [2.0; 4]),
        ("path", "laplacian:k=4", unchanged),
        ("edgeless", "edge-lasso:lambda=1", unchanged),
        ("edgeless", "edge-lasso", unchanged),
        ("edgeless", "laplacian", unchanged),
    ] {
        let errors = estimates(folder.path(), graph, method) - Array2::from(vec![expected, [2.0; 4]]);
        assert!(errors.iter().all(|error| error.abs() < 1e-12), "{graph} {method}: {errors}");
    }
}

#[test]
fn a_table_keeps_its_names_and_has_its_gaps_filled() {
    let folder = folder();
    let line = "denoise table.csv --graph arcs.csv --weights weights.csv --method edge-lasso:lambda=1";
    let printed = run(folder.path(), &format!("{line} --boundary edges.csv")).unwrap();
    assert_eq!(printed, "a,b,'=c,d\n0.25,0.25,5.5,5.5\n");
    let edges = fs::read_to_string(folder.path().join("edges.csv")).unwrap();
    assert_eq!(edges, "snapshot,from,to,step\n1,b,'=c,5.25\n");
    let fit: serde_json::Value =
        serde_json::from_str(&run(folder.path(), &format!("{line} -o x.csv")).unwrap()).unwrap();
    assert!(fit["regions"] == 2 && fit["objective"] == 5.625 && fit["gap"].as_f64().unwrap() < 1e-12);
}

#[test]
fn bad_input_is_named_and_writes_nothing() {
    let folder = folder();
    for (graph, method, cause) in [
        ("negative", "edge-lasso", "-1 is negative"),
        ("nan", "edge-lasso", "NaN"),
        ("five", "edge-lasso", "5 vertices"),
        ("path", "edge-lasso:lambda=-1", "lambda must be"),
        ("path", "edge-lasso:sigma=0", "sigma must be"),
        ("path", "laplacian:k=5", "limit of 4"),
        ("path", "wavelet", "choose from edge-lasso, laplacian"),
    ] {
        let error =
            run(folder.path(), &format!("denoise y.npy --graph {graph}.mtx --method {method} -o x.npy"));
        assert!(error.as_ref().is_err_and(|error| error.contains(cause)), "{error:?}");
        assert!(!folder.path().join("x.npy").exists());
    }
}

#[test]
fn graph_detectors_give_the_worked_scores() {
    let folder = folder();
    for (graph, detector, expected) in [
        ("path", "sss:rho=0", [0.0, 0.0]),
        ("path", "sss:rho=9", [16.25, 0.0]),
        ("pairs", "sss:rho=0", [16.0, 0.0]),
        ("pairs", "gfss:rho=1", [16.125, 0.0]),
        ("edgeless", "sss", [16.25, 0.0]),
        ("edgeless", "less:size=1", [4.25, 2.0]),
        ("path", "less:size=1,cut=0", [2.0, 2.0]),
        ("pairs", "less:cut=0", [32_f64.sqrt(), 4.0]),
    ] {
        let printed =
            run(folder.path(), &format!("score y.npy --graph {graph}.mtx --detector {detector}")).unwrap();
        let scores: Vec<f64> = printed.lines().skip(1).map(|line| line.parse().unwrap()).collect();
        assert!(
            (0..2).all(|row| (scores[row] - expected[row]).abs() < 1e-9),
            "{graph} {detector}: {printed}"
        );
    }
    assert!(
        run(folder.path(), "score y.npy --graph path.mtx --detector less:size=5")
            .unwrap_err()
            .contains("limit of 4")
    );
}
