//! Plan files, good and bad.

use squall_files::{InputError, Source};
use squall_platform::{Platform, VmType};
use squall_wms::Plan;

use super::Case;
use crate::{Strategy, read_plan};

fn case() -> Case {
    let workflow =
        "tasks: [{id: first, runtime: 1}, {id: wide, runtime: 2, cores: 2}, {id: 3, runtime: 4, after: [first]}]";
    Case::new(workflow, Platform::new([VmType::new("two", 2), VmType::new("one", 1)]))
}

fn read(text: &str) -> Result<Plan, InputError> {
    read_plan(&Source::from_text("plan", text), case().problem())
}

#[track_caller]
fn refused(text: &str, line: usize, phrase: &str) {
    let error = read(text).unwrap_err();
    assert!(error.message().contains(phrase) && error.message().contains("\nhelp: "), "{error}");
    assert_eq!(error.line(), Some(line), "{error}");
}

#[test]
fn the_short_form_lists_a_wide_task_on_each_of_its_cores() {
    let yaml = "- {vm: 0, core: 0, tasks: [wide, 3]}\n- {vm: 0, core: 1, tasks: [first, wide]}";
    let json = r#"[{"vm": 0, "core": 0, "tasks": ["wide", "3"]}, {"vm": 0, "core": 1, "tasks": ["first", "wide"]}]"#;
    let (case, plan) = (case(), read(yaml).unwrap());
    assert_eq!(plan, read(json).unwrap());
    assert_eq!((case.layout(&plan), &plan.attempts[1].cores[..]), ("first@0 wide@0 3@0".into(), &[0, 1][..]));
    assert_eq!(case.run(&Strategy::Plan(plan)).makespan.seconds(), 1.0 + 2.0 + 4.0);
}

#[test]
fn faults_in_the_short_form_are_placed() {
    let good = "- {vm: 0, core: 0, tasks: [wide]}\n- {vm: 0, core: 1, tasks: [wide]}\n";
    let with = |line: &str| format!("{good}- {line}");
    refused(&with("{vm: 1, core: 0, tasks: [frist, 3]}"), 3, "did you mean `first`?");
    refused(&with("{vm: 2, core: 0, tasks: [first, 3]}"), 3, "there is no VM 2");
    refused(&with("{vm: 1, core: 1, tasks: [first, 3]}"), 3, "VM 1 has no core 1");
    refused(&with("{vm: 0, core: 1, tasks: [first, 3]}"), 3, "listed twice");
    refused(&with("{vm: 1, core: 0, tasks: [first, 3, first]}"), 3, "`first` is planned twice");
    refused(&with("{vm: 1, cores: 0, tasks: [first, 3]}"), 3, "did you mean `core`?");
    let cycle = "`first` comes after `3` on VM 1, which needs its parent `first`";
    refused(&with("{vm: 1, core: 0, tasks: [3, first]}"), 3, cycle);
    refused("- {vm: 0, core: 0, tasks: [first, 3, wide]}", 1, "needs 2 different ones");
    refused("- {vm: 1, core: 0, tasks: [first, 3, wide]}", 1, "needs 2 cores");
    assert!(read(good).unwrap_err().message().contains("leaves out task `first` and 1 more"));
}

#[test]
fn faults_in_the_long_form_are_placed() {
    let with = |last: &str| {
        format!(
            "version: 1\nleases: [{{vm_type: one}}]\nattempts:\n- {{task: wide, vm: 0}}\n- {{task: 3, vm: 2, cores: [0]}}\n- {last}"
        )
    };
    assert_eq!(case().run(&Strategy::Plan(read(&with("{task: first, vm: 1}")).unwrap())).makespan.seconds(), 5.0);
    refused(&with("{task: first, vm: 3}"), 6, "there is no VM 3");
    refused(&with("{task: first, vm: 1, awaits: [2]}"), 6, "only earlier attempts");
    refused(&with("{task: first, vm: 1, awaits: [1]}"), 6, "deadlocks");
    refused(&with("{task: first, vm: 2, cores: [0]}"), 6, "deadlocks");
    refused(&with("{task: first, vm: 1, role: copy}"), 6, "`duplicate`");
    refused(&with("{task: wide, vm: 0, role: duplicate}"), 3, "leaves out task `first`");
    refused(&with("{task: first, vm: 1}").replace("vm_type: one", "vm_type: ome"), 2, "did you mean `one`?");
    refused(&with("{task: first, vm: 1}").replace("vm_type: one", "vm_type: one, spot: true"), 2, "no spot price");
    refused("{\"steps\": [],\n\"version\": 2}", 2, "use a newer Squall");
    refused("{\"version\": 1,\n\"attempts\": [{\"task\"", 2, "ends too early");
    // A duplicate elsewhere frees the child, so this order is no deadlock.
    read(&with("{task: first, vm: 2, cores: [0]}\n- {task: first, vm: 1, role: duplicate}")).unwrap();
}
