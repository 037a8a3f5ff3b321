//! The `sparsense` command: arguments in, results out.

mod commands;
mod globals;
mod terminal;

use std::{
    io,
    num::NonZeroU16,
    panic,
    process::{self, ExitCode},
    sync::Arc,
};

use clap::{CommandFactory, Parser};
use signal_hook::consts::SIGABRT;
use sparsense::Seed;

use crate::{commands::Command, globals::Globals, terminal::Terminal};

/// The exit status for input that cannot be used.
const REFUSED: u8 = 2;
/// The exit status that Rust gives a panic.
const PANICKED: i32 = 101;

/// It asks for huge pages. On a million sensors, a pick otherwise spends most of its time on page tables.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Finds weak, spread-out events in large networks of noisy sensors, at a stated false-alarm budget.
#[derive(Parser)]
#[command(name = "sparsense", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The source of all randomness; one seed gives one output on any number of threads
    #[arg(long, global = true, default_value_t = 0, help_heading = "Everywhere")]
    seed: u64,
    /// How many threads to use [default: one per core]
    #[arg(long, global = true, help_heading = "Everywhere")]
    threads: Option<NonZeroU16>,
}

fn run(cli: Cli) -> anyhow::Result<()> {
    // Rust answers a failed allocation by naming its size and aborting. That is a job too large, not a crash.
    signal_hook::flag::register_conditional_shutdown(SIGABRT, REFUSED.into(), Arc::new(true.into()))?;
    // A release build aborts on a panic too, and that must not pass for a refusal.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        report(info);
        process::exit(PANICKED)
    }));
    if let Some(threads) = cli.threads {
        rayon::ThreadPoolBuilder::new().num_threads(threads.get().into()).build_global()?;
    }
    let globals = Globals { seed: Seed(cli.seed), progress: Terminal::new() };
    let outcome = cli.command.run(&globals, Cli::command);
    globals.progress.clear();
    outcome
}

/// A reader that stops early, as `head` does, is no failure.
fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

fn main() -> ExitCode {
    match run(Cli::parse()) {
        Err(error) if !is_broken_pipe(&error) => {
            eprintln!("error: {error}");
            ExitCode::from(REFUSED)
        }
        _ => ExitCode::SUCCESS,
    }
}
