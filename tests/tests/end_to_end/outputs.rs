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
fn a_dash_is_not_taken_for_a_file() {
    sandbox().squall(["generate", "bag", "--out", "-"]).refused(&["/dev/stdout"]);
}

#[cfg(unix)]
#[test]
fn a_closed_pipe_is_reported_only_where_it_cuts_the_work_short() {
    let sandbox = sandbox();
    let unread = |args: &[&str]| {
        let (_, writer) = std::io::pipe().unwrap();
        let output = sandbox.command(args).stdout(writer).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        String::from_utf8(output.stderr).unwrap()
    };
    for args in [["generate", "bag"], ["campaign", "s.yaml"], ["simulate", "s.yaml"], ["inspect", "--help"]] {
        assert_eq!(unread(&args), "");
    }
    assert!(unread(&["simulate", "s.yaml", "--trace", "/dev/stdout"]).contains("cannot write `/dev/stdout`"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_reported() {
    let sandbox = sandbox();
    let large = "--set=workflow={generate: bag, tasks: 2000}";
    for option in ["--trace", "--log"] {
        let run = sandbox.squall(["simulate", "s.yaml", large, option, "/dev/full"]);
        assert!(run.status == Some(1) && run.stderr.contains("free some space"), "{run:?}");
    }
}

#[cfg(unix)]
#[test]
fn a_limit_on_the_size_of_files_is_a_full_disk() {
    let sandbox = sandbox();
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", "ulimit -f 1; exec \"$0\" simulate s.yaml --attempts a.csv --trace t.jsonl"]);
    let output = shell.arg(sandbox.command([""]).get_program()).current_dir(sandbox.path("")).output().unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains("free some space"));
    assert_eq!((output.status.code(), sandbox.names()), (Some(1), vec!["s.yaml".into(), "w.yaml".into()]));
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
