//! Values that may be absent.

use super::{Definition, def};
use crate::cel::value::Val::{self, Bool, List, Optional};
use crate::cel::value::{Outcome, YEAR_ONE, fault, no_overload};
use crate::fuel::Fuel;

pub(super) const ALL: &[Definition] = &[
    def!("optional.none", "()optional<A>", |_| [] => Optional(None)),
    def!("optional.of", "(A)optional<A>", |_| [value] => Val::optional(Some(value.clone()))?),
    def!("optional.ofNonZeroValue", "(A)optional<A>", |_| [value] => Val::optional((!is_zero(value)).then(|| value.clone()))?),
    def!("hasValue", "optional<A>.()bool", |_| [Optional(value)] => Bool(value.is_some())),
    def!("value", "optional<A>.()A", |_| [Optional(value)] =>
        value.as_deref().cloned().ok_or_else(|| fault("optional.none() dereference"))?),
    def!("or", "optional<A>.(optional<A>)optional<A>", |_| [first @ Optional(Some(_)), _] | [Optional(None), first] => first.clone()),
    def!("orValue", "optional<A>.(A)A", |_| [Optional(value), fallback] => value.as_deref().unwrap_or(fallback).clone()),
    def!("first", "list<A>.()optional<A>", |cx| [List(list)] =>
        Val::optional((0..list.len()).next().map(|at| list.get(at, &mut cx.fuel)).transpose()?)?),
    def!("last", "list<A>.()optional<A>", |cx| [List(list)] =>
        Val::optional((0..list.len()).next_back().map(|at| list.get(at, &mut cx.fuel)).transpose()?)?),
    def!("optional.unwrap", "(list<optional<A>>)list<A>", |cx| [List(list)] => present(list, &mut cx.fuel)?),
    def!("unwrapOpt", "list<optional<A>>.()list<A>", |cx| [List(list)] => present(list, &mut cx.fuel)?),
];

fn is_zero(value: &Val) -> bool {
    match value {
        Val::String(text) => text.is_empty(),
        Val::Bytes(bytes) => bytes.is_empty(),
        Val::Double(value) => *value == 0.0,
        Val::Timestamp(seconds, nanos, _) => (*seconds, *nanos) == (YEAR_ONE, 0),
        List(list) => list.len() == 0,
        Val::Map(map) => map.len() == 0,
        _ => matches!(value, Val::Null | Bool(false) | Val::Int(0) | Val::Uint(0) | Val::Duration(0)),
    }
}

fn present<'a>(list: &crate::cel::value::List<'a>, fuel: &mut Fuel) -> Outcome<'a> {
    let mut values = Vec::new();
    for item in list.to_vec(fuel)? {
        let Optional(value) = item else { return no_overload() };
        values.extend(value.as_deref().cloned());
    }
    Val::list(values)
}
