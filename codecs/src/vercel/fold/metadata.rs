//! Merging a chunk's metadata into its message's, with the results that `ai` gets.

use serde_json::{Map, Value};

use super::FoldError;

/// `ai` does not merge these, to protect JavaScript's prototypes.
const IGNORED: [&str; 3] = ["__proto__", "constructor", "prototype"];

pub(super) fn merge(metadata: &mut Option<Value>, patch: Option<&Value>) -> Result<(), FoldError> {
    let Some(patch) = patch.filter(|patch| !patch.is_null()) else { return Ok(()) };
    let Some(base) = metadata.as_mut().filter(|base| !base.is_null()) else {
        *metadata = Some(patch.clone());
        return Ok(());
    };
    let patch = spread(patch.clone());
    if !base.is_object() && !base.is_array() && patch.keys().any(|name| !IGNORED.contains(&name.as_str())) {
        return Err(FoldError::MetadataNotAnObject);
    }
    let mut merged = spread(base.take());
    merge_members(&mut merged, patch);
    *base = Value::Object(merged);
    Ok(())
}

fn merge_members(base: &mut Map<String, Value>, patch: Map<String, Value>) {
    for (name, value) in patch.into_iter().filter(|(name, _)| !IGNORED.contains(&name.as_str())) {
        match (base.get_mut(&name), value) {
            (Some(Value::Object(inner)), Value::Object(patch)) => merge_members(inner, patch),
            (_, value) => _ = base.insert(name, value),
        }
    }
}

/// JavaScript's `{...value}`, which numbers the items of an array and the code units of a string.
fn spread(value: Value) -> Map<String, Value> {
    let items = match value {
        Value::Object(members) => return members,
        Value::Array(items) => items,
        Value::String(text) => {
            text.encode_utf16().map(|unit| String::from_utf16_lossy(&[unit]).into()).collect()
        }
        _ => Vec::new(),
    };
    items.into_iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
}
