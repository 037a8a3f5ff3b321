//! Every `sparsense` command in the manual runs, on generated stand-ins for the files that it names.
#![cfg(unix)]

use std::{fs, path::Path, process::Command};

use crate::common::{fixtures, run};

const STAND_INS: &str = r#"
sparsense simulate --sensors 16 --duration 3h --quakes-per-day 100 -o .
cp sensors.csv stations.csv; cp picks.csv yesterday.csv; cp picks.csv feed
sparsense detect picks.csv --sensors stations.csv --slides 40 > events.jsonl
sparsense simulate noise --sensors 99 --count 3 --noise gaussian:1 -o readings.npy
awk 'BEGIN { print "%%MatrixMarket matrix coordinate pattern symmetric\n99 99 98"; for (i = 1; i < 99; i++) print i + 1, i }' > roads.mtx
awk 'BEGIN { print "time,z"; for (i = 0; i < 9000; i++) print i / 50 "," (rand() - 0.5) * (i % 3000 > 2900 ? 20 : 1) }' > waveform.csv
awk 'BEGIN { print "time,sensor,value"; for (i = 0; i < 480; i++) print 1.7e9 + 3600 * int(i / 16) ",s" i % 16 "," rand() }' > temperature.csv
awk 'BEGIN { print "time,sensor,value"; for (i = 0; i < 3200; i++) print 1.7e9 + 3600 * int(i / 16) ",s" i % 16 "," rand() }' > january.csv
cp january.csv february.csv; printf 'start,end\n1700000000,1700036000\n' > incidents.csv
awk 'BEGIN { print "sensor,cases"; for (i = 0; i < 16; i++) print "s" i "," int(9 * rand()) }' > cases.csv
awk 'BEGIN { for (i = 0; i < 160; i++) print "s" i % 16, int(5 * rand()), "2024/1/" 1 + int(i / 16) }' > visits.cas
cp sensors.csv sites.csv; tail -n +2 sensors.csv | tr , ' ' > visits.geo
"#;

fn shell(folder: &Path, script: &str) {
    let binaries = Path::new(env!("CARGO_BIN_EXE_sparsense")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    let output = shell
        .args(["-ec", script])
        .current_dir(folder)
        .env("PATH", path)
        .env("HOME", folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
#[ignore = "takes half a minute"]
fn the_commands_of_each_page_run_in_order() {
    let root = fixtures("..");
    let pages = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut commands = 0;
    for page in pages.chain([root.join("README.md")]).filter(|page| page.is_file()) {
        let text = fs::read_to_string(page).unwrap();
        let is_command = |line: &&str| {
            let words: Vec<_> = line.split_whitespace().take(2).collect();
            // The MQTT examples name brokers that do not exist; other tests start a real one.
            matches!(words[..], ["mkdir", _] | ["sparsense", _]) && !line.contains("--mqtt")
        };
        let in_code = text.split("```").skip(1).step_by(2).flat_map(str::lines);
        let lines: Vec<_> =
            in_code.chain(text.lines().filter(|line| line.starts_with("    "))).filter(is_command).collect();
        if !lines.is_empty() {
            let folder = tempfile::tempdir().unwrap();
            std::os::unix::fs::symlink(fixtures(""), folder.path().join("fixtures")).unwrap();
            shell(folder.path(), STAND_INS);
            lines.iter().for_each(|line| shell(folder.path(), line));
            commands += lines.len();
        }
    }
    assert!(commands > 25, "only {commands} commands were found");
}

#[test]
fn every_command_has_help_and_completions() {
    let completions = run(Path::new("."), "completions bash").unwrap();
    let table = fs::read_to_string(fixtures("../docs/command-line.md")).unwrap();
    for name in
        "demo train detect evaluate watch coverage score scan denoise simulate pick inspect".split(' ')
    {
        assert!(run(Path::new("."), &format!("{name} --help")).unwrap().contains("--threads"), "{name}");
        assert!(completions.contains(name) && table.contains(&format!("`{name}")), "{name}");
    }
}
