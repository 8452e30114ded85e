//! The state counts of textbook nets, against SNAKES and against the formulas that are known for them.

use std::fs::File;
use std::io::Write;
use std::process::Command;

use serde_json::{Value, json};
use squall_tests::{Sandbox, root};

/// Each takes the left fork and then the right.
fn philosophers(count: usize) -> Value {
    let mut net = json!({"places": {}, "transitions": {}});
    for seat in 0..count {
        let [thinks, waits, eats, left] = ["thinks", "waits", "eats", "fork"].map(|name| format!("{name}{seat}"));
        let right = format!("fork{}", (seat + 1) % count);
        for (place, tokens) in [(&thinks, 1), (&waits, 0), (&eats, 0), (&left, 1)] {
            net["places"][place] = tokens.into();
        }
        let transitions = &mut net["transitions"];
        transitions[format!("left{seat}")] = json!({"in": {&thinks: 1, &left: 1}, "out": {&waits: 1}});
        transitions[format!("right{seat}")] = json!({"in": {&waits: 1, &right: 1}, "out": {&eats: 1}});
        transitions[format!("rest{seat}")] = json!({"in": {eats: 1}, "out": {thinks: 1, left: 1, right: 1}});
    }
    net
}

/// Each net with its number of states, and of those in which nothing can fire.
fn textbook_nets() -> Vec<(&'static str, Value, u64, u64)> {
    let producer_consumer = json!({
        "places": {"idle": 1, "made": 0, "free": 3, "full": 0, "ready": 1, "got": 0},
        "transitions": {
            "make": {"in": {"idle": 1}, "out": {"made": 1}},
            "put": {"in": {"made": 1, "free": 1}, "out": {"idle": 1, "full": 1}},
            "get": {"in": {"ready": 1, "full": 1}, "out": {"got": 1, "free": 1}},
            "use": {"in": {"got": 1}, "out": {"ready": 1}},
        },
    });
    let readers_writers = json!({
        "places": {"idle": 4, "keys": 3, "reading": 0, "writing": 0},
        "transitions": {
            "read": {"in": {"idle": 1, "keys": 1}, "out": {"reading": 1}},
            "stop_reading": {"in": {"reading": 1}, "out": {"idle": 1, "keys": 1}},
            "write": {"in": {"idle": 1, "keys": 3}, "out": {"writing": 1}},
            "stop_writing": {"in": {"writing": 1}, "out": {"idle": 1, "keys": 3}},
        },
    });
    let by_inhibitors = json!({
        "places": {"readers": 3, "writers": 2, "reading": 0, "writing": 0, "lock": 1},
        "transitions": {
            "read": {"in": {"readers": 1}, "unless": ["writing"], "out": {"reading": 1}},
            "stop_reading": {"in": {"reading": 1}, "out": {"readers": 1}},
            "write": {"in": {"writers": 1, "lock": 1}, "unless": ["reading"], "out": {"writing": 1}},
            "stop_writing": {"in": {"writing": 1}, "out": {"writers": 1, "lock": 1}},
        },
    });
    let coloured_philosophers = json!({
        "places": {"thinks": [0, 1, 2, 3, 4], "forks": [0, 1, 2, 3, 4], "eats": []},
        "transitions": {
            "take": {"in": {"thinks": "p", "forks": ["l", "r"]}, "guard": "[l, r] == [p, (p + 1) % 5]", "out": {"eats": "p"}},
            "rest": {"in": {"eats": "p"}, "out": {"thinks": "p", "forks": ["p", "(p + 1) % 5"]}},
        },
    });
    let sieve = json!({
        "places": {"numbers": [2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]},
        "transitions": {"strike": {"in": {"numbers": ["p", "n"]}, "guard": "n % p == 0", "out": {"numbers": "p"}}},
    });
    vec![
        // Rings of think, wait and eat in which nobody right of an eater holds a fork: a(n) = 2 a(n-1) + a(n-2).
        ("three philosophers", philosophers(3), 14, 1),
        ("five philosophers", philosophers(5), 82, 1),
        // 2 states of the producer × 4 of the buffer × 2 of the consumer.
        ("producer and consumer", producer_consumer, 16, 0),
        // 0 to 3 readers, or one writer.
        ("readers and writers", readers_writers, 5, 0),
        ("readers and writers, by inhibitors", by_inhibitors, 5, 0),
        // Nobody eats, one of 5 does, or one of 5 pairs that are not neighbours.
        ("coloured philosophers", coloured_philosophers, 11, 0),
        // Any subset of the 6 composite numbers may be left.
        ("sieve", sieve, 64, 1),
    ]
}

fn has_snakes() -> bool {
    let found =
        Command::new("python3").args(["-c", "import snakes.nets"]).output().is_ok_and(|run| run.status.success());
    assert!(found || std::env::var_os("CI").is_none(), "SNAKES is missing, and CI skips no test");
    if !found {
        // The test harness would swallow `eprintln!`.
        let _ = writeln!(std::io::stderr(), "skipped the comparison with SNAKES: it needs `pip install SNAKES`");
    }
    found
}

#[test]
fn state_counts_agree() {
    let (sandbox, has_snakes) = (Sandbox::default(), has_snakes());
    for (name, net, states, dead) in textbook_nets() {
        let found = sandbox.write("net.json", net.to_string()).squall(["inspect", "net.json", "--json"]).json();
        let stopped = found["end_states"].as_u64().unwrap() + found["deadlock_states"].as_u64().unwrap();
        let ours = json!({"states": found["states"], "dead": stopped});
        assert_eq!(ours, json!({"states": states, "dead": dead}), "{name}");
        if has_snakes {
            let mut oracle = Command::new("python3");
            oracle
                .arg(root("tests/snakes/oracle.py"))
                .arg("states")
                .stdin(File::open(sandbox.path("net.json")).unwrap());
            let output = oracle.output().unwrap();
            assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
            assert_eq!(ours, serde_json::from_slice::<Value>(&output.stdout).unwrap(), "{name}");
        }
    }
}
