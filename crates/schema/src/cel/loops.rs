//! Runs the macros that bind variables: `all`, `map`, `transformMap`, `optMap` and the rest.

use super::ast::{Loop, LoopKind};
use super::eval::{Machine, Scope};
use super::library::{convert, lists};
use super::value::{ELEMENT, ELEMENT_BYTES, Entries, Fault, MAP_BYTES, Outcome, Val, fault, insert, no_overload};
use crate::fuel::{Fuel, UNIT};

/// What a loop has gathered so far.
#[derive(Default)]
struct Gathered<'a> {
    hits: usize,
    /// The first error, which `all` and `exists` report only if no element decides.
    error: Option<Fault>,
    items: Vec<Val<'a>>,
    entries: Entries<'a>,
}

impl<'a> Machine<'a> {
    pub(super) fn run_loop(&mut self, spec: &'a Loop, scope: &Scope<'a, '_>) -> Outcome<'a> {
        let range = self.eval(&spec.range, scope)?;
        let mut gathered = Gathered::default();
        let on_optional = matches!(spec.kind, LoopKind::OptMap | LoopKind::OptFlatMap);
        match &range {
            Val::Optional(None) if on_optional => return Ok(range),
            Val::Optional(Some(value)) if on_optional => {
                self.step(spec, Val::Null, Val::clone(value), &mut gathered, scope)?;
            }
            Val::List(list) if !on_optional => {
                for at in 0..list.len() {
                    let item = list.get(at, &mut self.context.fuel)?;
                    if !self.step(spec, Val::count(at), item, &mut gathered, scope)? {
                        break;
                    }
                }
            }
            Val::Map(map) if !on_optional => {
                map.each(|key, value| {
                    let value = if spec.pairs { value.read(&mut self.context.fuel)? } else { key.clone() };
                    self.step(spec, key, value, &mut gathered, scope)
                })?;
            }
            _ => return no_overload(),
        }
        gathered.finish(spec.kind, &range, &mut self.context.fuel)
    }

    /// Whether to go on.
    fn step(
        &mut self,
        spec: &'a Loop,
        key: Val<'a>,
        value: Val<'a>,
        gathered: &mut Gathered<'a>,
        scope: &Scope<'a, '_>,
    ) -> Result<bool, Fault> {
        self.context.fuel.burn(UNIT)?;
        let outer = self.locals.len();
        self.locals.extend(spec.pairs.then(|| key.clone()).into_iter().chain([value]));
        let result = match spec.filter.as_ref().map_or(Ok(true), |filter| self.test(filter, scope)) {
            Ok(true) => Some(self.eval(&spec.body, scope)),
            Ok(false) => None,
            Err(error) => Some(Err(error)),
        };
        self.locals.truncate(outer);
        result.map_or(Ok(true), |result| gathered.add(spec.kind, key, result, &mut self.context.fuel))
    }
}

impl<'a> Gathered<'a> {
    fn add(&mut self, kind: LoopKind, key: Val<'a>, result: Outcome<'a>, fuel: &mut Fuel) -> Result<bool, Fault> {
        match (kind, result) {
            (LoopKind::All, Ok(Val::Bool(false))) | (LoopKind::Exists, Ok(Val::Bool(true))) => {
                (self.hits, self.error) = (1, None);
                return Ok(false);
            }
            (LoopKind::All | LoopKind::Exists, Ok(Val::Bool(_))) => {}
            (LoopKind::All | LoopKind::Exists, failed @ (Ok(_) | Err(Fault::Error(_)))) => {
                self.error = self.error.take().or(failed.and_then(|_| no_overload::<()>()).err());
            }
            (_, Err(error)) => return Err(error),
            (LoopKind::ExistsOne, Ok(Val::Bool(hit))) => self.hits += usize::from(hit),
            (LoopKind::ToMap, Ok(value)) => _ = insert(&mut self.entries, key, value, fuel)?,
            (LoopKind::ToMapEntries, Ok(Val::Map(entries))) => {
                entries.each(|key, value| match insert(&mut self.entries, key.clone(), value.read(fuel)?, fuel)? {
                    true => Ok(true),
                    false => {
                        let key = convert::to_text(&key).unwrap_or_default();
                        Err(fault(format_args!("insert failed: key {key} already exists")))
                    }
                })?;
            }
            (LoopKind::ExistsOne | LoopKind::ToMapEntries, Ok(_)) => return no_overload(),
            (_, Ok(value)) => fuel.build(ELEMENT, 2 * ELEMENT_BYTES).map(|()| self.items.push(value))?,
        }
        Ok(true)
    }

    fn finish(mut self, kind: LoopKind, range: &Val<'a>, fuel: &mut Fuel) -> Outcome<'a> {
        if let Some(error) = self.error {
            return Err(error);
        }
        match (kind, range) {
            (LoopKind::All, _) => Ok(Val::Bool(self.hits == 0)),
            (LoopKind::Exists | LoopKind::ExistsOne, _) => Ok(Val::Bool(self.hits == 1)),
            (LoopKind::ToList, _) => Val::list(self.items),
            (LoopKind::ToMap | LoopKind::ToMapEntries, _) => {
                fuel.build(20 * ELEMENT, MAP_BYTES).map_err(Fault::from).and(Val::map(self.entries))
            }
            (LoopKind::SortBy, Val::List(list)) => lists::sort_by(list, self.items, fuel),
            (LoopKind::SortBy, _) => no_overload(),
            (LoopKind::OptMap, _) => Val::optional(self.items.pop()),
            (LoopKind::OptFlatMap, _) => Ok(self.items.pop().unwrap_or_default()),
        }
    }
}
