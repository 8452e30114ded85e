//! How HEFT's planning time grows on 384 cores, and what a million tasks cost in all.

use serde_json::{Value, json};
use squall::{Document, Resolver};
use squall_report::thousands;

use crate::Outcome;
use crate::measure::{best_of, memory, ratio, squall, table, time};

/// Two ways to rent 384 cores.
const FLEETS: [(&str, u32); 2] = [("m5d.24xlarge", 4), ("m5d.2xlarge", 48)];

pub(crate) fn run() -> Outcome {
    let mut rows = Vec::new();
    for workflow in ["cybershake", "epigenomics", "montage"] {
        for fleet in FLEETS {
            let plan = |tasks, runs| planning_time(workflow, tasks, fleet, runs);
            let [small, medium, large] = [plan(1_000, 21)?, plan(10_000, 7)?, plan(100_000, 3)?];
            let name = format!("{workflow} on {} × {}", fleet.1, fleet.0);
            rows.push([name, time(small), time(medium), time(large), ratio(medium / small), ratio(large / medium)]);
        }
    }
    table(&["HEFT plans", "1,000 tasks", "10,000", "100,000", "growth to 10,000", "to 100,000"], rows);
    let rows = [100_000, 1_000_000].into_iter().map(whole_process).collect::<Outcome<Vec<_>>>()?;
    table(&["CyberShake on 384 cores", "generate", "plan", "simulate", "whole process", "peak memory"], rows);
    Ok(())
}

/// The median over seeds. Planning one small workflow again and again would let the processor learn its branches.
fn planning_time(workflow: &str, tasks: u32, (vm_type, count): (&str, u32), seeds: usize) -> Outcome<f64> {
    let time = |seed| {
        let keys = json!({"workflow": {"generate": workflow, "tasks": tasks}, "fleet": {vm_type: count}, "seed": seed});
        let scenario = Resolver::default().resolve(&Document::from_value(keys, ".")?)?;
        best_of(1, || Ok(scenario.clone().prepare()?))
    };
    let mut times = (0..seeds).map(time).collect::<Outcome<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[seeds / 2])
}

fn whole_process(tasks: u64) -> Outcome<[String; 6]> {
    let workflow = format!("--set=workflow={{generate: cybershake, tasks: {tasks}}}");
    let run =
        squall(["simulate", "scenarios/montage.yaml", &workflow, "--set=fleet.cores=384", "--json", "--timings"])?;
    let result: Value = serde_json::from_str(&run.stdout)?;
    let [load, plan, simulate] =
        ["load_s", "plan_s", "simulate_s"].map(|step| time(result["timings"][step].as_f64().unwrap_or(f64::NAN)));
    Ok([format!("{} tasks", thousands(tasks)), load, plan, simulate, time(run.seconds), memory(run.peak_bytes)])
}
