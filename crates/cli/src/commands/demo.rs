use std::io::{self, Write};

use crate::Context;

/// Simulate a noisy network, train on it, and compare the detectors at one false-alarm budget
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, context: &Context) -> anyhow::Result<()> {
    let (setting, comparison) = sparsense::picks::demo(context.seed, &context.progress)?;
    context.progress.clear();
    let next = "On your own picks: sparsense detect PICKS --sensors FILE --false-alarms 4/day";
    Ok(writeln!(io::stdout(), "{setting}\n\n{comparison}\n{next}")?)
}
