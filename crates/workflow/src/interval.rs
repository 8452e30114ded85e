//! A range of a quantity, to draw from.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use rand::RngExt;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use squall_kernel::{Quantity, Stream, UnitError, WithUnit};

/// The values from a least to a greatest. Users write `10s..2min`, `[10s, 2min]`, or `10s` for just one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval<Q> {
    least: Q,
    greatest: Q,
}

/// Why some text is not an [`Interval`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum IntervalError {
    /// An end is not a quantity of the right kind.
    #[error(transparent)]
    Unit(#[from] UnitError),
    /// The greater end comes first.
    #[error("this range ends before it starts\nhelp: put the smaller value first")]
    Backwards,
}

impl<Q: Quantity> Interval<Q> {
    /// The values from `least` to `greatest`, both included.
    pub fn new(least: Q, greatest: Q) -> Result<Self, IntervalError> {
        if least.base_value() <= greatest.base_value() {
            Ok(Self { least, greatest })
        } else {
            Err(IntervalError::Backwards)
        }
    }

    /// A uniform draw.
    pub(crate) fn draw(self, stream: &mut Stream) -> Q {
        let (least, greatest) = (self.least.base_value(), self.greatest.base_value());
        Q::from_base_value(least + (greatest - least) * stream.random::<f64>())
    }
}

impl<Q: Quantity> FromStr for Interval<Q> {
    type Err = IntervalError;
    fn from_str(text: &str) -> Result<Self, IntervalError> {
        let (least, greatest) = text.split_once("..").unwrap_or((text, text));
        // In `1s...5s` the third dot would otherwise turn 5 into 0.5.
        Self::new(Q::parse(least)?, Q::parse(greatest.strip_prefix('.').unwrap_or(greatest))?)
    }
}

impl<Q: Quantity> Serialize for Interval<Q> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let (least, greatest, unit) = (self.least.base_value(), self.greatest.base_value(), Q::BASE_UNIT);
        out.collect_str(&format_args!("{least}{unit}..{greatest}{unit}"))
    }
}

impl<'de, Q: Quantity> Deserialize<'de> for Interval<Q> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(IntervalVisitor(PhantomData))
    }
}

impl<Q: Quantity> JsonSchema for Interval<Q> {
    fn schema_name() -> Cow<'static, str> {
        format!("{}_range", WithUnit::<Q>::schema_name()).into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": format!("A {}, or a range written `LEAST..GREATEST` or `[LEAST, GREATEST]`.", Q::KIND),
            "anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}, "minItems": 2, "maxItems": 2}],
        })
    }
}

struct IntervalVisitor<Q>(PhantomData<Q>);

impl<'de, Q: Quantity> de::Visitor<'de> for IntervalVisitor<Q> {
    type Value = Interval<Q>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a {} such as {}, or a range of two written `LEAST..GREATEST`", Q::KIND, Q::EXAMPLES)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        match Vec::<WithUnit<Q>>::deserialize(de::value::SeqAccessDeserializer::new(items))?[..] {
            [least, greatest] => Interval::new(least.0, greatest.0).map_err(de::Error::custom),
            ref ends => Err(de::Error::invalid_length(ends.len(), &self)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json, to_value};
    use squall_kernel::Duration;

    use super::*;

    #[test]
    fn every_spelling_gives_the_same_range() {
        let range = Interval::new(Duration::from_seconds(0.5), Duration::from_seconds(120.0)).unwrap();
        for spelling in
            [json!("0.5s..2min"), json!("500ms ... 2min"), json!(["0.5s", "2min"]), to_value(range).unwrap()]
        {
            assert_eq!(from_value::<Interval<Duration>>(spelling).unwrap(), range);
        }
    }

    #[test]
    fn a_bad_range_is_refused_with_its_cause() {
        let problem = |value| from_value::<Interval<Duration>>(value).unwrap_err().to_string();
        assert!(problem(json!("2s..1s")).contains("smaller value first"));
        assert!(problem(json!("1..2s")).contains("no unit"));
        assert!(problem(json!(["1s", "2s", "3s"])).contains("invalid length 3"));
    }
}
