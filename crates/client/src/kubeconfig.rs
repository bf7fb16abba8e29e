//! Kubeconfig files as plain documents, so that rewriting one keeps the fields that we do not know.

use std::collections::BTreeSet;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf, absolute};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use warren_meta::{Object, yaml};

use crate::Target;

#[derive(Clone, Copy)]
pub enum Section {
    Clusters,
    Contexts,
    Users,
}

impl Section {
    /// The name of the list, and that of the body of each item.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Clusters => ("clusters", "cluster"),
            Self::Contexts => ("contexts", "context"),
            Self::Users => ("users", "user"),
        }
    }
}

/// A cluster, context or user.
#[derive(Clone)]
pub struct Entry {
    pub body: Value,
    /// What its file names are relative to.
    directory: PathBuf,
}

impl Entry {
    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.body.set(&[field], value);
        self
    }

    /// The body, with file names that hold in any directory.
    pub fn portable(mut self) -> Value {
        for pointer in ["/certificate-authority", "/client-certificate", "/client-key", "/tokenFile", "/exec/command"] {
            if let Some(Value::String(name)) = self.body.pointer_mut(pointer)
                && !name.is_empty()
                && (pointer != "/exec/command" || name.contains('/'))
            {
                *name = self.directory.join(&name).to_string_lossy().into_owned();
            }
        }
        self.body
    }
}

struct File {
    path: PathBuf,
    documents: Vec<Value>,
    changed: bool,
}

impl File {
    fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let mut documents: Vec<Value> = yaml::parse_all(bytes)?;
        ensure!(documents.iter().all(Value::is_object), "it is not a kubeconfig");
        if documents.is_empty() {
            documents.push(json!({"apiVersion": "v1", "kind": "Config"}));
        }
        for document in &documents {
            for (list, body) in [Section::Clusters, Section::Contexts, Section::Users].map(Section::names) {
                let mut seen = BTreeSet::new();
                for name in document[list].items().iter().map(|item| item["name"].text()) {
                    ensure!(seen.insert(name), "it defines the {body} {name:?} twice");
                }
            }
        }
        Ok(Self { path: absolute(path)?, documents, changed: false })
    }

    fn directory(&self) -> PathBuf {
        self.path.parent().unwrap_or(&self.path).to_owned()
    }

    /// Writes `<file>.lock`, which kubectl also takes as the lock, and renames that over the file.
    fn save(&self) -> Result<()> {
        let texts = self.documents.iter().map(warren_meta::yaml::to_string).collect::<Result<Vec<_>, _>>()?;
        let path = fs::canonicalize(&self.path)?;
        let (Some(directory), Some(name)) = (path.parent(), path.file_name()) else { bail!("not a file") };
        let permissions = fs::metadata(&path)?.permissions();
        ensure!(!permissions.readonly(), "the file is read-only");
        let mut lock = tempfile::Builder::new().prefix(name).rand_bytes(0).suffix(".lock").tempfile_in(directory)?;
        lock.write_all(texts.join("---\n").as_bytes())?;
        lock.as_file().set_permissions(permissions)?;
        lock.as_file().sync_all()?;
        lock.persist(&path)?;
        Ok(())
    }
}

/// As in kubectl, the first file to define a name wins, and new names go into the first file.
pub struct Kubeconfig {
    files: Vec<File>,
}

impl Kubeconfig {
    /// `explicit`, or else the list in `KUBECONFIG`, or else `~/.kube/config`.
    pub fn find(explicit: Option<&Path>) -> Result<Self> {
        let paths = match (explicit, env::var_os("KUBECONFIG").filter(|list| !list.is_empty())) {
            (Some(path), _) => vec![path.to_owned()],
            (None, Some(list)) => env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect(),
            (None, None) => env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
        };
        Self::load(&paths)
    }

    /// One file, whose name the caller adds to an error.
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self { files: vec![File::parse(path, &fs::read(path)?)?] })
    }

    /// The cluster and user of the first of these contexts that it has, and else of its current one.
    pub fn target(&self, preferred: &[&str]) -> Result<Target> {
        let preferred = preferred.iter().copied().find(|name| self.position(Section::Contexts, name).is_some());
        let name = preferred.unwrap_or(self.current_context());
        ensure!(!name.is_empty(), "the kubeconfig has no current context");
        let context = self.get(Section::Contexts, name)?.body;
        let cluster = self.get(Section::Clusters, context["cluster"].text())?.portable();
        // As in client-go, a user that is not defined has no credentials. Webhooks' files often have such a one.
        let user = self.get(Section::Users, context["user"].text()).map(Entry::portable).unwrap_or_default();
        Target::from_entries(cluster, user)
    }

    fn load(paths: &[PathBuf]) -> Result<Self> {
        let mut files = Vec::new();
        for path in paths {
            let reading = || format!("reading kubeconfig {}", path.display());
            let bytes = match fs::read(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                other => other.with_context(reading)?,
            };
            files.push(File::parse(path, &bytes).with_context(reading)?);
        }
        ensure!(!files.is_empty(), "no kubeconfig at {paths:?}; set KUBECONFIG or pass --kubeconfig");
        Ok(Self { files })
    }

    pub fn current_context(&self) -> &str {
        let mut named =
            self.files.iter().flat_map(|file| &file.documents).map(|document| document["current-context"].text());
        named.find(|name| !name.is_empty()).unwrap_or_default()
    }

    /// The file, document and place in the list.
    fn position(&self, section: Section, name: &str) -> Option<(usize, usize, usize)> {
        self.files.iter().enumerate().find_map(|(file, found)| {
            found.documents.iter().enumerate().find_map(|(document, found)| {
                Some((file, document, found[section.names().0].items().iter().position(|item| item["name"] == name)?))
            })
        })
    }

    pub fn get(&self, section: Section, name: &str) -> Result<Entry> {
        let (list, body) = section.names();
        let (file, document, place) =
            self.position(section, name).with_context(|| format!("{body} {name:?} not found in kubeconfig"))?;
        let file = &self.files[file];
        Ok(Entry { body: file.documents[document][list][place][body].clone(), directory: file.directory() })
    }

    pub fn put(&mut self, section: Section, name: &str, entry: Entry) {
        let (list, body) = section.names();
        let (file, document, place) = self.position(section, name).unwrap_or((0, 0, usize::MAX));
        let file = &mut self.files[file];
        let value = if entry.directory == file.directory() { entry.body } else { entry.portable() };
        let list = &mut file.documents[document][list];
        match list.get_mut(place) {
            Some(item) => item[body] = value,
            None => *list = list.items().iter().cloned().chain([json!({"name": name, body: value})]).collect(),
        }
        file.changed = true;
    }

    pub fn set_current_context(&mut self, name: &str) {
        self.files[0].documents[0]["current-context"] = name.into();
        self.files[0].changed = true;
    }

    /// The first file is written last, so that the current context never names an entry that is not yet there.
    pub fn save(&self) -> Result<()> {
        for file in self.files.iter().rev().filter(|file| file.changed) {
            file.save().with_context(|| format!("writing kubeconfig {}", file.path.display()))?;
        }
        Ok(())
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    const TEXT: &str = "current-context: c\nfuture: {a: 'yes', b: '010'}\nclusters:\n- name: c\n  note: kept\n  cluster:\n    \
                        server: https://h\n    certificate-authority: ca.crt\n    unknown: 1\n";

    #[test]
    fn a_rewrite_keeps_mode_link_and_unknown_fields() {
        for text in [TEXT.to_owned(), format!("\u{feff}---\n{TEXT}\n---\n\n---\nusers: []\n").replace('\n', "\r\n")] {
            let directory = tempfile::tempdir().unwrap();
            let (real, link) = (directory.path().join("real"), [directory.path().join("link")]);
            fs::write(&real, &text).unwrap();
            fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
            symlink(&real, &link[0]).unwrap();

            let mut config = Kubeconfig::load(&link).unwrap();
            config.put(Section::Clusters, "c", config.get(Section::Clusters, "c").unwrap().with("server", "https://i"));
            config.save().unwrap();

            let parse = |bytes: &[u8]| yaml::parse_all(bytes).unwrap();
            assert_eq!(parse(&fs::read(&real).unwrap()), parse(text.replace("//h", "//i").as_bytes()));
            assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
            assert!(link[0].is_symlink());
        }
    }

    #[test]
    fn new_names_go_to_the_first_file_of_a_list() {
        let (first, second) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let paths = [first.path().join("absent"), first.path().join("config"), second.path().join("config")];
        fs::write(&paths[1], "").unwrap();
        fs::write(&paths[2], TEXT).unwrap();

        let mut config = Kubeconfig::load(&paths).unwrap();
        assert_eq!(config.current_context(), "c");
        config.put(Section::Clusters, "d", config.get(Section::Clusters, "c").unwrap());
        config.set_current_context("d");
        config.save().unwrap();

        let config = Kubeconfig::load(&paths[1..2]).unwrap();
        let authority = &config.get(Section::Clusters, "d").unwrap().body["certificate-authority"];
        assert_eq!((config.current_context(), Path::new(authority.text())), ("d", &*second.path().join("ca.crt")));
        assert_eq!(fs::read_to_string(&paths[2]).unwrap(), TEXT);
    }

    #[test]
    fn a_long_value_stays_on_its_line() {
        let token = "a".repeat(500);
        assert_eq!(warren_meta::yaml::to_string(&json!({"token": token})).unwrap(), format!("token: {token}\n"));
    }

    #[test]
    fn a_locked_file_is_left_alone() {
        let directory = tempfile::tempdir().unwrap();
        let paths = [directory.path().join("config")];
        fs::write(&paths[0], TEXT).unwrap();
        fs::write(directory.path().join("config.lock"), "").unwrap();
        let mut config = Kubeconfig::load(&paths).unwrap();
        config.set_current_context("d");
        assert!(format!("{:#}", config.save().unwrap_err()).contains("config.lock"));
        assert_eq!(fs::read_to_string(&paths[0]).unwrap(), TEXT);
    }
}
