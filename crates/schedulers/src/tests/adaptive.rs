//! `adaptive` by hand, and under faults on any case.

use serde_json::{Value, json};
use squall_failure::{Crashes, Fault, FaultModel, Faults, NoFaults, Script};
use squall_kernel::{Duration, Frequency, Streams, Time};
use squall_platform::HostId;
use squall_wms::Outcome;
use squall_workflow::TaskId;

use super::Case;
use super::draw::cloud_case;
use super::fts::{one_task, platform, with_rules};
use crate::least_makespan;

/// The outcome, the makespan in seconds and the cost in cents, with no share of the slack held back.
fn run(case: &Case, faults: &mut dyn Faults) -> (Outcome, f64, f64) {
    let result = case.run_with(&case.build("adaptive", json!({"reserve": 0})).unwrap(), faults);
    (result.outcome, result.makespan.seconds().round(), (result.cost.amount() * 100.0).round())
}

fn attacks(count: u32) -> Script {
    (0..count).map(|number| (Time::ZERO, Fault::Attack { task: TaskId(0), number })).collect()
}

// The one task's rents are 8,190 s for $0.30, 2,790 s for $0.40 and 1,215 s for $3.20. FTS runs three copies.

#[test]
fn a_task_runs_alone_only_while_a_retry_would_be_in_time() {
    let spared = |ratio| run(&one_task(0.005, ratio), &mut NoFaults);
    assert_eq!(spared(1.0), (Outcome::Completed, 1215.0, 960.0));
    assert_eq!(spared(2.0), (Outcome::Completed, 1215.0, 320.0));
    // Three copies on the middle type fit from 2.3x, and one with a fast retry from (2,790 + 1,215) / 1,215 = 3.3x.
    assert_eq!(spared(3.2), (Outcome::Completed, 2790.0, 120.0));
    assert_eq!(spared(3.3), (Outcome::Completed, 2790.0, 40.0));
    assert_eq!(spared(7.8), (Outcome::Completed, 8190.0, 30.0));
}

#[test]
fn the_last_retry_that_fits_is_fast_and_replicated() {
    // One copy costs a third of FTS's bill, which pays for a spare: $0.40 + 4 × $3.20.
    let case = one_task(0.005, 3.3);
    assert_eq!(run(&case, &mut attacks(4)), (Outcome::Completed, 4005.0, 1320.0));
    assert_eq!(run(&case, &mut attacks(5)).0, Outcome::Late);
    let crash = (Time::from_seconds(2789.0), Fault::Crash { host: HostId(0), repair: None });
    assert_eq!(run(&case, &mut Script::from_iter([crash])), (Outcome::Completed, 4004.0, 1320.0));
}

#[test]
fn the_last_retry_that_is_allowed_is_replicated() {
    let mut case = one_task(0.005, 100.0);
    case.setup.rules.retries = 1;
    assert_eq!(run(&case, &mut attacks(4)).0, Outcome::Completed);
    case.setup.rules.retries = 0;
    assert_eq!(run(&case, &mut attacks(2)), (Outcome::Completed, 8190.0, 90.0));
}

#[test]
fn paid_time_is_used_again_and_no_more_is_begun() {
    // Each takes 15 minutes on the slowest type. They share one hour.
    let chain = "tasks: [{id: a, runtime: 30min}, {id: b, runtime: 30min, after: [a]}]";
    assert_eq!(run(&with_rules(Case::new(chain, platform(1.0)), 0.0, 1.0, 99.0), &mut NoFaults).2, 10.0);
    // `b` holds its VM for five hours, while that of `a` goes back after one.
    let pair = "tasks: [{id: a, runtime: 30min}, {id: b, runtime: 10h}]";
    assert_eq!(run(&with_rules(Case::new(pair, platform(1.0)), 0.0, 1.0, 99.0), &mut NoFaults).2, 60.0);
}

#[test]
fn slack_goes_to_the_task_that_it_saves_most() {
    // Billed by the second, slowing down saves `a` 3.2 × 900 − 0.4 × 2,700 = 1,800 (in $/h × s), and `b` only
    // 3.2 × 450 − 0.4 × 2,250 = 540. Either takes 1,800 s more, and the deadline has that once, with 900 s for a retry.
    let chain = "tasks: [{id: b, runtime: {p1: 2250s, p2: 450s}}, {id: a, runtime: {p1: 2700s, p2: 900s}, after: [b]}, \
                 {id: end, runtime: {p2: 450s}, after: [a]}]";
    let mut case = with_rules(Case::new(chain, platform(1.0)), 0.0, 1.0, 4500.0 / 1800.0);
    case.setup.platform.billing.period = Duration::ZERO;
    // (3.2 × 450 + 0.4 × 2,700 + 3.2 × 450) / 3,600 = $1.10.
    assert_eq!(run(&case, &mut NoFaults), (Outcome::Completed, 3600.0, 110.0));
}

#[test]
fn any_case_runs_to_its_end_under_any_faults() {
    for seed in 0..150 {
        let mut case = cloud_case(seed);
        let (setup, seconds) = (&mut case.setup, Duration::from_seconds);
        let least = least_makespan(&case.workflow, &setup.platform, &setup.rules).unwrap();
        setup.fleet.clear();
        setup.platform.vms_per_host = 1 + seed as u32 % 4 / 2;
        setup.platform.billing.period = seconds([0.0, 10.0, 3600.0][seed as usize / 3 % 3]);
        (setup.rules.deadline, setup.rules.retries) = (Some(least * (1 + seed % 7) as f64), 50);
        setup.rules.detection = seconds((seed % 5) as f64);
        let crashes = Crashes::Mtbf { mtbf: seconds(500.0), shape: 1.0, repair: None, one_at_a_time: false };
        let attack_rate = Frequency::from_per_second(0.02);
        let model = FaultModel { attack_rate, crashes: Some(crashes), ..FaultModel::default() };
        let strategy = case.build("adaptive", Value::Null).unwrap();
        let outcome = case.run_with(&strategy, &mut model.trial(Streams { seed, trial: 0 }, None)).outcome;
        assert!(matches!(outcome, Outcome::Completed | Outcome::Late), "seed {seed}");
    }
}

#[test]
fn bad_settings_are_refused() {
    let refusal = |ratio, options| one_task(0.005, ratio).build("adaptive", options).unwrap_err().to_string();
    assert!(refusal(0.9, Value::Null).contains("below the least makespan"));
    assert!(refusal(2.0, json!({"reserve": 1.5})).contains("from 0 to 1"));
}
