//! Arithmetic, comparison, membership and size.

use super::time::nanos;
use super::{Definition, def};
use crate::cel::compare::{concatenate, equal, order, position};
use crate::cel::value::Val::{self, Bool, Bytes, Double, Duration, Int, List, Map, Timestamp, Uint};
use crate::cel::value::{Fault, Outcome, fault};
use crate::fuel::Fuel;

const ORDERED: &str = "(C,C)bool (N,M)bool";

pub(super) const ALL: &[Definition] = &[
    def!("_==_", "(A,A)bool", |cx| [a, b] => Bool(equal(a, b, &mut cx.fuel)?)),
    def!("_!=_", "(A,A)bool", |cx| [a, b] => Bool(!equal(a, b, &mut cx.fuel)?)),
    def!("_<_", ORDERED, |cx| [a, b] => Bool(order(a, b, &mut cx.fuel)?.is_lt())),
    def!("_<=_", ORDERED, |cx| [a, b] => Bool(order(a, b, &mut cx.fuel)?.is_le())),
    def!("_>_", ORDERED, |cx| [a, b] => Bool(order(a, b, &mut cx.fuel)?.is_gt())),
    def!("_>=_", ORDERED, |cx| [a, b] => Bool(order(a, b, &mut cx.fuel)?.is_ge())),
    def!("!_", "(bool)bool", |_| [Bool(a)] => Bool(!a)),
    def!("-_", "(int)int (double)double", |_| [Int(a)] => Int(signed(a.checked_neg())?), [Double(a)] => Double(-a)),
    def!("_+_", "(S,S)S (timestamp,duration)timestamp (duration,timestamp)timestamp", |_|
        [a, b] if is_summable(a) && a.type_name() == b.type_name() => add(a, b)?,
        [Timestamp(at, after, offset), Duration(by)] | [Duration(by), Timestamp(at, after, offset)] =>
            Val::timestamp(nanos(*at, *after) + i128::from(*by), *offset)?,
    ),
    def!("_+_", "(string,string)string (bytes,bytes)bytes (list<A>,list<A>)list<A>", |cx|
        [Val::String(a), Val::String(b)] => Val::owned([cx.read(a)?, cx.read(b)?].concat()),
        [Bytes(a), Bytes(b)] => cx.fuel.burn(a.len() + b.len()).map(|()| Bytes([&**a, b].concat().into()))?,
        [List(a), List(b)] => concatenate(a, b, &mut cx.fuel)?,
    ),
    def!("_-_", "(S,S)S (timestamp,duration)timestamp (timestamp,timestamp)duration", |_|
        [Int(a), Int(b)] => Int(signed(a.checked_sub(*b))?),
        [Uint(a), Uint(b)] => Uint(unsigned(a.checked_sub(*b))?),
        [Double(a), Double(b)] => Double(a - b),
        [Duration(a), Duration(b)] => Duration(signed(a.checked_sub(*b))?),
        [Timestamp(at, after, offset), Duration(by)] => Val::timestamp(nanos(*at, *after) - i128::from(*by), *offset)?,
        [Timestamp(a, x, _), Timestamp(b, y, _)] => Duration(signed((nanos(*a, *x) - nanos(*b, *y)).try_into().ok())?),
    ),
    def!("_*_", "(N,N)N", |_|
        [Int(a), Int(b)] => Int(signed(a.checked_mul(*b))?),
        [Uint(a), Uint(b)] => Uint(unsigned(a.checked_mul(*b))?),
        [Double(a), Double(b)] => Double(a * b),
    ),
    def!("_/_", "(N,N)N", |_|
        [Int(a), Int(b)] => Int(signed(a.checked_div(nonzero(*b, "division")?))?),
        [Uint(a), Uint(b)] => Uint(a / nonzero(*b, "division")?),
        [Double(a), Double(b)] => Double(a / b),
    ),
    def!("_%_", "(int,int)int (uint,uint)uint", |_|
        [Int(a), Int(b)] => Int(signed(a.checked_rem(nonzero(*b, "modulus")?))?),
        [Uint(a), Uint(b)] => Uint(a % nonzero(*b, "modulus")?),
    ),
    def!("@in", "(A,list<A>)bool (A,map<A,B>)bool", |cx|
        [item, List(list)] => Bool(position(list, item, &mut cx.fuel)?.is_some()),
        [key, Map(map)] => Bool(map.get(key, &mut cx.fuel)?.is_some()),
    ),
    def!("size", "(string)int string.()int (bytes)int bytes.()int", |cx|
        [Val::String(text)] => Val::count(length(text, &mut cx.fuel)?),
        [Bytes(bytes)] => Val::count(bytes.len()),
    ),
    def!("size", "(list<A>)int list<A>.()int (map<A,B>)int map<A,B>.()int", |_|
        [List(list)] => Val::count(list.len()),
        [Map(map)] => Val::count(map.len()),
    ),
];

fn length(text: &str, fuel: &mut Fuel) -> Result<usize, Fault> {
    fuel.skim(text.len())?;
    Ok(text.chars().count())
}

fn is_summable(value: &Val) -> bool {
    matches!(value, Int(_) | Uint(_) | Double(_) | Duration(_))
}

pub(super) fn add<'a>(a: &Val, b: &Val) -> Outcome<'a> {
    match (a, b) {
        (Int(a), Int(b)) => signed(a.checked_add(*b)).map(Int),
        (Uint(a), Uint(b)) => unsigned(a.checked_add(*b)).map(Uint),
        (Double(a), Double(b)) => Ok(Double(a + b)),
        (Duration(a), Duration(b)) => signed(a.checked_add(*b)).map(Duration),
        _ => crate::cel::value::no_overload(),
    }
}

pub(super) fn signed(result: Option<i64>) -> Result<i64, Fault> {
    result.ok_or_else(|| fault("integer overflow"))
}

pub(super) fn unsigned(result: Option<u64>) -> Result<u64, Fault> {
    result.ok_or_else(|| fault("unsigned integer overflow"))
}

fn nonzero<T: Default + PartialEq>(divisor: T, operation: &str) -> Result<T, Fault> {
    if divisor == T::default() { Err(fault(format_args!("{operation} by zero"))) } else { Ok(divisor) }
}
