//! Weekly surveillance, and the tables that a default scan must get right.

use rand::RngExt;
use serde_json::{Value, json};
use sparsense::Seed;

use crate::scan::Folder;

/// Counts on a square of so many sites a side, by the mean of each period at each x and y.
fn counts(
    side: usize,
    periods: usize,
    columns: (&str, &dyn Fn(usize) -> String),
    mean: impl Fn(usize, usize, usize) -> f64,
) -> Folder {
    let mut rng = Seed(3).trial(0);
    let mut text = format!("site,x,y,{},cases\n", columns.0);
    for (period, site) in (0..periods).flat_map(|period| (0..side * side).map(move |site| (period, site))) {
        let (x, y) = (site % side, site / side);
        // Arrivals of a Poisson process within the mean.
        let arrivals = std::iter::repeat_with(|| -(1.0 - rng.random::<f64>()).ln());
        let times = arrivals.scan(0.0, |time, gap| (*time += gap, Some(*time)).1);
        let count = times.take_while(|&time| time < mean(period, x, y)).count();
        text += &format!("{site},{x},{y},{},{count}\n", columns.1(period));
    }
    Folder::with(&[("t.csv", &text)])
}

fn weekly(mean: impl Fn(usize, usize, usize) -> f64) -> Folder {
    counts(5, 40, ("week", &|week| format!("2023-W{:02}", week + 1)), mean)
}

fn pick<const N: usize>(lines: &[Value], fields: [&str; N]) -> Value {
    lines.iter().map(|line| json!(fields.map(|name| line[name].clone()).to_vec())).collect()
}

#[test]
fn a_replay_gives_what_each_week_would_have_signalled() {
    let folder = weekly(|week, x, y| if week >= 37 && x < 2 && y < 2 { 20.0 } else { 5.0 });
    let replayed = folder.signals("t.csv --replay 2023-W36 --level 0.01 --report a.csv");
    let [first, second, third] = ["09-18", "09-25", "10-02"].map(|day| format!("2023-{day}T00:00:00.000Z"));
    let clusters: Vec<_> = replayed.into_iter().filter(|line| line.get("type").is_none()).collect();
    assert_eq!(
        pick(&clusters, ["as_of", "status", "start"]),
        json!([[first, "new", first], [second, "ongoing", first], [third, "ongoing", first]])
    );
    for (week, signal) in (38..).zip(&clusters) {
        let then = folder.signals(&format!("t.csv --latest --end 2023-W{week} --level 0.01"));
        let fields = ["sensors", "status", "start", "end", "observed"];
        assert_eq!(pick(&then[..1], fields), pick(std::slice::from_ref(signal), fields));
        assert_eq!(signal["sensors"], json!(["0", "1", "5", "6"]));
    }
    assert!(std::fs::read_to_string(folder.0.path().join("a.csv")).unwrap().contains("Ongoing clusters"));
}

#[test]
fn a_rise_everywhere_is_a_finding_of_its_own() {
    let found = weekly(|week, _, _| if week == 39 { 15.0 } else { 5.0 }).signals("t.csv --latest");
    assert_eq!(
        pick(&found, ["type", "status", "start"]),
        json!([["overall", "new", "2023-10-02T00:00:00.000Z"]])
    );
}

#[test]
fn a_stated_baseline_keeps_a_lasting_outbreak_out_of_what_is_expected() {
    let folder = weekly(|week, x, y| if week >= 10 && x < 2 && y < 2 { 15.0 } else { 5.0 });
    let best = &folder.signals("t.csv --baseline ..2023-W10 --latest")[0];
    assert_eq!(best["sensors"], json!(["0", "1", "5", "6"]));
    assert!((2.0..4.5).contains(&best["relative_risk"].as_f64().unwrap()), "{best}");
}

#[test]
fn several_strong_outbreaks_are_each_found() {
    let mean = |_, x: usize, y: usize| {
        if (x / 2).is_multiple_of(4) && (y / 2).is_multiple_of(4) { 60.0 } else { 20.0 }
    };
    assert_eq!(counts(10, 1, ("population", &|_| "1000".into()), mean).signals("t.csv").len(), 4);
}

#[test]
fn sites_that_are_busy_every_weekend_are_no_cluster() {
    let mean = |day, x, y| {
        if day % 7 < 5 {
            20.0
        } else if x < 2 && y < 2 {
            40.0
        } else {
            4.0
        }
    };
    let date = |day: usize| format!("2024-W{:02}-{}", day / 7 + 1, day % 7 + 1);
    assert_eq!(counts(5, 70, ("date", &date), mean).signals("t.csv"), [Value::Null; 0]);
}
