//! Text and lists as JSON and YAML spell them. Writing these directly keeps one task to a line, and is fast.

use std::fmt::{self, Display, Formatter};

/// Text in double quotes, valid in both JSON and YAML.
pub(super) struct Quoted<'a>(pub(super) &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // YAML forbids more characters than JSON does, and takes some for line breaks.
        let is_special = |c: char| {
            c.is_control() || matches!(c, '"' | '\\' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
        };
        f.write_str("\"")?;
        let mut rest = self.0;
        while let Some((place, special)) = rest.char_indices().find(|&(_, c)| is_special(c)) {
            f.write_str(&rest[..place])?;
            match special {
                '"' | '\\' => write!(f, "\\{special}"),
                _ => write!(f, "\\u{:04x}", u32::from(special)),
            }?;
            rest = &rest[place + special.len_utf8()..];
        }
        f.write_str(rest)?;
        f.write_str("\"")
    }
}

/// Text in YAML, quoted unless every parser takes it for text.
pub(super) struct Scalar<'a>(pub(super) &'a str);

impl Display for Scalar<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        const RESERVED: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];
        let is_plain = self.0.starts_with(|c: char| c.is_ascii_alphabetic())
            && self.0.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./@".contains(&byte))
            && !RESERVED.iter().any(|word| self.0.eq_ignore_ascii_case(word));
        if is_plain { f.write_str(self.0) } else { Quoted(self.0).fmt(f) }
    }
}

/// Items with `separator` between them.
pub(super) fn joined<T: Display>(separator: &str, items: impl Iterator<Item = T> + Clone) -> impl Display {
    fmt::from_fn(move |f| {
        items.clone().enumerate().try_for_each(|(index, item)| {
            f.write_str(if index == 0 { "" } else { separator })?;
            item.fmt(f)
        })
    })
}

/// Items in square brackets.
pub(super) fn list<T: Display>(items: impl Iterator<Item = T> + Clone) -> impl Display {
    let items = joined(", ", items);
    fmt::from_fn(move |f| write!(f, "[{items}]"))
}
