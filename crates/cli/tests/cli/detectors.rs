//! `sparsense score`, and `sparsense train --examples`.

use std::fs;

use ndarray::Array2;
use sparsense::{Seed, io::write_npy, models::noise::Noise};

use crate::common::run;

#[test]
fn a_trained_model_alarms_on_events_alone_with_any_number_of_threads() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let events = Array2::from_shape_fn((50, 100), |(row, sensor)| f64::from(row % 10 == sensor / 20));
    let readings = Noise::binary(0.05).unwrap().corrupt_all(events.view(), Seed(1)).unwrap();
    write_npy(folder.join("x.npy"), events.view()).unwrap();
    write_npy(folder.join("y.npy"), readings.mapv(|reading| reading as u8).view()).unwrap();
    for detector in ["mixture", "slsa"] {
        let score = |threads| {
            let train = format!(
                "train --examples x.npy --noise binary:0.05 --detector {detector} --false-alarms 1e-8"
            );
            run(folder, &format!("{train} -o model --threads {threads}")).unwrap();
            run(folder, &format!("score y.npy --model model --threads {threads}")).unwrap()
        };
        let printed = score(1);
        assert_eq!(printed, score(2));
        assert_eq!(printed.lines().next(), Some("score,alarm"));
        let alarms: Vec<_> = printed.lines().skip(1).map(|line| line.ends_with(",1")).collect();
        assert_eq!(alarms, (0..50).map(|row| row % 10 < 5).collect::<Vec<_>>(), "{detector}");
    }
    let model = fs::read(folder.join("model")).unwrap();
    fs::write(folder.join("model"), &model[..model.len() / 2]).unwrap();
    assert!(run(folder, "score y.npy --model model").unwrap_err().contains("truncated"));
}

#[test]
fn tables_are_scored_without_a_model() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::write(folder.join("y.csv"), "=a,b,c,d\n4,4,0,0\n0,0,1,-3\n").unwrap();
    fs::write(folder.join("gap.csv"), "=a,b,c,d\n0,0,0,0\n9,,0,0\n").unwrap();
    fs::write(folder.join("places.csv"), "id,x,y\nd,9,0\nc,8,0\nb,1,0\n=a,0,0\n").unwrap();
    assert_eq!(run(folder, "score y.csv --detector avg").unwrap(), "score\n2\n-0.5\n");
    let explained =
        run(folder, "score y.csv --detector ss-r:radius=1.5 --sensors places.csv --explain").unwrap();
    assert!(explained.starts_with("score,sensors\n5.656") && explained.contains(",'=a b\n"), "{explained}");

    let with_gap =
        run(folder, "score gap.csv --sensors places.csv --noise gaussian:1 --false-alarms 1e-6").unwrap();
    assert!(with_gap.contains(",0\n") && with_gap.ends_with(",1\n"), "{with_gap}");
    for (line, cause) in [
        ("score gap.csv --detector max", "gap.csv: snapshot 2"),
        ("score y.csv --detector best", "choose from mixture"),
        ("score y.csv --detector slsa", "needs example events"),
        ("score y.csv --noise binary:0.1", "column 1 is 4"),
        ("score y.csv --detector hc --noise gaussian:1 --false-alarms 1e-9", "plain draws"),
    ] {
        let error = run(folder, line).unwrap_err();
        assert!(error.contains(cause), "{line}: {error}");
    }
}
