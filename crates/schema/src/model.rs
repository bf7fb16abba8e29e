//! One node of a compiled schema.

use std::sync::Arc;

use serde_json::Value;
use warren_meta::SmolStr;

use crate::cel::min_json_size;
use crate::cel::rule::Rule;
use crate::pattern::Pattern;
use crate::text::format::Format;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Type {
    /// No `type`: an int-or-string, or any value at all.
    #[default]
    Any,
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
}

impl Type {
    /// As a schema spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Any => "",
            Self::Object => "object",
            Self::Array => "array",
            Self::String => "string",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::Boolean => "boolean",
        }
    }
}

/// `x-kubernetes-list-type`, with the keys of a map list.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub enum ListType {
    #[default]
    Atomic,
    Set,
    Map(Box<[SmolStr]>),
}

/// `x-kubernetes-patch-strategy`, which may name several.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct PatchStrategy {
    pub merge: bool,
    pub retain_keys: bool,
    pub replace: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Schema {
    pub(crate) ty: Type,
    /// Sorted by name, like the keys of an object.
    pub(crate) properties: Box<[(SmolStr, Arc<Schema>)]>,
    pub(crate) additional: Option<Arc<Schema>>,
    pub(crate) items: Option<Arc<Schema>>,
    pub(crate) required: Box<[SmolStr]>,
    pub(crate) list_type: Option<Box<ListType>>,
    pub(crate) default: Option<Box<Value>>,
    pub(crate) format: SmolStr,
    pub(crate) patch_merge_key: SmolStr,
    pub(crate) patch_strategy: PatchStrategy,
    pub(crate) atomic_map: bool,
    pub(crate) preserve_unknown: bool,
    pub(crate) embedded: bool,
    pub(crate) int_or_string: bool,
    pub(crate) nullable: bool,
    /// It stands for `additionalProperties: true` or `false`.
    pub(crate) is_placeholder: bool,
    pub(crate) checks: Option<Arc<Checks>>,
    /// The positions in `properties` of those that have a default.
    pub(crate) defaulted: Box<[u32]>,
    pub(crate) holds: Holds,
    /// The length of the shortest valid JSON.
    pub(crate) min_size: u32,
}

/// The value validations, which most nodes lack.
#[derive(Debug, Default)]
pub(crate) struct Checks {
    pub allowed: Box<[Value]>,
    pub longest_allowed: Option<u64>,
    pub rules: Box<[Rule]>,
    pub format: Option<Format>,
    pub pattern: Option<Arc<Pattern>>,
    pub length: Bounds,
    pub items: Bounds,
    pub properties: Bounds,
    pub minimum: Option<Limit>,
    pub maximum: Option<Limit>,
    pub multiple_of: Option<f64>,
    /// `additionalProperties: false`.
    pub closed: bool,
    pub all_of: Box<[Schema]>,
    pub any_of: Box<[Schema]>,
    pub one_of: Box<[Schema]>,
    pub not: Option<Box<Schema>>,
}

#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct Bounds {
    pub min: Option<i64>,
    pub max: Option<i64>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Limit {
    pub value: f64,
    pub exclusive: bool,
}

/// What a node or any below it has, so that each pass skips the rest.
#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct Holds {
    pub defaults: bool,
    pub embedded: bool,
    pub unique_lists: bool,
    pub rules: bool,
}

/// The fields that every resource has, whatever its schema says.
pub(crate) fn is_meta_field(name: &str) -> bool {
    matches!(name, "apiVersion" | "kind" | "metadata")
}

impl Schema {
    /// Fills in the fields that follow from the others.
    pub(crate) fn summarized(mut self) -> Self {
        let any = |has: fn(Holds) -> bool| {
            let properties = self.properties.iter().map(|(_, child)| child);
            properties.chain(&self.additional).chain(&self.items).any(|child| has(child.holds))
        };
        self.holds = Holds {
            defaults: self.default.is_some() || any(|holds| holds.defaults),
            rules: !self.rules().is_empty() || any(|holds| holds.rules),
            embedded: self.embedded || any(|holds| holds.embedded),
            unique_lists: *self.list_type() != ListType::Atomic || any(|holds| holds.unique_lists),
        };
        let positions = (0..).zip(&self.properties);
        self.defaulted = positions.filter(|(_, (_, child))| child.default.is_some()).map(|(at, _)| at).collect();
        self.min_size = min_json_size(&self);
        self
    }

    pub(crate) fn rules(&self) -> &[Rule] {
        self.checks.as_ref().map_or(&[], |checks| &checks.rules)
    }

    pub fn ty(&self) -> Type {
        self.ty
    }

    pub fn property(&self, name: &str) -> Option<&Arc<Schema>> {
        let found = self.properties.binary_search_by(|(candidate, _)| candidate.as_str().cmp(name));
        found.ok().map(|index| &self.properties[index].1)
    }

    /// In the order of their names.
    pub fn properties(&self) -> impl ExactSizeIterator<Item = (&str, &Arc<Schema>)> {
        self.properties.iter().map(|(name, schema)| (name.as_str(), schema))
    }

    /// `additionalProperties: true` gives a node of [`Type::Any`].
    pub fn additional_properties(&self) -> Option<&Arc<Schema>> {
        self.additional.as_ref()
    }

    /// The schema of an object's field: the property of that name, or else `additionalProperties`.
    pub fn field(&self, name: &str) -> Option<&Arc<Schema>> {
        self.property(name).or(self.additional.as_ref())
    }

    pub fn items(&self) -> Option<&Arc<Schema>> {
        self.items.as_ref()
    }

    /// Atomic unless the schema says otherwise.
    pub fn list_type(&self) -> &ListType {
        self.declared_list_type().unwrap_or(&ListType::Atomic)
    }

    pub fn declared_list_type(&self) -> Option<&ListType> {
        self.list_type.as_deref()
    }

    /// `x-kubernetes-map-type: atomic`.
    pub fn is_atomic_map(&self) -> bool {
        self.atomic_map
    }

    pub fn patch_strategy(&self) -> PatchStrategy {
        self.patch_strategy
    }

    pub fn patch_merge_key(&self) -> Option<&SmolStr> {
        Some(&self.patch_merge_key).filter(|key| !key.is_empty())
    }

    pub fn preserves_unknown_fields(&self) -> bool {
        self.preserve_unknown
    }

    pub fn is_embedded_resource(&self) -> bool {
        self.embedded
    }

    pub fn is_int_or_string(&self) -> bool {
        self.int_or_string
    }

    pub fn format(&self) -> Option<&str> {
        Some(self.format.as_str()).filter(|format| !format.is_empty())
    }

    pub fn default_value(&self) -> Option<&Value> {
        self.default.as_deref()
    }

    /// A copy in which the property `name` is `schema`.
    pub fn with_property(&self, name: &str, schema: Arc<Schema>) -> Schema {
        let mut properties = self.properties.to_vec();
        match properties.binary_search_by(|(candidate, _)| candidate.as_str().cmp(name)) {
            Ok(index) => properties[index].1 = schema,
            Err(index) => properties.insert(index, (name.into(), schema)),
        }
        Schema { properties: properties.into(), ..self.clone() }.summarized()
    }

    /// A copy for field ownership: at the root and in each embedded resource, `metadata` is the given node, and
    /// `apiVersion` and `kind` are strings. All that holds no embedded resource is shared with `self`.
    pub fn with_object_meta(&self, metadata: &Arc<Schema>) -> Schema {
        self.with_embedded_meta(metadata).as_ref().unwrap_or(self).with_own_meta(metadata)
    }

    fn with_own_meta(&self, metadata: &Arc<Schema>) -> Schema {
        let text = Arc::new(Schema { ty: Type::String, ..Schema::default() });
        self.with_property("apiVersion", text.clone())
            .with_property("kind", text)
            .with_property("metadata", metadata.clone())
    }

    /// `None` if nothing changes.
    fn with_embedded_meta(&self, metadata: &Arc<Schema>) -> Option<Schema> {
        let mut changed = self.embedded;
        let mut copy = self.clone();
        let properties = copy.properties.iter_mut().map(|(_, child)| child);
        for child in properties.chain(&mut copy.additional).chain(&mut copy.items) {
            if let Some(replaced) = child.with_embedded_meta(metadata) {
                (*child, changed) = (Arc::new(replaced), true);
            }
        }
        changed.then(|| if self.embedded { copy.with_own_meta(metadata) } else { copy })
    }
}
