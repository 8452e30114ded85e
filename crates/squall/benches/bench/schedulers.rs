//! How each scheduler's planning time grows on 384 cores.

use serde_json::json;
use squall::{Document, Registry, Resolver};

use crate::Outcome;
use crate::measure::{best_of, ratio, table, time};

/// A fixed, small budget, so that only the cost of a step varies.
const REFINE_STEPS: u32 = 600;

pub(crate) fn run() -> Outcome {
    for workflow in ["cybershake", "epigenomics", "montage"] {
        let mut rows = Vec::new();
        for about in Registry::built_in().entries().iter().map(|entry| &entry.about) {
            if !about.traits.plans_in_advance {
                continue;
            }
            let plan = |tasks: u32, runs| {
                let mut keys = json!({"workflow": {"generate": workflow, "tasks": tasks}, "scheduler": about.name});
                if about.name == "refine" {
                    keys["scheduler"] = json!({"refine": {"steps": REFINE_STEPS}});
                }
                match about.traits.leases {
                    true => keys["deadline"] = json!("2.5x"),
                    false => keys["fleet"] = json!({"m5d.8xlarge": 12}),
                }
                let scenario = Resolver::default().resolve(&Document::from_value(keys, ".")?)?;
                best_of(runs, || Ok(scenario.clone().prepare()?))
            };
            let [small, medium, large] = [plan(1_000, 10)?, plan(10_000, 5)?, plan(100_000, 2)?];
            let name = format!("`{}`", about.name);
            rows.push([name, time(small), time(medium), time(large), ratio(medium / small), ratio(large / medium)]);
        }
        let title = format!("{workflow} on 12 × 32 cores");
        table(&[&title, "1,000 tasks", "10,000", "100,000", "growth to 10,000", "to 100,000"], rows);
    }
    Ok(())
}
