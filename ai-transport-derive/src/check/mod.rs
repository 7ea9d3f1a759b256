//! Stage three: the mistakes that must not compile.
//!
//! What depends on a field's real type is a trait bound in the generated code instead.

mod fields;
mod keys;
mod names;
mod rows;
mod serde;

use quote::ToTokens;

use crate::errors::{Errors, listed, nearest};
use crate::model::{Enum, Field, Variant};
use crate::syntax::member_name;

pub(crate) fn all(model: &Enum<'_>, errors: &mut Errors) {
    names::identity(model, errors);
    names::unique_types(model, errors);
    names::wildcards(model, errors);
    for variant in &model.variants {
        if rows::shape(variant, errors) {
            rows::exclusive_attributes(variant, errors);
            serde::on_variant(model, variant, errors);
            rows::other(model, variant, errors);
            names::unique_fields(model, variant, errors);
            fields::placement(variant, errors);
            fields::roles(variant, errors);
            fields::owned(model, variant, errors);
            fields::per_delta(variant, errors);
            serde::on_fields(model, variant, errors);
            keys::one_action(variant, errors);
            keys::placeholders(variant, errors);
        }
    }
    keys::openers(model, errors);
}

/// The field called `name`. If there is none, reports it and gives the one that was likely meant.
fn resolve<'v, 'a>(
    variant: &'v Variant<'a>,
    name: &str,
    written: impl ToTokens,
    errors: &mut Errors,
) -> Option<&'v Field<'a>> {
    variant.field(name).or_else(|| {
        let names = || variant.fields.iter().map(|field| member_name(&field.member));
        let by_wire_name = variant.fields.iter().find(|field| field.name().value() == name);
        let meant = by_wire_name.map(|field| member_name(&field.member)).or_else(|| nearest(name, names()));
        let hint = match &meant {
            Some(meant) => format!("did you mean `{meant}`?"),
            None if variant.fields.is_empty() => "add the field to the variant".to_owned(),
            None => format!("name one of {}", listed(names())),
        };
        errors.add(written, format!("`{}` has no field `{name}`", variant.ident), hint);
        variant.field(&meant?)
    })
}
