use sparsense_core::{Frame, Phase, Signal, Silent};
use sparsense_io::{Error, MessageParser, WaveformLayout, limits, read_messages_and_sensors, read_waveforms};

use super::*;

/// What the last line gives.
fn parse(lines: &str, check: impl Fn(&[sparsense_io::Message<'_>])) {
    let mut parser = MessageParser::default();
    let (before, last) = lines.rsplit_once('\n').unwrap_or(("", lines));
    assert!(before.lines().all(|line| parser.parse(line.as_bytes()) == Ok(Vec::new())), "{lines}");
    check(&parser.parse(last.as_bytes()).unwrap());
}

#[test]
fn every_form_of_message_is_understood() {
    let pick = |phase, id: Option<&'static str>| (Signal::Pick(phase), id);
    for (lines, body) in [
        ("17,1700000000", pick(Phase::Unknown, None)),
        ("2023-11-14T22:13:20Z\t17\tP\tx1", pick(Phase::P, Some("x1"))),
        ("\u{feff}pick_id;Phase;Time;Station\n# note\nx1;s;1700000000;17", pick(Phase::S, Some("x1"))),
        (r#"{"id": 17, "timestamp": 1700000000000, "type": "p"}"#, pick(Phase::P, None)),
        (
            r#"[{"id": 4, "sensor": "17", "time": "1700000000", "type": "pick", "value": 1}]"#,
            pick(Phase::Unknown, Some("4")),
        ),
        ("17,1700000000,heartbeat", (Signal::Heartbeat, None)),
        (
            r#"{"device_id": "17", "time": 1700000000, "type": "heartbeat", "tags": []}"#,
            (Signal::Heartbeat, None),
        ),
        ("1700000000,17,-2.5", (Signal::Reading(-2.5), None)),
        ("sensor,value,time\n17,3,1700000000", (Signal::Reading(3.0), None)),
        ("time,ID,WA,17,OR\n1700000000,,,4,", (Signal::Reading(4.0), None)),
        ("time,16,17\n1700000000,,4", (Signal::Reading(4.0), None)),
    ] {
        parse(lines, |messages| {
            let [message] = messages else { panic!("{lines}: {messages:?}") };
            assert_eq!(
                (message.sensor.as_ref(), message.time, (message.signal, message.id.as_deref())),
                ("17", EPOCH, body),
                "{lines}"
            );
        });
    }
    parse(r#"{"net":"CI","sta":"NEW","time":1,"lat":34,"lon":-118}"#, |messages| {
        assert_eq!(
            (messages[0].sensor.as_ref(), messages[0].place),
            ("CI.NEW", Some((Frame::Geographic, [34.0, -118.0])))
        );
    });
}

#[test]
fn a_malformed_line_is_an_error_that_leaves_the_parser_working() {
    let mut parser = MessageParser::default();
    let long = format!("a,1{}", " ".repeat(limits::MESSAGE_BYTES));
    let off_earth = r#"{"sensor":"a","time":1,"lat":118,"lon":3}"#;
    let bad =
        ["a", "a,soon", "\"a,1,b,c,d", "{\"time\":1}", "{\"sensor\":", "\"value\": 2.5", off_earth, &long];
    for (line, count) in bad.iter().map(|line| line.as_bytes()).chain([&b"\xff,1"[..]]).zip(0..) {
        assert_eq!(parser.parse(line).unwrap_err().line, 2 * count + 1);
        assert_eq!(parser.parse(b"a,1").unwrap().len(), 1);
    }
}

#[test]
fn readings_may_be_long_wide_or_json() {
    let json = r#"{"sensor":"b","time":1,"value":2}
        {"sensor":"a","time":2,"value":3}"#;
    for text in ["time,sensor,value\n1,b,2\n1,a,\n2,a,3\n", "time,b,a\n1,2,\n2,,3\n", json] {
        let (found, read) = read_messages_and_sensors(file(text), &Silent).unwrap();
        let readings: Vec<_> = read.observations.iter().map(|one| (one.sensor, one.signal)).collect();
        assert_eq!(found.ids(), ["a", "b"], "{text}");
        assert_eq!(readings, [(1, Signal::Reading(2.0)), (0, Signal::Reading(3.0))], "{text}");
    }
}

/// The id, start, rounded rate and values.
type OwnedChunk = (String, Time, f64, Vec<f64>);

fn chunks(text: &str, layout: &WaveformLayout, remarks: &Remarks) -> Result<Vec<OwnedChunk>, Error> {
    let mut chunks = Vec::new();
    read_waveforms(file(text), layout, remarks, |chunk| {
        chunks.push((chunk.id.to_owned(), chunk.start, chunk.rate.round(), chunk.values.to_vec()));
        Ok::<_, Error>(())
    })?;
    Ok(chunks)
}

#[test]
fn openeew_clocks_are_corrected_and_repeats_and_bad_lines_skipped() {
    let message = |id: &str, ahead: f64| {
        let times = format!("\"device_t\":{},\"cloud_t\":1700000000.5", 1_700_000_000.5 + ahead);
        format!("{{\"device_id\":\"{id}\",\"x\":[1,4],\"y\":[2,5],\"z\":[3,6],\"sr\":2,{times}}}\n")
    };
    let text =
        [message("good", -0.25), message("good", -0.25), "{\"x\":\"\n".to_owned(), message("fast", 3240.0)];
    let remarks = Remarks::default();
    let samples = vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    assert_eq!(
        chunks(&text.concat(), &WaveformLayout::default(), &remarks).unwrap(),
        [
            ("good".to_owned(), EPOCH.plus(-0.25), 2.0, samples.clone()),
            ("fast".to_owned(), EPOCH, 2.0, samples)
        ]
    );
    assert!(remarks.contain("\"fast\" is 54 minutes ahead") && remarks.contain("skipped 1 of 4 lines"));
    assert_refused(chunks("{}", &WaveformLayout::default(), &remarks), "no line is an OpenEEW message");
}

#[test]
fn waveform_tables_may_be_long_wide_or_bare() {
    let usual = WaveformLayout { start: EPOCH, ..WaveformLayout::default() };
    let bare = WaveformLayout { sensor: Some("b".into()), rate: Some(50.0), ..usual.clone() };
    let wide = WaveformLayout { column_per_sensor: true, ..usual.clone() };
    for (text, layout) in [
        ("sensor,time,z\na,0,1\nb,0,2\na,0.02,3\nb,0.02,4\n", &usual),
        ("time,a,b\n0,1,2\n0.02,3,4\n", &wide),
        ("2\n4\n", &bare),
    ] {
        let last = chunks(text, layout, &Remarks::default()).unwrap().pop();
        assert_eq!(last, Some(("b".to_owned(), EPOCH, 50.0, vec![2.0, 4.0])), "{text}");
    }
    assert_refused(chunks("z\n1\n2\n", &usual, &Remarks::default()), "give the sample rate");
}
