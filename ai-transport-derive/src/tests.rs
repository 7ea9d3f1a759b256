use proc_macro2::{Group, TokenStream, TokenTree};
use quote::quote;

use crate::derive;

/// Run with `SNAPSHOT=overwrite` to accept a change.
#[test]
fn expansion_is_as_recorded() {
    let input = syn::parse_quote! {
        #[codec(id = "my-chat")]
        #[serde(rename_all = "kebab-case")]
        enum Chat {
            #[codec(data = text)]
            Prompt { text: String },
            #[codec(append = "text:{id}", data = delta, fields(id))]
            TextDelta { id: String, delta: String },
            #[codec(ends = "text:{id}", fields(id))]
            TextEnd { id: String },
            Usage { input_tokens: u32, cached_tokens: Option<u32> },
        }
    };
    let expansion = prettyplease::unparse(&syn::parse2(derive(&input)).unwrap());
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/snapshots/chat.rs");
    if std::env::var("SNAPSHOT").is_ok_and(|mode| mode == "overwrite") {
        std::fs::write(path, &expansion).unwrap();
    }
    assert!(expansion == std::fs::read_to_string(path).unwrap(), "the expansion is now:\n{expansion}");
}

/// Each stream that differs from `tokens` in one token, at any depth: dropped, or one of `slips`.
fn with_one_slip(tokens: &TokenStream, slips: &[TokenStream]) -> Vec<TokenStream> {
    let tokens: Vec<_> = tokens.clone().into_iter().collect();
    let mut streams = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let mut replacements = slips.to_vec();
        if let TokenTree::Group(group) = token {
            let inner = with_one_slip(&group.stream(), slips).into_iter();
            replacements
                .extend(inner.map(|inner| TokenTree::from(Group::new(group.delimiter(), inner)).into()));
        }
        let (before, after) = (&tokens[..at], &tokens[at + 1..]);
        streams.extend(replacements.iter().map(|slip| quote!(#(#before)* #slip #(#after)*)));
    }
    streams
}

/// An editor runs the derive on every keystroke.
#[test]
fn half_typed_input_expands_to_valid_syntax() {
    let valid = quote! {
        #[codec(id = "chat", serde, crate = a::b)]
        #[serde(tag = "kind", rename_all = "camelCase")]
        enum Chat<T> {
            #[codec(append = "text:{id}", data = delta, fields(id))]
            Delta { #[serde(default = "f", alias = "b")] id: T, delta: String },
            #[codec(ends = "text:{id}", with = end)]
            End(Inner),
            #[codec(ephemeral = quiet, data = 0)]
            Note(#[serde(with = "m")] Inner),
            #[codec(wildcard = "data-*")]
            Data { #[codec(tag)] r#type: String, #[codec(rest)] rest: Map },
            #[codec(other)]
            Other(Value),
        }
    };
    let slips = [
        quote!(),
        quote!(__),
        quote!(self),
        quote!(r#fn),
        quote!(Größe),
        quote!(1),
        quote!(()),
        quote!(""),
        quote!("é*"),
        quote!("{crate}{"),
        quote!("{1}"),
        quote!("{_}"),
        quote!("{0}{r#fn}{größe}"),
        quote!("{a b}"),
    ];
    assert!(!derive(&syn::parse2(valid.clone()).unwrap()).to_string().contains("compile_error"));
    let inputs = with_one_slip(&valid, &slips).into_iter().filter_map(|input| syn::parse2(input).ok());
    let mut tried = 0;
    for input in inputs {
        let output = derive(&input);
        assert!(syn::parse2::<syn::File>(output.clone()).is_ok(), "{}\ngave\n{output}", quote!(#input));
        tried += 1;
    }
    assert!(tried > 500, "only {tried} inputs were enums");
}
