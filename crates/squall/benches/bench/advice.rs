//! How long advice takes, over the whole `aws` platform.

use serde_json::Value;
use squall_report::{significant, thousands};

use crate::Outcome;
use crate::measure::{memory, squall, table, time};

/// Each is a generator, its tasks and a deadline.
const CASES: [(&str, u64, &str); 5] = [
    ("montage", 1_000, "15min"),
    ("cybershake", 1_000, "30min"),
    ("epigenomics", 1_000, "3x"),
    ("cybershake", 10_000, "2h"),
    ("cybershake", 100_000, "8h"),
];

pub(crate) fn run() -> Outcome {
    let rows = CASES.into_iter().map(advise).collect::<Outcome<Vec<_>>>()?;
    table(&["Advice at 99%", "simulated choices", "fresh trials", "confirmed", "cost", "time", "peak memory"], rows);
    Ok(())
}

fn advise((workflow, tasks, deadline): (&str, u64, &str)) -> Outcome<[String; 7]> {
    let keys = format!("--set=workflow={{generate: {workflow}, tasks: {tasks}}}");
    let options = ["--platform=aws", "--deadline", deadline, "--json", "--no-out"];
    let run = squall(["advise", "scenarios/montage.yaml", &keys].into_iter().chain(options))?;
    let advice: Value = serde_json::from_str(&run.stdout)?;
    Ok([
        format!("{workflow}, {} tasks, {deadline}", thousands(tasks)),
        advice["search"]["simulated"].to_string(),
        advice["choice"]["trials"].to_string(),
        advice["meets_goal"].to_string(),
        format!("${}", significant(advice["choice"]["cost_usd"]["mean"].as_f64().unwrap_or(f64::NAN), 3)),
        time(run.seconds),
        memory(run.peak_bytes),
    ])
}
