//! `squall completions`

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Failure, console};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The shell
    shell: Shell,
}

pub(super) fn run(args: &Args) -> Result<(), Failure> {
    // The generator panics if it cannot write, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "squall", &mut script);
    Ok(console::stream(|out| out.write_all(&script))?)
}
