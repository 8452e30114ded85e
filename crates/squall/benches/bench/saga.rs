//! HEFT and PEFT beside those of SAGA, on the same instances.
//!
//! SAGA is installed into `target/saga-venv` on the first run, by the interpreter that `PYTHON` names, or `python3`.
//! Its releases for Python before 3.12 have no PEFT.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use serde_json::{Map, Value, json};
use squall::{Document, Resolver, Workflow};
use squall_report::significant;

use crate::Outcome;
use crate::measure::{best_of, ratio, root, table, time};

const REQUIREMENT: &str = "anrg-saga>=2.0.2,<2.2";
const LINK_BYTES_PER_SECOND: f64 = 1e7;

pub(crate) fn run() -> Outcome {
    let Some(python) = install() else {
        println!("Skipped: `{REQUIREMENT}` could not be installed with Python's venv and pip.\n");
        return Ok(());
    };
    let (mut rows, mut version) = (Vec::new(), Value::Null);
    for processors in [16, 64] {
        // SAGA has no cost matrix, so the processors differ only in speed.
        let speeds: Vec<f64> = (0..processors).map(|number| 1.0 + f64::from(number) / f64::from(processors)).collect();
        for scheduler in ["heft", "peft"] {
            let scenario = Resolver::default().resolve(&Document::from_value(keys(scheduler, &speeds), ".")?)?;
            let ours = best_of(20, || Ok(scenario.clone().prepare()?))?;
            let workflow = scenario.workload.dag().ok_or("the scenario has a DAG")?;
            let theirs = ask(&python, &instance(scheduler, workflow, &speeds))?;
            version = theirs["version"].clone();
            let name = format!("`{scheduler}` on {processors} processors");
            let (Some(seconds), Some(makespan)) = (theirs["seconds"].as_f64(), theirs["makespan"].as_f64()) else {
                println!(
                    "Skipped {name}: this SAGA lacks it. Remove `target/saga-venv`, and set `PYTHON` to 3.12 or later.\n"
                );
                continue;
            };
            let own = scenario.prepare()?.run(0)?.makespan.seconds();
            rows.push([name, time(seconds), time(ours), ratio(seconds / ours), significant(own / makespan, 4)]);
        }
    }
    let saga = format!("SAGA {}", version.as_str().unwrap_or_default());
    table(&["Epigenomics, 1,000 tasks", &saga, "Squall", "ratio", "makespan, Squall's over SAGA's"], rows);
    Ok(())
}

/// The interpreter that has SAGA.
fn install() -> Option<PathBuf> {
    let venv = root("target/saga-venv");
    let (python, installed) = (venv.join("bin/python"), venv.join("installed"));
    if !installed.exists() {
        let succeeds = |command: &mut Command| command.status().is_ok_and(|status| status.success()).then_some(());
        succeeds(Command::new(env::var_os("PYTHON").unwrap_or("python3".into())).args(["-m", "venv"]).arg(&venv))?;
        succeeds(Command::new(&python).args(["-m", "pip", "install", "--quiet", REQUIREMENT]))?;
        fs::write(installed, "").ok()?;
    }
    Some(python)
}

fn keys(scheduler: &str, speeds: &[f64]) -> Value {
    let each = |value: &dyn Fn(f64) -> Value| -> Map<String, Value> {
        speeds.iter().enumerate().map(|(number, &speed)| (format!("p{number}"), value(speed))).collect()
    };
    let vm_types = each(&|speed| json!({"cores": 1, "speed": speed, "nic": format!("{LINK_BYTES_PER_SECOND}B/s")}));
    json!({
        "workflow": {"generate": "epigenomics", "tasks": 1000},
        "platform": {"sharing": "none", "staging": "push", "vm_types": vm_types},
        "fleet": each(&|_| json!(1)),
        "scheduler": scheduler,
    })
}

/// The same problem in SAGA's terms, where an edge is one size: that of its largest file.
fn instance(scheduler: &str, workflow: &Workflow, speeds: &[f64]) -> Value {
    let tasks: Vec<_> = workflow.tasks().map(|task| json!([workflow.name(task), workflow.runtime(task)])).collect();
    let mut edges = Vec::new();
    for task in workflow.tasks() {
        for &parent in workflow.parents(task) {
            let files = workflow.inputs(task).iter().filter(|&&file| workflow.producer(file) == Some(parent));
            let size = files.map(|&file| workflow.size(file)).max().unwrap_or_default();
            edges.push(json!([workflow.name(parent), workflow.name(task), size]));
        }
    }
    json!({"scheduler": scheduler, "speeds": speeds, "link": LINK_BYTES_PER_SECOND, "tasks": tasks, "edges": edges})
}

fn ask(python: &Path, instance: &Value) -> Outcome<Value> {
    let mut command = Command::new(python);
    let mut child =
        command.args(["-c", include_str!("saga.py")]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    child.stdin.take().ok_or("Python has no input")?.write_all(instance.to_string().as_bytes())?;
    let output = child.wait_with_output()?;
    if output.status.success() { Ok(serde_json::from_slice(&output.stdout)?) } else { Err("SAGA failed".into()) }
}
