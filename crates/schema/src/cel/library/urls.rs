//! URLs.

use std::collections::BTreeMap;

use super::strings::list_of;
use super::{Context, Definition, def};
use crate::cel::value::Val::{self, Bool, String as Str};
use crate::cel::value::{ELEMENT, Entries, Fault, Outcome, Text, fault, insert};
use crate::text::url::{Url, unescape};

pub(super) const ALL: &[Definition] = &[
    def!("isURL", "(string)bool", |cx| [Str(text)] => Bool(Url::parse_request(cx.read(text)?).is_ok())),
    def!("url", "(string)url", |cx| [Str(text)] => {
        Url::parse_request(cx.read(text)?).map_err(invalid)?;
        // Equal URLs are those that are written alike.
        Val::Url(Text::Owned(parts(text, cx)?.to_string().into()))
    }),
    def!("getScheme", "url.()string", |cx| [Val::Url(text)] => Val::owned(parts(text, cx)?.scheme)),
    def!("getHost", "url.()string", |cx| [Val::Url(text)] => Val::owned(unescape(parts(text, cx)?.host.unwrap_or_default()))),
    def!("getHostname", "url.()string", |cx| [Val::Url(text)] => Val::owned(parts(text, cx)?.name_and_port().0)),
    def!("getPort", "url.()string", |cx| [Val::Url(text)] => Val::owned(parts(text, cx)?.name_and_port().1)),
    def!("getEscapedPath", "url.()string", |cx| [Val::Url(text)] => Val::owned(parts(text, cx)?.escaped_path())),
    def!("getQuery", "url.()map<string,list<string>>", |cx| [Val::Url(text)] => query(&parts(text, cx)?, cx)?),
];

fn invalid(problem: String) -> Fault {
    fault(format_args!("URL parse error during conversion from string: {problem}"))
}

fn parts<'t>(text: &'t str, cx: &mut Context) -> Result<Url<'t>, Fault> {
    Url::parse(cx.read(text)?).map_err(invalid)
}

fn query<'a>(url: &Url, cx: &mut Context) -> Outcome<'a> {
    let mut values = BTreeMap::<_, Vec<_>>::new();
    for (key, value) in url.pairs() {
        cx.fuel.burn(3 * ELEMENT)?;
        values.entry(key).or_default().push(value);
    }
    let mut map = Entries::new();
    for (key, values) in values {
        insert(&mut map, Val::owned(key), list_of(values.iter(), &mut cx.fuel)?, &mut cx.fuel)?;
    }
    Val::map(map)
}
