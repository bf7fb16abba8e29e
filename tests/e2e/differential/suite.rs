//! Starts both servers, runs cases against them, and reports where they differ.

use std::fmt::Write;
use std::path::Path;
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use warren_harness::{Launch, eventually};
use warren_meta::Object;

use super::answer;
use super::case::{Case, File, Step, Variables, expand};
use super::session::{ADMIN, Session, Side};
use crate::support::{CLUSTER_ROLE_BINDINGS, warren, workspace};

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/e2e");
const COMPATIBILITY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/compatibility.md");
/// Most of a case's time goes into waiting for the reference.
const CONCURRENT_CASES: usize = 48;

pub struct Suite {
    common: Variables,
    reference_variables: Variables,
    setups: Vec<Case>,
    cases: Vec<Case>,
    reference: Launch,
    warren: Launch,
    has_workloads: bool,
}

impl Suite {
    /// Every YAML file of a directory below `tests/e2e`.
    pub fn load(directory: &str) -> Result<Self> {
        let common = File::read(&Path::new(TESTS).join("differential/common.yaml"))?.variables;
        let reference = Launch::kube_apiserver().controllers();
        let mut suite = Self {
            common,
            reference_variables: Variables::new(),
            setups: Vec::new(),
            cases: Vec::new(),
            reference,
            warren: warren(),
            has_workloads: false,
        };
        let entries = fs::read_dir(Path::new(TESTS).join(directory))?;
        let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        paths.sort();
        for path in paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "yaml")) {
            let (File { variables, setup, cases }, topic) = (File::read(path)?, path.file_stem().unwrap().display());
            let case = |(name, steps)| Case { name: format!("{topic}/{name}"), variables: variables.clone(), steps };
            suite.setups.push(case(("setup".into(), setup)));
            suite.cases.extend(cases.into_iter().map(case));
        }
        Ok(suite)
    }

    pub fn variable(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.common.insert(name.into(), value.into());
        self
    }

    /// For what the reference's older version spells otherwise.
    pub fn reference_variable(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.reference_variables.insert(name.into(), value.into());
        self
    }

    pub fn reference_flags<'a>(self, flags: impl IntoIterator<Item = &'a str>) -> Self {
        Self { reference: self.reference.flags(flags), ..self }
    }

    /// Binds the workload kinds. Their rules have words of their own, so of a 422 only the fields and reasons count.
    pub fn with_workloads(self) -> Self {
        Self { has_workloads: true, ..self }
    }

    pub fn case(mut self, name: String, steps: Vec<Value>) -> Self {
        self.cases.push(Case { name, variables: Variables::new(), steps });
        self
    }

    pub async fn run(self) -> Result<()> {
        let Self { common, reference_variables, mut setups, mut cases, mut reference, mut warren, has_workloads } =
            self;
        if let Ok(wanted) = env::var("CASES") {
            cases.retain(|case| wanted.split(',').any(|part| case.name.contains(part)));
        }
        for (number, case) in setups.iter_mut().chain(&mut cases).enumerate() {
            let own = std::mem::replace(&mut case.variables, common.clone());
            case.variables.extend(own.into_iter().chain([("id".into(), format!("case{number:04}").into())]));
            let user = format!("user-case{number:04}");
            (reference, warren) = (reference.user(&user, &["testers"]), warren.user(&user, &["testers"]));
        }
        let start = |launch: Launch| launch.user(ADMIN, &["system:masters"]).start();
        let (reference, warren) = tokio::try_join!(start(reference), start(warren))?;
        let tenant = workspace(&warren.admin(), "differential").await?;
        if has_workloads {
            crate::workloads::bind(&tenant).await?;
        }
        let (url, ignores_wording) = (tenant.url(), has_workloads);
        let sides = [
            Side { url: reference.admin().url(), server: reference, variables: reference_variables, ignores_wording },
            Side { url, server: warren, variables: Variables::new(), ignores_wording },
        ];
        let_everybody_in(&sides[1]).await?;

        for cases in [&setups, &cases] {
            let outcomes = stream::iter(cases).map(async |case| {
                run_case(&sides, case)
                    .await
                    .err()
                    .map(|error| format!("--- {}\n{}\n", case.name, format!("{error:#}").trim_end()))
            });
            let outcomes: Vec<_> = outcomes.buffer_unordered(CONCURRENT_CASES).collect().await;
            let mut failures: Vec<_> = outcomes.into_iter().flatten().collect();
            failures.sort();
            ensure!(failures.is_empty(), "{}\n{} of {} cases failed", failures.concat(), failures.len(), cases.len());
        }
        println!("{} cases agree", cases.len());
        Ok(())
    }
}

/// A cluster has no door, but a workspace has.
async fn let_everybody_in(warren: &Side) -> Result<()> {
    let binding = json!({
        "metadata": {"name": "everybody"},
        "roleRef": {"kind": "ClusterRole", "name": "system:kcp:workspace:access"},
        "subjects": [{"kind": "Group", "name": "system:authenticated"}],
    });
    warren.client(ADMIN).await?.post(CLUSTER_ROLE_BINDINGS, &binding).await?.ok().map(drop)
}

async fn run_case(sides: &[Side; 2], case: &Case) -> Result<()> {
    let id = case.variables["id"].text();
    if expand(&json!(case.steps), &case.variables, &[]).to_string().contains(&format!("namespaces/{id}/")) {
        for side in sides {
            side.client(ADMIN).await?.post("/api/v1/namespaces", &json!({"metadata": {"name": id}})).await?.ok()?;
        }
    }
    let [mut reference, mut warren] = sides.each_ref().map(|side| Session::new(side, case));
    let (mut report, start) = (String::new(), Instant::now());
    for (at, written) in case.steps.iter().enumerate() {
        let title = || format!("  step {}: {:.400}", at + 1, written.to_string());
        let outcome = tokio::try_join!(async { reference.take(written).await.context("on the reference") }, async {
            warren.take(written).await.context("on Warren")
        },);
        let ((_, expected), (step, actual)) = match outcome {
            Ok(both) => both,
            Err(error) => bail!("{report}{}\n    {error:#}\n", title()),
        };
        if env::var_os("SHOW").is_some() {
            println!("{} {} at {:.1?}: {} {}", case.name, at + 1, start.elapsed(), expected["code"], expected["body"]);
        }
        let mut verdict = judge(&step, &expected, &actual);
        if verdict.is_err() && step.only_waits() {
            // On its way the reference may pass through a state that meets the condition too. Warren's answer stands.
            let agrees = async || judge(&step, &reference.retake(written).await?, &actual);
            verdict = eventually("the reference to agree", agrees).await.or(verdict);
        }
        if let Err(error) = verdict {
            writeln!(report, "{}\n{}", title(), error.to_string().trim_end())?;
            // The servers now hold different objects, so the later steps would only repeat this.
            if step.verb != "GET" && [&expected, &actual].iter().any(|answer| answer["code"].as_u64() < Some(300)) {
                break;
            }
        }
    }
    ensure!(report.is_empty(), report);
    Ok(())
}

fn judge(step: &Step, expected: &Value, actual: &Value) -> Result<()> {
    let brief = |answer: &Value| match &answer["body"] {
        status if status["kind"] == "Status" => format!("{} {:.700}", answer["code"], status.to_string()),
        other => format!("{} {:.200}", answer["code"], other.to_string()),
    };
    let both = || format!("      reference: {}\n      warren:    {}", brief(expected), brief(actual));
    if let Some(code) = step.code {
        ensure!(actual["code"] == code, "    Warren's code is not {code}\n{}", both());
    }
    let mut differences = Vec::new();
    answer::compare("", Some(expected), Some(actual), &mut differences);
    if let Some(name) = &step.differs {
        let is_listed = fs::read_to_string(COMPATIBILITY)?.contains(&format!("| `{name}` |"));
        ensure!(is_listed, "    docs/compatibility.md does not list `{name}`");
        ensure!(!differences.is_empty(), "    the answers no longer differ in `{name}`");
        if let Some(words) = &step.says {
            let says = |answer: &Value| {
                let mut texts = answer["warnings"].texts().chain([answer["body"]["message"].text()]);
                let mut causes =
                    answer["body"]["details"]["causes"].items().iter().map(|cause| cause["message"].text());
                texts.any(|text| text.contains(words)) || causes.any(|text| text.contains(words))
            };
            ensure!(says(expected) && says(actual), "    they do not both say {words:?}\n{}", both());
        }
        if step.says.is_some() || step.differs_in.is_empty() {
            differences.retain(|found| !found.is_wording());
        }
        match &step.differs_in[..] {
            [] if step.code.is_some() => differences.clear(),
            places => differences.retain(|found| !places.iter().any(|place| found.path[1..].starts_with(place))),
        }
    }
    ensure!(differences.is_empty() || expected["code"] == actual["code"], both());
    ensure!(differences.is_empty(), differences.iter().take(6).map(|found| &*found.shown).collect::<String>());
    Ok(())
}
