//! Every field must travel in exactly one place, and come back as it was.

use std::collections::HashMap;

use super::resolve;
use crate::attr::FieldAttrs;
use crate::errors::Errors;
use crate::model::{Enum, Place, Variant};
use crate::syntax::{self, member_name};

pub(super) fn placement(variant: &Variant<'_>, errors: &mut Errors) {
    let attrs = &variant.attrs;
    let lists = [("fields(...)", &attrs.fields), ("headers(...)", &attrs.headers)];
    let listed =
        lists.into_iter().flat_map(|(place, list)| list.iter().flatten().map(move |member| (place, member)));
    let (mut placed, mut guessed) = (HashMap::new(), Vec::new());
    let mut all_resolved =
        attrs.data.is_some() == attrs.has("data") && attrs.headers.is_some() == attrs.has("headers");
    for (place, member) in attrs.data.iter().map(|member| ("data", member)).chain(listed) {
        let Some(field) = resolve(variant, &member_name(member), member, errors) else {
            all_resolved = false;
            continue;
        };
        let name = member_name(&field.member);
        if name != member_name(member) {
            // Only a guess, which must lead to no second error.
            guessed.push(name);
        } else if let Some(first) = placed.insert(name.clone(), place) {
            errors.add(
                member,
                format!("`{name}` is already placed by `{first}`, and would travel twice"),
                "keep it in one place",
            );
        } else if field.is_skipped() {
            errors.add(
                member,
                format!("`{name}` is marked `skip`, so it does not travel"),
                format!("remove it from `{place}`, or remove its `skip`"),
            );
        } else if field.attrs.tag.is_some() {
            errors.add(
                member,
                format!("`{name}` holds the event's type, which travels as `extras.ai.type`"),
                format!("remove it from `{place}`"),
            );
        } else if field.attrs.rest.is_some() && place != "fields(...)" {
            errors.add(
                member,
                format!("`{name}` holds the unknown fields, which travel beside the other fields"),
                format!("remove it from `{place}`"),
            );
        }
    }
    if !all_resolved || attrs.fields.is_none() || attrs.has_any(&["with", "skip", "other"]) {
        return;
    }
    for field in variant.fields.iter().filter(|field| !field.is_skipped() && field.attrs.tag.is_none()) {
        let name = member_name(&field.member);
        if !placed.contains_key(&name) && !guessed.contains(&name) {
            let problem = format!(
                "`{name}` would never reach a reader: `fields(...)` lists exactly what travels, and leaves it out"
            );
            let hint = match field.attrs.keyword() {
                Some(_) => "add it to `fields(...)`",
                None => "add it to `fields(...)` or `headers(...)`, or mark it `#[codec(skip)]`",
            };
            errors.add(&field.member, problem, hint);
        }
    }
}

pub(super) fn roles(variant: &Variant<'_>, errors: &mut Errors) {
    let marked = |role: fn(&FieldAttrs) -> &Option<syn::Ident>| {
        variant.fields.iter().filter_map(move |field| role(&field.attrs).as_ref())
    };
    for second in marked(|attrs| &attrs.rest).skip(1).chain(marked(|attrs| &attrs.tag).skip(1)) {
        errors.add(
            second,
            format!("a variant has one `{second}` field: a reader would not know which to fill"),
            "keep one of them",
        );
    }
    let has_fixed_type = variant.names.first().is_some_and(|name| !name.value().ends_with("-*"));
    if let Some(tag) = marked(|attrs| &attrs.tag).next().filter(|_| has_fixed_type) {
        errors.add(
            tag,
            "`tag` holds the concrete type of a wildcard, and this variant has one fixed type",
            "add `#[codec(wildcard = \"data-*\")]` to the variant, or remove the field",
        );
    }
    for skip in marked(|attrs| &attrs.skip).filter(|_| variant.attrs.has("with")) {
        errors.add(
            skip,
            "`skip` has no effect, because the `with` module places the fields",
            "remove it, and leave the field out in the module",
        );
    }
    if let Some(member) = &variant.attrs.ephemeral_if
        && !variant.is_inner_field(&member_name(member))
    {
        resolve(variant, &member_name(member), member, errors);
    }
}

pub(super) fn per_delta(variant: &Variant<'_>, errors: &mut Errors) {
    for field in &variant.fields {
        let Some(keyword) = field.attrs.per_delta() else { continue };
        let (problem, hint) = if !variant.appends() {
            (
                "says how deltas join, and this variant has no `append`",
                "remove it, or add `append = \"...\"` to the variant",
            )
        } else if variant.attrs.has("with") {
            (
                "has no effect, because the `with` module places the fields",
                "remove it, and pass `Place::Latest` or `Place::Each` in the module",
            )
        } else if variant.attrs.is_in_key(&member_name(&field.member)) {
            (
                "cannot be on a part of the key: deltas with different keys are different streams",
                "remove it, or take the field out of the key",
            )
        } else if field.place == Some(Place::Body) {
            ("cannot be on the body, which is the text that is joined", "remove it")
        } else if field.place == Some(Place::Header) {
            (
                "cannot be on a header: deltas join only when their headers are equal",
                "move the field from `headers(...)` to `fields(...)`",
            )
        } else {
            continue;
        };
        errors.add(keyword, format!("`{keyword}` {problem}"), hint);
    }
}

pub(super) fn owned(model: &Enum<'_>, variant: &Variant<'_>, errors: &mut Errors) {
    for field in variant.fields.iter().filter(|field| syntax::borrows(field.ty)) {
        let is_read = field.place.is_some() || (model.attrs.serde && field.is_property());
        if is_read && field.serde.deserialize_with.is_none() {
            errors.add(
                field.ty,
                "a reader could not fill this reference: an event outlives the message that it was read from",
                "use an owned type, or `Cow<'a, str>`, which a writer can borrow and a reader owns",
            );
        }
    }
}
