use std::io::{self, Write};

use crate::globals::Globals;

/// Simulate a noisy network, train on it, and compare the detectors at one false-alarm budget
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, globals: &Globals) -> anyhow::Result<()> {
    let (setting, comparison) = sparsense::picks::demo(globals.seed, &globals.progress)?;
    globals.progress.clear();
    let next = "On your own picks: sparsense detect PICKS --sensors FILE --false-alarms 4/day";
    Ok(writeln!(io::stdout(), "{setting}\n\n{comparison}\n{next}")?)
}
