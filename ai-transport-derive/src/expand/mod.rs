//! Stage four: the code. It may assume that every check has passed.
//!
//! It carries no `#[allow]`, which a user's `#![forbid]` would refuse.

mod bounds;
mod decode;
mod encode;
mod field;
mod own_json;
mod table;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};

use crate::model::Enum;

/// One impl: its `where` clause and the body of its method.
struct Method {
    bounds: TokenStream,
    body: TokenStream,
}

pub(crate) fn codec(model: &Enum<'_>) -> TokenStream {
    let encode = Method { bounds: bounds::for_codec(model), body: encode::body(model) };
    let mut items = codec_impl(model, &table::table(model), &encode, &decode::body(model));
    if model.attrs.serde {
        let serialize = Method { bounds: bounds::for_serialize(model), body: own_json::serialize(model) };
        let deserialize =
            Method { bounds: bounds::for_deserialize(model), body: own_json::deserialize(model) };
        items.extend(serde_impls(model, &serialize, &deserialize));
    }
    hidden(model, &items)
}

/// The errors, with empty impls so that no trail of missing-trait errors follows them.
pub(crate) fn fallback(model: &Enum<'_>, errors: &TokenStream) -> TokenStream {
    let empty = Method {
        bounds: model.generics.where_clause.to_token_stream(),
        body: quote!(::core::unreachable!()),
    };
    let mut items = codec_impl(model, &quote!(__ai::Table::new("", &[])), &empty, &empty.body);
    if model.attrs.serde {
        items.extend(serde_impls(model, &empty, &empty));
    }
    let items = hidden(model, &items);
    quote!(#errors #items)
}

/// Errors point at `written`, while lints see generated code and leave it alone.
fn generated_at(written: Span) -> Span {
    Span::call_site().located_at(written)
}

/// The user's name for something, as generated code: using it is no warning if it is deprecated.
fn generated(name: &Ident) -> Ident {
    let mut name = name.clone();
    name.set_span(generated_at(name.span()));
    name
}

fn hidden(model: &Enum<'_>, items: &TokenStream) -> TokenStream {
    let krate = model.attrs.krate.as_ref().map_or_else(|| quote!(::ai_transport), |path| quote!(#path));
    quote! {
        const _: () = {
            use #krate::__private::{self as __ai, AnyKeyPart as _};
            #items
        };
    }
}

fn codec_impl(model: &Enum<'_>, table: &TokenStream, encode: &Method, decode: &TokenStream) -> TokenStream {
    let (ident, Method { bounds, body: encode }) = (generated(model.ident), encode);
    let (parameters, arguments, _) = model.generics.split_for_impl();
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

fn serde_impls(model: &Enum<'_>, serialize: &Method, deserialize: &Method) -> TokenStream {
    let ident = generated(model.ident);
    let Method { bounds: serialize_bounds, body: serialize } = serialize;
    let Method { bounds: deserialize_bounds, body: deserialize } = deserialize;
    let (parameters, arguments, _) = model.generics.split_for_impl();
    let mut borrowing = model.generics.clone();
    borrowing.params.insert(0, syn::parse_quote!('__de));
    let (borrowing, _, _) = borrowing.split_for_impl();
    quote! {
        #[automatically_derived]
        impl #parameters __ai::serde::Serialize for #ident #arguments #serialize_bounds {
            fn serialize<__S: __ai::serde::Serializer>(&self, __serializer: __S) -> __ai::Result<__S::Ok, __S::Error> {
                #serialize
            }
        }

        #[automatically_derived]
        impl #borrowing __ai::serde::Deserialize<'__de> for #ident #arguments #deserialize_bounds {
            fn deserialize<__D: __ai::serde::Deserializer<'__de>>(__deserializer: __D) -> __ai::Result<Self, __D::Error> {
                #deserialize
            }
        }
    }
}
