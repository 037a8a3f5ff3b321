//! Waveforms, live, give the alarms that their files do.

use std::{net::TcpListener, path::Path};

use sparsense::{Time, io::MiniSeedWriter};
use tempfile::TempDir;

use super::*;

const START: f64 = 1.7e9;
const RATE: f64 = 50.0;
const STATIONS: usize = 9;
const SECONDS: usize = 900;
const ORIGINS: [f64; 3] = [150.0, 500.0, 820.0];
const RECORD_BYTES: usize = 4096;

/// Noise, and a wave from under the grid at each origin.
fn samples(station: usize) -> Vec<i32> {
    let travel = (5.0 * (station % 3) as f64 - 3.6).hypot(5.0 * (station / 3) as f64 - 7.1).hypot(6.0) / 6.0;
    let mut rng = Seed(5).trial(station as u64);
    let sample = |index: usize| {
        let ages =
            ORIGINS.iter().map(|origin| index as f64 / RATE - origin - travel).filter(|&age| age >= 0.0);
        let loudness = 1.0 + ages.map(|age| 60.0 * (-age).exp()).sum::<f64>();
        (loudness * rng.random_range(-100.0..100.0)) as i32
    };
    (0..SECONDS * RATE as usize).map(sample).collect()
}

/// A folder with a model that has seen no recording.
fn network() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let rows =
        (0..STATIONS).map(|station| format!("XX.S{station},{},{}\n", station % 3 * 5, station / 3 * 5));
    fs::write(folder.path().join("sensors.csv"), rows.fold("id,x,y\n".to_owned(), |text, row| text + &row))
        .unwrap();
    run(folder.path(), "train --sensors sensors.csv --pick-rate 30/hour --slides 10 -o model").unwrap();
    folder
}

fn seconds(event: &Value) -> f64 {
    parse_time(event["time"].as_str().unwrap()).unwrap().seconds() - START
}

fn detected(folder: &Path, input: &str) -> Vec<Value> {
    let found = events(&run(folder, &format!("detect {input} --model model")).unwrap());
    assert!(
        ORIGINS
            .iter()
            .all(|origin| found.iter().any(|event| (0.0..5.0).contains(&(seconds(event) - origin))))
    );
    found
}

fn ids(events: &[Value]) -> Vec<&str> {
    events.iter().map(|event| event["id"].as_str().unwrap()).collect()
}

/// A network, its devices' messages, and the alarms in them.
fn devices() -> (TempDir, Vec<String>, Vec<Value>) {
    let (folder, all) = (network(), Vec::from_iter((0..STATIONS).map(samples)));
    let message = |second: usize, station: usize| {
        let (x, last) =
            (&all[station][second * RATE as usize..][..RATE as usize], START + second as f64 + 0.98);
        format!(
            r#"{{"device_id":"XX.S{station}","x":{x:?},"y":{x:?},"z":{x:?},"sr":{RATE},"device_t":{last}}}"#
        )
    };
    let lines: Vec<_> =
        (0..SECONDS).flat_map(|second| (0..STATIONS).map(move |s| message(second, s))).collect();
    fs::write(folder.path().join("traces.jsonl"), lines.join("\n")).unwrap();
    let expected = detected(folder.path(), "traces.jsonl");
    (folder, lines, expected)
}

#[test]
#[ignore = "needs mosquitto"]
fn devices_on_a_broker_lose_no_alarm_to_a_kill_just_before_a_quake() {
    let ((folder, lines, expected), (_broker, url)) = (devices(), mqtt::broker());
    let line = format!("watch --model model --state state --checkpoint-every 1ms --mqtt {url}/traces");
    let (sender, mut found) = (mqtt::publisher(&format!("{url}/traces")), Vec::new());
    // After a restart, another pick of the same wave may be the one that raises the alarm.
    let is_same = |a: &Value, b: &Value| (seconds(a) - seconds(b)).abs() < 0.5;
    // The first wave arrives a second after the cut, which is too soon for a picker that starts there.
    let (before, after) = lines.split_at(ORIGINS[1] as usize * STATIONS);
    for (part, until) in [(before, ORIGINS[1]), (after, SECONDS as f64)] {
        let mut child =
            command(folder.path(), &line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        remark_after(&mut child, "connected");
        part.chunks(STATIONS).for_each(|second| sender.send(&second.join("\n")));
        let printed =
            BufReader::new(child.stdout.take().unwrap()).lines().flat_map(|line| events(&line.unwrap()));
        let due = expected.iter().filter(|event| seconds(event) < until).count();
        // An alarm from just before the kill may be printed again.
        let known = found.clone();
        let mut fresh = printed.filter(|event| !known.iter().any(|known| is_same(known, event)));
        found.extend(fresh.by_ref().take(due - known.len()));
        assert_eq!(sender.flush(Duration::from_secs(60)), 0);
        thread::sleep(Duration::from_millis(300));
        child.kill().and_then(|()| child.wait()).unwrap();
    }
    assert!(
        found.len() == expected.len() && found.iter().zip(&expected).all(|(a, b)| is_same(a, b)),
        "{found:?}"
    );
}

#[test]
fn openeew_messages_are_picked_as_they_come() {
    let (folder, lines, expected) = devices();
    let path = folder.path().join("traces.jsonl");
    fs::write(&path, format!("{}\n{{\"x\":[1,\n{}", lines[0].replace("XX.S0", "stranger"), lines.join("\n")))
        .unwrap();
    let output = command(folder.path(), "watch --model model").stdin(fs::File::open(path).unwrap()).output();
    let output = String::from_utf8(output.unwrap().stdout).unwrap();
    assert_eq!(ids(&events(&output)), ids(&expected));
    assert!(output.contains(r#""kind":"unmatched""#) && output.contains(r#""kind":"malformed""#));
}

/// Serves one client in version 4 the records before `until`, a whole station at a time.
fn serve(listener: &TcpListener, records: &[Vec<u8>], until: f64) -> TcpStream {
    let (mut client, mut starts) = (listener.accept().unwrap().0, Vec::new());
    for line in BufReader::new(client.try_clone().unwrap()).lines().map(Result::unwrap) {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["END"] => break,
            ["HELLO"] => write!(client, "SeedLink v4.0 (test) :: SLPROTO:4.0\r\n").unwrap(),
            ["DATA", ref rest @ ..] => {
                starts.push(rest.first().and_then(|next| next.parse().ok()).unwrap_or(0))
            }
            _ => {}
        }
        client.write_all(b"OK\r\n").unwrap();
    }
    for (station, (file, start)) in records.iter().zip(starts).enumerate() {
        let count = (until * (file.len() / RECORD_BYTES) as f64) as usize;
        for (sequence, record) in (0_u64..).zip(file.chunks(RECORD_BYTES)).take(count).skip(start) {
            let (length, name) = ((RECORD_BYTES as u32).to_le_bytes(), format!("\x05XX_S{station}"));
            client
                .write_all(&[b"SE2D", &length[..], &sequence.to_le_bytes(), name.as_bytes(), record].concat())
                .unwrap();
        }
    }
    client
}

#[test]
fn seedlink_loses_nothing_over_a_broken_link_and_a_restart() {
    let folder = network();
    fs::create_dir(folder.path().join("waves")).unwrap();
    let written = |station: usize| {
        let path = folder.path().join(format!("waves/{station}.mseed"));
        let mut file = MiniSeedWriter::create(&path, &format!("XX.S{station}..HHZ"), RATE).unwrap();
        file.write(Time(0).plus(START), &samples(station)).and_then(|()| file.commit()).unwrap();
        fs::read(path).unwrap()
    };
    let records: Vec<_> = (0..STATIONS).map(written).collect();
    let (expected, listener) = (detected(folder.path(), "waves"), TcpListener::bind("127.0.0.1:0").unwrap());
    let line = format!("watch --model model --state state --seedlink {}", listener.local_addr().unwrap());
    let mut found = Vec::new();
    for shares in [&[0.3, 0.7][..], &[1.0]] {
        let mut child =
            command(folder.path(), &line).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut printed =
            BufReader::new(child.stdout.take().unwrap()).lines().flat_map(|line| events(&line.unwrap()));
        for &share in shares {
            let _open = serve(&listener, &records, share);
            let due = expected.iter().filter(|event| seconds(event) < share * SECONDS as f64 - 40.0).count();
            found.extend(printed.by_ref().take(due - found.len()));
        }
        signal(&child, "-TERM");
        found.extend(printed);
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(ids(&found), ids(&expected));
}
