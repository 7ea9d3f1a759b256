//! `Serialize` and `Deserialize` for `#[codec(serde)]`: the event as one tagged object.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};

use super::decode;
use super::field::{self, at_type, binding};
use crate::model::{Enum, Field, Variant, type_name};

/// Whether `field` is a newtype's payload whose own fields stand beside the tag, as with serde.
/// One that has none to stand there is the property `data`.
pub(super) fn is_flattened(variant: &Variant<'_>, field: &Field<'_>) -> bool {
    let no_object = field.is_plainly_no_object()
        && (!variant.is_whole() || type_name(field.ty).is_none_or(|name| name != "Value"));
    variant.newtype().is_some() && !variant.appends() && !(no_object && field.serde.conversion().is_none())
}

fn value(field: &Field<'_>) -> TokenStream {
    field::value(field, &quote!(<__S::Error as __ai::serde::ser::Error>::custom))
}

pub(super) fn serialize(model: &Enum<'_>) -> TokenStream {
    let tag = &model.tag;
    let arms = model.variants.iter().map(|variant| {
        let (pattern, event_type) = (field::pattern(variant), field::event_type(variant));
        let Some(payload) =
            variant.newtype().filter(|payload| variant.attrs.has("other") || is_flattened(variant, payload))
        else {
            let entries = entries(model, variant);
            return quote!(#pattern => { #entries });
        };
        let (span, mut value) = (at_type(payload), value(payload));
        if !variant.attrs.has("other") {
            value = quote_spanned!(span=> &__ai::tagged(#tag, #event_type, #value));
        }
        quote_spanned!(span=> #pattern => __ai::serde::Serialize::serialize(#value, __serializer),)
    });
    quote! {
        use __ai::serde::ser::SerializeMap as _;
        match *self { #(#arms)* }
    }
}

fn entries(model: &Enum<'_>, variant: &Variant<'_>) -> TokenStream {
    let (tag, event_type) = (&model.tag, field::event_type(variant));
    let (mut len, mut entries) = (quote!(1), TokenStream::new());
    for field in variant.fields.iter().filter(|field| field.is_property()) {
        let (name, value) = (field.name(), value(field));
        len.extend(
            field::condition(field)
                .map_or_else(|| quote!(+ 1), |written| quote!(+ (#written) as ::core::primitive::usize)),
        );
        entries.extend(field::if_written(
            field,
            quote_spanned!(at_type(field)=> __map.serialize_entry(#name, #value)?;),
        ));
    }
    if let Some(rest) = variant.rest_field() {
        let (span, rest, taken) = (at_type(rest), binding(rest), field::name_is_taken(model, variant, false));
        len.extend(quote_spanned!(span=> + __ai::rest_len(#rest, #taken)));
        entries.extend(quote_spanned!(span=> __ai::serialize_rest(&mut __map, #rest, #taken)?;));
    }
    quote! {
        let mut __map = __serializer.serialize_map(__ai::Some(#len))?;
        __map.serialize_entry(#tag, #event_type)?;
        #entries
        __map.end()
    }
}

pub(super) fn deserialize(model: &Enum<'_>) -> TokenStream {
    let (tag, object) = (&model.tag, format_ident!("__object"));
    let arms = decode::arms(model, |variant| {
        field::construct(variant, |field| {
            if is_flattened(variant, field) {
                field::read_flattened(field, &object)
            } else {
                field::read(field, &object)
            }
        })
    });
    let fallback = decode::other(model, &quote!(from_object(&__object, #tag)))
        .map(|other| quote!(.or_else(|_| __ai::Ok(#other))));
    quote! {
        let __object = <__ai::Object<'_> as __ai::serde::Deserialize>::deserialize(__deserializer)?;
        let __event = __ai::type_of(&__object, #tag).and_then(|__type| {
            __ai::attempt(|| __ai::Ok(match __type {
                #arms
                _ => return __ai::Err(__ai::unknown_type(__type)),
            })) #fallback
        });
        __event.map_err(<__D::Error as __ai::serde::de::Error>::custom)
    }
}
