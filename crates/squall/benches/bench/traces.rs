//! What writing, replaying and explaining a trace cost, up to a million tasks.

use std::fs;

use squall::Bytes;
use squall_report::thousands;

use crate::Outcome;
use crate::measure::{memory, scratch, squall, table, time};

pub(crate) fn run() -> Outcome {
    let rows = [10_000, 100_000, 1_000_000].into_iter().map(row).collect::<Outcome<Vec<_>>>()?;
    table(&["CyberShake, HEFT", "trace", "simulate", "with `--trace`", "`replay`", "`replay --critical-path`"], rows);
    println!("Each cell is a whole process: its time and its peak memory.\n");
    Ok(())
}

fn row(tasks: u64) -> Outcome<[String; 6]> {
    let path = scratch("trace.jsonl");
    let size = format!("--set=workflow.tasks={tasks}");
    let simulate = ["simulate", "scenarios/cybershake.yaml", &size];
    let cost = |args: &[&str]| squall(args).map(|run| format!("{}, {}", time(run.seconds), memory(run.peak_bytes)));
    let plain = cost(&simulate)?;
    let traced = cost(&[&simulate[..], &["--trace", &path]].concat())?;
    let (replayed, explained) = (cost(&["replay", &path]), cost(&["replay", &path, "--critical-path"]));
    let bytes = Bytes(fs::metadata(&path)?.len());
    fs::remove_file(&path)?;
    Ok([format!("{} tasks", thousands(tasks)), bytes.to_string(), plain, traced, replayed?, explained?])
}
