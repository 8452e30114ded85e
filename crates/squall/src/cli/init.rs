//! `squall init`

use std::path::PathBuf;

use squall_files::{InputError, printable, write_atomically};

use super::{Failure, console};

const STARTER: &str = include_str!("starter.yaml");

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The file to write
    #[arg(default_value = "scenario.yaml")]
    path: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

pub(super) fn run(args: &Args) -> Result<(), Failure> {
    let path = if args.path.is_dir() { &args.path.join("scenario.yaml") } else { &args.path };
    if path.is_file() && !args.force {
        Err(InputError::new(path, "this file exists\nhelp: name another, or replace it with `--force`"))?;
    }
    write_atomically(path, STARTER)?;
    let name = path.to_string_lossy();
    console::tell(format_args!("wrote {0}; run it with `squall simulate {0}`", printable(&name)));
    Ok(())
}
