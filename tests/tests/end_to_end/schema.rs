//! The JSON Schema of scenarios.

use std::fs;

use jsonschema::Validator;
use squall::{Document, Resolver};
use squall_tests::{Sandbox, files_in, root};

fn validator() -> Validator {
    jsonschema::validator_for(&squall::schema()).unwrap()
}

#[test]
fn the_committed_schema_is_current() {
    let committed = fs::read_to_string(root("scenario.schema.json")).unwrap();
    let is_current = Sandbox::default().squall(["schema"]).success() == committed;
    assert!(is_current, "run `cargo run -p squall -- schema > scenario.schema.json`");
}

#[test]
fn it_accepts_every_bundled_scenario() {
    let schema = validator();
    for file in files_in(&root("scenarios"), ".yaml") {
        let document = Document::read(&file).unwrap();
        assert!(schema.is_valid(&document.to_value()), "{}", file.display());
    }
}

#[test]
fn it_agrees_with_the_resolver() {
    let (schema, resolver) = (validator(), Resolver::default());
    for (setting, is_valid) in [
        ("failures={attacks: 1/h, crashes: single, noise: {log_normal: 0.1}, spot_attempts: {mAdd: 0}}", true),
        ("failures.crashes=[{host: 0, at: 1s}]", true),
        ("fleet={cores: 8, spot: true}", true),
        ("platform.vm_types.m5d.large.nic.up=unlimited", true),
        ("workflow={tasks: [{id: a, runtime: 1}], runtime_scale: 2}", true),
        ("failures.crashes=twice", false),
        ("fleet.m5d.large=1.5", false),
        ("platform.swich=1Gbps", false),
        ("platform.switch=100", false),
        ("workflow.task=5", false),
    ] {
        let mut document = Document::read(root("scenarios/montage.yaml")).unwrap();
        document.apply(setting).unwrap();
        let resolved = resolver.resolve(&document).ok();
        assert_eq!([schema.is_valid(&document.to_value()), resolved.is_some()], [is_valid; 2], "{setting}");
        assert!(resolved.is_none_or(|scenario| schema.is_valid(&scenario.to_value())), "{setting}");
    }
}
