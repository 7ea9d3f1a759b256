//! `Serialize` and `Deserialize` for `#[codec(serde)]`: the event as one tagged object.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::decode;
use super::field::{self, as_trait, binding};
use crate::model::{Enum, Variant};

pub(super) fn serialize(model: &Enum<'_>) -> TokenStream {
    let tag = &model.tag;
    let arms = model.variants.iter().map(|variant| {
        let (pattern, event_type) = (field::pattern(variant), field::event_type(variant));
        let block = match variant.flattened() {
            Some(payload) if variant.attrs.has("other") => {
                field::write(payload, "to_whole", &quote!(__serializer))
            }
            Some(payload) => field::write(payload, "to_tagged", &quote!(__serializer, #tag, #event_type)),
            None => entries(model, variant),
        };
        quote!(#pattern => { #block })
    });
    quote!(match *self { #(#arms)* })
}

fn entries(model: &Enum<'_>, variant: &Variant<'_>) -> TokenStream {
    let (tag, event_type) = (&model.tag, field::event_type(variant));
    let entries = variant.fields.iter().filter(|field| field.is_property()).map(|field| {
        let name = field.name();
        field::if_written(field, &field::write(field, "to_entry", &quote!(&mut __map, #name)))
    });
    let rest = variant.rest_field().map(|field| {
        let (rest, binding) = (as_trait(field, "UnknownFields"), binding(field));
        let taken = field::name_is_taken(model, variant, false);
        quote!(#rest::to_entries(#binding, &mut __map, #taken)?;)
    });
    quote! {
        let mut __map = __ai::begin_object(__serializer, #tag, #event_type)?;
        #(#entries)*
        #rest
        __ai::SerializeMap::end(__map)
    }
}

pub(super) fn deserialize(model: &Enum<'_>) -> TokenStream {
    let (tag, object) = (&model.tag, format_ident!("__object"));
    let arms = decode::arms(model, |variant| {
        let event = field::construct(variant, |field| match variant.flattened() {
            Some(_) => field::read_payload(field, "flattened", &quote!(&#object)),
            None => field::read(field, &object),
        });
        quote!(__ai::Ok(#event))
    });
    let fallback = decode::other(model, &quote!(__ai::all_members(&#object)?))
        .map(|other| quote!(.or_else(|_| __ai::Ok(#other))));
    quote! {
        let #object = <__ai::Object<'_> as __ai::serde::Deserialize<'_>>::deserialize(__deserializer)?;
        let __type = &*__ai::type_of(&#object, #tag)?;
        __ai::attempt(|| match __type {
            #arms
            _ => __ai::Err(__ai::unknown_type(__type)),
        })
        #fallback
        .map_err(<__D::Error as __ai::serde::de::Error>::custom::<__ai::CodecError>)
    }
}
