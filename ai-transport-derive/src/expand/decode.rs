//! `Codec::decode`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};

use super::field::{self, at_type};
use crate::model::{Enum, Field, Place, Variant};

pub(super) fn body(model: &Enum<'_>) -> TokenStream {
    let arms = arms(model, |variant| match &variant.attrs.with {
        Some(module) => quote!(#module::decode(__row)?),
        None if variant.attrs.has("skip") => quote!(return __ai::Ok(__ai::None)),
        None => typed(model, variant),
    });
    let fallback = other(model, &quote!(from_row(__row, &<Self as __ai::Codec>::TABLE)))
        .map(|other| quote!(.or_else(|_| __ai::attempt(|| __ai::Ok(__ai::Some(#other))))));
    quote! {
        let __type = __row.event_type();
        let __event = __ai::attempt(|| {
            __ai::not_marked_whole(__row)?;
            __ai::Ok(__ai::Some(match __type {
                #arms
                _ => return __ai::Err(__row.unknown_type()),
            }))
        }) #fallback;
        __event.map(|__event| __event.map_or((), __emit))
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

/// The `other` variant, made from the `Unknown` that `constructor` gives.
pub(super) fn other(model: &Enum<'_>, constructor: &TokenStream) -> Option<TokenStream> {
    Some(field::construct(model.other()?, |field| {
        let span = at_type(field);
        match &field.serde.deserialize_with {
            _ if field.attrs.tag.is_some() => quote_spanned!(span=> __ai::Tag::from_type(__type)),
            _ if field.attrs.rest.is_some() => quote_spanned!(span=> __ai::Unknown::#constructor?.rest()),
            Some(function) => quote!(#function(__ai::Unknown::#constructor?.whole::<__ai::Value>()?)?),
            None => quote_spanned!(span=> __ai::Unknown::#constructor?.whole()?),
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
            let (object, method) = (format_ident!("__{method}"), format_ident!("{method}"));
            objects.extend(quote!(let #object = __row.#method()?;));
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
            None if field.attrs.tag.is_none() => field::default(field),
            Some(Place::Body) => {
                let parser = field::parser(field);
                quote_spanned!(at_type(field)=> __row.read(#parser)?)
            }
            _ if variant.newtype().is_some() => field::read_flattened(field, &object),
            _ => field::read(field, &object),
        }
    });
    quote!({ #objects #event })
}
