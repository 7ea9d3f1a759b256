//! Setting a record's optional field, whose `null` is kept in the record's `rest`.

use serde_json::{Map, Value};

type Rest = Map<String, Value>;

/// Sets the field `name`, if there is a value for it.
pub(super) fn overlay<T: Clone>(field: &mut Option<T>, value: Option<&T>, rest: &mut Rest, name: &str) {
    if let Some(value) = value {
        *field = Some(value.clone());
        rest.remove(name);
    }
}

/// Makes the field `name` what it is in another record, whose `rest` is `source`: set, `null` or absent.
pub(super) fn assign<T: Clone>(
    field: &mut Option<T>,
    value: Option<&T>,
    rest: &mut Rest,
    name: &str,
    source: &Rest,
) {
    *field = value.cloned();
    match source.get(name) {
        Some(null) => rest.insert(name.to_owned(), null.clone()),
        None => rest.remove(name),
    };
}

/// As [`overlay`], for a property that has no field.
pub(super) fn overlay_untyped(rest: &mut Rest, name: &str, source: &Rest) {
    if let Some(value) = source.get(name).filter(|value| !value.is_null()) {
        rest.insert(name.to_owned(), value.clone());
    }
}
