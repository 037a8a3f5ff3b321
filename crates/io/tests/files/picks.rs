use sparsense_core::{Observation, Phase, Silent};
use sparsense_io::{Matcher, PickWriter, read_messages_and_sensors, read_picks, stream_messages};

use super::*;

#[test]
fn each_pickers_table_reads_as_it_is() {
    let phasenet = "station_id,begin_time,phase_index,phase_time,phase_score,phase_type\n\
        CI.BOM..HH,2023-11-14T22:00:00.000,80025,2023-11-14T22:13:20.250,0.9,S\n";
    let seisbench = ",index,station,time,start_time,end_time,probability,phase\n\
        0,0,CI.BOM.,2023-11-14 22:13:20.250,2023-11-14 22:13:20.1,2023-11-14 22:13:20.4,0.9,S\n";
    let gamma = "id\ttimestamp\ttype\tprob\tamp\nCI.BOM..HH\t2023-11-14T22:13:20.250\ts\t0.9\t1e-6\n";
    let pyocto = "station,phase,time\nCI.BOM.,S,1700000000.25\n";
    let in_parts = "net sta date time phase\nCI BOM 2023/11/14 22:13:20.25 Sg\n";
    let recorded = r#"{"sensor":"CI.BOM","time":1700000000250,"phase":"S"}
        {"sensor":"CI.BOM","time":1700000001,"type":"heartbeat"}"#;
    for text in [phasenet, seisbench, gamma, pyocto, in_parts, recorded] {
        let read = read_picks(file(text), &sensors(&["CI.CCC", "CI.BOM"]), &Silent).unwrap();
        let picks: Vec<_> = read.picks.iter().map(|pick| (pick.sensor, pick.time, pick.phase)).collect();
        assert_eq!(picks, [(1, EPOCH.plus(0.25), Phase::S)], "{text}");
        assert_eq!(read.ids.get(0).is_some(), text == seisbench, "{text}");
    }
}

#[test]
fn ids_stay_text() {
    let picks = file("sensor,time\nNA,1\n7,2\n007,3\n7.0,4\n");
    let read = read_picks(picks, &sensors(&["007", "7", "NA"]), &Silent).unwrap();
    assert_eq!(read.picks.iter().map(|pick| pick.sensor).collect::<Vec<_>>(), [2, 1, 0]);
    assert_eq!(read.unmatched, [("7.0".to_owned(), 1)]);
}

#[test]
fn station_codes_match_only_where_they_can_mean_one_sensor() {
    let matcher = Matcher::new(&sensors(&["CI.CCC", "CI.DUP", "NN.DUP", "BARE", "AZ.PFO..HH", "10.0"]));
    for (id, sensor) in
        [("CI.CCC.00.HHZ", 0), ("CCC", 0), ("NN.DUP.", 2), ("XX.BARE..HH", 3), ("AZ.PFO..HN", 4)]
    {
        assert_eq!(matcher.find(id), Some(sensor), "{id}");
    }
    for id in ["DUP", "NN.CCC", "CI.CCCC", "10.0.0.1", ""] {
        assert_eq!(matcher.find(id), None, "{id}");
    }
}

#[test]
fn three_channels_that_fire_together_are_one_pick_of_one_sensor() {
    let picks = file("station,time\nCI.CCC..HHZ,5\nCI.CCC..HHN,5\nCI.CCC..HHE,5\nCI.BOM..HHZ,6\n");
    let (found, read) = read_messages_and_sensors(picks, &Silent).unwrap();
    assert_eq!(found.ids(), ["CI.BOM..HHZ", "CI.CCC"]);
    assert_eq!(read.observations.iter().map(|pick| pick.sensor).collect::<Vec<_>>(), [1, 0]);
}

#[test]
fn shuffled_picks_are_sorted_and_keep_their_ids_and_trouble_is_remarked() {
    let picks = file("id,station,time\nlate,A,9\nlost,Z,5\nearly,B,1\nid,station,time\nagain,A,9\n");
    let (network, remarks) = (sensors(&["A", "B"]), Remarks::default());
    let read = read_picks(&picks, &network, &remarks).unwrap();
    let ids: Vec<_> = read.picks.iter().map(|pick| read.ids.get(pick.tag)).collect();
    assert_eq!(ids, [Some("early"), Some("late")]);
    assert!(
        remarks.contain("left out 1 of 4 picks")
            && remarks.contain("\"Z\"")
            && remarks.contain("1 repeated row")
    );
    let mut streamed = Vec::new();
    let take = |pick: Observation, _: Option<&str>| {
        streamed.push(pick.tag);
        Ok::<_, sparsense_io::Error>(true)
    };
    stream_messages(&(&picks).into(), &network, &Silent, take).unwrap();
    assert_eq!(streamed, [0, 2, 3]);
}

#[test]
fn bad_files_name_the_cause() {
    let long = format!("station,time\n{}A,soon\n", "A,1\r\n".repeat(30_000));
    for (text, cause) in [
        ("", "the file is empty"),
        ("station,time\n", "holds no picks"),
        ("station,when\nA,1\n", "no time column: the columns are \"station\", \"when\""),
        ("station,time,Time\nA,1,2\n", "columns 2 and 3 are both called"),
        ("station,time\nZ,1\n", "no pick matches a sensor"),
        ("station,time\nA,1\nA,NaN\n", "line 3: \"NaN\" in column \"time\""),
        ("station,time\nA,1\n,2\n", "line 3: the cell in column \"station\" is empty"),
        ("time,station\n1,A\n#REF!,A\n", "line 3: \"#REF!\""),
        ("station,time,phase\nA,1,P\nA,2,P\nA,3", "line 4: expected 3 cells, found 2"),
        ("station,time\nA,1\n\"A,2\nA,3\n", "line 3: a quote opens here"),
        ("station,time\nA,01/02/2024 10:00\n", "day or the month first"),
        ("station,time\nA,42647.00003472\n", "a spreadsheet's dates"),
        ("{\"sensor\":\"A\",\"time\":1}\n{\"sensor\":\"A\"", "line 2: bad JSON"),
        (&long, "line 30002: \"soon\""),
    ] {
        assert_refused(read_picks(file(text), &sensors(&["A"]), &Silent), cause);
    }
    assert_refused(
        read_picks(file(b"station,time\nZ\xfcrich,1\n"), &sensors(&["A"]), &Silent),
        "line 2: this is not UTF-8",
    );
    assert_refused(read_picks(file(&gzip(&long)[..150]), &sensors(&["A"]), &Silent), "cannot read");
}

#[test]
fn awkward_ids_survive_writing_and_reading() {
    let ids = ["=SUM(A1)", "a,b", "say \"hi\"", "#1", "two\nlines", "<b>"];
    let path = file("");
    let mut writer = PickWriter::create(&path, true).unwrap();
    ids.iter().zip(0..).for_each(|(id, at)| writer.write(id, Time(at), Phase::P).unwrap());
    writer.commit().unwrap();
    assert!(std::fs::read_to_string(&path).unwrap().contains("\n'=SUM(A1),"));
    let read = read_picks(&path, &sensors(&ids), &Silent).unwrap();
    assert!(read.picks.iter().map(|pick| pick.sensor).eq(0..6));
}
