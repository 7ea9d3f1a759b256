//! Every name on the wire must lead a reader to one thing.

use std::collections::HashMap;

use syn::LitStr;

use crate::errors::Errors;
use crate::model::{Enum, Variant};
use crate::syntax::member_name;

/// Types that begin so are the library's own.
const RESERVED_PREFIX: &str = "ai-transport:";

pub(super) fn identity(model: &Enum<'_>, errors: &mut Errors) {
    let hint = "give the enum `#[codec(id = \"my-chat\")]`, with a name that will not change";
    if !model.attrs.has_id {
        errors.add(
            model.ident,
            "this codec has no `id`, which is how readers tell its messages from others on a channel",
            hint,
        );
    }
    let blank = |text: &&LitStr| text.value().trim().is_empty();
    if let Some(id) = model.attrs.id.as_ref().filter(blank) {
        errors.add(
            id,
            "the `id` is empty, so readers could not tell this codec's messages from others on a channel",
            hint,
        );
    }
    if let Some(name) = model.attrs.name.as_ref().filter(blank) {
        errors.add(
            name,
            "the `name` is empty, and every message must carry one",
            "remove it to use the default, `ai`",
        );
    }
}

pub(super) fn unique_types(model: &Enum<'_>, errors: &mut Errors) {
    let mut owners = HashMap::new();
    for variant in &model.variants {
        for name in variant.names.iter().chain(&variant.attrs.wildcard) {
            if name.value().starts_with(RESERVED_PREFIX) {
                let problem = format!(
                    "types that begin with `{RESERVED_PREFIX}` are reserved: readers take them for the parts of a large event"
                );
                errors.add(name, problem, "choose another name");
            }
        }
        for name in &variant.names {
            if name.value().ends_with("-*") {
                errors.add(
                    name,
                    "this names one type, but JavaScript codecs take a name that ends in `-*` for a family",
                    format!("for a family, write `#[codec(wildcard = {:?})]`", name.value()),
                );
            }
            let owner = *owners.entry(name.value()).or_insert(variant.ident);
            if !std::ptr::eq(owner, variant.ident) {
                let problem = format!(
                    "`{owner}` and `{}` both have the wire type {:?}, so a reader could not tell them apart",
                    variant.ident,
                    name.value(),
                );
                errors.add(
                    name,
                    problem,
                    "give one of them its own `#[serde(rename = \"...\")]`, or remove the alias",
                );
            }
        }
    }
}

pub(super) fn wildcards(model: &Enum<'_>, errors: &mut Errors) {
    let mut earlier: Vec<(String, &Variant<'_>)> = Vec::new();
    for variant in model.variants.iter().filter(|variant| !variant.attrs.has("other")) {
        let Some(pattern) = &variant.attrs.wildcard else { continue };
        if variant.tag_field().is_none() {
            errors.add(
                pattern,
                "a wildcard needs a field for the concrete type, which is what the wire carries",
                "give the variant the named field `#[codec(tag)] kind: String`",
            );
        }
        let prefix = variant.prefix().unwrap_or_default();
        if matches!(&*pattern.value(), "" | "*" | "-*") {
            errors.add(
                pattern,
                "this wildcard has no prefix",
                "write one, as in \"data-*\"; to take every type that has no variant, use `#[codec(other)]`",
            );
        } else if !prefix.ends_with('-') {
            errors.add(
                pattern,
                "a wildcard must end in `-*`: readers match a family by what stands before the `*`",
                "write it like \"data-*\"",
            );
        } else if let Some((_, first)) = earlier.iter().find(|(wider, _)| prefix.starts_with(wider)) {
            let problem = format!(
                "no message would decode as `{}`: the wildcard of `{}` comes first and takes all its types",
                variant.ident, first.ident,
            );
            errors.add(pattern, problem, "declare the narrower wildcard first, or give each its own prefix");
        } else {
            earlier.push((prefix, variant));
        }
    }
}

pub(super) fn unique_fields(model: &Enum<'_>, variant: &Variant<'_>, errors: &mut Errors) {
    let mut owners = HashMap::new();
    if let Some(payload) = variant.newtype() {
        if model.attrs.serde && variant.flattened().is_none() && payload.name().value() == model.tag {
            errors.add(
                payload.ty,
                "in the event's own JSON this payload is the property \"data\", which holds the event's type",
                "name the payload in a struct variant, or choose another `#[serde(tag = \"...\")]`",
            );
        }
        return;
    }
    for field in variant.fields.iter().filter(|field| field.is_property()) {
        let member = member_name(&field.member);
        for name in &field.names {
            let wire = name.value();
            let owner = owners.entry(wire.clone()).or_insert_with(|| member.clone());
            if wire == model.tag {
                errors.add(
                    name,
                    format!("the wire name {wire:?} holds the event's type, and this field would overwrite it"),
                    "rename the field with `#[serde(rename = \"...\")]`, or the tag with `#[serde(tag = \"...\")]` on the enum",
                );
            } else if *owner != member {
                errors.add(
                    name,
                    format!("`{owner}` and `{member}` both have the wire name {wire:?}, so one would overwrite the other"),
                    "give one of them its own `#[serde(rename = \"...\")]`, or remove the alias",
                );
            }
        }
    }
}
