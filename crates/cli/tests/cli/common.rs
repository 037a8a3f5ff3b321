//! The built command, and the fixtures.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

/// The command, in a time zone that must make no difference.
pub fn command(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sparsense"));
    command.args(line.split(' ')).current_dir(folder).env("TZ", "Asia/Tokyo");
    command
}

/// What the command printed: its results, or its error if it exited with 2.
pub fn run(folder: &Path, line: &str) -> Result<String, String> {
    let output = command(folder, line).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    match output.status.code() {
        Some(0) => Ok(stdout),
        Some(2) => Err(stderr),
        _ => panic!("{line}: {stderr}"),
    }
}

pub fn fixtures(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").join(name)
}
