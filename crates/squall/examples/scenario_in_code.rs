//! Builds a scenario in code, and estimates how often fleets of several sizes meet its deadline when hosts crash.
//!
//! Run it with `cargo run --release --example scenario_in_code`.

use squall::{Document, Dollars, Outcome, Resolver, ScenarioError, json};

const TRIALS: u64 = 200;

fn main() -> Result<(), ScenarioError> {
    let keys = json!({
        "workflow": {"generate": "montage", "tasks": 200},
        "platform": "aws-m5d",
        "scheduler": "heft",
        "deadline": "8min",
        "failures": {"crashes": {"mtbf": "2h"}},
    });
    let mut document = Document::from_value(keys, ".")?;
    // One resolver generates the workflow once, for all the fleets.
    let resolver = Resolver::default();
    for vms in [1, 2, 4, 8] {
        document.set("fleet.m5d.2xlarge", vms)?;
        let prepared = resolver.resolve(&document)?.prepare()?;
        let runs = (0..TRIALS).map(|trial| prepared.run(trial)).collect::<Result<Vec<_>, _>>()?;
        let on_time = runs.iter().filter(|run| run.outcome == Outcome::Completed).count();
        let mean_cost = runs.iter().map(|run| run.cost).sum::<Dollars>() / TRIALS as f64;
        println!("{vms} × m5d.2xlarge: {on_time} of {TRIALS} runs on time, at {mean_cost} each");
    }
    Ok(())
}
