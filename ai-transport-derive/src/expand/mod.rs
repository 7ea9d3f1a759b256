//! Stage four: the code. It may assume that every check has passed.

mod bounds;
mod decode;
mod encode;
mod field;
mod own_json;
mod table;

use proc_macro2::TokenStream;
use quote::quote;
use syn::Generics;

use crate::model::Enum;

pub(crate) fn codec(model: &Enum<'_>) -> TokenStream {
    let generics = bounds::for_codec(model);
    let mut items =
        codec_impl(model, &generics, &table::table(model), &encode::body(model), &decode::body(model));
    if model.attrs.serde {
        let (serialize, deserialize) = (own_json::serialize(model), own_json::deserialize(model));
        items.extend(serde_impls(model, &bounds::for_own_json(model), &serialize, &deserialize));
    }
    hidden(model, &items)
}

/// The errors, with empty impls so that no trail of missing-trait errors follows them.
pub(crate) fn fallback(model: &Enum<'_>, errors: &TokenStream) -> TokenStream {
    let never = quote!(::core::unreachable!());
    let mut items = codec_impl(model, model.generics, &quote!(__ai::Table::new("", &[])), &never, &never);
    if model.attrs.serde {
        items.extend(serde_impls(model, model.generics, &never, &never));
    }
    let items = hidden(model, &items);
    quote!(#errors #items)
}

fn hidden(model: &Enum<'_>, items: &TokenStream) -> TokenStream {
    let krate = model.attrs.krate.as_ref().map_or_else(|| quote!(::ai_transport), |path| quote!(#path));
    quote! {
        #[allow(unused_imports, unused_qualifications, unreachable_code, deprecated, non_snake_case)]
        const _: () = {
            use #krate::__private as __ai;
            use __ai::AnyKeyPart as _;
            #items
        };
    }
}

fn codec_impl(
    model: &Enum<'_>,
    generics: &Generics,
    table: &TokenStream,
    encode: &TokenStream,
    decode: &TokenStream,
) -> TokenStream {
    let ident = model.ident;
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote! {
        #[automatically_derived]
        impl #parameters __ai::Codec for #ident #arguments #bounds {
            const TABLE: __ai::Table = #table;

            fn encode(&self, __out: &mut __ai::Encoder) -> __ai::Result<(), __ai::CodecError> {
                #encode
            }

            fn decode(
                __row: __ai::Row<'_>,
                __emit: &mut impl ::core::ops::FnMut(Self),
            ) -> __ai::Result<(), __ai::CodecError> {
                #decode
            }
        }
    }
}

fn serde_impls(
    model: &Enum<'_>,
    generics: &Generics,
    serialize: &TokenStream,
    deserialize: &TokenStream,
) -> TokenStream {
    let ident = model.ident;
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let mut borrowing = generics.clone();
    borrowing.params.insert(0, syn::parse_quote!('__de));
    let (borrowing, _, _) = borrowing.split_for_impl();
    quote! {
        #[automatically_derived]
        impl #parameters __ai::serde::Serialize for #ident #arguments #bounds {
            fn serialize<__S: __ai::serde::Serializer>(&self, __serializer: __S) -> __ai::Result<__S::Ok, __S::Error> {
                #serialize
            }
        }

        #[automatically_derived]
        impl #borrowing __ai::serde::Deserialize<'__de> for #ident #arguments #bounds {
            fn deserialize<__D: __ai::serde::Deserializer<'__de>>(__deserializer: __D) -> __ai::Result<Self, __D::Error> {
                #deserialize
            }
        }
    }
}
