//! Every kind of table gives the same result however it was saved.

use proptest::{prelude::*, test_runner::RngSeed};
use sparsense_core::Silent;
use sparsense_io::{
    CsvWriter, Header, Input, parse_time, read_catalogue, read_graph, read_messages_and_sensors,
    read_sensors, read_snapshots,
};

use super::*;

fn resaved(clean: &str) -> Vec<Vec<u8>> {
    let each_line =
        |change: &dyn Fn(&str) -> String| clean.lines().map(|line| change(line) + "\n").collect::<String>();
    let (header, rows) = clean.split_once('\n').unwrap();
    let padding = ",".repeat(header.matches(',').count());
    let texts = [
        clean.replace(',', ";"),
        clean.replace(',', "\t"),
        clean.replace(',', " | "),
        clean.replace(',', "   "),
        clean.replace(',', ", "),
        clean.replace(',', ";").replace('.', ","),
        clean.replace(',', "\t").replace('.', ","),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', "\n\n"),
        clean.replace('\n', &format!("\n{padding}\n# a remark, of a sort\n")),
        clean.trim_end().to_owned(),
        format!("\u{feff}{clean}"),
        format!("Network export of 14 May\n\n{clean}"),
        format!("Export{padding}\n{padding}\n{clean}"),
        format!("sep=;\n{}", clean.replace(',', ";")),
        format!("{header}\n{}", rows.replace('\n', ",\n")),
        each_line(&|line| format!("\"{}\"", line.replace(',', "\",\""))),
        each_line(&|line| format!("{line},")),
    ];
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    texts.into_iter().map(String::into_bytes).chain([gzip(clean), utf16]).collect()
}

fn table_of(text: impl AsRef<[u8]>, header: Header<'_>) -> sparsense_io::Result<sparsense_io::TableReader> {
    let path = file(text);
    Input::from(&path).table(header)
}

#[track_caller]
fn assert_same<T: Debug>(clean: &str, read: impl Fn(TempPath) -> sparsense_io::Result<T>) {
    let expected = format!("{:?}", read(file(clean)).unwrap());
    for bytes in resaved(clean) {
        let found = read(file(&bytes)).map_or_else(|error| error.to_string(), |read| format!("{read:?}"));
        assert_eq!(found, expected, "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn every_kind_of_table_survives_resaving() {
    let picks =
        "Station,TIME,Phase\nA,2023-11-14T22:13:20.25Z,P\nB,2023-11-14T22:13:21.5Z,S\nA,1700000003.125,P\n";
    assert_same(picks, |path| read_messages_and_sensors(path, &Silent));
    assert_same("Sensor_ID,Lat,LON\n007,42.977,13.35\nNA,42.579,-12.7\n7,42.5,13\n", |path| {
        read_sensors(path, &Silent)
    });
    let quakes = "time,x,y,Depth(km),Mag\n2023-11-14,1.5,2,10.8,1.4\n2023-11-15,3,4.25,8.9,NA\n";
    assert_same(quakes, |path| read_catalogue(path, &Silent));
    assert_same("time,101,b\n2023-11-14,1.5,2\n2023-11-15,NaN,-0.25\n", |path| read_snapshots(path, None));
    for graph in ["From,To,Weight\n0,1,0.5\n1,2,2\n2,9,1.25\n", "id,a,b,c\na,0,1.5,0\nb,1.5,0,2\nc,0,2,0\n"] {
        assert_same(graph, |path| read_graph(path).and_then(|graph| Ok((graph.ids(), graph.directed()?))));
    }
}

#[test]
fn one_instant_has_many_spellings() {
    for text in [
        "2023-11-14T22:13:20Z",
        "2023-11-15T07:13:20+09:00",
        "2023-11-14 18:43:20.000000000 -0330",
        "2023-11-14 22:13:20",
        "2023-11-14 22:13:20 UTC",
        "2023/11/14 22:13:20",
        "20231114T221320Z",
        "20231114221320",
        "14.11.2023 22:13:20",
        "14/11/2023 22:13:20",
        "11/14/2023 10:13:20 PM",
        "14-Nov-2023 22:13:20",
        "November 14, 2023 22:13:20",
        "1700000000",
        "1.7e9",
        "1700000000000",
        "1700000000000000000",
    ] {
        assert_eq!(parse_time(text).unwrap(), EPOCH, "{text}");
    }
    for text in
        ["2023-02-30", "2023-11-14T25:00", "2023-11-14 22:13:20 PST", "01/02/2024", "22:13:20", "1e30", ""]
    {
        assert!(parse_time(text).is_err(), "{text}");
    }
}

#[test]
fn other_rows_settle_an_ambiguous_date_or_number() {
    let text = "time\tlevel\n01/02/2024\t1,234\n13/02/2024\t0,5\n";
    let mut table = table_of(text, Header::Detect).unwrap();
    let row = table.next_row().unwrap().unwrap();
    assert_eq!((row.time(0).unwrap(), row.number(1).unwrap()), (parse_time("2024-02-01").unwrap(), 1.234));
}

#[test]
fn satscan_files_have_no_header() {
    let mut table = table_of("north 3 2024/01/31\nsouth  0 2024/01/31\n", Header::Absent).unwrap();
    let row = table.next_row().unwrap().unwrap();
    assert_eq!((row.text(0), row.number(1).unwrap()), ("north", 3.0));
    assert_eq!(row.time(2).unwrap(), parse_time("2024-01-31").unwrap());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn times_agree_with_jiff(microseconds in -2_000_000_000_000_000i64..4_000_000_000_000_000, quarters in -48i32..56) {
        let offset = jiff::tz::Offset::from_seconds(quarters * 900).unwrap();
        let text = jiff::Timestamp::from_microsecond(microseconds).unwrap().display_with_offset(offset).to_string();
        prop_assert_eq!(parse_time(&text).unwrap(), Time(microseconds));
    }

    #[test]
    fn epoch_seconds_are_exact_to_the_microsecond(seconds in 0i64..4_000_000_000, fraction in 0i64..1_000_000) {
        prop_assert_eq!(parse_time(&format!("{seconds}.{fraction:06}")).unwrap(), Time(seconds * 1_000_000 + fraction));
    }

    #[test]
    fn numbers_agree_with_the_standard_library(text in "-?[0-9]{1,12}(\\.[0-9]{0,8})?") {
        let mut table = table_of(&text, Header::Absent).unwrap();
        let number = table.next_row().unwrap().unwrap().number(0).unwrap();
        prop_assert_eq!(number.to_bits(), text.parse::<f64>().unwrap().to_bits());
    }

    #[test]
    fn what_is_written_reads_back(rows in prop::collection::vec(("[a#\"é]([a ,;|\t\n\"#]{0,6}b)?", -1e20..1e20f64), 1..8)) {
        let mut csv = CsvWriter::new(Vec::new());
        csv.header(["sensor", "value"]).unwrap();
        for (id, value) in &rows {
            csv.text(id).unwrap().number(*value).unwrap().end_row().unwrap();
        }
        let mut table = table_of(csv.into_inner(), Header::Naming(&[&["sensor"]])).unwrap();
        for (id, value) in &rows {
            let row = table.next_row().unwrap().unwrap();
            prop_assert_eq!((row.text(0), row.number(1).unwrap()), (id.as_str(), *value));
        }
    }
}
