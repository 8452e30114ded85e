//! Runs and analysis find bindings in different ways, so each is a check on the other. In tests the engine also
//! checks after every round that it has missed no transition.

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Map, Value, json};

use super::{arriving, net, seeded, simulate};
use crate::Exploration;

const PLACES: [&str; 5] = ["p", "q", "end", "r", "s"];

fn transition() -> impl Strategy<Value = Value> {
    let place = || select(&PLACES[..]);
    let guard = select(&["true", "x == y", "x < y", "x == instance", "y == 1", "x != 0"][..]);
    let extra = select(vec![json!(0), json!(1), json!(2), json!({"count": "x"}), json!({"count": "all"})]);
    let puts = prop::collection::vec((place(), select(&["x", "y", "(x + 1) % 3"][..])), 0..4);
    let parts =
        ([place(), place(), place()], guard, extra, prop::option::weighted(0.2, place()), puts, 0..3u8, -1..2i8);
    parts.prop_map(|([x, y, other], guard, extra, unless, puts, runtime, priority)| {
        let mut takes = json!({"fuel": 1});
        for (place, label) in [(x, json!("x")), (y, json!("y")), (other, extra)] {
            takes[place] = takes[place].as_array().into_iter().flatten().cloned().chain([label]).collect();
        }
        let out: Map<_, _> = puts.into_iter().map(|(place, value)| (place.to_owned(), value.into())).collect();
        let mut transition = json!({"in": takes, "guard": guard, "unless": unless, "out": out, "priority": priority});
        if runtime > 0 {
            (transition["runtime"], transition["light"]) = (runtime.into(), true.into());
        }
        transition
    })
}

fn random_net() -> impl Strategy<Value = String> {
    let tokens = prop::array::uniform5(prop::collection::vec(0..3, 0..5));
    (tokens, prop::collection::vec(transition(), 1..9), 1..5).prop_map(|([p, q, end, r, s], transitions, fuel)| {
        let transitions: Map<_, _> = (0..).map(|number| format!("t{number}")).zip(transitions).collect();
        let places = json!({"fuel": fuel, "p": p, "q": q, "end": end});
        json!({"resources": {"r": r, "s": s}, "places": places, "transitions": transitions}).to_string()
    })
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_run_ends_in_a_state_that_analysis_knows(text in random_net()) {
        simulate(&arriving(&text, &[0.0, 0.0, 0.0, 1.0, 1.5]), 1).unwrap();
        let (result, _) = simulate(&net(&text).into(), 1).unwrap();
        let found = net(&text).analyse(Exploration { max_states: 300, ..Exploration::default() }).unwrap();
        let alike = if result.failure.is_some() { found.deadlock_states } else { found.end_states };
        prop_assert!(alike > 0 || found.undecided.is_some());
    }
}
