//! A net as it is written. Values that have several forms stay JSON here, and `compile` reads them.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) type Entries = IndexMap<String, Value>;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares a struct whose keys are all optional, and left out when it is written.
macro_rules! optional_keys {
    (struct $name:ident { $($(#[$attribute:meta])* $key:ident: $kind:ty,)* }) => {
        #[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub(crate) struct $name {
            $($(#[$attribute])* #[serde(skip_serializing_if = "is_default")] pub(crate) $key: $kind,)*
        }
    };
}

optional_keys!(
    struct NetSpec {
        name: Option<String>,
        params: Entries,
        inputs: Entries,
        resources: Entries,
        places: Entries,
        end: Option<String>,
        transitions: IndexMap<String, TransitionSpec>,
        subnets: IndexMap<String, SubnetSpec>,
        limits: LimitsSpec,
    }
);

optional_keys!(
    struct SubnetSpec {
        places: Entries,
        start: Option<String>,
        end: Option<String>,
        transitions: IndexMap<String, TransitionSpec>,
    }
);

optional_keys!(
    struct LimitsSpec {
        firings: Option<u32>,
        internal_firings: Option<u32>,
    }
);

optional_keys!(
    struct TransitionSpec {
        kind: Option<KindSpec>,
        #[serde(rename = "in")]
        takes: Value,
        uses: Value,
        unless: Value,
        guard: Value,
        priority: i32,
        subnet: Option<String>,
        with: Value,
        category: Option<String>,
        runtime: Value,
        cores: Option<u32>,
        memory: Value,
        peak_memory: Value,
        light: bool,
        split: Value,
        command: Value,
        result: Value,
        outputs: Entries,
        out: Value,
    }
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum KindSpec {
    Atomic,
    Subnet,
    Internal,
}
