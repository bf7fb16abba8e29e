//! The `/scale` view of an object.

use std::sync::LazyLock;

use serde_json::{Value, json};
use warren_meta::wording::go_type;
use warren_meta::{LabelSelector, Object};

use crate::Subresource;
use crate::check::At;
use crate::strategy::keep;
use crate::table::{AGE, BuiltinColumn, NAME, column};

pub(crate) const SCALE_COLUMNS: &[BuiltinColumn] = &[
    NAME,
    column("Desired", "The replicas asked for.", |scale| scale["spec"]["replicas"].as_i64().unwrap_or(0).into())
        .of_type("integer"),
    column("Available", "The replicas observed.", |scale| scale["status"]["replicas"].clone()).of_type("integer"),
    AGE.of_type("date"),
];

/// As the CRD writes them, such as `.spec.replicas`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ScalePaths {
    pub spec_replicas: String,
    pub status_replicas: String,
    pub label_selector: Option<String>,
    selector_form: SelectorForm,
}

/// What an object has at the path of its selector.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum SelectorForm {
    Text,
    LabelSelector,
    Labels,
}

fn steps(path: &str) -> Vec<&str> {
    path.trim_start_matches('.').split('.').collect()
}

fn find<'a>(object: &'a Value, path: &str) -> &'a Value {
    path.trim_start_matches('.').split('.').fold(object, |value, step| &value[step])
}

fn accessor_error(path: &str, found: &Value, wanted: &str) -> String {
    let ty = go_type(found);
    let shown = found.as_str().map_or_else(|| found.to_string(), str::to_owned);
    format!("{path} accessor error: {shown:.256} is of the type {ty}, expected {wanted}")
}

fn replicas(object: &Value, path: &str) -> Result<Option<i64>, String> {
    match find(object, path) {
        Value::Null => Ok(None),
        found => found.as_i64().map(Some).ok_or_else(|| accessor_error(path, found, "int64")),
    }
}

impl ScalePaths {
    pub(super) fn of(scale: &Value) -> Option<Self> {
        Some(Self {
            spec_replicas: scale["specReplicasPath"].as_str()?.into(),
            status_replicas: scale["statusReplicasPath"].as_str()?.into(),
            label_selector: scale["labelSelectorPath"].as_str().filter(|path| !path.is_empty()).map(Into::into),
            selector_form: SelectorForm::Text,
        })
    }

    /// The core group has only ReplicationController, whose selector is a map.
    pub(crate) fn of_builtin(group: &str) -> &'static Self {
        static PATHS: LazyLock<[ScalePaths; 2]> = LazyLock::new(|| {
            [SelectorForm::LabelSelector, SelectorForm::Labels].map(|selector_form| ScalePaths {
                spec_replicas: ".spec.replicas".into(),
                status_replicas: ".status.replicas".into(),
                label_selector: Some(".spec.selector".into()),
                selector_form,
            })
        });
        &PATHS[usize::from(group.is_empty())]
    }

    /// The steps to the replicas that `/scale` writes, for field ownership.
    pub fn spec_steps(&self) -> Vec<&str> {
        steps(&self.spec_replicas)
    }

    /// Whether the object states its replicas. Without them a GET of `/scale` fails, and a write must set them.
    pub fn has_replicas(&self, object: &Value) -> bool {
        !find(object, &self.spec_replicas).is_null()
    }

    /// The object's Scale, without managedFields.
    pub fn read(&self, object: &Value) -> Result<Value, String> {
        let mut scale = json!({
            "apiVersion": "autoscaling/v1",
            "kind": "Scale",
            "spec": {},
            "status": {"replicas": replicas(object, &self.status_replicas)?.unwrap_or(0)},
        });
        for field in ["name", "namespace", "uid", "resourceVersion", "creationTimestamp"] {
            keep(&mut scale, object, &["metadata", field]);
        }
        if let Some(wanted) = replicas(object, &self.spec_replicas)?.filter(|wanted| *wanted != 0) {
            scale["spec"]["replicas"] = wanted.into();
        }
        if let Some(selector) = self.selector(object)?.filter(|selector| !selector.is_empty()) {
            scale["status"]["selector"] = selector.into();
        }
        Ok(scale)
    }

    /// Puts a normalized Scale's replicas into the object.
    pub fn write(&self, object: &mut Value, scale: &Value) {
        object.set(&self.spec_steps(), scale["spec"]["replicas"].as_i64().unwrap_or(0));
    }

    fn selector(&self, object: &Value) -> Result<Option<String>, String> {
        let Some(path) = &self.label_selector else { return Ok(None) };
        match (find(object, path), self.selector_form) {
            (Value::Null, _) => Ok(None),
            (Value::String(text), _) => Ok(Some(text.clone())),
            (found, SelectorForm::Text) => Err(accessor_error(path, found, "string")),
            (found, SelectorForm::LabelSelector) => Ok(Some(LabelSelector::text_of(found))),
            (found, SelectorForm::Labels) => Ok(Some(LabelSelector::text_of(&json!({"matchLabels": found})))),
        }
    }

    pub(super) fn validate(&self, object: &At<'_>, subresource: Option<Subresource>) {
        let spec = (subresource != Some(Subresource::Status)).then_some(&self.spec_replicas);
        for path in spec.into_iter().chain([&self.status_replicas]) {
            let at = object.named(path, find(object.value, path));
            match replicas(object, path) {
                Err(problem) => at.invalid_as(0, problem),
                Ok(Some(..0)) => at.invalid("should be a non-negative integer"),
                Ok(Some(count)) if count > i32::MAX.into() => {
                    at.invalid(format_args!("should be less than or equal to {}", i32::MAX));
                }
                Ok(_) => {}
            }
        }
        if let (Some(path), Err(problem)) = (&self.label_selector, self.selector(object)) {
            object.named(path, &Value::Null).invalid(problem);
        }
    }
}
