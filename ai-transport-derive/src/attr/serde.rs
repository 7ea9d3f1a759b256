//! `#[serde(...)]`: what the codec follows, and a reason for each attribute that it cannot.

use proc_macro2::Ident;
use syn::{Attribute, ExprPath, LitStr};

use super::item::{Grammar, Item};
use crate::case::Case;
use crate::errors::{Errors, listed, nearest};

// `rename` and `crate` on the enum change nothing in tagged JSON.
const ENUM: Grammar = grammar("on the enum", &["tag", "rename_all", "rename_all_fields", "rename", "crate"]);
const VARIANT: Grammar = grammar("on a variant", &["rename", "rename_all", "alias", "skip", "untagged"]);
const FIELD: Grammar = grammar(
    "on a field",
    &[
        "rename",
        "alias",
        "default",
        "skip",
        "skip_serializing_if",
        "with",
        "serialize_with",
        "deserialize_with",
        "flatten",
    ],
);

const fn grammar(place: &'static str, words: &'static [&'static str]) -> Grammar {
    Grammar { attribute: "serde", place, words, refuse: unsupported }
}

fn unsupported(word: &str) -> Option<(String, String)> {
    let (reason, hint) = match word {
        "untagged" | "content" => (
            "every message names its type, and the type stands beside the event's fields",
            "remove it, and name the type's property with `#[serde(tag = \"...\")]` if it is not `type`",
        ),
        "deny_unknown_fields" => (
            "readers must go on when a newer writer adds a field",
            "remove it; a `#[codec(rest)]` field shows what was unknown",
        ),
        "other" => (
            "it would drop the unknown event's content",
            "write `#[codec(other)] Other(serde_json::Value)`, which keeps it",
        ),
        "skip_serializing" | "skip_deserializing" => (
            "readers must get what the writer sent, so nothing travels one way only",
            "use `#[codec(skip)]` to keep it off the wire",
        ),
        "borrow" => {
            ("an event outlives the message that it was read from", "remove it, and use an owned type")
        }
        "with" | "serialize_with" | "deserialize_with" | "from" | "try_from" | "into" | "transparent"
        | "remote" | "getter" | "variant_identifier" | "field_identifier" => (
            "it hides which fields reach the wire",
            "use `#[serde(with = \"...\")]` on a field, or `#[codec(with = module)]` on a variant",
        ),
        "bound" | "expecting" => (
            "it writes its own bounds and messages",
            "remove it; if serde's own derives need it, replace them with `#[codec(serde)]`",
        ),
        _ => {
            let home = [FIELD, VARIANT, ENUM].into_iter().find(|grammar| grammar.words.contains(&word))?;
            return Some((
                format!("serde's `{word}` has no meaning here"),
                format!("it belongs {}", home.place),
            ));
        }
    };
    Some((format!("the codec cannot follow serde's `{word}` here: {reason}"), hint.to_owned()))
}

#[derive(Default)]
pub(crate) struct SerdeEnum {
    pub(crate) tag: Option<LitStr>,
    pub(crate) rename_all: Option<Case>,
    pub(crate) rename_all_fields: Option<Case>,
}

impl SerdeEnum {
    pub(crate) fn parse(attributes: &[Attribute], errors: &mut Errors) -> Self {
        let mut attrs = Self::default();
        for item in ENUM.items(attributes, errors) {
            match item.word {
                "tag" => attrs.tag = item.value("\"type\"", errors),
                "rename_all" => attrs.rename_all = case(&item, errors),
                "rename_all_fields" => attrs.rename_all_fields = case(&item, errors),
                _ => {}
            }
        }
        attrs
    }
}

#[derive(Default)]
pub(crate) struct SerdeVariant {
    pub(crate) rename: Option<LitStr>,
    pub(crate) rename_all: Option<Case>,
    pub(crate) aliases: Vec<LitStr>,
    pub(crate) skip: Option<Ident>,
    pub(crate) untagged: Option<Ident>,
}

impl SerdeVariant {
    pub(crate) fn parse(attributes: &[Attribute], errors: &mut Errors) -> Self {
        let mut attrs = Self::default();
        for item in VARIANT.items(attributes, errors) {
            match item.word {
                "rename" => attrs.rename = name(&item, "\"name\"", errors),
                "rename_all" => attrs.rename_all = case(&item, errors),
                "alias" => attrs.aliases.extend(name(&item, "\"name\"", errors)),
                "skip" => attrs.skip = Some(item.flag(errors)),
                _ => attrs.untagged = Some(item.flag(errors)),
            }
        }
        attrs
    }
}

pub(crate) enum DefaultValue {
    Trait,
    Function(ExprPath),
}

#[derive(Default)]
pub(crate) struct SerdeField {
    /// Every keyword that was given.
    pub(crate) given: Vec<(&'static str, Ident)>,
    pub(crate) rename: Option<LitStr>,
    pub(crate) aliases: Vec<LitStr>,
    pub(crate) default: Option<DefaultValue>,
    pub(crate) skip_if: Option<ExprPath>,
    pub(crate) serialize_with: Option<ExprPath>,
    pub(crate) deserialize_with: Option<ExprPath>,
}

impl SerdeField {
    pub(crate) fn parse(attributes: &[Attribute], errors: &mut Errors) -> Self {
        let mut attrs = Self::default();
        for item in FIELD.items(attributes, errors) {
            let earlier = attrs.conversion().filter(|_| item.word.ends_with("with"));
            if let Some(earlier) = earlier.filter(|earlier| item.word == "with" || *earlier == "with") {
                let problem = format!("`{earlier}` and `{}` both say how this field is converted", item.word);
                errors.add(
                    &item.name,
                    problem,
                    "keep `with`, or give `serialize_with` and `deserialize_with`",
                );
            }
            attrs.given.push((item.word, item.name.clone()));
            let mut path = || item.maybe_quoted::<ExprPath>("\"path\"", errors);
            match item.word {
                "rename" => attrs.rename = name(&item, "\"name\"", errors),
                "alias" => attrs.aliases.extend(name(&item, "\"name\"", errors)),
                "default" if item.is_bare() => attrs.default = Some(DefaultValue::Trait),
                "default" => attrs.default = Some(path().map_or(DefaultValue::Trait, DefaultValue::Function)),
                "skip_serializing_if" => attrs.skip_if = path(),
                "serialize_with" => attrs.serialize_with = path(),
                "deserialize_with" => attrs.deserialize_with = path(),
                "with" => {
                    let module = path();
                    let function = |name| {
                        let mut path = module.clone()?;
                        let span = path.path.segments.last()?.ident.span();
                        path.path.segments.push(Ident::new(name, span).into());
                        Some(path)
                    };
                    (attrs.serialize_with, attrs.deserialize_with) =
                        (function("serialize"), function("deserialize"));
                }
                _ => _ = item.flag(errors),
            }
        }
        attrs
    }

    /// Where the first of `words` to be given was written.
    pub(crate) fn keyword(&self, words: &[&str]) -> Option<&Ident> {
        self.given.iter().find(|(given, _)| words.contains(given)).map(|(_, keyword)| keyword)
    }

    /// `with`, or one half of it.
    pub(crate) fn conversion(&self) -> Option<&Ident> {
        self.keyword(&["with", "serialize_with", "deserialize_with"])
    }
}

fn name(item: &Item, example: &str, errors: &mut Errors) -> Option<LitStr> {
    if item.list().is_some() {
        errors.add(
            &item.name,
            "writers and readers share one name on the wire, so it cannot differ by direction",
            format!("write `{} = {example}`; an `alias` adds a name that is only read", item.word),
        );
        return None;
    }
    item.value(example, errors)
}

fn case(item: &Item, errors: &mut Errors) -> Option<Case> {
    let rule = name(item, "\"kebab-case\"", errors)?;
    let written = rule.value();
    let found = Case::ALL.into_iter().find(|(name, _)| *name == written);
    if found.is_none() {
        let names = Case::ALL.map(|(name, _)| name);
        let hint = nearest(&written, names).map_or_else(
            || format!("use one of {}", listed(names)),
            |name| format!("did you mean `{name}`?"),
        );
        errors.add(&rule, format!("unknown renaming rule `{written}`"), hint);
    }
    found.map(|(_, case)| case)
}
