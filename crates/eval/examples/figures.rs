//! Draws the figures, each as an SVG picture and a CSV table.

use std::{path::PathBuf, time::Instant};

use anyhow::Context as _;
use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use sparsense::{CoreError, Progress, Seed};
use sparsense_eval::figures::{self, Context};

/// Draws the figures, each as an SVG picture and a CSV table.
#[derive(Parser)]
struct Arguments {
    /// The figures to draw; all of them by default.
    names: Vec<String>,
    /// Run at small sizes.
    #[arg(long)]
    quick: bool,
    /// The folder to write to.
    #[arg(long, default_value = "target/figures")]
    out: PathBuf,
    /// The folder of real data. Without it, figures use generated stand-ins.
    #[arg(long, env = "SPARSENSE_DATA")]
    data: Option<PathBuf>,
    /// The source of every draw.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// List the figures and stop.
    #[arg(long)]
    list: bool,
}

struct Bar(ProgressBar);

impl Progress for Bar {
    fn begin(&self, stage: &str, steps: u64) {
        self.0.set_message(stage.to_owned());
        self.0.set_position(0);
        self.0.set_length(steps);
    }

    fn advance(&self, steps: u64) -> Result<(), CoreError> {
        self.0.inc(steps);
        Ok(())
    }

    fn remark(&self, message: &str) {
        self.0.suspend(|| eprintln!("{message}"));
    }
}

fn main() -> anyhow::Result<()> {
    let Arguments { names, quick, out, data, seed, list } = Arguments::parse();
    let chosen: Vec<_> = match names[..] {
        [] => figures::all().collect(),
        _ => names.iter().map(|name| figures::find(name)).collect::<Result<_, _>>()?,
    };
    if list {
        chosen.iter().for_each(|entry| println!("{:24} {}", entry.name, entry.about));
        return Ok(());
    }
    let bar =
        Bar(ProgressBar::new(0).with_style(ProgressStyle::with_template("{prefix}: {msg} {wide_bar}")?));
    let context = Context::new(quick, data, Seed(seed), &bar)?;
    std::fs::create_dir_all(&out).with_context(|| format!("cannot create {}", out.display()))?;
    for entry in chosen {
        let start = Instant::now();
        bar.0.set_prefix(entry.name);
        entry.draw(&context).and_then(|figure| figure.write(&out, entry.name)).context(entry.name)?;
        let path = out.join(entry.name);
        bar.0.suspend(|| println!("{}.svg  {:.1} s", path.display(), start.elapsed().as_secs_f64()));
    }
    bar.0.finish_and_clear();
    Ok(())
}
