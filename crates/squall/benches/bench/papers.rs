//! The largest of the papers' experiments, each as one command on all cores.

use serde_json::Value;
use squall_report::thousands;

use crate::Outcome;
use crate::measure::{memory, squall, table, time};

/// A name, a scenario, and the seconds that it should take.
const CAMPAIGNS: [(&str, &str, f64); 2] = [
    ("the LS grid", "scenarios/ls-grid.yaml", 60.0),
    ("MOS-MWMC's three fronts", "scenarios/mos-mwmc-fronts.yaml", 30.0),
];

pub(crate) fn run() -> Outcome {
    let row = |(name, scenario, aim): (&str, &str, f64)| {
        let process = squall(["campaign", scenario, "--json"])?;
        let summary: Value = serde_json::from_str(&process.stdout)?;
        let points = summary["points"].as_array().ok_or("the summary has no points")?;
        let runs = points.iter().filter_map(|point| point["trials"].as_u64()).sum();
        Ok([name.into(), thousands(runs), time(process.seconds), time(aim), memory(process.peak_bytes)])
    };
    let rows = CAMPAIGNS.into_iter().map(row).collect::<Outcome<Vec<_>>>()?;
    table(&["campaign", "runs", "time", "aim", "peak memory"], rows);
    Ok(())
}
