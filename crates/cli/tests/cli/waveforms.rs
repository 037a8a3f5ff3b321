//! From a folder of waveforms to a catalogue.

use std::{fs, io::Write, path::Path, process::Stdio};

use sparsense::{
    Silent, Time, distance,
    io::{MiniSeedWriter, read_catalogue, read_messages_and_sensors},
};
use tempfile::TempDir;

use crate::common::{command, run};

const MIDNIGHT: Time = Time(1_735_776_000 * Time::PER_SECOND);
const TRAINING: &str = "--false-alarms 1/hour --slides 20";

/// Ten minutes on either side of midnight.
fn simulated() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let options =
        "--sensors 8 --sample-rate 50 --start 2025-01-01T23:50:00Z --min-magnitude 3 --max-magnitude 4";
    run(folder.path(), &format!("simulate waveforms {options} -o sim")).unwrap();
    folder
}

fn remarks(folder: &Path, line: &str) -> (String, String) {
    let output = command(folder, line).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap()).into()
}

#[test]
fn a_folder_gives_the_true_catalogue_as_quakeml() {
    let folder = simulated();
    let folder = folder.path();
    let events = run(folder, &format!("detect sim {TRAINING} --report events.xml")).unwrap();
    let [truth, found] =
        ["sim/catalog.csv", "events.xml"].map(|name| read_catalogue(folder.join(name), &Silent).unwrap());
    assert!(truth.quakes.len() > 5);
    assert_eq!(found.quakes.len(), truth.quakes.len());
    for (found, quake) in found.quakes.iter().zip(&truth.quakes) {
        let [here, there] = [found, quake].map(|quake| truth.frame.unwrap().point(quake.epicentre.unwrap()));
        assert!(
            found.time.since(quake.time).abs() < 1.0 && distance(here, there) < 5.0,
            "{found:?} for {quake:?}"
        );
        assert!((found.magnitude.unwrap() - quake.magnitude.unwrap()).abs() < 0.3, "{found:?} for {quake:?}");
    }

    // The steps, taken one by one, come to the same.
    run(folder, "pick sim/waveforms --sensors sim/stations.xml -o picks.csv").unwrap();
    run(folder, &format!("train picks.csv --sensors sim/stations.xml {TRAINING} -o model")).unwrap();
    assert_eq!(run(folder, "detect sim --model model --threads 1 --report events.pha").unwrap(), events);
    let phases = fs::read_to_string(folder.join("events.pha")).unwrap();
    assert_eq!(phases.lines().filter(|line| line.starts_with("# 2025 01 0")).count(), truth.quakes.len());
    assert!(phases.lines().filter(|line| line.starts_with("S3 ")).count() >= truth.quakes.len());
}

#[test]
fn picks_do_not_depend_on_how_the_records_are_filed() {
    let folder = simulated();
    let folder = folder.path();
    let picks = run(folder, "pick sim/waveforms").unwrap();
    let files: Vec<_> = fs::read_dir(folder.join("sim/waveforms"))
        .unwrap()
        .map(|file| fs::read(file.unwrap().path()).unwrap())
        .collect();
    let records = |range: std::ops::Range<usize>| {
        range.flat_map(|at| files.iter().map(move |file| &file[4096 * at..][..4096])).collect::<Vec<_>>()
    };
    let count = files[0].len() / 4096;
    fs::create_dir_all(folder.join("mixed/deep")).unwrap();
    fs::write(folder.join("mixed/deep/early"), records(0..40).concat()).unwrap();
    fs::write(
        folder.join("mixed/backwards"),
        records(30..count).into_iter().rev().collect::<Vec<_>>().concat(),
    )
    .unwrap();
    fs::write(folder.join("mixed/README"), "Notes").unwrap();
    let (mixed, said) = remarks(folder, "pick mixed");
    assert!(mixed == picks && said.contains("passed over \"mixed/README\""), "{said}");

    let mut piped = command(folder, "pick - -o piped.csv").stdin(Stdio::piped()).spawn().unwrap();
    piped.stdin.take().unwrap().write_all(&files.concat()).unwrap();
    assert!(
        piped.wait().unwrap().success() && fs::read_to_string(folder.join("piped.csv")).unwrap() == picks
    );

    let (sensors, messages) = read_messages_and_sensors(folder.join("piped.csv"), &Silent).unwrap();
    let at_midnight = messages.observations.iter().filter(|message| message.time == MIDNIGHT);
    assert_eq!(
        (at_midnight.count(), sensors.count(), messages.observations.len() + 1),
        (8, 8, picks.lines().count())
    );
}

#[test]
fn what_cannot_be_used_is_named() {
    let folder = simulated();
    let folder = folder.path();
    fs::create_dir(folder.join("empty")).unwrap();
    fs::write(folder.join("two.csv"), "station,x,y\nS1,0,0\nS2,1,1\n").unwrap();
    fs::write(folder.join("other.csv"), "station,x,y\nA,0,0\n").unwrap();
    assert!(remarks(folder, "pick sim/waveforms --sensors two.csv").1.contains("6 stations that match none"));
    let listed = fs::read_to_string(folder.join("sim/stations.xml")).unwrap();
    fs::write(folder.join("sim/stations.xml"), listed.replacen("m/s", "Pa", 1)).unwrap();
    let mut slow = MiniSeedWriter::create(folder.join("sim/slow"), "XX.S1..LHZ", 1.0).unwrap();
    slow.write(MIDNIGHT, &[1, 5, 2]).unwrap();
    slow.commit().unwrap();
    let said = remarks(folder, "pick sim").1;
    assert!(
        said.contains("ground motion (1): \"XX.S1..LHZ\"") && said.contains("counts (1): \"XX.S0..HHZ\""),
        "{said}"
    );
    for (line, cause) in [
        ("pick empty", "empty: found no miniSEED"),
        ("detect empty --sensors two.csv", "empty: found no miniSEED"),
        ("detect absent sim", "cannot read absent"),
        ("detect sim --sensors other.csv", "the waveforms are of \"XX.S0\""),
        ("detect sim --sensors two.csv --report events.xml", "QuakeML needs each sensor's latitude"),
        ("detect sim --report events.docx", ".pha"),
        ("pick sim --min-score 0", "the least score"),
        ("pick sim --sta 1ms", "at 50.00 Hz: the short window"),
    ] {
        let message = run(folder, line).unwrap_err();
        assert!(message.contains(cause), "{line}: {message}");
    }
}

#[test]
fn several_tables_of_picks_are_one_recording() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    run(folder, "simulate --sensors 16 --duration 2h --quakes-per-day 100 -o sim").unwrap();
    let detect =
        |input| run(folder, &format!("detect {input} --sensors sim/sensors.csv {TRAINING}")).unwrap();
    let (whole, picks) = (detect("sim/picks.csv"), fs::read_to_string(folder.join("sim/picks.csv")).unwrap());
    let (header, rows) = picks.split_once('\n').unwrap();
    let (early, late) = rows.split_at(rows.match_indices('\n').nth(500).unwrap().0);
    fs::write(folder.join("sim/picks.csv"), format!("{header}\n{early}")).unwrap();
    fs::write(folder.join("sim/more.csv"), format!("{header}{late}")).unwrap();
    assert!(
        whole.contains("\"event\"")
            && detect("sim/picks.csv sim/more.csv") == whole
            && detect("sim") == whole
    );
}

#[test]
fn channels_in_a_table_are_each_picked() {
    let folder = tempfile::tempdir().unwrap();
    let rows = |(channel, onset): (&'static str, i32)| {
        let value = move |at: i32| f64::from(at * at).sin() * if at < onset { 1.0 } else { 50.0 };
        (0..3000).map(move |at| format!("XX.A..{channel},{},{}\n", f64::from(at) / 100.0, value(at)))
    };
    let table: String = [("HHZ", 1500), ("HHN", 2000)].into_iter().flat_map(rows).collect();
    fs::write(folder.path().join("samples.csv"), format!("sensor,time,value\n{table}")).unwrap();
    fs::write(folder.path().join("sensors.csv"), "sensor\nXX.A\n").unwrap();
    for (options, [first, second]) in
        [("--threshold 5", ["XX.A..HHZ", "XX.A..HHN"]), ("--sensors sensors.csv", ["XX.A"; 2])]
    {
        let picks = run(folder.path(), &format!("pick samples.csv {options}")).unwrap();
        for pick in [format!("{first},1970-01-01T00:00:15.0"), format!("{second},1970-01-01T00:00:20.0")] {
            assert!(picks.contains(&pick), "{pick} is not in {picks}");
        }
    }
}
