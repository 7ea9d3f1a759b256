//! serde's attributes that the codec follows, in the places where it cannot.

use crate::attr::DefaultValue;
use crate::errors::Errors;
use crate::model::{Enum, Field, Place, Variant};
use crate::syntax;

pub(super) fn on_variant(model: &Enum<'_>, variant: &Variant<'_>, errors: &mut Errors) {
    let serde = &variant.serde;
    if let Some(skip) = serde.skip.as_ref().filter(|_| model.attrs.serde || !variant.attrs.has("skip")) {
        errors.add(
            skip,
            "serde's `skip` makes writing this variant an error, which would end a pipe",
            "use `#[codec(skip)]`, which passes over it",
        );
    }
    if let Some(untagged) = serde.untagged.as_ref().filter(|_| !variant.names.is_empty()) {
        errors.add(
            untagged,
            "every message names its type, so a variant with a type of its own cannot be `untagged`",
            "remove it, or add `#[codec(other)]` if this variant is the catch-all",
        );
    }
    if let Some(name) = serde.rename.iter().chain(&serde.aliases).next().filter(|_| variant.names.is_empty())
    {
        errors.add(
            name,
            "this name would never be on the wire: each event of the variant brings its own type",
            "remove it",
        );
    }
}

pub(super) fn on_fields(model: &Enum<'_>, variant: &Variant<'_>, errors: &mut Errors) {
    for field in &variant.fields {
        if field.attrs.tag.is_some() || field.attrs.rest.is_some() {
            on_tag_or_rest(model, field, errors);
            continue;
        }
        if let Some(flatten) = field.serde.keyword(&["flatten"]) {
            errors.add(
                flatten,
                "the codec cannot see the names inside a flattened field, so it cannot place or check them",
                "write the fields in the variant, or add `#[codec(rest)]` if this is a map of unknown fields",
            );
        }
        let as_it_is = match field.place {
            Some(Place::Header) => Some("a header"),
            Some(Place::Body) if variant.appends() => Some("an appended body"),
            _ => None,
        };
        if let Some((what, keyword)) = as_it_is.zip(field.serde.conversion()) {
            errors.add(
                keyword,
                format!("{what} travels as it is, so serde's `{keyword}` cannot apply"),
                "remove it, and give the field the type that travels",
            );
        }
        absence(field, errors);
    }
}

fn on_tag_or_rest(model: &Enum<'_>, field: &Field<'_>, errors: &mut Errors) {
    let is_tag = field.attrs.tag.is_some();
    for (word, keyword) in &field.serde.given {
        // What serde's own derives need, to write the same JSON as the codec.
        let agrees = match *word {
            "rename" => is_tag && field.name().value() == model.tag,
            "flatten" => !is_tag,
            "default" => !is_tag && matches!(field.serde.default, Some(DefaultValue::Trait)),
            _ => false,
        };
        if agrees {
            continue;
        }
        let reason = if is_tag {
            format!("the `tag` field always travels, as it is, as the event's {:?}", model.tag)
        } else {
            "the entries of the `rest` field travel as they are, under their own names".to_owned()
        };
        errors.add(keyword, format!("serde's `{word}` cannot apply: {reason}"), "remove it");
    }
}

/// What a writer leaves out, a reader must fill with the same value.
fn absence(field: &Field<'_>, errors: &mut Errors) {
    let (serde, is_option) = (&field.serde, syntax::option_of(field.ty).is_some());
    let has_default = serde.default.is_some() || (is_option && serde.deserialize_with.is_none());
    if let Some(keyword) = serde.keyword(&["skip_serializing_if"])
        && !has_default
        && !matches!(field.place, None | Some(Place::Body))
    {
        errors.add(
            keyword,
            "a message written without this field would not decode, since readers require it",
            "add `#[serde(default)]`, so that they know what its absence means",
        );
    }
    if let Some(DefaultValue::Function(function)) = &serde.default
        && is_option
        && field.place == Some(Place::Header)
    {
        errors.add(
            function,
            "a header that is `None` is left out, so a reader would get this default in its place",
            "remove the default, or move the field from `headers(...)` to `fields(...)`",
        );
    }
}
