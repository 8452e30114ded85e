//! Markings and lists of names, in words.

use crate::colour::Colour;

/// Joins the first `most` items, and counts the rest.
pub(crate) fn first_few(items: impl IntoIterator<Item = String>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(most).collect();
    match items.count() {
        0 => {}
        more => shown.push(format!("and {more} more")),
    }
    shown.join(", ")
}

/// A place's tokens, much as a net writes them: a count of plain ones, or a list of values.
pub(crate) fn tokens_in_words<'a>(tokens: impl Iterator<Item = (&'a Colour, u64)> + Clone) -> String {
    if tokens.clone().all(|(colour, _)| matches!(colour, Colour::Plain)) {
        return tokens.map(|(_, count)| count).sum::<u64>().to_string();
    }
    let each =
        tokens.map(|(colour, count)| if count == 1 { colour.to_string() } else { format!("{count} x {colour}") });
    format!("[{}]", first_few(each, 5))
}
