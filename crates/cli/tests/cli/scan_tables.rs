//! Tables to scan: their periods, covariates and names.

use serde_json::{Value, json};
use sparsense::{Time, io::parse_time};

use crate::{
    common::run,
    scan::{Folder, number},
};

/// Eight sites on a line for so many periods, each spelled by `time`. Site 2 is raised in the last.
fn series(heading: &str, periods: usize, time: impl Fn(usize) -> String) -> String {
    let count = |period: usize, site: usize| {
        8 + (period * 7 + site * 3) % 5 + 40 * usize::from((period + 1, site) == (periods, 2))
    };
    let row = |at: usize| format!("s{0},{0},0,{1},{2}\n", at % 8, time(at / 8), count(at / 8, at % 8));
    format!("site,x,y,{heading},cases\n{}", (0..8 * periods).map(row).collect::<String>())
}

fn days_after(date: &str, days: usize) -> Time {
    parse_time(date).unwrap().plus(86_400.0 * days as f64)
}

fn circles(table: &str, options: &str) -> Vec<Value> {
    Folder::with(&[("t.csv", table)])
        .clusters(&format!("t.csv --detector kulldorff --model permutation --replicates 19{options}"))
}

#[test]
fn weeks_and_months_in_any_spelling_are_their_dates() {
    let expected = circles(&series("date", 8, |at| days_after("2020-11-30", 7 * at).to_string()), "");
    assert_eq!(
        (&expected[0]["sensors"], &expected[0]["end"]),
        (&json!(["s2"]), &json!("2021-01-18T00:00:00.000Z"))
    );
    let weeks = |heading, spell: &dyn Fn(usize, usize) -> String| {
        series(heading, 8, |at| if at < 5 { spell(2020, 49 + at) } else { spell(2021, at - 4) })
    };
    for (table, options) in [
        (weeks("date", &|year, week| format!("{year}-W{week:02}")), ""),
        (weeks("Year,Week", &|year, week| format!("{year},{week}")), ""),
        (weeks("week,year", &|year, week| format!("W{week},{year}")), ""),
        (weeks("year_week", &|year, week| format!("{year}{week:02}")), ""),
        (weeks("week", &|year, week| format!("{year}-{week:02}")), ""),
        (weeks("time", &|year, week| format!("{week}/{year}")), " --time-format %V/%G"),
    ] {
        assert_eq!(circles(&table, options), expected, "{table}");
    }
    let cdc = weeks("year,week", &|year, week| format!("{year},{week}"));
    assert_eq!(circles(&cdc, " --time-format mmwr")[0]["end"], "2021-01-17T00:00:00.000Z");

    let months = |heading, spell: &dyn Fn(usize, usize) -> String| {
        series(heading, 6, |at| spell(2023 + (at + 9) / 12, (at + 9) % 12 + 1))
    };
    let expected = circles(&months("date", &|year, month| format!("{year}-{month}-01")), "");
    for (table, options) in [
        (months("date", &|year, month| format!("{month}/{year}")), ""),
        (months("year,month", &|year, month| format!("{year},{month}")), ""),
        (months("month", &|year, month| format!("{year}{month:02}")), ""),
        (months("date", &|year, month| format!("01/{month:02}/{}", year % 100)), " --time-format %d/%m/%y"),
        (months("date", &|year, month| format!("{year}-{month}-{}", 2 * month)), " --period 1month"),
    ] {
        assert_eq!(circles(&table, options), expected, "{table}");
    }
}

#[test]
fn study_dates_cut_the_table_and_extend_a_list_of_cases() {
    let table = series("date", 20, |at| days_after("2024-03-01", at).to_string());
    let rows: Vec<_> = table.lines().collect();
    let cut = [&rows[..1], &rows[1 + 8 * 3..1 + 8 * 17]].concat().join("\n");
    assert_eq!(circles(&table, " --start 2024-03-04 --end 2024-W11"), circles(&cut, ""));

    let month_ends = "site,x,y,date,cases\na,0,0,2024-01-31,1\nb,1,0,2024-02-29,5\nb,1,0,2024-03-31,5\na,0,0,2024-05-31,9\n";
    assert!(circles(month_ends, " --max-periods 2").iter().any(|line| line["start"] != line["end"]));

    // The last three days had no case, so the outbreak is over.
    let list = "site,x,y,day,cases\na,0,0,1,1\nb,1,0,1,5\nb,1,0,3,5\na,0,0,6,9\n";
    assert_eq!(circles(list, " --latest --max-periods 1")[0]["sensors"], json!(["a"]));
    assert!(circles(list, " --latest --max-periods 1 --end 9").is_empty());
}

#[test]
fn the_hour_that_clocks_repeat_is_not_summed() {
    for (day, hour, per_hour) in [("2023-10-28", 26, 1), ("2023-11-04", 25, 4)] {
        let time =
            |at: usize| days_after(day, 0).plus((3600 * at / per_hour) as f64).to_string().replace('Z', "");
        let clean = series("time", 40 * per_hour, time);
        let rows: Vec<_> = clean.lines().collect();
        let (first, after) = (1 + 8 * hour * per_hour, 1 + 8 * (hour + 1) * per_hour);
        let repeated = [&rows[..after], &rows[first..]].concat().join("\n");
        assert_eq!(circles(&repeated, ""), circles(&clean, ""));
        let folder = Folder::with(&[("t.csv", &repeated.replace("cases", "value"))]);
        assert!(folder.remarks("t.csv --replicates 1").contains("as when daylight saving ends"));
    }
    // Rows that always come in pairs are parts of one count, by night as by day.
    let clean = series("time", 60, |at| Time(0).plus(3600.0 * at as f64).to_string());
    let doubled = format!("{clean}{}", clean.split_once('\n').unwrap().1);
    assert_eq!(
        number(&circles(&doubled, "")[0]["expected"]),
        2.0 * number(&circles(&clean, "")[0]["expected"])
    );
}

#[test]
fn a_sensor_may_be_called_id() {
    let wide = |header: &str| {
        let cell = |day: usize, site: usize| {
            (day * day * 31 + site * site * day * 17) % 11 + 90 * usize::from(site == 1 && day > 195)
        };
        let row = |day| {
            format!(
                "{}{}\n",
                days_after("2020-01-01", day),
                (0..5).map(|site| format!(",{}", cell(day, site))).collect::<String>()
            )
        };
        format!("date,{header}\n{}", (0..200).map(row).collect::<String>())
    };
    for (header, name) in [("CA,ID,MT,OR,WA", "ID"), ("Boise,Site,Helena,Salem,Tacoma", "Site")] {
        let ids = format!("sensor\n{}", header.replace(',', "\n"));
        let folder = Folder::with(&[
            ("t.csv", &wide(header)),
            ("plain.csv", &wide(&header.replace(name, &format!("{name}x")))),
            ("ids.csv", &ids),
        ]);
        let run = |line: &str| run(folder.0.path(), line).unwrap();
        for job in ["scan FILE --replicates 9 --max-periods 4", "detect FILE --slides 9"] {
            let expected = run(&job.replace("FILE", "plain.csv")).replace(&format!("{name}x"), name);
            assert!(expected.contains(name), "{job}");
            assert_eq!(run(&job.replace("FILE", "t.csv")), expected, "{job}");
            assert!(run(&job.replace("FILE", "t.csv --sensors ids.csv")).contains(name), "{job}");
        }
    }
}

#[test]
fn a_long_table_of_numbers_alone_stays_long() {
    let rows: String = (0..300)
        .map(|at| format!("{},{},{},7,9\n", 1 + at / 60, at % 60, at * at % 7 + 30 * usize::from(at > 296)))
        .collect();
    for (header, options) in [("site,week,observed,a,b", ""), ("site,week,rain,wind,heat", " --value rain")] {
        let folder = Folder::with(&[("t.csv", &format!("{header}\n{rows}"))]);
        assert_eq!(folder.clusters(&format!("t.csv --replicates 9{options}"))[0]["sensors"], json!(["5"]));
        assert!(options.is_empty() || folder.scan("t.csv").unwrap_err().contains("no value column"));
    }
}

#[test]
fn covariates_that_divide_the_population_are_adjusted_for() {
    // County 0 is old, and the old fall ill ten times as often.
    let rows = |row: &dyn Fn(usize, &str, usize, usize) -> String| -> String {
        let old = |county| if county == 0 { 9000 } else { 3000 };
        (0..8)
            .map(|at| {
                row(at, "65+", old(at), old(at) / 100)
                    + &row(at, "0-64", 10_000 - old(at), (10_000 - old(at)) / 1000)
            })
            .collect()
    };
    let whole = rows(&|at, age, people, cases| format!("{at},Town {at},{at},0,{age},{people},{cases}\n"));
    let folder = Folder::with(&[
        ("t.csv", &format!("fips,name,x,y,Age group,population,cases\n{whole}")),
        ("band.csv", &format!("fips,name,x,y,band,population,cases\n{whole}")),
        (
            "cases.csv",
            &format!("fips,age,cases\n{}", rows(&|at, age, _, cases| format!("{at},{age},{cases}\n"))),
        ),
        (
            "people.csv",
            &format!(
                "fips,county,x,y,age,pop\n{}",
                rows(&|at, age, people, _| format!("{at},Town {at},{at},0,{age},{people}\n"))
            ),
        ),
    ]);
    for table in [
        "t.csv",
        "band.csv --covariates band",
        "cases.csv --sensors people.csv",
        "cases.csv --population people.csv",
    ] {
        assert!(folder.signals(&format!("{table} --model poisson")).is_empty(), "{table}");
    }
    for table in ["t.csv --covariates none", "band.csv", "cases.csv --sensors people.csv --covariates none"] {
        let best = &folder.signals(&format!("{table} --detector kulldorff"))[0];
        let fields = ["sensors", "names", "population", "radius"].map(|name| best[name].clone());
        assert_eq!(json!(fields), json!([["0"], ["Town 0"], 1e4, 0.0]), "{table}");
        assert!((number(&best["relative_risk"]) - 91.0 / 37.0).abs() < 1e-9);
    }
    assert!(folder.remarks("band.csv --replicates 1").contains("not used: \"band\""));
    folder.scan("band.csv --replicates 19 --report a.csv --report a.html --report a.geojson").unwrap();
    for name in ["a.csv", "a.html", "a.geojson"] {
        let report = std::fs::read_to_string(folder.0.path().join(name)).unwrap();
        assert!(report.contains("Town 0") && report.contains("relative_risk"), "{name}");
    }
}

#[test]
fn a_part_of_a_period_expects_its_share() {
    let rows: String = (0..68).map(|at| format!("s{},{},100\n", at % 4, 1 + at / 4)).collect();
    let people: String = (0..4).map(|site| format!("s{site},{site},0,1000\n")).collect();
    let folder = Folder::with(&[
        ("t.csv", &format!("site,day,cases\n{rows}")),
        ("sites.csv", &format!("site,x,y,population\n{people}")),
    ]);
    for options in ["", " --latest"] {
        let line = format!("t.csv --sensors sites.csv --period 7 --model poisson --direction both{options}");
        assert_eq!(folder.signals(&line), [Value::Null; 0], "{options}");
    }
}
