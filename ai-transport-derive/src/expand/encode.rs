//! `Codec::encode`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

use super::field::{self, at_type, binding};
use crate::attr::{Key, KeyKind};
use crate::model::{Enum, Field, Place, Variant, member_name};

pub(super) fn body(model: &Enum<'_>) -> TokenStream {
    let arms = model.variants.iter().map(|variant| {
        let (pattern, statements) = (field::pattern(variant), statements(model, variant));
        quote!(#pattern => { #statements })
    });
    quote! {
        match *self { #(#arms)* }
        __ai::Ok(())
    }
}

fn value(field: &Field<'_>) -> TokenStream {
    field::value(field, &quote!(__ai::CodecError::new))
}

fn statements(model: &Enum<'_>, variant: &Variant<'_>) -> TokenStream {
    let attrs = &variant.attrs;
    let table = quote!(&<Self as __ai::Codec>::TABLE);
    let event_type = field::event_type(variant);
    let begin = match (variant.newtype(), &attrs.wildcard) {
        _ if attrs.has("skip") => return TokenStream::new(),
        (Some(payload), _) if attrs.has("other") => {
            let value = value(payload);
            return quote_spanned!(at_type(payload)=> __ai::encode_other(__out, #table, #value)?;);
        }
        _ if attrs.has("other") => quote!(__ai::other_message(__out, #table, #event_type)),
        (_, Some(pattern)) => quote!(__out.message(__ai::in_family(#table, #pattern, #event_type)?)),
        _ => quote!(__out.message(#event_type)),
    };
    let keys = attrs.keys.iter().map(|key| self::key(variant, key));
    let ephemeral = match &attrs.ephemeral_if {
        Some(member) => {
            let (flag, span) = access(variant, &member_name(member), syn::spanned::Spanned::span(member));
            Some(quote_spanned!(span=> __draft.ephemeral(__ai::Flag::is_set(#flag));))
        }
        None => attrs.has("ephemeral").then(|| quote!(__draft.ephemeral(true);)),
    };
    let content = match &attrs.with {
        Some(module) => quote!(#module::encode(self, __draft)?;),
        None => content(model, variant),
    };
    quote!(let __draft = #begin; #(#keys)* #ephemeral #content)
}

/// A reference to the field called `name`, or to that field of a newtype's payload.
fn access(variant: &Variant<'_>, name: &str, written: Span) -> (TokenStream, Span) {
    if let Some(field) = variant.field(name) {
        let binding = binding(field);
        return (quote!(#binding), at_type(field));
    }
    let span = Span::call_site().located_at(written);
    let (payload, inner) = (variant.newtype().map(binding), Ident::new_raw(name, span));
    (quote_spanned!(span=> &#payload.#inner), span)
}

fn key(variant: &Variant<'_>, key: &Key) -> Option<TokenStream> {
    let template = key.template.as_ref()?;
    let kind = match key.kind {
        KeyKind::Append => quote!(__ai::Some(__ai::KeyKind::Append)),
        KeyKind::Publish => quote!(__ai::Some(__ai::KeyKind::Publish)),
        KeyKind::Update => quote!(__ai::Some(__ai::KeyKind::Update)),
        KeyKind::Ends => quote!(__ai::None),
    };
    let mut statements = quote!(let __key = __ai::key(__draft, #kind););
    for (index, literal) in template.literals.iter().enumerate() {
        if !literal.is_empty() {
            statements.extend(quote!(__key.push_str(#literal);));
        }
        if let Some(name) = template.names.get(index) {
            let (part, span) = access(variant, name, template.source.span());
            statements
                .extend(quote_spanned!(span=> __ai::push_key_part(__key, __ai::KeyProbe(#part).part());));
        }
    }
    Some(statements)
}

fn content(model: &Enum<'_>, variant: &Variant<'_>) -> TokenStream {
    let (tag, event_type) = (&model.tag, field::event_type(variant));
    let mut statements = match variant.newtype() {
        Some(payload) if variant.is_whole() => {
            let value = value(payload);
            return quote_spanned!(at_type(payload)=> __draft.data(&__ai::tagged(#tag, #event_type, #value))?;);
        }
        _ if variant.is_whole() => quote!(__draft.put(__ai::Place::Property, #tag, #event_type)?;),
        // As the JS codecs do.
        _ if variant.appends() && variant.attrs.fields.is_none() => {
            quote!(__draft.put(__ai::Place::Field, #tag, #event_type)?;)
        }
        _ => TokenStream::new(),
    };
    for field in &variant.fields {
        let Some(place) = field.place else { continue };
        let (span, name, value, at) = (at_type(field), field.name(), value(field), field::place(place));
        statements.extend(match place {
            _ if field.attrs.rest.is_some() => {
                let taken = field::name_is_taken(model, variant, true);
                quote_spanned!(span=> __draft.put_rest(#at, #value, #taken)?;)
            }
            Place::Body if variant.appends() => quote_spanned!(span=> __draft.text(#value);),
            Place::Body => quote_spanned!(span=> __draft.data(#value)?;),
            Place::Header => quote_spanned!(span=> __draft.header(#name, #value);),
            _ => field::if_written(field, quote_spanned!(span=> __draft.put(#at, #name, #value)?;)),
        });
    }
    statements
}
