//! Writing and reading one field, for the wire and for the event's own JSON alike.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

use crate::attr::DefaultValue;
use crate::model::{Enum, Field, Place, Variant, member_name};

/// Errors about a field's type point at it, while lints still see generated code.
pub(super) fn at_type(field: &Field<'_>) -> Span {
    Span::call_site().located_at(field.ty.span())
}

pub(super) fn place(place: Place) -> TokenStream {
    let name = format_ident!("{place:?}");
    quote!(__ai::Place::#name)
}

/// The variable that [`pattern`] gives a field.
pub(super) fn binding(field: &Field<'_>) -> Ident {
    Ident::new(&format!("__field_{}", member_name(&field.member)), at_type(field))
}

pub(super) fn pattern(variant: &Variant<'_>) -> TokenStream {
    construct(variant, |field| {
        let binding = binding(field);
        quote!(ref #binding)
    })
}

/// The variant, with `value` for each field. `rest` comes last, as it takes what the others leave.
pub(super) fn construct(variant: &Variant<'_>, value: impl Fn(&Field<'_>) -> TokenStream) -> TokenStream {
    let ident = variant.ident;
    let named = variant.fields.iter().filter(|field| field.attrs.rest.is_none());
    let (members, values): (Vec<_>, Vec<_>) =
        named.chain(variant.rest_field()).map(|field| (&field.member, value(field))).unzip();
    quote!(Self::#ident { #(#members: #values),* })
}

/// The type of the event that [`pattern`] has matched.
pub(super) fn event_type(variant: &Variant<'_>) -> TokenStream {
    match (variant.tag_field(), variant.names.first()) {
        (Some(field), _) => {
            let binding = binding(field);
            quote_spanned!(at_type(field)=> __ai::Tag::as_type(#binding))
        }
        (None, name) => quote!(#name),
    }
}

/// A reference to what the field serializes as. `convert` turns a `serde_json` error into the caller's.
pub(super) fn value(field: &Field<'_>, convert: &TokenStream) -> TokenStream {
    let binding = binding(field);
    match &field.serde.serialize_with {
        Some(function) => quote!(&#function(#binding, __ai::ToValue).map_err(#convert)?),
        None => quote!(#binding),
    }
}

/// When the field is written, unless that is always.
pub(super) fn condition(field: &Field<'_>) -> Option<TokenStream> {
    let binding = binding(field);
    let present = field.is_optional().then(|| quote!(#binding.is_some()));
    let wanted = field.serde.skip_if.as_ref().map(|skip| quote!(!#skip(#binding)));
    let conditions: Vec<_> = present.into_iter().chain(wanted).collect();
    (!conditions.is_empty()).then(|| quote!(#(#conditions)&&*))
}

/// Runs `write` if the field is to be written.
pub(super) fn if_written(field: &Field<'_>, write: TokenStream) -> TokenStream {
    match condition(field) {
        Some(condition) => quote!(if #condition { #write }),
        None => write,
    }
}

/// A closure that says whether an entry of `rest` would repeat a name. A `null` stands in for `None`.
pub(super) fn name_is_taken(model: &Enum<'_>, variant: &Variant<'_>, on_wire: bool) -> TokenStream {
    let tag = &model.tag;
    let arms = variant.fields.iter().filter(|field| field.is_property()).map(|field| {
        let names = &field.names;
        let taken =
            condition(field).filter(|_| !(on_wire && field.is_skipped())).unwrap_or_else(|| quote!(true));
        quote!(#(#names)|* => #taken,)
    });
    quote!(|__name| match __name { #tag => true, #(#arms)* _ => false })
}

pub(super) fn default(field: &Field<'_>) -> TokenStream {
    match &field.serde.default {
        Some(DefaultValue::Function(function)) => quote!(#function()),
        _ => quote_spanned!(at_type(field)=> ::core::default::Default::default()),
    }
}

/// A function from a `&Property` to the field's type.
pub(super) fn parser(field: &Field<'_>) -> TokenStream {
    match &field.serde.deserialize_with {
        Some(function) => quote!(|__value| __ai::Ok(#function(__value)?)),
        None => quote_spanned!(at_type(field)=> __ai::Property::parse),
    }
}

/// Reads the field from the `Object` called `object`. The event's type is in `__type`.
pub(super) fn read(field: &Field<'_>, object: &Ident) -> TokenStream {
    let (span, names, name) = (at_type(field), &field.names, field.name());
    let (parser, default) = (parser(field), default(field));
    if field.attrs.tag.is_some() {
        quote_spanned!(span=> __ai::Tag::from_type(__type))
    } else if field.attrs.rest.is_some() {
        quote_spanned!(span=> #object.rest()?)
    } else if !field.is_property() {
        default
    } else if field.is_optional() {
        quote_spanned!(span=> #object.optional(&[#(#names),*])?)
    } else if field.serde.default.is_some() {
        quote_spanned!(span=> #object.read(&[#(#names),*], #parser)?.unwrap_or_else(|| #default))
    } else if field.serde.deserialize_with.is_some() {
        quote_spanned!(span=> __ai::required(#object.read(&[#(#names),*], #parser)?, #name)?)
    } else {
        quote_spanned!(span=> #object.get(&[#(#names),*])?)
    }
}

/// Reads a newtype's payload from what is left of `object`.
pub(super) fn read_flattened(field: &Field<'_>, object: &Ident) -> TokenStream {
    match &field.serde.deserialize_with {
        Some(function) => quote!(#function(#object.flatten::<__ai::Value>()?)?),
        None => quote_spanned!(at_type(field)=> #object.flatten()?),
    }
}
