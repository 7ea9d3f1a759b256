//! Streams must be opened, continued and ended under one key.

use super::resolve;
use crate::attr::KeyKind;
use crate::errors::{Errors, nearest};
use crate::model::{Enum, Place, Variant};

pub(super) fn one_action(variant: &Variant<'_>, errors: &mut Errors) {
    let attrs = &variant.attrs;
    let mut actions = attrs.keys.iter().filter(|key| key.kind != KeyKind::Ends);
    let Some(first) = actions.next() else { return };
    for key in actions {
        errors.add(
            &key.keyword,
            format!("an event is one write, so it cannot both `{}` and `{}`", first.keyword, key.keyword),
            "keep one: `append` adds text, `publish` opens a message, and `update` replaces it",
        );
    }
    if first.kind == KeyKind::Append && !attrs.has_any(&["data", "with", "ephemeral", "skip", "other"]) {
        let example = if variant.newtype().is_some() { "0" } else { "field" };
        errors.add(
            &first.keyword,
            "`append` adds text to a message, but no field is named as that text",
            format!("add `data = {example}`, naming the text that each event adds"),
        );
    }
}

pub(super) fn placeholders(variant: &Variant<'_>, errors: &mut Errors) {
    for template in variant.attrs.keys.iter().filter_map(|key| key.template.as_ref()) {
        for name in template.names.iter().filter(|name| !variant.is_inner_field(name)) {
            resolve(variant, name, &template.source, errors);
            if variant.appends() && variant.field(name).is_some_and(|field| field.place == Some(Place::Body))
            {
                errors.add(
                    &template.source,
                    format!("`{name}` is the appended text, so every delta would start a stream of its own"),
                    "key the stream by an id, or by a constant such as \"text\"",
                );
            }
        }
    }
}

pub(super) fn openers(model: &Enum<'_>, errors: &mut Errors) {
    let keys = model.variants.iter().flat_map(|variant| &variant.attrs.keys);
    let opens = |kind| matches!(kind, KeyKind::Append | KeyKind::Publish);
    let openers = keys.filter(|key| opens(key.kind)).map(|key| key.template.as_ref());
    // An opener that could not be read may be the one that is meant.
    let Some(openers) = openers.collect::<Option<Vec<_>>>() else { return };
    let mut written: Vec<_> = openers.iter().map(|opener| opener.source.value()).collect();
    written.sort();
    written.dedup();
    // A key on any other variant has been reported already.
    let streamed =
        model.variants.iter().filter(|variant| !variant.attrs.has_any(&["ephemeral", "skip", "other"]));
    for key in streamed.flat_map(|variant| &variant.attrs.keys).filter(|key| !opens(key.kind)) {
        let Some(template) = &key.template else { continue };
        if openers.iter().any(|opener| opener.literals == template.literals) {
            continue;
        }
        let text = template.source.value();
        let effect = if key.kind == KeyKind::Ends {
            "this would never end a stream"
        } else {
            "this would fail every pipe"
        };
        let hint = match nearest(&text, &written) {
            Some(meant) => format!("did you mean {meant:?}?"),
            None if written.is_empty() => {
                format!("add a variant with `append = {text:?}` or `publish = {text:?}`")
            }
            None => format!(
                "use the key of a stream that is opened: {}",
                written.iter().map(|key| format!("{key:?}")).collect::<Vec<_>>().join(", ")
            ),
        };
        errors.add(
            &template.source,
            format!("no `append` or `publish` opens a key like {text:?}, so {effect}"),
            hint,
        );
    }
}
