//! `matches`, `find` and `findAll`.

use std::ops::ControlFlow::{Break, Continue};

use super::strings::{at_most, list_of};
use super::{Context, Definition, def};
use crate::cel::value::Val::{self, Bool, Int, String as Str};
use crate::cel::value::{Fault, Outcome, fault, no_overload};
use crate::fuel::Fuel;
use crate::limits;
use crate::pattern::Pattern;

pub(super) const ALL: &[Definition] = &[
    def!("matches", "string.(string)bool (string,string)bool", |cx| [Str(text), pattern] =>
        search(text, pattern, cx, |pattern, _| Ok(Bool(pattern.is_match(text))))?),
    def!("find", "string.(string)string", |cx| [Str(text), pattern] => search(text, pattern, cx, |pattern, _| {
        Ok(Val::owned(pattern.each_match(text, Break).map_or("", |found| &text[found])))
    })?),
    def!("findAll", "string.(string)list<string> string.(string,int)list<string>", |cx|
        [Str(text), pattern] => search(text, pattern, cx, |pattern, fuel| find_all(text, pattern, -1, fuel))?,
        [Str(text), pattern, Int(limit)] =>
            search(text, pattern, cx, |pattern, fuel| find_all(text, pattern, *limit, fuel))?,
    ),
];

/// A literal pattern was compiled with the program. Any other is compiled now, at a price.
fn search<'a>(
    text: &str,
    pattern: &Val,
    cx: &mut Context,
    run: impl FnOnce(&Pattern, &mut Fuel) -> Outcome<'a>,
) -> Outcome<'a> {
    let pattern = match pattern {
        Val::Pattern(pattern) => pattern,
        Str(source) => &compile(source, &mut cx.fuel)?,
        _ => return no_overload(),
    };
    cx.fuel.burn(pattern.ticks(text))?;
    run(pattern, &mut cx.fuel)
}

fn compile(source: &str, fuel: &mut Fuel) -> Result<Pattern, Fault> {
    // Compiling can take milliseconds, so it must not start on what is only an inline allowance.
    { *fuel }.burn(limits::INLINE_COST as usize * crate::fuel::UNIT)?;
    fuel.burn(1000 + 50 * source.len())?;
    let pattern = Pattern::new(source, limits::DYNAMIC_PATTERN_MEMORY);
    fuel.burn(pattern.as_ref().map_or(limits::DYNAMIC_PATTERN_MEMORY, |pattern| pattern.cost) / 4)?;
    pattern.map_err(|error| fault(error.into_message()))
}

fn find_all<'a>(text: &str, pattern: &Pattern, limit: i64, fuel: &mut Fuel) -> Outcome<'a> {
    let mut found = Vec::new();
    let ended = pattern.each_match(text, |next| {
        if found.len() == at_most(limit) {
            return Break(Ok(()));
        }
        // Each search may read all the rest of the text before it settles on a short match.
        let paid = fuel.skim(pattern.ticks(&text[next.end..])).and(fuel.hold(2 * size_of::<&str>()));
        found.push(&text[next]);
        if paid.is_ok() { Continue(()) } else { Break(paid) }
    });
    ended.transpose()?;
    list_of(found.into_iter(), fuel)
}
