//! One module per command. The doc comment on its `Args` is its help text.

mod completions;
mod demo;
mod denoise;
mod detect;
mod evaluate;
mod inspect;
mod pick;
mod scan;
mod score;
mod simulate;
mod train;
mod watch;

use crate::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    Demo(demo::Args),
    Train(train::Args),
    Detect(detect::Args),
    Watch(watch::Args),
    Evaluate(evaluate::Args),
    Score(score::Args),
    Denoise(denoise::Args),
    Scan(scan::Args),
    Simulate(simulate::Args),
    Inspect(inspect::Args),
    Pick(pick::Args),
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        match self {
            Self::Demo(args) => demo::run(args, context),
            Self::Train(args) => train::run(args, context),
            Self::Detect(args) => detect::run(args, context),
            Self::Watch(args) => watch::run(args, context),
            Self::Evaluate(args) => evaluate::run(args, context),
            Self::Score(args) => score::run(args, context),
            Self::Denoise(args) => denoise::run(args, context),
            Self::Scan(args) => scan::run(args, context),
            Self::Simulate(args) => simulate::run(args, context),
            Self::Inspect(args) => inspect::run(args, context),
            Self::Pick(args) => pick::run(args, context),
            Self::Completions(args) => completions::run(args, context),
        }
    }
}
