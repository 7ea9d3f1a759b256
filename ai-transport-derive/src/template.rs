//! Stream keys, written like `format!` strings.

use syn::ext::IdentExt;
use syn::{Ident, LitStr};

use crate::errors::Errors;

pub(crate) struct Template {
    /// Where it was written.
    pub(crate) source: LitStr,
    /// The text around the placeholders: always one more than `names`.
    pub(crate) literals: Vec<String>,
    /// The field in each placeholder.
    pub(crate) names: Vec<String>,
}

impl Template {
    pub(crate) fn parse(source: LitStr, errors: &mut Errors) -> Option<Self> {
        let text = source.value();
        let (mut literals, mut names, mut literal) = (Vec::new(), Vec::new(), String::new());
        let mut rest = text.as_str();
        while let Some(at) = rest.find(['{', '}']) {
            literal.push_str(&rest[..at]);
            rest = &rest[at..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                literal.push_str(&rest[..1]);
                rest = &rest[2..];
                continue;
            }
            let Some((name, after)) = rest.strip_prefix('{').and_then(|open| open.split_once('}')) else {
                errors.add(
                    &source,
                    "this stream key has an unmatched brace",
                    "name a field as in \"text:{id}\", and write a literal brace twice",
                );
                return None;
            };
            let name = name.strip_prefix("r#").unwrap_or(name);
            if !is_member(name) {
                errors.add(
                    &source,
                    format!("`{{{name}}}` in a stream key does not name a field"),
                    "put just a field's name between the braces, as in \"text:{id}\"",
                );
                return None;
            }
            literals.push(std::mem::take(&mut literal));
            names.push(name.to_owned());
            rest = after;
        }
        literals.push(literal + rest);
        Some(Self { source, literals, names })
    }
}

/// Whether a field could have this name. `self` and `_` are among those that cannot be raw.
fn is_member(name: &str) -> bool {
    name == "0" || syn::parse_str::<Ident>(&format!("r#{name}")).is_ok_and(|ident| ident.unraw() == name)
}
