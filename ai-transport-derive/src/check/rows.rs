//! The shape of a variant, and the attributes that it can have together.

use syn::{Fields, Member};

use crate::errors::Errors;
use crate::model::{Enum, Variant};

/// Whether the variant's fields can be made sense of, so that the other checks are worth running.
pub(super) fn shape(variant: &Variant<'_>, errors: &mut Errors) -> bool {
    let Fields::Unnamed(tuple) = variant.syntax else { return true };
    let [payload] = &variant.fields[..] else {
        errors.add(
            tuple,
            "the fields of a tuple variant have no names to travel under",
            "name them, as in `{ id: String, text: String }`",
        );
        return false;
    };
    let attrs = &variant.attrs;
    let named_body = attrs.keyword("data").filter(|_| matches!(attrs.data, Some(Member::Named(_))));
    if let Some(keyword) = payload.attrs.keyword() {
        errors.add(keyword, format!("`{keyword}` needs a named field"), "remove it, or use a struct variant");
        return false;
    }
    if let Some(keyword) = named_body.or(attrs.keyword("fields")).or(attrs.keyword("headers")) {
        errors.add(
            keyword,
            "the payload of a newtype variant travels in one piece: the derive cannot see its fields",
            "write `data = 0` to make it the body, or list its fields in a struct variant",
        );
        return false;
    }
    if let Some((word, keyword)) = payload.serde.given.iter().find(|(word, _)| !word.ends_with("with")) {
        errors.add(
            keyword,
            format!("serde's `{word}` needs a named field"),
            "remove it, or use a struct variant",
        );
        return false;
    }
    let goes_whole = variant.is_whole() && !attrs.has_any(&["other", "skip", "append"]);
    if goes_whole && variant.flattened().is_none() {
        errors.add(
            payload.ty,
            "a whole event is a JSON object, and this payload has no fields to put in it",
            "add `#[codec(data = 0)]` to make it the message's body",
        );
    }
    true
}

pub(super) fn exclusive_attributes(variant: &Variant<'_>, errors: &mut Errors) {
    let attrs = &variant.attrs;
    for (word, keyword) in &attrs.given {
        let places_fields = matches!(*word, "data" | "fields" | "headers");
        let is_key = matches!(*word, "append" | "publish" | "update" | "ends");
        let (problem, owner) = if attrs.has("other") && *word != "other" {
            ("an `other` event is always sent whole", "other")
        } else if attrs.has("skip") && !matches!(*word, "skip" | "wildcard") {
            ("a `skip` event is never published", "skip")
        } else if attrs.has("ephemeral") && is_key {
            ("an `ephemeral` message is not stored, and a stream is a stored message", "ephemeral")
        } else if attrs.has("with") && places_fields {
            ("the `with` module places the fields", "with")
        } else {
            continue;
        };
        errors.add(keyword, format!("`{word}` cannot go with `{owner}`: {problem}"), "remove one of the two");
    }
}

pub(super) fn other(model: &Enum<'_>, variant: &Variant<'_>, errors: &mut Errors) {
    let (Some(keyword), Some(first)) = (variant.attrs.keyword("other"), model.other()) else { return };
    if !std::ptr::eq(first, variant) {
        let problem = format!(
            "`{}` already takes every unknown event, so none would decode as `{}`",
            first.ident, variant.ident
        );
        errors.add(keyword, problem, "keep one `other` variant");
    }
    let split = variant.fields.len() == 2 && variant.tag_field().is_some() && variant.rest_field().is_some();
    if !split && variant.flattened().is_none() && variant.is_whole() {
        errors.add(
            variant.ident,
            "an `other` variant must hold all of an unknown event, to send it on unchanged",
            format!(
                "write `{}(serde_json::Value)`, or give it just a `tag` field and a `rest` field",
                variant.ident
            ),
        );
    }
}
