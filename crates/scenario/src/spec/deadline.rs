//! A deadline, as a time or as a multiple.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;
use squall_kernel::Duration;

use super::forms::{Factor, Positive};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Deadline {
    Within(Duration),
    /// A multiple of the least makespan.
    Times(f64),
}

impl<'de> Deserialize<'de> for Deadline {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(input)?;
        if value.is_number() {
            return Err(de::Error::custom(format_args!(
                "the deadline `{value}` has no unit\n\
                 help: write `{value}h` for hours, or `{value}x` for a multiple of the least makespan"
            )));
        }
        match value.as_str().and_then(|text| text.trim().strip_suffix(['x', 'X', '×'])?.trim().parse::<f64>().ok()) {
            Some(factor) => Factor::try_from(factor).map(|factor| Self::Times(factor.0)).map_err(de::Error::custom),
            None => Positive::deserialize(value).map(|time| Self::Within(time.get())).map_err(de::Error::custom),
        }
    }
}

impl JsonSchema for Deadline {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "deadline".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string"})
    }
}
