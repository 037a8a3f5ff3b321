use crate::Context;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Context) -> anyhow::Result<()> {
    anyhow::bail!("not built yet")
}
