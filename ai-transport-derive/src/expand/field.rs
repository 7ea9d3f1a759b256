//! Writing and reading one field, for the wire and for the event's own JSON alike.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::Member;
use syn::spanned::Spanned;

use super::{generated, generated_at};
use crate::attr::DefaultValue;
use crate::model::{Enum, Field, Place, Variant};
use crate::syntax::member_name;

pub(super) fn place(place: Place) -> TokenStream {
    let name = format_ident!("{place:?}");
    quote!(__ai::Place::#name)
}

/// The variable that [`pattern`] gives a field.
pub(super) fn binding(field: &Field<'_>) -> Ident {
    format_ident!("__field_{}", member_name(&field.member), span = generated_at(field.ty.span()))
}

pub(super) fn pattern(variant: &Variant<'_>) -> TokenStream {
    construct(variant, |field| {
        let binding = binding(field);
        quote!(ref #binding)
    })
}

/// The variant, with `value` for each field. `rest` comes last, as it takes what the others leave.
pub(super) fn construct(variant: &Variant<'_>, value: impl Fn(&Field<'_>) -> TokenStream) -> TokenStream {
    let ident = generated(variant.ident);
    let named = variant.fields.iter().filter(|field| field.attrs.rest.is_none());
    let fields = named.chain(variant.rest_field()).map(|field| {
        let member = match &field.member {
            Member::Named(name) => Member::Named(generated(name)),
            Member::Unnamed(_) => Member::from(0),
        };
        let value = value(field);
        quote!(#member: #value)
    });
    quote!(Self::#ident { #(#fields),* })
}

/// `<FieldType as Trait>`, the form in which a missing trait is one error, at the type.
pub(super) fn as_trait(field: &Field<'_>, name: &str) -> TokenStream {
    let (ty, name) = (field.ty, Ident::new(name, Span::call_site()));
    quote!(<#ty as __ai::#name>)
}

/// The field as `Json`, or as the `half` of it that a conversion or a generic impl still needs.
fn as_json(field: &Field<'_>, half: &str) -> TokenStream {
    as_trait(field, if field.is_generic || field.serde.conversion().is_some() { half } else { "Json" })
}

/// The type of the event that [`pattern`] has matched.
pub(super) fn event_type(variant: &Variant<'_>) -> TokenStream {
    match (variant.tag_field(), variant.names.first()) {
        (Some(field), _) => {
            let (tag, binding) = (as_trait(field, "Tag"), binding(field));
            quote!(#tag::as_type(#binding))
        }
        (None, name) => quote!(#name),
    }
}

/// Calls one of `ToJson`'s methods on what the field serializes as.
pub(super) fn write(field: &Field<'_>, method: &str, arguments: &TokenStream) -> TokenStream {
    let (binding, method) = (binding(field), format_ident!("{method}"));
    if let Some(function) = &field.serde.serialize_with {
        let json = quote_spanned!(generated_at(function.span())=> #function(#binding, __ai::ToValue));
        return quote!(__ai::ToJson::#method(&__ai::Converted(#json), #arguments));
    }
    let json = as_json(field, "ToJson");
    quote!(#json::#method(#binding, #arguments))
}

/// When the field is written, unless that is always.
pub(super) fn condition(field: &Field<'_>) -> Option<TokenStream> {
    let binding = binding(field);
    let present = field.is_optional().then(|| quote!(#binding.is_some()));
    let wanted =
        field.serde.skip_if.as_ref().map(|skip| quote_spanned!(generated_at(skip.span())=> !#skip(#binding)));
    let conditions: Vec<_> = present.into_iter().chain(wanted).collect();
    (!conditions.is_empty()).then(|| quote!(#(#conditions)&&*))
}

/// Runs `write` if the field is to be written.
pub(super) fn if_written(field: &Field<'_>, write: &TokenStream) -> TokenStream {
    condition(field).map_or_else(|| quote!(#write?;), |condition| quote!(if #condition { #write?; }))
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

/// The function that gives the field's value when it does not arrive.
pub(super) fn default(field: &Field<'_>) -> TokenStream {
    if let Some(DefaultValue::Function(function)) = &field.serde.default {
        return quote!(#function);
    }
    let default = as_trait(field, "DefaultValue");
    quote!(#default::default_value)
}

/// The field's value from an `Option` of it.
pub(super) fn or_default(field: &Field<'_>, found: &TokenStream) -> TokenStream {
    let default = default(field);
    quote!(match #found { __ai::Some(__value) => __value, __ai::None => #default() })
}

/// A function from a `&Property` to the field's type.
pub(super) fn parser(field: &Field<'_>) -> TokenStream {
    if let Some(function) = &field.serde.deserialize_with {
        return quote_spanned!(generated_at(function.span())=> |__value| __ai::Ok(#function(__value)?));
    }
    let json = as_json(field, "FromJson");
    quote!(|__value| #json::parse(__value))
}

/// Reads the field from the `Object` called `object`. The event's type is in `__type`.
pub(super) fn read(field: &Field<'_>, object: &Ident) -> TokenStream {
    let (names, name) = (&field.names, field.name());
    let (json, names, parser) = (as_json(field, "FromJson"), quote!(&[#(#names),*]), parser(field));
    if field.attrs.tag.is_some() {
        let tag = as_trait(field, "Tag");
        quote!(#tag::from_type(__type))
    } else if field.attrs.rest.is_some() {
        let rest = as_trait(field, "UnknownFields");
        quote!(#rest::unread(&#object)?)
    } else if !field.is_property() {
        let default = default(field);
        quote!(#default())
    } else if field.is_optional() {
        quote!(#json::optional(&#object, #names)?.flatten())
    } else if field.serde.default.is_some() {
        or_default(field, &quote!(#object.read(#names, #parser)?))
    } else if field.serde.deserialize_with.is_some() {
        quote!(__ai::required(#object.read(#names, #parser)?, #name)?)
    } else {
        quote!(#json::get(&#object, #names)?)
    }
}

/// Reads a header. A `null` is how a writer that leaves one out hides the call's header of that name.
pub(super) fn read_header(field: &Field<'_>, object: &Ident) -> TokenStream {
    if field.is_optional() || field.serde.default.is_none() {
        return read(field, object);
    }
    let (json, names) = (as_json(field, "FromJson"), &field.names);
    or_default(field, &quote!(#json::optional(&#object, &[#(#names),*])?))
}

/// Reads a newtype's payload from `source`, with one of `FromJson`'s methods.
pub(super) fn read_payload(field: &Field<'_>, method: &str, source: &TokenStream) -> TokenStream {
    let method = format_ident!("{method}");
    if let Some(function) = &field.serde.deserialize_with {
        return quote!(#function(<__ai::Value as __ai::FromJson>::#method(#source)?)?);
    }
    let json = as_json(field, "FromJson");
    quote!(#json::#method(#source)?)
}
