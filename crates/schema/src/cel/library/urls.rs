//! URLs.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::strings::list_of;
use super::{Context, Definition, def};
use crate::cel::value::Val::{self, Bool, String as Str};
use crate::cel::value::{ELEMENT, Entries, Fault, Outcome, fault, insert};
use crate::text::url::Url;

const ESCAPED_IN_PATH: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'\\').add(b'^').add(b'`').add(b'{').add(b'|').add(b'}');

pub(super) const ALL: &[Definition] = &[
    def!("isURL", "(string)bool", |cx| [Str(text)] => Bool(Url::parse(cx.read(text)?).is_ok())),
    def!("url", "(string)url", |cx| [Str(text)] => {
        Url::parse(cx.read(text)?).map_err(invalid)?;
        Val::Url(text.clone())
    }),
    def!("getScheme", "url.()string", |cx| [Val::Url(text)] => Val::owned(parts(text, cx)?.scheme.to_ascii_lowercase())),
    def!("getHost", "url.()string", |cx| [Val::Url(text)] => Val::owned(parts(text, cx)?.host)),
    def!("getHostname", "url.()string", |cx| [Val::Url(text)] => Val::owned(split_port(parts(text, cx)?.host).0)),
    def!("getPort", "url.()string", |cx| [Val::Url(text)] => Val::owned(split_port(parts(text, cx)?.host).1)),
    def!("getEscapedPath", "url.()string", |cx| [Val::Url(text)] =>
        Val::owned(utf8_percent_encode(parts(text, cx)?.path, ESCAPED_IN_PATH).to_string())),
    def!("getQuery", "url.()map<string,list<string>>", |cx| [Val::Url(text)] => query(parts(text, cx)?.query, cx)?),
];

fn invalid(problem: String) -> Fault {
    fault(format_args!("URL parse error during conversion from string: {problem}"))
}

fn parts<'t>(text: &'t str, cx: &mut Context) -> Result<Url<'t>, Fault> {
    Url::parse(cx.read(text)?.split('#').next().unwrap_or(text)).map_err(invalid)
}

fn split_port(host: &str) -> (&str, &str) {
    let (name, port) = host.rsplit_once(':').filter(|(_, port)| !port.contains(']')).unwrap_or((host, ""));
    (name.trim_start_matches('[').trim_end_matches(']'), port)
}

fn query<'a>(query: &str, cx: &mut Context) -> Outcome<'a> {
    let mut values = BTreeMap::<_, Vec<_>>::new();
    for (key, value) in form_urlencoded::parse(query.as_bytes()) {
        cx.fuel.burn(3 * ELEMENT)?;
        values.entry(key).or_default().push(value);
    }
    let mut map = Entries::new();
    for (key, values) in values {
        insert(&mut map, Val::owned(key), list_of(values.iter(), &mut cx.fuel)?, &mut cx.fuel)?;
    }
    Val::map(map)
}
