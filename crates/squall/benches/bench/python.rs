//! What Python adds to a call, and what an event costs a scheduler that is written in it.
//!
//! The package is built into `target/python-bench`, unless `SQUALL_PYTHON` names an interpreter that has it.

use std::env;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use squall::Resolver;
use squall_report::thousands;

use crate::Outcome;
use crate::measure::{best_of, ratio, root, table, time};
use crate::python_calls::{self, simulate};

pub(crate) fn run() -> Outcome {
    let python = install()?;
    let ask = |question: &str, keys: &Value, runs: usize| -> Outcome<Value> {
        answer(Command::new(&python), [question, &keys.to_string(), &runs.to_string()])
    };
    let call = |(tasks, runs): (u64, usize)| {
        let keys = montage(tasks);
        let whole = || simulate(&Resolver::default(), &keys);
        let (rust, python) = (best_of(runs, whole)?, number(&ask("call", &keys, runs)?, "seconds")?);
        Ok([format!("{} tasks", thousands(tasks)), time(rust), time(python), ratio(python / rust)])
    };
    let sizes = [(100, 1000), (1_000, 500), (10_000, 30)].into_iter();
    let headings = ["generate, plan and simulate Montage", "from Rust", "from Python", "ratio"];
    table(&headings, sizes.map(call).collect::<Outcome<Vec<_>>>()?);
    println!("The target is at most 1.1x at 1,000 tasks.\n");

    python_calls::run(&python)?;

    let keys = montage(10_000);
    let event = |(question, name, count): (&str, &str, f64)| {
        Ok([name.into(), time(number(&ask(question, &keys, 7)?, "seconds")? / count)])
    };
    let questions = [
        ("event", "an event that reads the clock and sets a timer", 1.0),
        ("campaign-event", "the same in a campaign", 1.0),
        ("decision", "a task, whose event it answers with an assignment: its share of the whole run", 10_000.0),
    ];
    table(&["a Python scheduler", "cost"], questions.into_iter().map(event).collect::<Outcome<Vec<_>>>()?);
    Ok(())
}

fn montage(tasks: u64) -> Value {
    json!({"workflow": {"generate": "montage", "tasks": tasks}, "fleet": {"m5d.24xlarge": 4}})
}

/// An interpreter that has the package, with its extras.
pub(crate) fn install() -> Outcome<PathBuf> {
    if let Some(python) = env::var_os("SQUALL_PYTHON") {
        return Ok(python.into());
    }
    let (venv, package) = (root("target/python-bench"), format!("{}[networkx,pandas,ray]", root("").display()));
    let python = venv.join("bin/python");
    output(Command::new("python3").args(["-m", "venv"]).arg(&venv))?;
    output(Command::new(&python).args(["-m", "pip", "install", "--quiet", &package]))?;
    Ok(python)
}

/// What `python.py` prints, when this interpreter runs it with these arguments.
pub(crate) fn answer(mut python: Command, args: [&str; 3]) -> Outcome<Value> {
    Ok(serde_json::from_slice(&output(python.arg(root("crates/squall/benches/bench/python.py")).args(args))?)?)
}

pub(crate) fn number(answer: &Value, key: &str) -> Outcome<f64> {
    Ok(answer[key].as_f64().ok_or_else(|| format!("Python gave no `{key}`"))?)
}

fn output(command: &mut Command) -> Outcome<Vec<u8>> {
    let output = command.stderr(Stdio::inherit()).output()?;
    if output.status.success() { Ok(output.stdout) } else { Err(format!("{:?} failed", command.get_program()).into()) }
}
