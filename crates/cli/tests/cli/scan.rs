//! `sparsense scan`, from files to JSON lines.

use std::{fs, path::PathBuf};

use rand::RngExt;
use serde_json::{Value, json};
use sparsense::Seed;
use tempfile::TempDir;

pub struct Folder(pub TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        Self(folder)
    }

    pub fn scan(&self, arguments: &str) -> Result<String, String> {
        crate::common::run(self.0.path(), &format!("scan {arguments}"))
    }

    /// What it says on standard error.
    pub fn remarks(&self, arguments: &str) -> String {
        let output = crate::common::command(self.0.path(), &format!("scan {arguments}")).output().unwrap();
        String::from_utf8(output.stderr).unwrap()
    }

    /// The lines whose p-value is at most 0.02.
    pub fn signals(&self, arguments: &str) -> Vec<Value> {
        let mut lines = self.clusters(&format!("{arguments} --replicates 99"));
        lines.retain(|line| number(&line["p_value"]) <= 0.02);
        lines
    }

    pub fn clusters(&self, arguments: &str) -> Vec<Value> {
        self.scan(arguments).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn fixture(name: &str) -> String {
    fs::read_to_string(crate::common::fixtures("kulldorff").join(name)).unwrap()
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// One line per site of a fixture, from its cells: sensor, x, y, population, count.
fn reworded(case: &str, line: impl Fn(&[&str]) -> String) -> String {
    fixture(case).lines().skip(1).map(|row| line(&row.split(',').collect::<Vec<_>>())).collect()
}

#[test]
fn circles_give_satscans_clusters_scores_and_p_values() {
    for case in ["case1", "case2"] {
        let folder = Folder::with(&[("sites.csv", &fixture(&format!("{case}.csv")))]);
        let found = folder.clusters("sites.csv --detector kulldorff:max-share=0.5 --replicates 9999");
        let answers: Value = serde_json::from_str(&fixture(&format!("{case}.expected.json"))).unwrap();
        let answers = answers["clusters"].as_array().unwrap();
        for (rank, answer) in answers.iter().enumerate() {
            let (ours, p_value) = (&found[rank], number(&answer["p_value"]));
            assert_eq!((&ours["rank"], &ours["sensors"]), (&answer["rank"], &answer["members"]));
            assert_eq!(number(&ours["observed"]), number(&answer["observed"]));
            assert!((number(&ours["score"]) - number(&answer["log_likelihood_ratio"])).abs() < 1e-5);
            assert!((number(&ours["expected"]) - number(&answer["numpy_expected"])).abs() < 1e-9);
            assert!(
                (number(&ours["p_value"]) - p_value).abs()
                    < 4.0 * (2.0 * p_value * (1.0 - p_value) / 9999.0).sqrt()
            );
        }
        assert!(found[answers.len()..].iter().all(|extra| number(&extra["p_value"]) > 0.999));
    }
}

#[test]
fn satscans_files_give_what_the_table_does() {
    let cases =
        |site: &[&str]| if site[4] == "0" { String::new() } else { format!("{} {}\n", site[0], site[4]) };
    let folder = Folder::with(&[
        ("sites.csv", &fixture("case1.csv")),
        ("a.cas", &reworded("case1.csv", cases)),
        ("a.pop", &reworded("case1.csv", |site| format!("{} 2000 {}\n", site[0], site[3]))),
        ("a.geo", &reworded("case1.csv", |site| format!("{} {} {}\n", site[0], site[1], site[2]))),
        ("b.cas", &reworded("case1.csv", cases)),
        ("b.ctl", &reworded("case1.csv", |site| format!("{} {}\n", site[0], site[3]))),
    ]);
    let best =
        |files: &str| folder.clusters(&format!("{files} --detector kulldorff --replicates 19")).remove(0);
    let (table, poisson, bernoulli) = (best("sites.csv"), best("a.cas"), best("b.cas --sensors a.geo"));
    assert!(poisson["sensors"] == table["sensors"] && bernoulli["sensors"] == table["sensors"]);
    assert!((number(&poisson["score"]) - number(&table["score"])).abs() < 1e-9);
    assert!((1e-6..0.1).contains(&(number(&bernoulli["score"]) - number(&table["score"])).abs()));
}

/// Twelve sensors on a line for twenty days, with 4 to 6 raised from the 11th to the 14th.
fn series(noise: impl Fn(f64) -> f64) -> Vec<Vec<f64>> {
    let mut rng = Seed(1).trial(0);
    let raised = |day, sensor| f64::from((10..14).contains(&day) && (4..7).contains(&sensor));
    (0..20)
        .map(|day| (0..12).map(|sensor| noise(rng.random()) + 8.0 * raised(day, sensor)).collect())
        .collect()
}

fn lines(values: &[Vec<f64>], line: impl Fn(usize, usize, f64) -> Option<String>) -> String {
    let cells = values
        .iter()
        .enumerate()
        .flat_map(|(day, row)| row.iter().enumerate().map(move |(sensor, &value)| (day + 1, sensor, value)));
    cells.filter_map(|(day, sensor, value)| line(day, sensor, value)).collect()
}

fn street() -> String {
    (1..12).map(|sensor| format!("s{} s{sensor}\n", sensor - 1)).collect()
}

fn assert_planted(cluster: &Value) {
    let mut sensors: Vec<_> = cluster["sensors"].as_array().unwrap().iter().map(Value::as_str).collect();
    sensors.sort();
    assert_eq!(sensors, ["s4", "s5", "s6"].map(Some));
    assert_eq!(
        [&cluster["start"], &cluster["end"]],
        ["2024-03-11T00:00:00.000Z", "2024-03-14T00:00:00.000Z"]
    );
    assert!(
        number(&cluster["p_value"]) <= 0.02 && number(&cluster["observed"]) > number(&cluster["expected"])
    );
}

#[test]
fn wide_and_long_tables_agree_and_take_any_detector() {
    let values = series(|uniform| 3.0 * uniform);
    let is_hole = |day, sensor| day == 3 || (day, sensor) == (7, 2);
    let wide = lines(&values, |day, sensor, value| {
        let start = if sensor == 0 { format!("\n2024-03-{day:02}") } else { String::new() };
        (day != 3)
            .then(|| if is_hole(day, sensor) { format!("{start},") } else { format!("{start},{value}") })
    });
    let long = lines(&values, |day, sensor, value| {
        (!is_hole(day, sensor)).then(|| format!("s{sensor};202403{day:02};{value}\n"))
    });
    let header: String = (0..12).map(|sensor| format!(",s{sensor}")).collect();
    let folder = Folder::with(&[
        ("wide.csv", &format!("date{header}{wide}")),
        ("long.csv", &format!("Station;Date;Nitrate\n{long}")),
        ("street.txt", &street()),
    ]);
    let found = folder.clusters("wide.csv --graph street.txt --replicates 99 --threads 1");
    assert_planted(&found[0]);
    assert_eq!(number(&found[0]["recurrence_interval_s"]), 20.0 * 86_400.0 / 0.01);
    assert_eq!(found, folder.clusters("long.csv --graph street.txt --replicates 99 --threads 2"));
    for detector in ["neighbourhoods", "subset", "mixture", "ss-k:k=3"] {
        let best = &folder
            .clusters(&format!("wide.csv --graph street.txt --replicates 49 --detector {detector}"))[0];
        assert!(
            best["sensors"].as_array().unwrap().contains(&json!("s5")) && number(&best["p_value"]) <= 0.05,
            "{detector}: {best}"
        );
    }
}

#[test]
fn dated_cases_leave_out_their_zeros() {
    let cases = lines(&series(|uniform| (3.0 * uniform).floor()), |day, sensor, count| {
        (count > 0.0).then(|| format!("s{sensor} {count} 2024/3/{day}\n"))
    });
    let places: String = (0..12).map(|sensor| format!("s{sensor} 48.{} 11.5\n", 10 + sensor)).collect();
    let folder = Folder::with(&[("a.cas", &cases), ("a.geo", &places)]);
    assert_planted(&folder.clusters("a.cas --model permutation --detector kulldorff --replicates 99")[0]);
    assert!(folder.clusters("a.cas --ignore-time --replicates 19")[0].get("start").is_none());
    assert_eq!(folder.clusters("a.cas --period 2day --replicates 19")[0]["end"], "2024-03-13T00:00:00.000Z");
}

#[test]
fn bare_numbers_and_r_tables_line_up_with_their_graph() {
    let edges: String = (1..30).map(|vertex| format!("{} {vertex}\n", vertex - 1)).collect();
    let row = |cell: &dyn Fn(usize) -> String| (0..30).map(cell).collect::<Vec<_>>().join(" ");
    let counts = row(&|at| if (5..8).contains(&at) { 14 } else { 1 + at % 4 }.to_string());
    let folder = Folder::with(&[
        ("edges.txt", &edges),
        ("bare.txt", &counts),
        ("numbered.txt", &format!("{}\n{counts}\n", row(&|at| at.to_string()))),
        ("r.txt", &format!("{}\n\"1\" {counts}\n", row(&|at| format!("\"{at}\"")))),
    ]);
    for table in ["bare", "numbered", "r"] {
        let best = &folder.clusters(&format!("{table}.txt --graph edges.txt --replicates 19"))[0];
        assert_eq!(best["sensors"], json!(["5", "6", "7"]), "{table}");
    }
}

#[test]
fn reports_and_power_are_written() {
    let folder = Folder::with(&[("sites.csv", &fixture("case2.csv"))]);
    let lines = folder
        .clusters("sites.csv --replicates 99 --power --report a.html --report a.geojson --report a.csv");
    let risks: Vec<_> = lines
        .iter()
        .filter(|line| line["type"] == "power")
        .map(|line| number(&line["relative_risk"]))
        .collect();
    assert!(risks.len() == 4 && risks.is_sorted_by(|a, b| a > b) && risks[3] > 1.0);
    for (name, mark) in
        [("a.html", "Clusters in sites.csv"), ("a.geojson", "MultiPoint"), ("a.csv", "s24 | s31")]
    {
        assert!(fs::read_to_string(folder.0.path().join(name)).unwrap().contains(mark));
    }
}

#[test]
fn bad_input_names_its_cause_and_leaves_the_report_alone() {
    for (table, options, cause) in [
        ("", "", "empty"),
        (
            "sensor,x,y,population,count\na,0,0,5,1\nb,1,0,0,3\n",
            "",
            "line 3: sensor \"b\" has 3 cases but no population",
        ),
        ("sensor,count\na,1\nb,-2\n", "", "line 3"),
        ("sensor,value\na,1\na,2\n", "", "line 3: sensor \"a\" is listed twice"),
        ("sensor,time,value\na,1,1\na,1,2\n", "", "two values at 1"),
        ("sensor,height,depth\na,1,2\n", "", "no value column"),
        ("sensor,year,day,count\na,2001,1,2\n", "", "one column"),
        ("sensor,year,week,count\na,2014,53,2\n", "", "line 2: \"53\" in column \"week\" is no ISO week"),
        ("sensor,date,count\na,1.2.24,2\n", " --time-format %d/%m/%y", "not a time of the format"),
        ("sensor,count\na,2\n", " --start 2020", "needs a table with times"),
        ("sensor,day,count\na,1,2\n", " --start 2020-01-01", "as a number"),
        ("sensor,day,count\na,1,2\n", " --start 5", "no values within the study period"),
        ("sensor,day,count\na,1,2\na,2,2\n", " --baseline 5..9", "whose periods run from 1 to 2"),
        ("sensor,count\na,2\n", " --covariates age", "no age column"),
        ("sensor,age,count,population\na,31,2,9\nb,35,2,9\n", " --covariates age", "alone in its category"),
        ("sensor,value\na,1\nb,2\n", " --detector kulldorff", "coordinates or a graph"),
        ("sensor,x,y,value\na,0,0,1\n", " --detector kulldorff:max-share=50", "max-share"),
        ("sensor,value\na,1\n", " --detector circles", "choose from auto, kulldorff"),
        ("sensor,value\na,1.5\n", " --model poisson", "not a count"),
        ("sensor,value\nb,1\n", " --sensors places.csv", "none of the table's sensors"),
    ] {
        let folder =
            Folder::with(&[("t.csv", table), ("old.html", "old"), ("places.csv", "sensor,x,y\na,0,0\n")]);
        let message = folder.scan(&format!("t.csv --report old.html{options}")).unwrap_err();
        assert!(message.contains(cause), "{message}");
        assert_eq!(fs::read_to_string(folder.0.path().join("old.html")).unwrap(), "old");
    }
}

#[test]
#[ignore = "needs the real data in SPARSENSE_DATA"]
fn ordinary_days_of_weather_are_not_significant() {
    let weather = PathBuf::from(std::env::var("SPARSENSE_DATA").unwrap()).join("weather");
    let [month, sensors] =
        ["temperature.csv", "sensors.csv"].map(|name| fs::read_to_string(weather.join(name)).unwrap());
    let rows: Vec<_> = month.lines().collect();
    let is_flagged = |hours: &&[&str]| {
        let folder =
            Folder::with(&[("day.csv", &[&rows[..1], hours].concat().join("\n")), ("sensors.csv", &sensors)]);
        number(&folder.clusters("day.csv --sensors sensors.csv --replicates 199")[0]["p_value"]) <= 0.05
    };
    // Five or more of 31 has a chance of 2% at this level.
    assert!(rows[1..].chunks(24).filter(is_flagged).count() <= 4);
}
