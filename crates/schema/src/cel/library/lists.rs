//! Lists, and lists taken as sets.

use std::cmp::Ordering;

use super::operators::add;
use super::{Definition, def};
use crate::cel::compare::{distinct, equal, order, position};
use crate::cel::value::Val::{self, Bool, Int, List as Items};
use crate::cel::value::{ELEMENT, ELEMENT_BYTES, Fault, List, Outcome, fault};
use crate::fuel::Fuel;

const TWO_SETS: &str = "(list<A>,list<A>)bool";

pub(super) const ALL: &[Definition] = &[
    def!("isSorted", "list<C>.()bool", |cx| [Items(list)] => Bool(is_sorted(list, &mut cx.fuel)?)),
    def!("sum", "list<S>.()S", |cx| [Items(list)] => sum(list, &mut cx.fuel)?),
    def!("min", "list<C>.()C", |cx| [Items(list)] => extreme(list, "min", Ordering::Less, &mut cx.fuel)?),
    def!("max", "list<C>.()C", |cx| [Items(list)] => extreme(list, "max", Ordering::Greater, &mut cx.fuel)?),
    def!("indexOf", "list<A>.(A)int", |cx| [Items(list), item] => position(list, item, &mut cx.fuel)?.map_or(Int(-1), Val::count)),
    def!("lastIndexOf", "list<A>.(A)int", |cx| [Items(list), item] => last_position(list, item, &mut cx.fuel)?),
    def!("sets.contains", TWO_SETS, |cx| [Items(a), Items(b)] => Bool(!any_is(false, b, a, &mut cx.fuel)?)),
    def!("sets.intersects", TWO_SETS, |cx| [Items(a), Items(b)] => Bool(any_is(true, a, b, &mut cx.fuel)?)),
    def!("sets.equivalent", TWO_SETS, |cx| [Items(a), Items(b)] =>
        Bool(!any_is(false, a, b, &mut cx.fuel)? && !any_is(false, b, a, &mut cx.fuel)?)),
    def!("distinct", "list<A>.()list<A>", |cx| [Items(list)] => distinct(list, &mut cx.fuel)?),
    def!("sort", "list<C>.()list<C>", |cx| [Items(list)] => sort_by(list, list.to_vec(&mut cx.fuel)?, &mut cx.fuel)?),
    def!("reverse", "list<A>.()list<A>", |cx| [Items(list)] => Val::list(list.to_vec(&mut cx.fuel)?.into_iter().rev().collect())?),
    def!("slice", "list<A>.(int,int)list<A>", |cx| [Items(list), Int(start), Int(end)] => slice(list, *start, *end, &mut cx.fuel)?),
    def!("flatten", "list<list<A>>.()list<A> list<dyn>.(int)list<dyn>", |cx|
        [Items(list)] => Val::list(flatten(list, 1, &mut cx.fuel)?)?,
        [Items(list), Int(depth)] => {
            let depth = usize::try_from(*depth).map_err(|_| fault("level must be non-negative"))?;
            Val::list(flatten(list, depth, &mut cx.fuel)?)?
        },
    ),
    def!("lists.range", "(int)list<int>", |cx| [Int(count)] => {
        let length = (*count).max(0) as usize;
        cx.fuel.build(ELEMENT.saturating_mul(length), size_of::<Val>().saturating_mul(length))?;
        Val::list((0..*count).map(Int).collect())?
    }),
];

/// Kubernetes' functions of lists pass over a NaN, where an operator would fail.
fn compares_as(wanted: Ordering, a: &Val, b: &Val, fuel: &mut Fuel) -> Result<bool, Fault> {
    let is_nan = |value: &Val| matches!(value, Val::Double(number) if number.is_nan());
    Ok(!is_nan(a) && !is_nan(b) && order(a, b, fuel)? == wanted)
}

fn is_sorted(list: &List, fuel: &mut Fuel) -> Result<bool, Fault> {
    for at in 1..list.len() {
        if compares_as(Ordering::Greater, &list.get(at - 1, fuel)?, &list.get(at, fuel)?, fuel)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn sum<'a>(list: &List<'a>, fuel: &mut Fuel) -> Outcome<'a> {
    let zero = match list.schema().and_then(|list| list.items()).map(|item| (item.ty(), item.format())) {
        Some((crate::Type::Number, _)) => Val::Double(0.0),
        Some((_, Some("duration"))) => Val::Duration(0),
        _ => Int(0),
    };
    let first = if list.len() == 0 { zero } else { list.get(0, fuel)? };
    (1..list.len()).try_fold(first, |sum, at| add(&sum, &list.get(at, fuel)?))
}

fn extreme<'a>(list: &List<'a>, name: &str, wanted: Ordering, fuel: &mut Fuel) -> Outcome<'a> {
    if list.len() == 0 {
        return Err(fault(format_args!("{name} called on empty list")));
    }
    (1..list.len()).try_fold(list.get(0, fuel)?, |best, at| {
        let item = list.get(at, fuel)?;
        Ok(if compares_as(wanted, &item, &best, fuel)? { item } else { best })
    })
}

fn last_position<'a>(list: &List<'a>, wanted: &Val<'a>, fuel: &mut Fuel) -> Outcome<'a> {
    for at in (0..list.len()).rev() {
        if equal(wanted, &list.get(at, fuel)?, fuel)? {
            return Ok(Val::count(at));
        }
    }
    Ok(Int(-1))
}

/// Whether any of `items` is in `set`, or if not `inside`, is missing from it.
fn any_is<'a>(inside: bool, items: &List<'a>, set: &List<'a>, fuel: &mut Fuel) -> Result<bool, Fault> {
    for at in 0..items.len() {
        if position(set, &items.get(at, fuel)?, fuel)?.is_some() == inside {
            return Ok(true);
        }
    }
    Ok(false)
}

/// `keys` has one for each item.
pub(crate) fn sort_by<'a>(list: &List<'a>, keys: Vec<Val<'a>>, fuel: &mut Fuel) -> Outcome<'a> {
    // Keys of one ordered type cannot fail to compare, and the comparisons are paid for in advance.
    let rounds = keys.len().max(1).ilog2() as usize + 1;
    for key in &keys {
        if key.type_name() != keys[0].type_name() {
            return Err(fault("list elements must have the same type"));
        }
        (0..rounds).try_for_each(|_| fuel.burn(2).map_err(Fault::from).and(order(key, key, fuel).map(drop)))?;
    }
    let mut pairs: Vec<_> = keys.into_iter().zip(list.to_vec(fuel)?).collect();
    pairs.sort_by(|(a, _), (b, _)| order(a, b, &mut Fuel::new(u64::MAX)).unwrap_or(Ordering::Equal));
    Val::list(pairs.into_iter().map(|(_, item)| item).collect())
}

fn slice<'a>(list: &List<'a>, start: i64, end: i64, fuel: &mut Fuel) -> Outcome<'a> {
    let problem = match (usize::try_from(start), usize::try_from(end)) {
        (Ok(start), Ok(end)) if start > end => "start index must be less than or equal to end index".into(),
        (Ok(_), Ok(end)) if end > list.len() => format!("list is length {}", list.len()),
        (Ok(start), Ok(end)) => {
            fuel.build(ELEMENT * (end - start), ELEMENT_BYTES * (end - start))?;
            return Val::list((start..end).map(|at| list.get(at, fuel)).collect::<Result<_, _>>()?);
        }
        _ => "negative indexes not supported".to_string(),
    };
    Err(fault(format_args!("cannot slice({start}, {end}), {problem}")))
}

fn flatten<'a>(list: &List<'a>, depth: usize, fuel: &mut Fuel) -> Result<Vec<Val<'a>>, Fault> {
    let mut flat = Vec::new();
    for item in list.to_vec(fuel)? {
        match item {
            Items(inner) if depth > 0 => flat.append(&mut flatten(&inner, depth - 1, fuel)?),
            item => flat.push(item),
        }
    }
    fuel.burn(flat.len())?;
    Ok(flat)
}
