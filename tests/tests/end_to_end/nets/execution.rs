//! `squall execute`

use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use serde_json::json;
use squall::trace::{AttemptOutcome, RunLog, TraceReader};
use squall_tests::{Sandbox, root};

use super::{checked_trace, execute, failed};

fn with_script(script: &str) -> Sandbox {
    let sandbox = Sandbox::default();
    sandbox.write("dag.json", json!({"tasks": [{"id": "job", "command": ["sh", "-c", script]}]}).to_string());
    sandbox
}

fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let pause_and_try = |_| {
        thread::sleep(Duration::from_millis(10));
        attempt()
    };
    (0..3000).find_map(pause_and_try).expect("it happens within 30 s")
}

#[test]
fn the_integral_is_close_to_2_and_depends_only_on_the_seed() {
    let (sandbox, scenario) = (Sandbox::default(), root("scenarios/integral.yaml"));
    let estimate = |setting: &str, workers: &str| {
        let run = execute(&sandbox, &[scenario.to_str().unwrap(), "--set", setting, "--workers", workers]).json();
        assert_eq!(checked_trace(&sandbox).tasks.task_count(), 1 + 3 * 8);
        run["result"].as_f64().unwrap()
    };
    let [first, again, other] = [estimate("seed=1", "1"), estimate("seed=1", "3"), estimate("seed=2", "2")];
    assert!(first == again && first != other);
    // The standard error is π √(p (1 - p) / 10^6) = 0.0015, with p = 2/π.
    assert!((first - 2.0).abs() < 0.01 && (other - 2.0).abs() < 0.01, "{first} {other}");
}

#[test]
fn a_dag_runs_in_order_in_its_own_folder_with_no_shell() {
    let sandbox = Sandbox::default();
    sandbox.write(
        "flow/dag.yaml",
        "tasks:
  - {id: copy, command: [cp, '$HOME; a', b], after: [make], cores: 2}
  - {id: make, command: [touch, '$HOME; a']}
  - {id: chat, command: [echo, this is no JSON]}",
    );
    assert_eq!(execute(&sandbox, &["flow/dag.yaml"]).json()["outcome"], "completed");
    assert!(sandbox.path("flow/b").exists() && checked_trace(&sandbox).finish.is_some());
    execute(&sandbox, &["flow/dag.yaml", "--workers=1"]).refused(&["`copy` needs 2 cores"]);
}

#[test]
fn arguments_that_look_like_numbers_keep_their_spelling() {
    let sandbox = Sandbox::default();
    sandbox.write(
        "net.yaml",
        "places: {start: 1, inner: 0}
transitions:
  call: {in: inner, subnet: s}
  first: {in: start, out: inner, command: [touch, 3.10, 0755]}
subnets: {s: {places: {start: 0, end: 0}, transitions: {t: {in: start, out: end, command: [touch, 1e3, True]}}}}",
    );
    execute(&sandbox, &["net.yaml"]).success();
    assert_eq!(sandbox.names()[..4], ["0755", "1e3", "3.10", "True"]);
}

#[test]
fn nothing_runs_unless_every_task_has_a_command() {
    let sandbox = Sandbox::default();
    sandbox.write("dag.yaml", "tasks: [{id: a, command: [touch, ran]}, {id: b, runtime: 1, after: [a]}]");
    execute(&sandbox, &["dag.yaml"]).refused(&["`b` has no command"]);
    assert_eq!(sandbox.names(), ["dag.yaml"]);
}

#[test]
fn a_failed_command_is_retried_and_its_last_words_are_shown() {
    let sandbox =
        with_script("echo try >> tries; printf 'first\\nnot \\033[1myet\\n' >&2; test $(wc -l < tries) -ge 4");
    let gave_up = execute(&sandbox, &["dag.json", "--retries=1"]);
    assert_eq!(failed(&gave_up)["attempts"]["failed"], 2);
    assert!(
        gave_up.stderr.ends_with("status 1; its standard error ends:\n  first\n  not \\u{1b}[1myet\n"),
        "{}",
        gave_up.stderr
    );
    assert_eq!(
        execute(&sandbox, &["dag.json"]).json()["attempts"],
        json!({"completed": 1, "failed": 1, "cancelled": 0})
    );
}

#[test]
fn a_result_must_be_json() {
    let sandbox = Sandbox::default();
    sandbox.write(
        "net.yaml",
        "places: {a: 1, end: 0}\ntransitions: {t: {in: a, command: [echo, oops], out: {end: result}}}",
    );
    assert!(failed(&execute(&sandbox, &["net.yaml"]))["failure"].as_str().unwrap().contains(r#"printed "oops\n""#));
}

#[test]
fn a_timeout_stops_an_attempt() {
    let sandbox = with_script("sleep 600");
    failed(&execute(&sandbox, &["dag.json", "--timeout=20ms", "--retries=1"]));
    let outcomes: Vec<_> = checked_trace(&sandbox).attempts.iter().map(|attempt| attempt.outcome()).collect();
    assert_eq!(outcomes, [Some(AttemptOutcome::TimedOut); 2]);
}

#[test]
#[cfg(target_os = "linux")]
fn any_signal_ends_the_descendants_and_ctrl_c_leaves_a_trace() {
    for signal in ["INT", "TERM", "KILL"] {
        let sandbox = with_script("sleep 600 & echo $! > id; wait");
        let mut command = sandbox.command(["execute", "dag.json", "--trace", "trace.jsonl"]);
        let mut squall = command.stderr(Stdio::null()).spawn().unwrap();
        let sleeper = eventually(|| fs::read_to_string(sandbox.path("id")).ok().filter(|id| id.ends_with('\n')));
        Command::new("sh").args(["-c", &format!("kill -s {signal} {}", squall.id())]).status().unwrap();
        let status = squall.wait().unwrap();
        // An orphan may stay a zombie where nothing reaps it.
        let state = || fs::read_to_string(format!("/proc/{}/stat", sleeper.trim()));
        eventually(|| (!state().is_ok_and(|state| !state.contains(") Z "))).then_some(()));
        if signal != "KILL" {
            let log = RunLog::read(&mut TraceReader::open(sandbox.path("trace.jsonl")).unwrap()).unwrap();
            assert_eq!((status.code(), log.attempts.len(), log.finish), (Some(130), 1, None));
        }
    }
}
