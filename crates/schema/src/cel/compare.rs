//! Equality and order, and the operations on lists that depend on what makes two items the same.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::library::semver;
use super::value::{Dict, ELEMENT, ELEMENT_BYTES, Fault, Key, List, Outcome, Val, fault, no_overload};
use crate::fuel::Fuel;
use crate::{ListType, Schema};

fn order_numbers(a: &Val, b: &Val) -> Option<Ordering> {
    let whole = |value: &Val| match value {
        Val::Int(value) => Some(i128::from(*value)),
        Val::Uint(value) => Some(i128::from(*value)),
        _ => None,
    };
    let float =
        |value: &Val| if let Val::Double(value) = value { Some(*value) } else { whole(value).map(|n| n as f64) };
    match (whole(a), whole(b)) {
        (Some(a), Some(b)) => Some(a.cmp(&b)),
        _ => float(a)?.partial_cmp(&float(b)?),
    }
}

pub(super) fn order(a: &Val, b: &Val, fuel: &mut Fuel) -> Result<Ordering, Fault> {
    Ok(match (a, b) {
        (Val::Bool(a), Val::Bool(b)) => a.cmp(b),
        (Val::String(a), Val::String(b)) => fuel.skim(a.len().min(b.len())).map(|()| (**a).cmp(b))?,
        (Val::Bytes(a), Val::Bytes(b)) => fuel.skim(a.len().min(b.len())).map(|()| a.cmp(b))?,
        (Val::Timestamp(a, a_nanos, _), Val::Timestamp(b, b_nanos, _)) => (a, a_nanos).cmp(&(b, b_nanos)),
        (Val::Duration(a), Val::Duration(b)) => a.cmp(b),
        (Val::Double(nan), _) | (_, Val::Double(nan)) if nan.is_nan() => {
            return Err(fault("NaN values cannot be ordered"));
        }
        _ => return order_numbers(a, b).map_or_else(no_overload, Ok),
    })
}

pub(super) fn equal<'a>(a: &Val<'a>, b: &Val<'a>, fuel: &mut Fuel) -> Result<bool, Fault> {
    fuel.burn(2)?;
    Ok(match (a, b) {
        (Val::Null, Val::Null) | (Val::Optional(None), Val::Optional(None)) => true,
        (Val::Bool(a), Val::Bool(b)) => a == b,
        (Val::String(a), Val::String(b)) | (Val::Url(a), Val::Url(b)) => {
            a.len() == b.len() && fuel.skim(a.len()).map(|()| **a == **b)?
        }
        (Val::Bytes(_), Val::Bytes(_)) | (Val::Timestamp(..), Val::Timestamp(..)) => order(a, b, fuel)?.is_eq(),
        (Val::Duration(a), Val::Duration(b)) => a == b,
        (Val::Optional(Some(a)), Val::Optional(Some(b))) => equal(a, b, fuel)?,
        (Val::Type(a), Val::Type(b)) => a == b,
        (Val::Ip(a), Val::Ip(b)) => a == b,
        (Val::Cidr(a), Val::Cidr(b)) => a == b,
        (Val::Quantity(a), Val::Quantity(b)) => a.order(b).is_eq(),
        (Val::Semver(a), Val::Semver(b)) => fuel.burn(a.len() + b.len()).map(|()| semver::order(a, b).is_eq())?,
        (Val::Format(a), Val::Format(b)) => a.name == b.name,
        (Val::List(a), Val::List(b)) => a.len() == b.len() && equal_lists(a, b, fuel)?,
        (Val::Map(a), Val::Map(b)) => a.len() == b.len() && equal_maps(a, b, fuel)?,
        _ => order_numbers(a, b).is_some_and(Ordering::is_eq),
    })
}

fn equal_maps<'a>(a: &Dict<'a>, b: &Dict<'a>, fuel: &mut Fuel) -> Result<bool, Fault> {
    a.each(|key, value| {
        let other = match (b.get(&key, fuel)?, b, &key) {
            (Some(other), ..) => other,
            (None, Dict::Json(fields, _), Val::String(name)) if fields.contains_key(&**name) => Val::Null,
            _ => return Ok(false),
        };
        equal(&value.read(fuel)?, &other, fuel)
    })
}

/// If the left one is a set or a map list, order does not matter.
fn equal_lists<'a>(a: &List<'a>, b: &List<'a>, fuel: &mut Fuel) -> Result<bool, Fault> {
    let mut at = 0;
    while at < a.len() && equal(&a.get(at, fuel)?, &b.get(at, fuel)?, fuel)? {
        at += 1;
    }
    let Some(mut unordered) = Unordered::of(a).filter(|_| at < a.len()) else { return Ok(at == a.len()) };
    a.to_vec(fuel)?.into_iter().try_for_each(|item| unordered.merge(item, fuel))?;
    for item in b.to_vec(fuel)? {
        match unordered.find(&item, fuel)? {
            (_, Some(at)) if equal(&unordered.items[at], &item, fuel)? => {}
            _ => return Ok(false),
        }
    }
    Ok(true)
}

pub(super) fn position<'a>(list: &List<'a>, wanted: &Val<'a>, fuel: &mut Fuel) -> Result<Option<usize>, Fault> {
    for at in 0..list.len() {
        if equal(wanted, &list.get(at, fuel)?, fuel)? {
            return Ok(Some(at));
        }
    }
    Ok(None)
}

/// `a + b`: a union if `a` is a set, and a merge by key if it is a map list.
pub(super) fn concatenate<'a>(a: &List<'a>, b: &List<'a>, fuel: &mut Fuel) -> Outcome<'a> {
    let mut items = a.to_vec(fuel)?;
    items.append(&mut b.to_vec(fuel)?);
    let Some(mut unordered) = Unordered::of(a) else { return Val::list(items) };
    items.into_iter().try_for_each(|item| unordered.merge(item, fuel))?;
    Val::typed_list(unordered.items, a.schema())
}

pub(super) fn distinct<'a>(list: &List<'a>, fuel: &mut Fuel) -> Outcome<'a> {
    let mut unordered = Unordered::new(&ListType::Set);
    list.to_vec(fuel)?.into_iter().try_for_each(|item| unordered.merge(item, fuel))?;
    Val::list(unordered.items)
}

/// The items of a set or map list. Those whose identity is not made of simple keys share a bucket.
struct Unordered<'a> {
    list_type: &'a ListType,
    items: Vec<Val<'a>>,
    buckets: BTreeMap<Bucket, Vec<usize>>,
}

type Bucket = Vec<Option<Key>>;

impl<'a> Unordered<'a> {
    fn new(list_type: &'a ListType) -> Self {
        Self { list_type, items: Vec::new(), buckets: BTreeMap::new() }
    }

    fn of(list: &List<'a>) -> Option<Self> {
        list.schema().map(Schema::list_type).filter(|list_type| **list_type != ListType::Atomic).map(Self::new)
    }

    fn identity(&self, item: &Val<'a>, fuel: &mut Fuel) -> Result<Vec<Val<'a>>, Fault> {
        fuel.build(ELEMENT, 2 * ELEMENT_BYTES)?;
        match (self.list_type, item) {
            (ListType::Map(keys), Val::Map(fields)) => {
                keys.iter().map(|key| Ok(fields.field(key, fuel)?.unwrap_or_default())).collect()
            }
            _ => Ok(vec![item.clone()]),
        }
    }

    fn find(&self, item: &Val<'a>, fuel: &mut Fuel) -> Result<(Bucket, Option<usize>), Fault> {
        let identity = self.identity(item, fuel)?;
        let bucket = identity.iter().map(|part| part.key(fuel)).collect::<Result<Bucket, _>>()?;
        for at in self.buckets.get(&bucket).into_iter().flatten() {
            let mut same = true;
            for (a, b) in identity.iter().zip(self.identity(&self.items[*at], fuel)?) {
                same &= equal(a, &b, fuel)?;
            }
            if same {
                return Ok((bucket, Some(*at)));
            }
        }
        Ok((bucket, None))
    }

    fn merge(&mut self, item: Val<'a>, fuel: &mut Fuel) -> Result<(), Fault> {
        match self.find(&item, fuel)? {
            (_, Some(_)) if *self.list_type == ListType::Set => {}
            (_, Some(at)) => self.items[at] = item,
            (bucket, None) => {
                self.buckets.entry(bucket).or_default().push(self.items.len());
                self.items.push(item);
            }
        }
        Ok(())
    }
}
