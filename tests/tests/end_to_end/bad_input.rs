//! Bad input exits 2 with the file, the place and the remedy.

mod mutation;

use squall_tests::Sandbox;

const GOOD: &str = "workflow: {tasks: [{id: a, runtime: 1s}]}\n";

/// Refuses a scenario that is good up to its second line.
#[track_caller]
fn check_keys(keys: &str, phrases: &[&str]) {
    check_file(&format!("{GOOD}{keys}"), phrases);
}

#[track_caller]
fn check_file(text: &str, phrases: &[&str]) {
    let sandbox = Sandbox::default();
    sandbox.write("s.yaml", text).write("old.csv", "kept");
    sandbox.squall(["simulate", "s.yaml", "--attempts", "old.csv", "--trace", "new.jsonl"]).refused(phrases);
    assert_eq!((sandbox.names(), sandbox.read("old.csv")), (vec!["old.csv".into(), "s.yaml".into()], "kept".into()));
}

#[test]
fn unknown_names() {
    check_keys("platfrom: aws-m5d", &["s.yaml:2:1", "did you mean `platform`"]);
    check_keys("platform: aws-m5", &["s.yaml:2:1", "did you mean `aws-m5d`"]);
    check_keys("platform:\n  vm_types:\n    a: {cores: 1, nic: {upp: 1Gbps}}", &["s.yaml:4:25", "`up`"]);
    check_keys("fleet:\n  m5d.lage: 1", &["s.yaml:3:3", "did you mean `m5d.large`"]);
    check_keys("scheduler: hefy", &["s.yaml:2:1", "did you mean `heft`"]);
    check_keys("scheduler:\n  heft: {fast: true}", &["s.yaml:3:", "`fast`"]);
    check_keys("failures: {crashes: once}", &["s.yaml:2:12", "`single`"]);
    check_file("workflow:\n  generate: montage\n  task: 50", &["s.yaml:3:3", "did you mean `tasks`"]);
    check_file("workflow: {tasks: [{id: a, runtime: {m5d.24xlage: 1s}}]}", &["did you mean `m5d.24xlarge`"]);
}

#[test]
fn bad_quantities() {
    for rate in ["100", "0Gbps", "NaNGbps", ".nan", ".inf", "-1GB/s", "1GB", "[1]"] {
        check_keys(&format!("platform:\n  base: aws-m5d\n  switch: {rate}"), &["s.yaml:4:"]);
    }
    for keys in ["cores: 0", "cores: 1.5", "cores: 1, speed: 0", "cores: 1, speed: .nan", "cores: 1, price: 3"] {
        check_keys(&format!("platform:\n  vm_types:\n    a: {{{keys}}}"), &["s.yaml:4:"]);
    }
    check_keys("deadline: 2", &["s.yaml:2:1", "`2x`"]);
    check_keys("failures: {noise: 0.1}", &["s.yaml:2:12", "`{uniform: 0.2}`"]);
    check_keys("scheduler: [heft, peft]", &["s.yaml:2:1", "`sweep`"]);
    check_keys("deadline: 0x", &["s.yaml:2:1"]);
    check_keys("failures:\n  noise: {uniform: 3}", &["s.yaml:3:3"]);
    check_keys("failures:\n  crashes:\n    - {host: 0, at: 5}", &["s.yaml:4:17", "no unit"]);
}

#[test]
fn impossible_fleets() {
    check_keys("fleet: {m5d.large: 0}", &["s.yaml:2:1", "no VMs"]);
    check_keys("fleet: {m5d.large: 100001}", &["s.yaml:2:9", "100000"]);
    check_keys("fleet: {m5d.large: 60000, m5d.xlarge: 60000}", &["120000 VMs"]);
    check_keys("fleet: {cores: 7}", &["6 or 8"]);
    check_keys("platform: aws-m4\nfleet: {m4.large: 1, spot: true}", &["s.yaml:3:22", "spot_price"]);
    check_keys("platform: {base: aws-m5d, hosts: 2}\nfleet: {m5d.large: 3}", &["platform.hosts"]);
    check_keys("platform: classic\nscheduler: greedy", &["s.yaml:3:1", "staging: push"]);
}

#[test]
fn bad_workflows() {
    let tasks = |tasks: &str| format!("workflow:\n  tasks:\n    - {{id: a, runtime: 1s}}\n    - {tasks}");
    check_file(&tasks("{id: b, runtime: 1s, after: [z]}"), &["s.yaml:4:", "`z`"]);
    check_file(&tasks("{id: b, runtime: 1s, after: [b]}"), &["s.yaml:4:", "cycle"]);
    check_file(&tasks("{id: b, runtime: 1s, cores: 97}"), &["s.yaml", "`b` needs 97 cores", "96"]);
    check_file(&tasks("{id: b, runtime: 1s, memory: 1TB}"), &["s.yaml", "`b` needs 1 TB"]);
    check_file(&tasks("{id: b}"), &["s.yaml", "workflow.default_runtime"]);
    check_file("workflow: missing.json", &["s.yaml:1:1", "missing.json"]);
    check_file(r#"{"workflow": {"generate": "bag", "tasks": 3, "tasks": 4}}"#, &["s.yaml:1:", "duplicate"]);
    check_file("seed: 1", &["s.yaml", "`workflow` is missing"]);
    check_file("workflow: {generate: montage, tasks: [", &["s.yaml:1:"]);
    check_file("", &["s.yaml"]);
}

#[test]
fn a_plan_that_deadlocks() {
    let sandbox = Sandbox::default();
    sandbox.write("w.yaml", "tasks: [{id: a, runtime: 1}, {id: b, runtime: 1, after: [a]}]");
    sandbox.write("plan.json", r#"[{"vm": 0, "core": 0, "tasks": ["b", "a"]}]"#);
    sandbox.squall(["simulate", "w.yaml", "--set", "scheduler.plan=plan.json"]).refused(&["plan.json", "`a`", "`b`"]);
}

#[test]
fn the_setting_or_the_file_at_fault_is_named() {
    let sandbox = Sandbox::default();
    sandbox.write("s.yaml", GOOD).write("p.yaml", "base: aws-m5d\nlatency: 5").write("loop.yaml", "base: loop.yaml");
    let check = |setting, phrases: &[_]| {
        sandbox.squall(["simulate", "s.yaml", "--set", setting, "--set", "seed=3"]).refused(phrases);
    };
    for setting in ["fleet.big=1", "fleet.m5d.large=many", "failures.atacks.rate=1/h", "seed", "a..b=1", "fleet={"] {
        check(setting, &[format!("--set {setting}").leak() as &str]);
    }
    check("platform=p.yaml", &["p.yaml:2:1", "no unit"]);
    check("platform=loop.yaml", &["loop.yaml:1:1", "its own base"]);
}

#[test]
fn a_trace_is_not_taken_for_broken_json() {
    let sandbox = Sandbox::default();
    sandbox.write("s.yaml", GOOD).simulate(&["s.yaml"]);
    sandbox.squall(["inspect", "trace.jsonl"]).refused(&["trace of a run", "squall replay"]);
}
