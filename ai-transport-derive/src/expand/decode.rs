//! `Codec::decode`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

use super::field::{self, as_trait};
use super::generated_at;
use crate::model::{Enum, Field, Place, Variant};

pub(super) fn body(model: &Enum<'_>) -> TokenStream {
    let arms = arms(model, |variant| match &variant.attrs.with {
        Some(module) => quote_spanned! {generated_at(module.span())=> {
            let __event: __ai::Result<Self, __ai::CodecError> = #module::decode(__row);
            __event.map(__ai::Some)
        }},
        None if variant.attrs.has("skip") => quote!(__ai::Ok(__ai::None)),
        None => typed(model, variant),
    });
    let fallback = other(model, &quote!(__row.to_json(&<Self as __ai::Codec>::TABLE)?))
        .map(|other| quote!(.or_else(|_| __ai::Ok(__ai::Some(#other)))));
    quote! {
        let __type = __row.event_type();
        __ai::typed::<Self>(__row, || match __type {
            #arms
            _ => __ai::Err(__row.unknown_type()),
        })
        #fallback
        .map(|__event| __event.map_or((), __emit))
    }
}

/// Arms over `__type` in the order of lookup: exact types, then wildcards as declared.
pub(super) fn arms(model: &Enum<'_>, event: impl Fn(&Variant<'_>) -> TokenStream) -> TokenStream {
    let exact = model.variants.iter().filter(|variant| !variant.names.is_empty()).map(|variant| {
        let (names, event) = (&variant.names, event(variant));
        quote!(#(#names)|* => #event,)
    });
    let wildcards = model.variants.iter().filter_map(|variant| {
        let (prefix, event) = (variant.prefix()?, event(variant));
        Some(quote!(_ if __type.starts_with(#prefix) => #event,))
    });
    exact.chain(wildcards).collect()
}

/// The `other` variant, made from the map `json`.
pub(super) fn other(model: &Enum<'_>, json: &TokenStream) -> Option<TokenStream> {
    Some(field::construct(model.other()?, |field| {
        if field.attrs.tag.is_some() {
            let tag = as_trait(field, "Tag");
            quote!(#tag::from_type(__type))
        } else if field.attrs.rest.is_some() {
            let (rest, tag) = (as_trait(field, "UnknownFields"), &model.tag);
            quote!(#rest::from_unknown(#json, #tag))
        } else {
            field::read_payload(field, "from_unknown", json)
        }
    }))
}

/// The method of `Row` that gives the object in which a field travels.
fn source(field: &Field<'_>) -> Option<&'static str> {
    match field.place? {
        Place::Body => None,
        Place::Property => Some("object"),
        Place::Field | Place::Latest | Place::Each => Some("fields"),
        Place::Header => Some("headers"),
    }
}

fn typed(model: &Enum<'_>, variant: &Variant<'_>) -> TokenStream {
    let tag = &model.tag;
    let mut objects = TokenStream::new();
    for method in ["object", "fields", "headers"] {
        if variant.fields.iter().any(|field| source(field) == Some(method)) {
            let can_fail = (method == "object").then(|| quote!(?));
            let (object, method) = (format_ident!("__{method}"), format_ident!("{method}"));
            objects.extend(quote!(let #object = __row.#method() #can_fail;));
        }
    }
    // What takes all that is unread must not take the tag.
    if let Some(method) = variant.rest_field().or(variant.newtype()).and_then(source) {
        let object = format_ident!("__{method}");
        objects.extend(quote!(#object.property(&[#tag]);));
    }
    let event = field::construct(variant, |field| {
        let object = format_ident!("__{}", source(field).unwrap_or_default());
        match field.place {
            None if field.attrs.tag.is_none() => {
                let default = field::default(field);
                quote!(#default())
            }
            Some(Place::Body) => body_field(field),
            Some(Place::Header) => field::read_header(field, &object),
            _ if variant.newtype().is_some() => field::read_payload(field, "flattened", &quote!(&#object)),
            _ => field::read(field, &object),
        }
    });
    quote!({ #objects __ai::Ok(__ai::Some(#event)) })
}

fn body_field(field: &Field<'_>) -> TokenStream {
    let parser = field::parser(field);
    if field.serde.default.is_some() {
        field::or_default(field, &quote!(__ai::body(__row, #parser)?))
    } else {
        quote!(__row.read(#parser)?)
    }
}
