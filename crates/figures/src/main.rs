//! Draws the figures, each as an SVG picture and a CSV table.

use std::{path::PathBuf, time::Instant};

use anyhow::Context as _;
use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use sparsense::{CoreError, Progress, Seed};
use sparsense_figures::{FIGURES, FigureRun, Recipe};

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
    let chosen = match names[..] {
        [] => FIGURES.to_vec(),
        _ => names.iter().map(|name| Recipe::find(name)).collect::<Result<_, _>>()?,
    };
    if list {
        chosen.iter().for_each(|recipe| println!("{:24} {}", recipe.name, recipe.about));
        return Ok(());
    }
    let bar =
        Bar(ProgressBar::new(0).with_style(ProgressStyle::with_template("{prefix}: {msg} {wide_bar}")?));
    let context = FigureRun::new(quick, data, Seed(seed), &bar)?;
    std::fs::create_dir_all(&out).with_context(|| format!("cannot create {}", out.display()))?;
    let mut failed = Vec::new();
    for recipe in chosen {
        let start = Instant::now();
        bar.0.set_prefix(recipe.name);
        let drawn =
            recipe.draw(&context).map_err(Into::into).and_then(|figure| figure.write(&out, recipe.name));
        let (path, seconds) = (out.join(recipe.name), start.elapsed().as_secs_f64());
        match drawn {
            Ok(()) => bar.0.suspend(|| println!("{}.svg  {seconds:.1} s", path.display())),
            Err(cause) => {
                bar.remark(&format!("{}: {cause:#}", recipe.name));
                failed.push(recipe.name);
            }
        }
    }
    bar.0.finish_and_clear();
    anyhow::ensure!(failed.is_empty(), "could not draw {}", failed.join(", "));
    Ok(())
}
