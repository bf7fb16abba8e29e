//! Helm is the judge of what the agent's unit tests expect of Sprig's functions.

use std::fs;

use anyhow::Result;
use serde_json::json;
use warren_meta::yaml;

use crate::support::shell;

const CASES: &[u8] = include_bytes!("../../../crates/sync-agent/src/rules/template/cases.yaml");
const RUN_EACH: &str = r#"
results:
{{- range .Values.templates }}
  - {{ tpl . (dict "Object" $.Values.object) | toJson }}
{{- end }}
"#;

#[tokio::test]
async fn sprig_gives_what_the_agents_cases_expect() -> Result<()> {
    let (templates, expected): (Vec<String>, Vec<String>) = yaml::parse_as::<Vec<_>>(CASES)?.into_iter().unzip();
    let chart = tempfile::tempdir()?;
    let values = json!({"templates": templates, "object": {"name": "My App", "n": 3, "l": ["b", "a", "b"]}});
    fs::create_dir(chart.path().join("templates"))?;
    fs::write(chart.path().join("Chart.yaml"), "{apiVersion: v2, name: cases, version: 1.0.0}")?;
    fs::write(chart.path().join("values.yaml"), values.to_string())?;
    fs::write(chart.path().join("templates/results.yaml"), RUN_EACH)?;

    let rendered = shell(chart.path(), &format!("helm template {} 2>/dev/null", chart.path().display())).await?;
    assert_eq!(yaml::parse(rendered.as_bytes())?["results"], json!(expected));
    Ok(())
}
