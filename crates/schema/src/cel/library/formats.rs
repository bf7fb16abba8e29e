//! Named formats: `format.dns1123Label().validate(name)` gives the problems with a name, if there are any.

use warren_meta::names::{self, completed};

use super::strings::list_of;
use super::{Definition, def};
use crate::cel::value::Val::{self, Format, String as Str};
use crate::text::format;
use crate::text::url::Url;

pub(crate) struct NamedFormat {
    pub name: &'static str,
    problems: fn(&str) -> Vec<String>,
}

macro_rules! formats {
    ($($name:literal => $problems:expr,)+) => {
        const FORMATS: &[NamedFormat] = &[$(NamedFormat { name: $name, problems: $problems }),+];

        pub(super) const ALL: &[Definition] = &[
            $(def!(concat!("format.", $name), "()format", |_| [] => named($name).unwrap_or_default()),)+
            def!("format.named", "(string)optional<format>", |_| [Str(name)] => Val::optional(named(name))?),
            def!("validate", "format.(string)optional<list<string>>", |cx| [Format(format), Str(text)] => {
                let problems = (format.problems)(cx.read(text)?);
                problems.iter().try_for_each(|problem| cx.fuel.burn(problem.len()))?;
                Val::optional((!problems.is_empty()).then(|| list_of(problems.iter(), &mut cx.fuel)).transpose()?)?
            }),
        ];
    };
}

formats! {
    "dns1123Label" => names::dns_label,
    "dns1123Subdomain" => names::dns_subdomain,
    "dns1035Label" => names::dns1035_label,
    "dns1123LabelPrefix" => |text| names::dns_label(&completed(text)),
    "dns1123SubdomainPrefix" => |text| names::dns_subdomain(&completed(text)),
    "dns1035LabelPrefix" => |text| names::dns1035_label(&completed(text)),
    "qualifiedName" => names::qualified_name,
    "labelValue" => names::label_value,
    "uri" => |text| Url::parse_request(text).err().into_iter().collect(),
    "uuid" => |text| unless("uuid", text, "does not match the UUID format"),
    "byte" => |text| unless("byte", text, "invalid base64"),
    "date" => |text| unless("date", text, "invalid date"),
    "datetime" => |text| unless("datetime", text, "invalid datetime"),
}

fn named<'a>(name: &str) -> Option<Val<'a>> {
    FORMATS.iter().find(|format| format.name == name).map(Format)
}

fn unless(name: &str, text: &str, problem: &str) -> Vec<String> {
    if format::named(name).is_some_and(|is_valid| is_valid(text)) { Vec::new() } else { vec![problem.into()] }
}
