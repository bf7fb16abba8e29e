//! Strings. Positions count characters, not bytes.

use super::{Context, Definition, def};
use crate::cel::value::Val::{self, Bool, Int, List, String as Str};
use crate::cel::value::{ELEMENT, ELEMENT_BYTES, Fault, Outcome, fault, no_overload};
use crate::fuel::Fuel;

pub(super) const ALL: &[Definition] = &[
    def!("contains", "string.(string)bool", |cx| [Str(text), Str(part)] =>
        Bool(part.is_empty() || (part.len() <= text.len() && cx.read(text)?.contains(&**part)))),
    def!("startsWith", "string.(string)bool", |cx| [Str(text), Str(part)] => Bool(text.starts_with(cx.read(part)?))),
    def!("endsWith", "string.(string)bool", |cx| [Str(text), Str(part)] => Bool(text.ends_with(cx.read(part)?))),
    def!("lowerAscii", "string.()string", |cx| [Str(text)] => Val::owned(cx.read(text)?.to_ascii_lowercase())),
    def!("upperAscii", "string.()string", |cx| [Str(text)] => Val::owned(cx.read(text)?.to_ascii_uppercase())),
    def!("trim", "string.()string", |cx| [Str(text)] => Val::owned(cx.read(text)?.trim())),
    def!("charAt", "string.(int)string", |cx| [Str(text), Int(at)] => {
        let rest = &text[offset(text, *at, &mut cx.fuel)?..];
        Val::owned(&rest[..rest.ceil_char_boundary(1)])
    }),
    def!("substring", "string.(int)string string.(int,int)string", |cx|
        [Str(text), Int(start)] => Val::owned(&cx.read(text)?[offset(text, *start, &mut cx.fuel)?..]),
        [Str(text), Int(start), Int(end)] => substring(text, *start, *end, cx)?,
    ),
    def!("indexOf", "string.(string)int string.(string,int)int", |cx|
        [Str(text), Str(part)] => position(text, cx.read(text)?.find(cx.read(part)?)),
        [Str(text), Str(part), Int(from)] => search(text, part, *from, cx, |start| {
            text[start..].find(&**part).map(|at| start + at)
        })?,
    ),
    def!("lastIndexOf", "string.(string)int string.(string,int)int", |cx|
        [Str(text), Str(part)] => position(text, cx.read(text)?.rfind(cx.read(part)?)),
        [Str(text), Str(part), Int(from)] => search(text, part, *from, cx, |start| {
            text[..text.floor_char_boundary(start + part.len())].rfind(&**part)
        })?,
    ),
    def!("replace", "string.(string,string)string string.(string,string,int)string", |cx|
        [Str(text), Str(old), Str(new)] => replace(text, old, new, -1, cx)?,
        [Str(text), Str(old), Str(new), Int(limit)] => replace(text, old, new, *limit, cx)?,
    ),
    def!("split", "string.(string)list<string> string.(string,int)list<string>", |cx|
        [Str(text), Str(separator)] => split(text, separator, -1, cx)?,
        [Str(text), Str(separator), Int(limit)] => split(text, separator, *limit, cx)?,
    ),
    def!("join", "list<string>.()string list<string>.(string)string", |cx|
        [List(list)] => join(list, "", cx)?,
        [List(list), Str(separator)] => join(list, separator, cx)?,
    ),
    def!("strings.quote", "(string)string", |cx| [Str(text)] => Val::owned(quote(cx.read(text)?))),
    def!("jsonpatch.escapeKey", "(string)string", |cx| [Str(key)] =>
        Val::owned(cx.read(key)?.replace('~', "~0").replace('/', "~1"))),
];

/// The byte offset of a position, which may be the end.
fn offset(text: &str, at: i64, fuel: &mut Fuel) -> Result<usize, Fault> {
    fuel.burn(text.len().min(at.max(0) as usize) / 4)?;
    let mut offsets = text.char_indices().map(|(offset, _)| offset).chain([text.len()]);
    usize::try_from(at)
        .ok()
        .and_then(|at| offsets.nth(at))
        .ok_or_else(|| fault(format_args!("index out of range: {at}")))
}

fn position<'a>(text: &str, offset: Option<usize>) -> Val<'a> {
    offset.map_or(Int(-1), |offset| Val::count(text[..offset].chars().count()))
}

/// Runs `find` from the byte offset of a position. The empty text is found at any position, even outside of `text`.
fn search<'a>(
    text: &str,
    part: &str,
    from: i64,
    cx: &mut Context,
    find: impl Fn(usize) -> Option<usize>,
) -> Outcome<'a> {
    if part.is_empty() {
        return Ok(Int(from));
    }
    let from = usize::try_from(from).map_err(|_| fault(format_args!("index out of range: {from}")))?;
    cx.fuel.burn(text.len() + part.len())?;
    Ok(position(text, text.char_indices().nth(from).and_then(|(start, _)| find(start))))
}

fn substring<'a>(text: &str, start: i64, end: i64, cx: &mut Context) -> Outcome<'a> {
    if start > end {
        return Err(fault(format_args!("invalid substring range. start: {start}, end: {end}")));
    }
    let range = offset(text, start, &mut cx.fuel)?..offset(text, end, &mut cx.fuel)?;
    Ok(Val::owned(cx.read(&text[range])?))
}

/// A negative limit is none.
pub(super) fn at_most(limit: i64) -> usize {
    usize::try_from(limit).unwrap_or(usize::MAX)
}

fn replace<'a>(text: &str, old: &str, new: &str, limit: i64, cx: &mut Context) -> Outcome<'a> {
    let count = cx.read(text)?.matches(cx.read(old)?).take(at_most(limit)).count();
    cx.fuel.build(count.saturating_mul(new.len()), count.saturating_mul(new.len()))?;
    Ok(Val::owned(text.replacen(old, new, count)))
}

fn split<'a>(text: &str, separator: &str, limit: i64, cx: &mut Context) -> Outcome<'a> {
    cx.fuel.burn(text.len() + separator.len())?;
    if !separator.is_empty() {
        return list_of(text.splitn(at_most(limit), separator), &mut cx.fuel);
    }
    let characters = text.char_indices().take(at_most(limit)).enumerate().map(|(count, (at, next))| {
        if count + 1 == at_most(limit) { &text[at..] } else { &text[at..at + next.len_utf8()] }
    });
    list_of(characters, &mut cx.fuel)
}

pub(super) fn list_of<'a>(texts: impl Iterator<Item = impl AsRef<str>>, fuel: &mut Fuel) -> Outcome<'a> {
    let items =
        texts.map(|text| fuel.build(ELEMENT, 2 * ELEMENT_BYTES + text.as_ref().len()).map(|()| Val::owned(text)));
    Val::list(items.collect::<Result<_, _>>()?)
}

fn join<'a>(list: &crate::cel::value::List, separator: &str, cx: &mut Context) -> Outcome<'a> {
    let mut joined = String::new();
    for at in 0..list.len() {
        let Str(text) = list.get(at, &mut cx.fuel)? else { return no_overload() };
        cx.fuel.hold(separator.len() + text.len())?;
        joined.extend([cx.read(if at == 0 { "" } else { separator })?, cx.read(&text)?]);
    }
    Ok(Val::owned(joined))
}

fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for next in text.chars() {
        match next {
            '"' | '\\' => quoted.extend(['\\', next]),
            '\x07'..='\r' => quoted.extend(['\\', char::from(b"abtnvfr"[next as usize - 7])]),
            _ => quoted.push(next),
        }
    }
    quoted + "\""
}
