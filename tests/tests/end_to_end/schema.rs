//! The JSON Schema of scenarios.

use std::fs;

use serde_json::Value;
use squall::{Document, Resolver};
use squall_tests::{Sandbox, files_in, root};

/// Judges a value by the few keywords that the schema uses. Any other keyword fails the test.
fn accepts(root: &Value, schema: &Value, value: &Value) -> bool {
    let Some(keywords) = schema.as_object() else { return *schema == true };
    let each = |list: &Value| list.as_array().cloned().unwrap_or_else(|| vec![list.clone()]).into_iter();
    let entries = || value.as_object().into_iter().flatten();
    let compared = |bound: &Value, holds: fn(&f64, &f64) -> bool| {
        value.as_f64().is_none_or(|number| holds(&number, &bound.as_f64().unwrap()))
    };
    keywords.iter().all(|(keyword, rule)| match &**keyword {
        "$schema" | "$defs" | "title" | "description" | "default" | "format" | "examples" => true,
        "$ref" => accepts(root, root.pointer(&rule.as_str().unwrap()[1..]).unwrap(), value),
        "anyOf" => each(rule).any(|choice| accepts(root, &choice, value)),
        "oneOf" => each(rule).filter(|choice| accepts(root, choice, value)).count() == 1,
        "enum" | "const" => each(rule).any(|choice| choice == *value),
        "type" => each(rule).any(|name| has_type(value, name.as_str().unwrap())),
        "minimum" => compared(rule, f64::ge),
        "exclusiveMinimum" => compared(rule, f64::gt),
        "maximum" => compared(rule, f64::le),
        "minItems" => value.as_array().is_none_or(|items| Some(items.len() as u64) >= rule.as_u64()),
        "maxItems" => value.as_array().is_none_or(|items| Some(items.len() as u64) <= rule.as_u64()),
        "items" => value.as_array().into_iter().flatten().all(|item| accepts(root, rule, item)),
        "required" => !value.is_object() || each(rule).all(|key| value.get(key.as_str().unwrap()).is_some()),
        "properties" => entries().all(|(key, item)| rule.get(key).is_none_or(|rule| accepts(root, rule, item))),
        "additionalProperties" => {
            entries().all(|(key, item)| schema["properties"].get(key).is_some() || accepts(root, rule, item))
        }
        other => panic!("this test does not know the keyword `{other}`"),
    })
}

fn has_type(value: &Value, name: &str) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => name == "number" || (name == "integer" && number.as_f64().unwrap().fract() == 0.0),
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}

#[test]
fn the_committed_schema_is_current() {
    let committed = fs::read_to_string(root("scenario.schema.json")).unwrap();
    let is_current = Sandbox::default().squall(["schema"]).success() == committed;
    assert!(is_current, "run `cargo run -p squall -- schema > scenario.schema.json`");
}

#[test]
fn it_accepts_every_bundled_scenario() {
    let schema = squall::schema();
    for file in files_in(&root("scenarios"), ".yaml") {
        let document = Document::read(&file).unwrap();
        assert!(accepts(&schema, &schema, &document.to_value()), "{}", file.display());
    }
}

#[test]
fn it_agrees_with_the_resolver() {
    let (schema, resolver) = (squall::schema(), Resolver::default());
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
        assert_eq!([accepts(&schema, &schema, &document.to_value()), resolved.is_some()], [is_valid; 2], "{setting}");
        assert!(resolved.is_none_or(|scenario| accepts(&schema, &schema, &scenario.to_value())), "{setting}");
    }
}
