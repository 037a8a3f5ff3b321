//! Columns in memory mean what the same cells do in a file.

use proptest::{prelude::*, test_runner::RngSeed};
use sparsense_core::Silent;
use sparsense_io::{ColumnData, DataFrame, Input, read_messages_and_sensors, read_snapshots};

use super::*;

fn frame<const N: usize>(columns: [(&str, ColumnData); N]) -> Input {
    DataFrame::new("frame", columns.map(|(name, cells)| (name.to_owned(), cells)).into()).unwrap().into()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn picks_agree_with_their_printed_table(rows in prop::collection::vec((0..9i64, 0..50i64, -1..3i64), 1..600)) {
        let labels = names(&["P", " s ", "heartbeat"]);
        let time = |tenths: i64| EPOCH.plus(tenths as f64 / 10.0);
        let lines = rows.iter().zip(1_i64 << 60..).map(|(&(station, tenths, phase), id)| {
            format!("CI,{station},{},{},{id}\n", time(tenths), labels.get(phase as usize).map_or("", String::as_str))
        });
        let text = format!("net,sta,time,phase,id\n{}", lines.collect::<String>());
        let expected = read_messages_and_sensors(file(text), &Silent).ok();
        let times = || rows.iter().map(|row| time(row.1));
        for times in [
            ColumnData::Times(times().collect()),
            ColumnData::Numbers(times().map(Time::seconds).collect()),
            ColumnData::Integers(times().map(|time| time.0 / 1000).collect()),
        ] {
            let columns = frame([
                ("net", ColumnData::Text(vec![0; rows.len()], names(&["CI"]))),
                ("sta", ColumnData::Integers(rows.iter().map(|row| row.0).collect())),
                ("time", times),
                ("phase", ColumnData::Text(rows.iter().map(|row| row.2).collect(), labels.clone())),
                ("id", ColumnData::Integers((1 << 60..).take(rows.len()).collect())),
            ]);
            prop_assert_eq!(&read_messages_and_sensors(columns, &Silent).ok(), &expected);
        }
    }
}

#[test]
fn compact_dates_are_dates_and_bad_cells_are_named() {
    let table =
        |time, level| read_snapshots(frame([("time", time), ("a", ColumnData::Numbers(vec![level]))]), None);
    assert_eq!(table(ColumnData::Integers(vec![20231114221320]), 1.0).unwrap().times, Some(vec![EPOCH]));
    assert_refused(
        table(ColumnData::Times(vec![Time(i64::MIN)]), 1.0),
        "frame, line 2: the cell in column \"time\"",
    );
    assert_refused(
        table(ColumnData::Times(vec![EPOCH]), f64::INFINITY),
        "\"inf\" in column \"a\" is not a finite",
    );
}
