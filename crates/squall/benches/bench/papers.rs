//! The largest of the papers' experiments, each as one command on all cores.

use crate::Outcome;
use crate::measure::{memory, squall, table, time};

/// A name, a scenario, and the seconds that it should take.
const CAMPAIGNS: [(&str, &str, f64); 2] = [
    ("the LS grid", "scenarios/ls-grid.yaml", 60.0),
    ("MOS-MWMC's three fronts", "scenarios/mos-mwmc-fronts.yaml", 30.0),
];

pub(crate) fn run() -> Outcome {
    let row = |(name, scenario, aim): (&str, &str, f64)| {
        let process = squall(["campaign", scenario])?;
        let size = process.stdout.lines().next().ok_or("the campaign printed nothing")?;
        Ok([name.into(), size.into(), time(process.seconds), time(aim), memory(process.peak_bytes)])
    };
    let rows = CAMPAIGNS.into_iter().map(row).collect::<Outcome<Vec<_>>>()?;
    table(&["campaign", "size", "time", "aim", "peak memory"], rows);
    Ok(())
}
