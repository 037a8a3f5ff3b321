use std::io::{self, Write};

/// Print a script that completes sparsense's commands and options in a shell
#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args, mut definition: clap::Command) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut definition, "sparsense", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
