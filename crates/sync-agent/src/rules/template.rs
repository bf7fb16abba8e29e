//! Go templates, with the functions of Sprig that give the same result each time.

mod built_in;
mod check;
mod dictionaries;
mod encodings;
mod functions;
mod gjson_result;
mod lists;
mod numbers;
mod paths;
mod patterns;
mod run;
mod strings;
mod time;
mod time_layout;
mod value;
mod version;
mod words;

use anyhow::Result;
use serde_json::Value as Json;
use warren_meta::go;

use self::check::Checker;
use self::gjson_result::GjsonResult;
use self::run::Run;
use self::value::Value;

const NAME: &str = "template";

pub(crate) struct Template(Box<gotmpl::Template>);

impl Template {
    /// `fields` are those that the data will have.
    pub fn new(source: &str, fields: &[&str]) -> Result<Self> {
        Self::checked(source, Checker { fields, value_is_gjson: false })
    }

    /// For [`Template::render_mutation`].
    pub fn for_mutation(source: &str) -> Result<Self> {
        Self::checked(source, Checker { fields: &["Value", "LocalObject", "RemoteObject"], value_is_gjson: true })
    }

    fn checked(source: &str, checker: Checker<'_>) -> Result<Self> {
        let templates = gotmpl::Template::new(NAME).parse(source)?;
        for name in templates.templates() {
            if let Some(body) = templates.lookup(name) {
                checker.list(body, name == NAME)?;
            }
        }
        Ok(Self(Box::new(templates)))
    }

    pub fn render(&self, data: &Json) -> Result<String> {
        self.run(&Value::from_json(data), "<no value>")
    }

    /// `found` is what `object` has at the mutation's path. As in api-syncagent, a missing value prints as nothing here.
    pub fn render_mutation(&self, found: Option<&Json>, object: &Json, other: &Json) -> Result<String> {
        let data = Value::dict([
            ("Value", GjsonResult::new(found).into()),
            ("LocalObject", Value::from_json(object)),
            ("RemoteObject", Value::from_json(other)),
        ]);
        self.run(&data, "")
    }

    fn run(&self, data: &Value, missing: &'static str) -> Result<String> {
        let Some(body) = self.0.lookup(NAME) else { return Ok(String::new()) };
        Ok(go::lossy_text(&Run::new(&self.0, missing).output_of(body, data)?).trim().into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn render(source: &str) -> Result<String> {
        Template::new(source, &["Object"])?.render(&json!({"Object": {"name": "My App", "n": 3, "l": ["b", "a", "b"]}}))
    }

    #[test]
    fn functions_give_what_sprig_gives() {
        let cases: Vec<(String, String)> = warren_meta::yaml::parse_as(include_bytes!("template/cases.yaml")).unwrap();
        let wrong = cases.iter().filter_map(|(source, expected)| {
            let found = render(source).unwrap_or_else(|error| error.to_string());
            (found != *expected).then(|| format!("{source} gives {found}"))
        });
        assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
    }

    #[test]
    fn api_syncagents_own_functions_and_methods_work() {
        let hashes = render(r#"{{ "abc" | shortHash }} {{ sha3short "abc" 6 }}"#).unwrap();
        assert_eq!(hashes, "a9993e364706816aba3e 3a985d");

        let found = json!({"ports": [{"name": "web", "port": 80}, {"name": "dns", "port": 53}]});
        for (source, expected) in [
            (r#"{{ .Value.Get "ports.1.name" }} {{ add (.Value.Get "ports.0.port").Int 1 }}"#, "dns 81"),
            (r#"{{ range (.Value.Get "ports").Array }}{{ .Get "name" }};{{ end }}"#, "web;dns;"),
            (r#"{{ (.Value.Get `ports.#(port==53).name`).String }} {{ (.Value.Get "x").Exists }}"#, "dns false"),
        ] {
            let template = Template::for_mutation(source).unwrap();
            assert_eq!(template.render_mutation(Some(&found), &Json::Null, &Json::Null).unwrap(), expected);
        }
    }

    #[test]
    fn work_is_bounded() {
        for (source, limit) in [
            (r#"{{ repeat 99999999999 "a" }}"#, "1048576"),
            ("{{ until 99999999999 }}", "1048576"),
            (r#"{{ range until 9999 }}{{ repeat 9999 "a" }}{{ end }}"#, "1048576"),
            ("{{ range until 999 }}{{ range until 999 }}{{ end }}{{ end }}", "100000 turns"),
            ("{{ div 1 0 }}", "zero"),
            (r#"{{ $d := dict }}{{ set $d "self" $d }}"#, "cannot hold itself"),
            (r#"{{ $l := list 1 }}{{ range 99 }}{{ $l = list $l $l }}{{ end }}"#, "8388608"),
            (r#"{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}"#, "200 blocks"),
        ] {
            let error = render(source).unwrap_err().to_string();
            assert!(error.contains(limit), "{source}: {error}");
        }
    }

    #[test]
    fn the_output_may_have_1_mib() {
        let kibibytes = |count: u64| render(&format!("{{{{ range {count} }}}}{}{{{{ end }}}}", "a".repeat(1024)));
        assert_eq!(kibibytes(1024).unwrap().len(), 1 << 20);
        for count in [1025, 99_999] {
            assert_eq!(kibibytes(count).unwrap_err().to_string(), "the output is longer than 1048576 bytes");
        }
    }

    #[test]
    fn loops_may_take_100_000_turns() {
        assert_eq!(render("{{ range 100000 }}a{{ end }}").unwrap().len(), 100_000);
        for source in ["{{ range 100001 }}a{{ end }}", "{{ range 99999999999 }}a{{ end }}"] {
            let error = render(source).unwrap_err().to_string();
            assert!(error.contains("more than 100000 turns"), "{source}: {error}");
        }
    }
}
