//! Runs the built command as a user would.

use std::{path::Path, process::Command};

/// What the command printed: its results, or its error if it exited with 2.
pub fn run(folder: &Path, line: &str) -> Result<String, String> {
    let output = Command::new(env!("CARGO_BIN_EXE_sparsense"))
        .args(line.split(' '))
        .current_dir(folder)
        .output()
        .unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    match output.status.code() {
        Some(0) => Ok(stdout),
        Some(2) => Err(stderr),
        _ => panic!("{line}: {stderr}"),
    }
}
