//! Real-valued readings, from training with example events to evaluation on intervals.

use std::fs;

use crate::common::{fixtures, run};

#[test]
fn an_event_in_readings_is_described_and_evaluated_on_intervals() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let readings = fs::read_to_string(fixtures("format-1/readings.csv")).unwrap();
    write("all.csv", &readings);
    write("quiet.csv", &readings.lines().take(100).collect::<Vec<_>>().join("\n"));
    write("examples.csv", "s11,s0,s1,s2,s3,s4,s5,s6,s7,s8,s9,s10\n1,1,1,1,1,1,1,1,1,1,1,1\n");
    let printed = |line: &str| run(folder.path(), line);
    printed("train quiet.csv --examples examples.csv --false-alarms 1/hour -o model").unwrap();
    let events = printed("detect all.csv --model model").unwrap();
    assert!(
        events.contains(r#""kind":"step","since":"2023-11-14T22:15:01.000Z","direction":"up""#),
        "{events}"
    );
    write("events.jsonl", &events);

    write("intervals.csv", "id,start,end\n1,1700000100,1700000130\n2,1700000010,1700000020\n");
    let summary = printed("evaluate events.jsonl --catalog intervals.csv --json").unwrap();
    assert!(
        summary.contains(r#""quakes":2,"found":1"#) && summary.contains(r#""unmatched_alarms":0"#),
        "{summary}"
    );
    write("intervals.csv", "start,end\n1700000130,1700000100\n");
    assert!(
        printed("evaluate events.jsonl --catalog intervals.csv")
            .unwrap_err()
            .contains("ends before it starts")
    );
}
