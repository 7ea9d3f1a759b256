//! Every field must travel in exactly one place, and come back as it was.

use std::collections::HashMap;

use super::resolve;
use crate::attr::FieldAttrs;
use crate::errors::Errors;
use crate::model::{Field, Place, Variant, member_name};

pub(super) fn placement(variant: &Variant<'_>, errors: &mut Errors) {
    let attrs = &variant.attrs;
    let lists = [("fields(...)", &attrs.fields), ("headers(...)", &attrs.headers)];
    let listed = lists.into_iter().flat_map(|(place, list)| {
        list.iter().flat_map(|list| &list.members).map(move |member| (place, member))
    });
    let mut placed = HashMap::new();
    let mut all_resolved =
        attrs.data.is_some() == attrs.has("data") && attrs.headers.is_some() == attrs.has("headers");
    for (place, member) in attrs.data.iter().map(|member| ("data", member)).chain(listed) {
        let Some(field) = resolve(variant, &member_name(member), member, errors) else {
            all_resolved = false;
            continue;
        };
        let name = member_name(&field.member);
        if let Some(first) = placed.insert(name.clone(), place) {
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
                format!("`{name}` is the `tag`, which travels as `extras.ai.type`"),
                format!("remove it from `{place}`"),
            );
        } else if field.attrs.rest.is_some() && place != "fields(...)" {
            errors.add(
                member,
                format!("`{name}` is the `rest`, whose entries travel beside the other fields"),
                format!("remove it from `{place}`"),
            );
        }
    }
    let applies = all_resolved && !["with", "skip", "other"].iter().any(|word| attrs.has(word));
    let Some(list) = attrs.fields.as_ref().filter(|_| applies) else { return };
    for field in variant.fields.iter().filter(|field| !field.is_skipped() && field.attrs.tag.is_none()) {
        let name = member_name(&field.member);
        if !placed.contains_key(&name) {
            errors.add(
                &field.member,
                format!("`{name}` would never reach a reader: `{}(...)` lists exactly what travels, and leaves it out", list.keyword),
                "add it to `fields(...)` or `headers(...)`, or mark it `#[codec(skip)]`",
            );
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
    if let Some(tag) = marked(|attrs| &attrs.tag).next().filter(|_| !variant.names.is_empty()) {
        errors.add(
            tag,
            "`tag` holds the concrete type of a wildcard, and this variant has one fixed type",
            "add `#[codec(wildcard = \"data-*\")]` to the variant, or remove the field",
        );
    }
    if let Some(member) = variant.attrs.ephemeral_if.as_ref().filter(|_| variant.newtype().is_none()) {
        resolve(variant, &member_name(member), member, errors);
    }
}

pub(super) fn per_delta(variant: &Variant<'_>, errors: &mut Errors) {
    let in_key = |field: &Field<'_>| {
        let templates = variant.attrs.keys.iter().filter_map(|key| key.template.as_ref());
        templates.flat_map(|template| &template.names).any(|name| *name == member_name(&field.member))
    };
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
        } else if in_key(field) {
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

pub(super) fn serde_attributes(variant: &Variant<'_>, errors: &mut Errors) {
    for field in &variant.fields {
        let serde = &field.serde;
        if let Some(flatten) =
            serde.keyword(&["flatten"]).filter(|_| field.attrs.rest.is_none() && variant.newtype().is_none())
        {
            errors.add(
                flatten,
                "the codec cannot see the names inside a flattened field, so it cannot place or check them",
                "write the fields in the variant, or add `#[codec(rest)]` if this is a map of unknown fields",
            );
        }
        let as_it_is = match field.place {
            Some(Place::Header) => Some("a header"),
            Some(Place::Body) if variant.appends() => Some("an appended body"),
            _ if field.attrs.rest.is_some() => Some("the `rest` field"),
            _ if field.attrs.tag.is_some() => Some("the `tag` field"),
            _ => None,
        };
        if let Some((what, keyword)) = as_it_is.zip(serde.conversion().or(serde.keyword(&["skip"]))) {
            errors.add(
                keyword,
                format!("{what} travels as it is, so serde's `{keyword}` cannot apply"),
                "remove it, and give the field the type that travels",
            );
        }
        let required = !field.is_optional() && serde.default.is_none() && field.attrs.rest.is_none();
        let may_be_left_out =
            !matches!(field.place, None | Some(Place::Body | Place::Header)) && variant.newtype().is_none();
        if let Some(keyword) = serde.keyword(&["skip_serializing_if"]).filter(|_| required && may_be_left_out)
        {
            errors.add(
                keyword,
                "a message written without this field would not decode, since readers require it",
                "add `#[serde(default)]`, so that they know what its absence means",
            );
        }
    }
}
