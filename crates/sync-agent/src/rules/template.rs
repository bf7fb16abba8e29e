//! Go templates, with the functions of Sprig that give the same result each time.

mod arguments;
mod check;
mod collections;
mod functions;
mod gjson_value;
mod numbers;
mod strings;

use std::fmt;

use anyhow::{Result, anyhow};
use serde_json::Value;

use self::arguments::MAX_BYTES;
use self::check::Checker;
pub(super) use self::gjson_value::gjson_result;

const MAX_ITERATIONS: u64 = 100_000;
const NAME: &str = "template";

pub(crate) struct Template(Box<gotmpl::Template>);

impl Template {
    /// `fields` are those that the data will have.
    pub fn new(source: &str, fields: &[&str]) -> Result<Self> {
        Self::checked(source, Checker { fields, value_is_gjson: false })
    }

    /// Its `.Value` is a [`gjson_result`].
    pub fn for_mutation(source: &str) -> Result<Self> {
        Self::checked(source, Checker { fields: &["Value", "LocalObject", "RemoteObject"], value_is_gjson: true })
    }

    fn checked(source: &str, checker: Checker<'_>) -> Result<Self> {
        let mut template = gotmpl::Template::new(NAME).max_range_iters(MAX_ITERATIONS).parse(source)?;
        for name in template.templates().into_iter().map(String::from).collect::<Vec<_>>() {
            let Some(mut tree) = template.lookup(&name).cloned() else { continue };
            checker.list(&mut tree, name == NAME)?;
            template = template.add_parse_tree(&name, tree);
        }
        Ok(Self(Box::new(template.funcs(functions::ALL.clone()))))
    }

    pub fn render(&self, data: &Value) -> Result<String> {
        let mut output = Bounded(String::new());
        if self.0.lookup(NAME).is_some() {
            self.0.execute_template_fmt(&mut output, NAME, &gotmpl::to_value(data)?).map_err(|error| match error {
                gotmpl::TemplateError::Write => anyhow!("the output is longer than {MAX_BYTES} bytes"),
                gotmpl::TemplateError::RangeIterLimit => anyhow!("its loops take more than {MAX_ITERATIONS} turns"),
                other => other.into(),
            })?;
        }
        Ok(output.0.trim().into())
    }
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > MAX_BYTES { Err(fmt::Error) } else { self.0.write_str(text) }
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
    fn work_is_bounded() {
        for (source, limit) in [
            (r#"{{ repeat 99999999999 "a" }}"#, "1048576"),
            ("{{ until 99999999999 }}", "1048576"),
            (r#"{{ range until 9999 }}{{ repeat 9999 "a" }}{{ end }}"#, "1048576"),
            ("{{ range until 999 }}{{ range until 999 }}{{ end }}{{ end }}", "100000 turns"),
            ("{{ div 1 0 }}", "zero"),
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
