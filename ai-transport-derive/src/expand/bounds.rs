//! What a generic enum's parameters must be able to do.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Generics, Ident, parse_quote};

use crate::attr::DefaultValue;
use crate::model::{Enum, Field, Place, Variant, member_name};

pub(super) fn for_codec(model: &Enum<'_>) -> Generics {
    bounded(model, |variant, field| {
        let mut needs = Vec::new();
        let name = member_name(&field.member);
        let templates = variant.attrs.keys.iter().filter_map(|key| key.template.as_ref());
        if templates.flat_map(|template| &template.names).any(|part| *part == name) {
            needs.push(Need::OfParameters(quote!(::core::fmt::Display)));
        }
        match field.place {
            Some(Place::Body) if variant.appends() => needs.push(Need::OfType(quote!(__ai::TextBody))),
            Some(Place::Header) => needs.push(Need::OfType(quote!(__ai::Header))),
            _ => {}
        }
        if !variant.attrs.has("skip") {
            let travels = field.place.is_some() || (variant.attrs.has("with") && !field.is_skipped());
            needs.extend(serde_needs(field, travels));
        }
        needs
    })
}

pub(super) fn for_own_json(model: &Enum<'_>) -> Generics {
    bounded(model, |_, field| serde_needs(field, field.is_property()))
}

enum Need {
    OfType(TokenStream),
    /// Of each parameter in the field's type.
    OfParameters(TokenStream),
}

fn serde_needs(field: &Field<'_>, travels: bool) -> Vec<Need> {
    let serde = &field.serde;
    let by_default = match serde.default {
        Some(DefaultValue::Function(_)) => false,
        Some(DefaultValue::Trait) => true,
        None => !travels,
    };
    let needs = match (&field.attrs.tag, &field.attrs.rest) {
        (Some(_), _) => [Some(quote!(__ai::Tag)), None, None],
        (_, Some(_)) => [Some(quote!(__ai::Rest)), None, None],
        _ => [
            (travels && serde.serialize_with.is_none()).then(|| quote!(__ai::serde::Serialize)),
            (travels && serde.deserialize_with.is_none()).then(|| quote!(__ai::serde::de::DeserializeOwned)),
            by_default.then(|| quote!(::core::default::Default)),
        ],
    };
    needs.into_iter().flatten().map(Need::OfType).collect()
}

fn bounded(model: &Enum<'_>, needs: impl Fn(&Variant<'_>, &Field<'_>) -> Vec<Need>) -> Generics {
    let mut generics = model.generics.clone();
    let predicates = &mut generics.make_where_clause().predicates;
    for variant in &model.variants {
        for field in &variant.fields {
            let ty = field.ty;
            let parameters = model.generics.type_params().map(|parameter| &parameter.ident);
            let used: Vec<_> =
                parameters.filter(|parameter| mentions(ty.to_token_stream(), parameter)).collect();
            // A bound on a type that holds the enum itself would never resolve.
            let recursive = mentions(ty.to_token_stream(), model.ident);
            for need in needs(variant, field).into_iter().filter(|_| !used.is_empty()) {
                match need {
                    Need::OfType(bound) if !recursive => predicates.push(parse_quote!(#ty: #bound)),
                    Need::OfType(bound) | Need::OfParameters(bound) => {
                        predicates
                            .extend(used.iter().map(|parameter| -> syn::WherePredicate {
                                parse_quote!(#parameter: #bound)
                            }));
                    }
                }
            }
        }
    }
    generics
}

fn mentions(tokens: TokenStream, name: &Ident) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == *name,
        TokenTree::Group(group) => mentions(group.stream(), name),
        _ => false,
    })
}
