//! SaTScan's files, as its users keep them.

use std::fs;

use serde_json::{Value, json};

use crate::{
    common::fixtures,
    scan::{Folder, number},
};

const GEO: &str = "A 0 0\nB 10 10\nC 20 0\nD 30 10\nE 40 0\nF 50 10\n";

fn case(name: &str) -> Folder {
    let folder = Folder::with(&[]);
    for file in fs::read_dir(fixtures("files").join(name)).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), folder.0.path().join(file.file_name())).unwrap();
    }
    folder
}

/// A line for each of the six places, by its id and number.
fn each_place(lines: impl Fn(char, usize) -> String) -> String {
    ('A'..='F').zip(0..).map(|(id, at)| lines(id, at)).collect()
}

fn assert_near(value: &Value, expected: f64, tolerance: f64) {
    assert!((number(value) / expected - 1.0).abs() < tolerance, "{value} is not {expected}");
}

#[test]
fn cases_that_follow_their_population_make_no_cluster() {
    for (name, arguments) in [
        ("census-dates", "right.cas"),
        ("census-dates", "twodigit.cas"),
        ("census-dates", "dated.cas"),
        ("ignore-time", "t.cas --ignore-time"),
        ("covariate-no-time", "t.cas"),
        ("upper-case", "lower.cas"),
        ("upper-case", "UPPER.CAS"),
        ("same-place", "t.cas"),
        ("blanks", "t.cas"),
    ] {
        for detector in ["auto", "kulldorff"] {
            let found = case(&format!("satscan-{name}"))
                .clusters(&format!("{arguments} --detector {detector} --replicates 99"));
            assert!(
                found.iter().all(|line| number(&line["p_value"]) > 0.5),
                "{name}, {arguments}: {found:?}"
            );
        }
    }
}

#[test]
fn each_form_of_date_is_read() {
    let folder = case("satscan-dates");
    for (name, last) in [
        ("mdy", "06-03"),
        ("mdy-dash", "06-28"),
        ("month_year", "08-01"),
        ("month-year", "08-01"),
        ("ym", "08-01"),
    ] {
        let best = &folder.clusters(&format!("{name}.cas --replicates 99"))[0];
        let last = json!(format!("2010-{last}T00:00:00.000Z"));
        assert_eq!([&best["sensors"], &best["start"], &best["end"]], [&json!(["A"]), &last, &last], "{name}");
        assert!(number(&best["p_value"]) <= 0.05, "{name}: {best}");
    }
}

#[test]
fn a_population_is_averaged_over_each_period_and_weighed_by_its_length() {
    // A grows by 100 a day through January and February, and B stays at 1,000.
    let folder = Folder::with(&[
        ("t.cas", "A 20 1/2023\nB 10 1/2023\nA 200 2/2023\nB 10 2/2023\n"),
        ("t.pop", "A 23/1/1 0\nA 23/3/1 5900\nB 23/1/1 1000\n"),
        ("t.geo", "A 0 0\nB 1 1\n"),
    ]);
    let best = &folder.clusters("t.cas --model poisson --detector kulldorff:max-share=0.9 --replicates 9")[0];
    assert_eq!((&best["sensors"], number(&best["population"])), (&json!(["A"]), 4500.0));
    assert_near(&best["expected"], 240.0 * 4500.0 * 28.0 / (2950.0 * 59.0 + 1000.0 * 59.0), 1e-9);
}

#[test]
fn covariates_are_adjusted_for_with_a_population_or_without() {
    // A is old and F is young, and the old fall ill ten times as often. Only F has more than that explains.
    let old = |at: usize| [9000_usize, 5000, 5000, 5000, 5000, 1000][at];
    let cases = |id, at| {
        format!(
            "{id} {} 2020 old\n{id} {} 2020 young\n",
            old(at) / 100 * (1 + 2 * (at / 5)),
            (10_000 - old(at)) / 1000 * (1 + 2 * (at / 5))
        )
    };
    // Every clinic sees more children in winter, and A sees mostly children.
    let visits = |id, at| {
        let children = |month| (if at == 0 { 40 } else { 4 }) * if month == 12 { 8 } else { 1 };
        (1..=12)
            .map(|month| format!("{id} {} 2020/{month} child\n{id} 30 2020/{month} adult\n", children(month)))
            .collect()
    };
    let folder = Folder::with(&[
        ("t.cas", &each_place(cases)),
        (
            "t.pop",
            &each_place(|id, at| {
                format!("{id} 2020 {} young\n{id} 2020 {} old\n", 10_000 - old(at), old(at))
            }),
        ),
        ("t.geo", GEO),
        ("visits.cas", &each_place(visits)),
        ("visits.geo", GEO),
    ]);
    let adjusted = folder.signals("t.cas --detector kulldorff");
    assert_eq!(
        (adjusted.len(), &adjusted[0]["sensors"], &adjusted[0]["population"]),
        (1, &json!(["F"]), &json!(1e4))
    );
    assert_near(&adjusted[0]["expected"], 1000.0 * 320.0 / 30_000.0 + 9000.0 * 48.0 / 30_000.0, 1e-9);
    assert_eq!(folder.signals("t.cas --detector kulldorff --covariates none")[0]["sensors"], json!(["A"]));

    let permutation = "visits.cas --detector kulldorff --model permutation";
    assert!(folder.signals(permutation).is_empty());
    assert_eq!(folder.signals(&format!("{permutation} --covariates none"))[0]["sensors"], json!(["A"]));
}

#[test]
fn measurements_are_never_taken_for_times() {
    let places: String = (0..40).map(|at| format!("s{at} {at} 0\n")).collect();
    let weights = |scale: f64, time: &str| -> String {
        let weight = |at: usize| {
            scale * (2900 + at * at % 37 * 7 + if (5..10).contains(&(at % 40)) { 600 } else { 0 }) as f64
        };
        (0..80).map(|at| format!("s{} 1 {time}{}\n", at % 40, weight(at))).collect()
    };
    let folder = Folder::with(&[
        ("kilos.cas", &weights(1e-3, "")),
        ("dated.cas", &weights(1e-3, "2020/1/1 ")),
        ("grams.cas", &weights(1.0, "")),
        ("places.geo", &places),
    ]);
    for table in ["kilos.cas", "dated.cas", "grams.cas --model normal"] {
        let best = &folder.signals(&format!("{table} --sensors places.geo --detector kulldorff"))[0];
        assert_eq!(best["sensors"], json!(["s5", "s6", "s7", "s8", "s9"]), "{table}");
    }
    assert!(folder.scan("grams.cas").unwrap_err().contains("could hold measurements or times"));
}

const PARAMETERS: &str = "[Input]\r
;case data filename\r
CaseFile=C:\\Users\\me\\Fever.txt\r
PrecisionCaseTimes=3\r
StartDate=2020/1/1\r
EndDate=2020/3/31\r
CoordinatesFile=places.txt\r
CoordinatesType=0\r
[Analysis]\r
AnalysisType=4\r
ModelType=2\r
TimeAggregationUnits=3\r
TimeAggregationLength=7\r
MaxTemporalSizeInterpretation=1\r
MaxTemporalSize=21\r
MonteCarloReps=99\r
UseGridFile=n\r
";

fn study(changes: &str) -> Folder {
    let days = |id, at| {
        let count = |month, day| if at < 2 && month == 3 && day > 17 { 4 } else { 1 };
        let days = (1..=4).flat_map(|month| (1..=28).map(move |day| (month, day)));
        days.map(|(month, day)| format!("{id}\t{} {month}/{day}/2020\n", count(month, day))).collect()
    };
    Folder::with(&[
        ("t.prm", &format!("{PARAMETERS}{changes}")),
        ("fever.TXT", &each_place(days)),
        ("places.txt", GEO),
    ])
}

#[test]
fn a_parameter_file_sets_the_analysis_and_options_override_it() {
    let best = &study("").clusters("t.prm")[0];
    let fields = ["sensors", "start", "end", "p_value", "observed", "status"].map(|name| best[name].clone());
    assert_eq!(
        json!(fields),
        json!([["A", "B"], "2020-03-18T00:00:00.000Z", "2020-03-25T00:00:00.000Z", 0.01, 88.0, "ongoing"])
    );
    assert_near(&best["radius"], 200_f64.sqrt(), 1e-9);
    let narrow = study("UseDistanceFromCenterOption=y\nMaxSpatialSizeInDistanceFromCenter=5\n");
    assert_eq!(narrow.clusters("t.prm")[0]["sensors"].as_array().unwrap().len(), 1);
    assert_eq!(narrow.clusters("t.prm --max-radius 15 --replicates 19")[0]["p_value"], 0.05);
    assert!(study("").signals("t.prm --end 2020-03-17").is_empty());
    assert!(study("AdjustForWeeklyTrends=y\n").remarks("t.prm").contains("the day of the week, in 7 strata"));
    assert!(study("ReportGiniClusters=y\n").remarks("t.prm").contains("not followed: ReportGiniClusters"));
}

#[test]
fn what_a_parameter_file_asks_for_in_vain_is_named() {
    for (setting, cause) in [
        ("ModelType=3", "line 18: ModelType=\"3\": the ordinal model is not supported"),
        ("ModelType=4", "the exponential model"),
        ("ModelType=40", "no such choice"),
        ("ModelType=1", "ControlFile is not set"),
        ("AnalysisType=7", "the seasonal analysis"),
        ("SpatialWindowShapeType=1", "the elliptic window"),
        ("TimeTrendAdjustmentType=3", "a trend in time"),
        ("CaseFile2=more.cas", "several data sets"),
        ("CaseFile-SourceType=1", "import wizard"),
        ("CaseFile=absent.cas", "no such file"),
        ("StartDate=soon", "cannot be read"),
    ] {
        let message = study(setting).scan("t.prm").unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}
