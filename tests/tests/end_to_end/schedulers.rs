//! The list schedulers against independent implementations, and FTS against its paper.

use serde_json::{Map, Value, json};
use squall::Outcome;
use squall_tests::{Sandbox, assert_close, files_in, prepare, read_json, shared, simulate, simulate_trial};

/// A reference case as a scenario. Links move a byte a second, so a file's size is its transfer time.
fn classic(case: &Value, scheduler: Value) -> Value {
    let (tasks, edges) = (case["tasks"].as_array().unwrap(), case["edges"].as_array().unwrap());
    let by_processor = |values: Vec<Value>| (0..).map(|number| format!("p{number}")).zip(values).collect::<Map<_, _>>();
    let each = |value| by_processor(vec![value; tasks[0]["cost"].as_array().unwrap().len()]);
    let task = |task: &Value| {
        let files = |end: &'static str| {
            let own = edges.iter().enumerate().filter(move |(_, edge)| edge[end] == task["id"]);
            own.map(|(number, edge)| (format!("f{number}"), json!(edge["comm"].as_f64().unwrap() as u64)))
        };
        let (inputs, outputs): (Vec<_>, Map<_, _>) =
            (files("to").map(|file| file.0).collect(), files("from").collect());
        let runtime = by_processor(task["cost"].as_array().unwrap().clone());
        json!({"id": task["id"], "runtime": runtime, "inputs": inputs, "outputs": outputs})
    };
    json!({
        "workflow": {"tasks": tasks.iter().map(task).collect::<Vec<_>>()},
        "platform": {"sharing": "none", "staging": "push", "vm_types": each(json!({"cores": 1, "nic": "1B/s"}))},
        "fleet": each(json!(1)),
        "scheduler": scheduler,
    })
}

fn makespan(case: &Value, scheduler: Value) -> f64 {
    let prepared = prepare(classic(case, scheduler));
    let simulated = simulate_trial(&prepared, 0).result.makespan.seconds();
    assert_close(simulated, prepared.plan().unwrap().makespan.unwrap().seconds(), 1e-9);
    simulated
}

#[test]
fn makespans_equal_those_of_independent_implementations() {
    let Some(folder) = shared("reference/classic") else { return };
    for case in files_in(&folder, ".json").iter().map(read_json) {
        for (label, wanted) in case["expected"].as_object().unwrap() {
            if !case["tie_dependent"].as_array().unwrap().contains(&json!(label)) {
                let got = makespan(&case, json!(label.replace("nMin", "n-Min").replace("xMin", "x-Min")));
                assert!((got / wanted.as_f64().unwrap() - 1.0).abs() < 1e-9, "{} {label}: {got}", case["name"]);
            }
        }
    }
}

#[test]
fn the_examples_of_the_heft_and_peft_articles() {
    let Some(folder) = shared("reference/classic") else { return };
    let [heft, peft] = ["heft_paper.json", "peft_paper.json"].map(|name| read_json(folder.join(name)));
    assert_eq!(["heft", "cpop", "hcpt"].map(|name| makespan(&heft, json!(name))), [80.0, 86.0, 91.0]);
    assert_eq!(["peft", "heft", "hcpt"].map(|name| makespan(&peft, json!(name))), [122.0, 133.0, 142.0]);
    assert_eq!([heft, peft].map(|case| makespan(&case, json!({"hcpt": {"append": true}}))), [76.0, 166.0]);
}

#[test]
fn the_costs_of_fts_are_in_the_proportions_of_its_paper() {
    let mean_cost = |scheduler: Value| {
        let costs = (0..10).map(|seed| {
            let result = simulate(json!({
                "workflow": {"generate": "montage", "tasks": 25, "work": "1h..64h", "input_size": "10GB..100GB"},
                "platform": "aws-m4", "scheduler": scheduler, "deadline": "2.5x", "seed": seed,
                "failures": {"attacks": "0/h"},
            }))
            .result;
            assert_eq!(result.outcome, Outcome::Completed);
            result.cost.amount()
        });
        costs.sum::<f64>() / 10.0
    };
    // With no attacks to outlast, the variants rent 1, 2, 1 and 2 copies. Verifying is a tenth of reading.
    let single = mean_cost(json!("fts-no-fault"));
    assert_close(single, 64.0, 0.15);
    for (name, copies) in [("fts-internal", 2.0), ("fts-external", 1.0), ("fts", 2.0)] {
        assert_close(mean_cost(json!(name)), copies * single, 0.05);
    }
}

#[test]
fn a_saved_plan_with_duplicates_runs_as_its_scheduler_did() {
    let sandbox = Sandbox::default();
    sandbox
        .write("s.yaml", "workflow: {generate: epigenomics, tasks: 20, spread: 0.5, ccr: 5}\nplatform: {classic: 4}");
    let planned = sandbox.simulate(&["s.yaml", "--set", "scheduler=ls-c-d", "--save-plan", "plan.json"]);
    assert!(sandbox.read("plan.json").contains("duplicate"));
    let followed = sandbox.simulate(&["s.yaml", "--set", "scheduler={plan: plan.json}"]);
    assert_eq!((&planned["makespan_s"], &planned["attempts"]), (&followed["makespan_s"], &followed["attempts"]));
}
