//! Splits attributes into their items, and goes on after a bad one.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::Parse;
use syn::{Attribute, LitStr};

use crate::errors::{Errors, listed, nearest};

/// Likely guesses at a keyword, and the keyword.
const SYNONYMS: [(&str, &str); 6] = [
    ("stream", "append"),
    ("body", "data"),
    ("closes", "ends"),
    ("transient", "ephemeral"),
    ("flatten", "rest"),
    ("unknown", "other"),
];

/// The items that one place takes.
pub(super) struct Grammar {
    /// `codec` or `serde`.
    pub(super) attribute: &'static str,
    /// As in "on a variant".
    pub(super) place: &'static str,
    pub(super) words: &'static [&'static str],
    /// The problem and the hint for a word that exists, but not here.
    pub(super) refuse: fn(&str) -> Option<(String, String)>,
}

/// `word`, `word = value` or `word(list)`.
pub(super) struct Item {
    /// The keyword, with any slip corrected so that one mistake gives one error.
    pub(super) word: &'static str,
    pub(super) name: Ident,
    rest: Vec<TokenTree>,
}

impl Grammar {
    pub(super) fn items(&self, attributes: &[Attribute], errors: &mut Errors) -> Vec<Item> {
        let mut items: Vec<Item> = Vec::new();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident(self.attribute)) {
            let Ok(list) = attribute.meta.require_list() else {
                let hint = format!("write `#[{}(...)]` with any of {}", self.attribute, listed(self.words));
                errors.add(&attribute.meta, "this attribute needs a list in parentheses", hint);
                continue;
            };
            let tokens: Vec<_> = list.tokens.clone().into_iter().flat_map(ungroup).collect();
            for tokens in tokens.split(|token| is_punct(token, ',')) {
                let Some(item) = self.item(tokens, errors) else { continue };
                if item.word != "alias" && items.iter().any(|earlier| earlier.word == item.word) {
                    let problem = format!("`{}` is given twice {}", item.word, self.place);
                    errors.add(&item.name, problem, "keep one of them");
                } else {
                    items.push(item);
                }
            }
        }
        items
    }

    fn item(&self, tokens: &[TokenTree], errors: &mut Errors) -> Option<Item> {
        let all_words = || format!("{} it takes {}", self.place, listed(self.words));
        let (first, rest) = tokens.split_first()?;
        let TokenTree::Ident(name) = first else {
            errors.add(first, format!("expected the name of a {} attribute", self.attribute), all_words());
            return None;
        };
        let written = name.to_string();
        let known = self.words.iter().find(|word| **word == written);
        let word = known.or_else(|| {
            if let Some((problem, hint)) = (self.refuse)(&written) {
                errors.add(name, problem, hint);
                return None;
            }
            let synonym = SYNONYMS.iter().find(|(guess, _)| *guess == written).map(|(_, word)| word);
            let meant =
                synonym.filter(|word| self.words.contains(word)).or_else(|| nearest(&written, self.words));
            let hint = meant.map_or_else(all_words, |word| format!("did you mean `{word}`?"));
            errors.add(name, format!("unknown {} attribute `{written}`", self.attribute), hint);
            meant
        })?;
        Some(Item { word, name: name.clone(), rest: rest.to_vec() })
    }
}

impl Item {
    pub(super) fn is_bare(&self) -> bool {
        self.rest.is_empty()
    }

    pub(super) fn flag(self, errors: &mut Errors) -> Ident {
        if !self.is_bare() {
            let value: TokenStream = self.rest.iter().cloned().collect();
            errors.add(
                value,
                format!("`{}` takes no value", self.word),
                format!("write `{}` alone", self.word),
            );
        }
        self.name
    }

    pub(super) fn try_value<T: Parse>(&self) -> Option<T> {
        let (_, value) = self.rest.split_first().filter(|(first, _)| is_punct(first, '='))?;
        syn::parse2(value.iter().cloned().collect()).ok()
    }

    /// The value after `=`. `example` shows one.
    pub(super) fn value<T: Parse>(&self, example: &str, errors: &mut Errors) -> Option<T> {
        self.try_value().or_else(|| self.malformed(&format!(" = {example}"), errors))
    }

    /// A value that may also stand in quotes, as serde's paths do.
    pub(super) fn maybe_quoted<T: Parse>(&self, example: &str, errors: &mut Errors) -> Option<T> {
        let quoted = self.try_value::<LitStr>().and_then(|text| text.parse().ok());
        quoted.or_else(|| self.value(example, errors))
    }

    pub(super) fn list(&self) -> Option<&Group> {
        match &self.rest[..] {
            [TokenTree::Group(list)] if list.delimiter() == Delimiter::Parenthesis => Some(list),
            _ => None,
        }
    }

    pub(super) fn malformed<T>(&self, form: &str, errors: &mut Errors) -> Option<T> {
        let mut tokens = self.name.to_token_stream();
        tokens.extend(self.rest.iter().cloned());
        errors.add(
            tokens,
            format!("malformed `{}` attribute", self.word),
            format!("write `{}{form}`", self.word),
        );
        None
    }
}

fn is_punct(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}

/// Opens the invisible groups that `macro_rules!` puts around its arguments.
fn ungroup(token: TokenTree) -> Vec<TokenTree> {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
            group.stream().into_iter().flat_map(ungroup).collect()
        }
        other => vec![other],
    }
}
