//! A campaign of a minute on Ray, beside the same on local threads. `SQUALL_BENCH_SECONDS` sets another length.

use std::env;
use std::process::Command;

use serde_json::json;
use squall_report::thousands;

use crate::Outcome;
use crate::measure::{ratio, root, table, time};
use crate::python::{answer, install, number};

pub(crate) fn run() -> Outcome {
    let keys = json!({
        "workflow": {"generate": "montage", "tasks": 300},
        "failures": {"crashes": "single"},
        "sweep": {"scheduler": ["heft", "peft"], "fleet.m5d.2xlarge": [2, 4, 8, 16]},
    });
    let mut isolated = Command::new(root("python/tests/isolated"));
    isolated.arg(install()?);
    let seconds = env::var("SQUALL_BENCH_SECONDS").unwrap_or("60".into());
    let found = answer(isolated, ["ray", &keys.to_string(), &seconds])?;
    let (local, ray) = (number(&found, "local")?, number(&found, "ray")?);
    let name = format!("{} runs on {} cores", thousands(number(&found, "runs")? as u64), found["cores"]);
    let row = [name, time(local), time(ray), ratio(ray / local), time(number(&found, "start")?)];
    table(&["campaign", "on threads", "on Ray", "ratio", "Ray's start-up"], [row]);
    println!("The target is at most 1.2x, start-up aside.\n");
    Ok(())
}
