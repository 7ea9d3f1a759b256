//! What a generic enum's parameters must be able to do.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Type, WherePredicate};

use crate::attr::DefaultValue;
use crate::model::{Enum, Field, Place, Variant};
use crate::syntax::{self, member_name};

/// A type, and a trait that it must have.
type Need<'a> = (&'a Type, TokenStream);

pub(super) fn for_codec(model: &Enum<'_>) -> TokenStream {
    where_clause(model, |variant, field| {
        let (attrs, name) = (&variant.attrs, member_name(&field.member));
        if attrs.has("skip") {
            return Vec::new();
        }
        let travels = field.place.is_some() || (attrs.has("with") && !field.is_skipped());
        let mut needs: Vec<_> = [writing(field, travels), reading(field, travels)].concat();
        if attrs.is_in_key(&name) {
            needs.push((syntax::option_of(field.ty).unwrap_or(field.ty), quote!(::core::fmt::Display)));
        }
        if attrs.ephemeral_if.as_ref().is_some_and(|flag| member_name(flag) == name) {
            needs.push((field.ty, quote!(__ai::Flag)));
        }
        match field.place {
            Some(Place::Body) if variant.appends() => needs.push((field.ty, quote!(__ai::TextBody))),
            Some(Place::Header) => needs.push((field.ty, quote!(__ai::Header))),
            _ => {}
        }
        needs
    })
}

pub(super) fn for_serialize(model: &Enum<'_>) -> TokenStream {
    where_clause(model, |_, field| writing(field, field.is_property()))
}

pub(super) fn for_deserialize(model: &Enum<'_>) -> TokenStream {
    where_clause(model, |_, field| reading(field, field.is_property()))
}

/// The trait that a `tag` or `rest` field needs, in either direction.
fn role<'a>(field: &Field<'a>) -> Option<Vec<Need<'a>>> {
    let tag = field.attrs.tag.as_ref().map(|_| quote!(__ai::Tag));
    let rest = field.attrs.rest.as_ref().map(|_| quote!(__ai::Rest));
    Some(vec![(field.ty, tag.or(rest)?)])
}

fn writing<'a>(field: &Field<'a>, travels: bool) -> Vec<Need<'a>> {
    let serializes = travels && field.serde.serialize_with.is_none();
    role(field).unwrap_or_else(|| {
        serializes.then(|| (field.ty, quote!(__ai::serde::Serialize))).into_iter().collect()
    })
}

fn reading<'a>(field: &Field<'a>, travels: bool) -> Vec<Need<'a>> {
    let deserializes = travels && field.serde.deserialize_with.is_none();
    let has_default =
        field.serde.default.as_ref().map_or(!travels, |default| matches!(default, DefaultValue::Trait));
    let needs = [
        deserializes.then(|| (field.ty, quote!(__ai::serde::de::DeserializeOwned))),
        has_default.then(|| (field.ty, quote!(::core::default::Default))),
    ];
    role(field).unwrap_or_else(|| needs.into_iter().flatten().collect())
}

/// The enum's own `where` clause, and the `needs` of each field that depends on a parameter.
fn where_clause<'a>(
    model: &Enum<'a>,
    needs: impl Fn(&Variant<'a>, &Field<'a>) -> Vec<Need<'a>>,
) -> TokenStream {
    let declared = model.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let mut predicates: Vec<_> = declared.map(WherePredicate::to_token_stream).collect();
    for variant in &model.variants {
        let generic = variant.fields.iter().filter(|field| field.is_generic);
        for (ty, bound) in generic.flat_map(|field| needs(variant, field)) {
            // The impls of `#[codec(serde)]` must not depend on themselves through a recursive field.
            if model.attrs.serde && syntax::mentions(ty, |name| name == model.ident || name == "Self") {
                let parameters = model.generics.type_params().map(|parameter| &parameter.ident);
                let used = parameters.filter(|parameter| syntax::mentions(ty, |name| name == *parameter));
                predicates.extend(used.map(|parameter| quote!(#parameter: #bound)));
            } else {
                predicates.push(quote!(#ty: #bound));
            }
        }
    }
    if predicates.is_empty() { TokenStream::new() } else { quote!(where #(#predicates),*) }
}
