//! Outputs appear whole or not at all, and never replace an input.

use squall_tests::Sandbox;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::default();
    sandbox.write("s.yaml", "workflow: w.yaml").write("w.yaml", "tasks: [{id: '=cmd(), x', runtime: 1.5}]");
    sandbox
}

#[test]
fn attempts_are_exact_and_names_stay_text() {
    let sandbox = sandbox();
    sandbox.simulate(&["s.yaml", "--attempts", "a.csv"]);
    let table = sandbox.read("a.csv");
    let rows: Vec<_> = table.lines().collect();
    assert!(rows[0].starts_with("task,vm,start_s,read_end_s,compute_end_s,finish_s,outcome"));
    assert_eq!(rows[1..], ["\"'=cmd(), x\",0,0.0,0.0,1.5,1.5,completed,0,0.0,1.5"]);
}

#[test]
fn an_output_never_replaces_an_input_or_another_output() {
    let sandbox = sandbox();
    for input in ["s.yaml", "./w.yaml"] {
        let before = sandbox.read(input);
        sandbox.squall(["simulate", "s.yaml", "--trace", input]).refused(&["overwrite an input"]);
        assert_eq!(sandbox.read(input), before);
    }
    sandbox.squall(["simulate", "s.yaml", "--trace", "x", "--attempts", "./x"]).refused(&["two outputs"]);
    sandbox.squall(["init", "s.yaml"]).refused(&["--force"]);
}

#[test]
fn an_output_that_cannot_be_written_leaves_no_other() {
    let sandbox = sandbox();
    let run = sandbox.squall(["simulate", "s.yaml", "--attempts", "a.csv", "--trace", "no/such/folder"]);
    assert!(run.status == Some(1) && run.stderr.contains("no/such/folder"), "{run:?}");
    assert_eq!(sandbox.names(), ["s.yaml", "w.yaml"]);
}

#[test]
fn a_closed_pipe_is_reported() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Sandbox::default().command(["generate", "bag", "--tasks", "20000"]).stdout(writer).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stderr).unwrap().contains("cannot write `standard output`"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_reported() {
    let sandbox = sandbox();
    let run = sandbox.squall(["simulate", "s.yaml", "--attempts", "a.csv", "--trace", "/dev/full"]);
    assert!(run.status == Some(1) && run.stderr.contains("free some space"), "{run:?}");
    assert_eq!(sandbox.names(), ["s.yaml", "w.yaml"]);
}

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_leaves_old_outputs_and_no_temporary_file() {
    use std::io::Read;
    use std::process::{Command, Stdio};

    let sandbox = Sandbox::default();
    sandbox.write("s.yaml", "workflow: {generate: chain, tasks: 5000}").write("a.csv", "kept");
    let mut command = sandbox.command(["simulate", "s.yaml", "--attempts", "a.csv", "--trace", "/dev/stdout"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    // The trace fills the pipe, which holds the run in its middle.
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    assert!(Command::new("sh").arg("-c").arg(format!("kill -INT {}", child.id())).status().unwrap().success());
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!((sandbox.names(), sandbox.read("a.csv")), (vec!["a.csv".into(), "s.yaml".into()], "kept".into()));
}

#[test]
fn a_report_may_not_replace_the_results_beside_it() {
    let sandbox = Sandbox::default();
    sandbox.write("s.yaml", "workflow: {generate: bag, tasks: 2}");
    let campaign = |report| sandbox.squall(["campaign", "s.yaml", "--out", "out", "--report", report]);
    campaign("out/summary.json").refused(&["kept for the results"]);
    campaign("out/report.html").success();
    campaign("./out/state/shard-1-of-1.blocks").refused(&["kept for the results"]);
}
