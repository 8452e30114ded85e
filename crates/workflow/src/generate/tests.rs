use std::collections::HashSet;

use serde_json::{Value, from_value, json};
use squall_kernel::{Bytes, Duration};

use super::*;
use crate::{Stats, stats};

fn build(spec: Value) -> Workflow {
    generate(&from_value(spec).unwrap(), Streams::default()).unwrap()
}

fn counts(stats: &Stats) -> Vec<usize> {
    stats.categories.iter().map(|category| category.tasks).collect()
}

fn entry_tasks(workflow: &Workflow) -> usize {
    workflow.tasks().filter(|&task| workflow.parents(task).is_empty()).count()
}

fn assert_well_formed(workflow: &Workflow) {
    let task_names: HashSet<_> = workflow.tasks().map(|task| workflow.name(task)).collect();
    let file_names: HashSet<_> = workflow.files().map(|file| workflow.file_name(file)).collect();
    assert_eq!((task_names.len(), file_names.len()), (workflow.task_count(), workflow.file_count()));
    for file in workflow.files() {
        let readers = workflow.consumers(file);
        assert!(workflow.producer(file).is_some() || !readers.is_empty(), "{} is unused", workflow.file_name(file));
        assert!(readers.windows(2).all(|pair| pair[0] != pair[1]), "{} is read twice", workflow.file_name(file));
    }
    assert!(workflow.tasks().all(|task| workflow.runtime(task) > Some(Duration::ZERO)));
}

#[test]
fn every_size_from_the_minimum_is_met_exactly() {
    for kind in WorkflowKind::ALL {
        for tasks in (kind.min_tasks()..160).chain([499, 500, 751, 1000, 2003]) {
            let workflow = generate(&GenerateSpec::new(kind, tasks), Streams { seed: tasks as u64, trial: 0 }).unwrap();
            assert_eq!(workflow.task_count(), tasks, "{kind}");
            assert_well_formed(&workflow);
        }
    }
}

#[test]
fn only_the_same_streams_give_the_same_workflow() {
    for kind in WorkflowKind::ALL {
        let build = |seed, trial| generate(&GenerateSpec::new(kind, 60), Streams { seed, trial }).unwrap();
        assert_eq!(build(1, 0), build(1, 0));
        assert_ne!(build(1, 0), build(2, 0));
        assert_ne!(build(1, 0), build(1, 1));
    }
}

#[test]
fn the_applications_have_the_benchmarks_counts() {
    let of = |kind: &str, tasks: usize| counts(&stats(&build(json!({"generate": kind, "tasks": tasks}))));
    assert_eq!(of("Montage", 25), [5, 9, 1, 1, 5, 1, 1, 1, 1]);
    assert_eq!(of("montage", 1000), [166, 662, 1, 1, 166, 1, 1, 1, 1]);
    assert_eq!(of("CyberShake", 30), [2, 13, 13, 1, 1]);
    assert_eq!(of("cybershake", 1000), [4, 497, 497, 1, 1]);
    assert_eq!(of("epigenomics", 24), [1, 5, 5, 5, 5, 1, 1, 1]);
    assert_eq!(of("EPIGENOMICS", 997), [7, 245, 245, 245, 245, 8, 1, 1]);
    assert_eq!(of("Inspiral", 30), [7, 14, 2, 7]);
    assert_eq!(of("sipht", 58), [34, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2]);
}

#[test]
fn each_lane_has_one_entry_task() {
    for tasks in [8, 14, 15, 50, 51, 1000] {
        for lanes in [1, epigenomics::max_lanes(tasks)] {
            let workflow = build(json!({"generate": "epigenomics", "tasks": tasks, "lanes": lanes}));
            assert_eq!((workflow.task_count(), entry_tasks(&workflow)), (tasks, lanes));
            assert_well_formed(&workflow);
        }
    }
}

#[test]
fn the_plain_shapes_are_what_they_say() {
    let shape = |kind: &str| {
        let workflow = build(json!({"generate": kind, "tasks": 50}));
        (workflow.edge_count(), entry_tasks(&workflow), stats(&workflow).levels)
    };
    assert_eq!([shape("chain"), shape("bag"), shape("join")], [(49, 1, 50), (0, 50, 1), (49, 49, 2)]);
}

#[test]
fn layers_keep_to_their_settings() {
    let layered = |density: f64| {
        build(json!({"generate": "layered", "tasks": 1000, "width": 40, "density": density,
                     "runtime": "2s..3s", "size": "5kB"}))
    };
    // 960 tasks have a layer of 40 above them. At 0.25, the count of edges has a standard deviation of 85.
    assert_eq!((layered(0.0).edge_count(), layered(1.0).edge_count()), (960, 960 * 40));
    let workflow = layered(0.25);
    assert!(workflow.edge_count().abs_diff(9600) < 400);
    assert_eq!(stats(&workflow).levels, 25);
    assert!(workflow.tasks().all(|task| (2.0..=3.0).contains(&workflow.runtime(task).unwrap().seconds())));
    assert!(workflow.files().all(|file| workflow.size(file) == Bytes(5000)));
}

#[test]
fn a_bad_spec_is_refused_with_its_key_and_remedy() {
    let cases = [
        (json!({"generate": "montage", "tasks": 12}), "tasks", "from 13 to 5000000"),
        (json!({"generate": "bag", "tasks": u64::MAX}), "tasks", "from 1 to 5000000"),
        (json!({"generate": "montage", "tasks": 50, "width": 5}), "width", "a setting of `layered`"),
        (json!({"generate": "epigenomics", "tasks": 20, "lanes": 3}), "lanes", "from 1 to 2"),
        (json!({"generate": "layered", "tasks": 9, "width": 0}), "width", "1 or more"),
        (json!({"generate": "layered", "tasks": 9, "density": 1.5}), "density", "from 0 to 1"),
        (json!({"generate": "layered", "tasks": 1_000_000, "density": 1}), "density", "999000000 edges"),
    ];
    for (spec, key, words) in cases {
        let error = from_value::<GenerateSpec>(spec).unwrap().validate().unwrap_err();
        assert_eq!(error.key(), key);
        assert!(error.to_string().contains(words), "{error}");
    }
    let error = from_value::<GenerateSpec>(json!({"generate": "mosaic", "tasks": 50})).unwrap_err();
    assert!(error.to_string().contains("use one of `montage`, `cybershake`"));
}

#[test]
fn a_spec_reads_back_as_it_was_written() {
    for kind in WorkflowKind::ALL {
        let spec = GenerateSpec { size: "1kB..2MB".parse().ok(), ..GenerateSpec::new(kind, 20) };
        assert_eq!(from_value::<GenerateSpec>(json!(spec)).unwrap(), spec);
    }
}
