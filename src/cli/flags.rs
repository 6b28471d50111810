//! What the subcommands' flags have in common.

/// The items of a flag such as `--tags A,B`. An empty value has none.
pub fn named(items: &[String]) -> impl Iterator<Item = &str> {
    items.iter().map(|item| item.trim()).filter(|item| !item.is_empty())
}
