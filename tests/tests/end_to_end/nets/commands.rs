//! Nets and streams on the command line.

use serde_json::json;
use squall_tests::{Sandbox, root};

const STUCK: &str = "places: {start: 1, left: 0, right: 0, end: 0}
transitions:
  go_left: {in: start, runtime: 1, out: left}
  go_right: {in: start, runtime: 1, out: right}
  join: {in: [left, right], out: end}";

fn bundled(name: &str) -> String {
    root("scenarios").join(name).to_string_lossy().into()
}

#[test]
fn the_papers_nets_take_the_times_worked_by_hand() {
    let sandbox = Sandbox::default();
    let run = |name: &str, setting: &str| {
        let platform = "--set=platform={vm_types: {m5d.large: {cores: 2}}}";
        sandbox.simulate(&[&bundled(name), platform, "--set", setting])["makespan_s"].clone()
    };
    // 5 + 480 / subtasks + 5.
    assert_eq!([run("s1.yaml", "seed=1"), run("s1.yaml", "workflow.params.subtasks=1")], [70.0, 490.0]);
    // 5 + max(30, 60, 45) + 20. A second instance runs beside the first, and then waits 20 s for the press.
    assert_eq!([run("s2.yaml", "seed=1"), run("s2.yaml", "workflow.arrivals.count=2")], [85.0, 105.0]);
}

#[test]
fn the_log_has_each_tasks_times_and_worker() {
    let sandbox = Sandbox::default();
    sandbox.simulate(&[
        &bundled("s2.yaml"),
        "--set=platform={vm_types: {vm: {cores: 1}}}",
        "--set=fleet={vm: 2}",
        "--log=log.csv",
    ]);
    // t4 waits for t2's worker.
    let log = "task,worker,ready_s,waiting_s,execution_s,total_s,attempts,outcome
t1,engine,0.0,0.0,5.0,5.0,1,completed
t2,vm-0,5.0,0.0,30.0,30.0,1,completed
t3,vm-1,5.0,0.0,60.0,60.0,1,completed
t4,vm-0,5.0,30.0,45.0,75.0,1,completed
t5,vm-0,80.0,0.0,20.0,20.0,1,completed
";
    assert_eq!(sandbox.read("log.csv"), log);
    let text = sandbox.squall(["simulate", &bundled("arrivals.yaml"), "--log"]);
    assert!(["62 of 62 completed", "Throughput", "s1-20/t2[7]"].iter().all(|words| text.success().contains(words)));
}

#[test]
fn a_campaign_measures_response_times_and_throughput() {
    let campaign = Sandbox::default().squall(["campaign", &bundled("arrivals.yaml"), "--trials=3", "--json"]).json();
    let mean = |point: usize, key: &str| campaign["points"][point][key]["mean"].as_f64().unwrap();
    // The fleet grows from 3 VMs to 8.
    assert!(mean(0, "mean_response_s") > mean(3, "mean_response_s"));
    assert!(mean(0, "throughput_per_s") <= mean(3, "throughput_per_s"));
}

#[test]
fn a_planner_is_refused_with_the_schedulers_that_fit() {
    let sandbox = Sandbox::default();
    sandbox.squall(["simulate", &bundled("s1.yaml"), "--set=scheduler=heft"]).refused(&["whole DAG", "`greedy`"]);
    let stream = ["simulate", &bundled("montage.yaml"), "--set=workflow.arrivals.count=2", "--set=scheduler=peft"];
    sandbox.squall(stream).refused(&["whole DAG", "`greedy`"]);
}

#[test]
fn inspect_shows_deadlocks_or_says_that_it_cannot_decide() {
    let sandbox = Sandbox::default();
    let text = sandbox.write("net.yaml", STUCK).squall(["inspect", "net.yaml"]);
    assert!(text.success().contains("Dead transitions  join\n\nDeadlock 1\n  firings  go_left\n  marking  {left: 1}"));
    let found = sandbox.squall(["inspect", "net.yaml", "--json", "--max-states=2"]).json();
    assert_eq!([&found["states"], &found["deadlock_free"]], [&json!(2), &json!(null)]);
    assert!(sandbox.squall(["inspect", "net.yaml", "--dot"]).success().starts_with("digraph net {"));
    assert_eq!(
        sandbox.squall(["inspect", &bundled("s2.yaml"), "--json", "--instances=2"]).json()["deadlock_free"],
        true
    );
}

#[test]
fn a_dag_is_written_as_a_net() {
    let sandbox = Sandbox::default();
    for (file, format) in [("dag.yaml", "yaml"), ("net.yaml", "net")] {
        sandbox.squall(["generate", "montage", "-o", file, "--format", format]).success();
    }
    let [dag, net] = ["dag.yaml", "net.yaml"].map(|file| sandbox.simulate(&[file, "--set=scheduler=greedy"]));
    assert_eq!([&dag["makespan_s"], &dag["tasks"]], [&net["makespan_s"], &net["tasks"]]);
}

#[test]
fn mistakes_point_into_the_right_file() {
    let sandbox = Sandbox::default();
    sandbox.write("net.yaml", STUCK).write("loop.yaml", "places: {a: 1}\ntransitions:\n  spin: {uses: a}");
    sandbox.squall(["simulate", "loop.yaml"]).refused(&["endless loop", "`spin`", "loop.yaml:3"]);
    for (entry, words) in [
        ("{file: net.yaml, arrivals: [5]}", "is not a duration"),
        ("{file: net.yaml, arrivals: {rate: 1/h}}", "`count` is missing"),
        ("{file: net.yaml, arrivals: []}", "give each workflow an arrival"),
        ("{file: net.yaml, runtime_scale: 2}", "only for DAGs"),
        ("{generate: bag, tasks: 1, params: {a: 1}}", "only a net has"),
        ("{generate: bag, tasks: 1000, arrivals: {count: 1000000}}", "keep to"),
    ] {
        sandbox.write("scenario.yaml", format!("workflow:\n  - generate: bag\n    tasks: 1\n  - {entry}"));
        sandbox.squall(["simulate", "scenario.yaml"]).refused(&[words, "scenario.yaml:4"]);
    }
    sandbox.squall(["simulate", "net.yaml", "--set=workflow.params.size=1"]).refused(&["no parameter `size`"]);
}

#[test]
fn simulate_and_replay_run_no_command() {
    let sandbox = Sandbox::default();
    sandbox.write("net.yaml", "places: {a: 1}\ntransitions: {t: {in: a, runtime: 1, command: [touch, ran]}}");
    sandbox.simulate(&["net.yaml"]);
    sandbox.squall(["replay", "trace.jsonl"]).success();
    assert_eq!(sandbox.names(), ["net.yaml", "trace.jsonl"]);
}
