//! `squall inspect`, for a net.

use std::fmt::Write;

use serde::Serialize;
use squall_files::printable;
use squall_petri::{Analysis, DEFAULT_MAX_STATES, Deadlock, Exploration, Net, NetSize};
use squall_report::{Table, thousands};

use super::summary::counted;
use super::{Failure, console};

/// The most names in one list of the text. The JSON has them all.
const NAMES_SHOWN: usize = 40;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Nets")]
pub(super) struct NetArgs {
    /// Explore at most this many states
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_STATES as u32, value_parser = clap::value_parser!(u32).range(1..))]
    max_states: u32,
    /// Explore this many instances, which share the resources
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1000))]
    instances: u32,
}

/// What `--json` prints.
#[derive(Serialize)]
struct Json<'a> {
    format: &'a str,
    #[serde(flatten)]
    size: NetSize,
    #[serde(flatten)]
    analysis: &'a Analysis,
}

pub(super) fn run(net: &Net, args: &NetArgs, seed: u64, as_json: bool) -> Result<(), Failure> {
    let analysis =
        net.analyse(Exploration { max_states: args.max_states as usize, instances: args.instances, seed })?;
    if as_json {
        return Ok(console::print_json(&Json { format: "net", size: net.size(), analysis: &analysis })?);
    }
    let mut text = overview(net.size(), &analysis).to_string();
    for (number, Deadlock { sequence, marking }) in (1..).zip(&analysis.deadlocks) {
        let sequence = if sequence.is_empty() { "(at the start)".into() } else { list(sequence, " -> ") };
        let marking =
            list(&marking.iter().map(|(place, tokens)| format!("{place}: {tokens}")).collect::<Vec<_>>(), ", ");
        let [sequence, marking] = [&sequence, &marking].map(|line| printable(line));
        write!(text, "\nDeadlock {number}\n  firings  {sequence}\n  marking  {{{marking}}}\n")
            .expect("a string takes any text");
    }
    Ok(console::print(text)?)
}

fn list(names: &[String], separator: &str) -> String {
    match names.split_at_checked(NAMES_SHOWN) {
        Some((shown, rest @ [_, ..])) => format!("{}{separator}({} more)", shown.join(separator), rest.len()),
        _ => names.join(separator),
    }
}

fn overview(size: NetSize, analysis: &Analysis) -> Table {
    let count = |count: usize| thousands(count as u64);
    let [atomic, subnet, internal] = [size.atomic, size.subnet, size.internal].map(count);
    let states = match &analysis.undecided {
        None => format!("{}, all explored (the limit is {})", count(analysis.states), count(analysis.max_states)),
        Some(why) => {
            format!("{} found (the limit is {}), but {why}", count(analysis.states), count(analysis.max_states))
        }
    };
    let at_least = if analysis.undecided.is_some() { "at least " } else { "" };
    let deadlocks = match analysis.deadlock_free {
        Some(true) => "none".into(),
        Some(false) => format!("{at_least}{}", counted(analysis.deadlock_states, "state")),
        None => "could not decide; none in the states explored".into(),
    };
    let dead = match analysis.dead_transitions.as_deref() {
        Some([]) => "none".into(),
        Some(dead) => list(dead, ", "),
        None => "could not decide".into(),
    };
    let mut table = Table::plain();
    table
        .row(["Format", "net"])
        .row(["Places", &format!("{}, and {}", count(size.places), counted(size.resources, "resource"))])
        .row(["Transitions", &format!("{atomic} atomic, {subnet} subnet, {internal} internal")])
        .row(["Arcs", &count(size.arcs)])
        .row(["States", &states])
        .row(["Deadlocks", &deadlocks])
        .row(["Dead transitions", &dead]);
    table
}
