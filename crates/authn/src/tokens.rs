//! Bearer tokens that are listed: the admin's, and those of `--token-auth-file`.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use sha2::{Digest, Sha256};
use warren_meta::User;
use warren_net::Reloading;

pub type TokenHash = [u8; 32];

pub fn hash_token(token: impl AsRef<[u8]>) -> TokenHash {
    Sha256::digest(token).into()
}

/// Keyed by hash, so the time that a lookup takes says nothing about a token.
#[derive(Default)]
pub struct StaticTokens {
    users: HashMap<TokenHash, Arc<User>>,
    file: Option<Reloading<Self>>,
}

impl StaticTokens {
    /// Starts with the tokens that a file has at each moment.
    pub fn following(file: Reloading<Self>) -> Self {
        Self { users: HashMap::new(), file: Some(file) }
    }

    pub fn insert(&mut self, token: TokenHash, user: User) {
        self.users.insert(token, Arc::new(user));
    }

    /// Reads lines of `token,user,uid,"group,group"`.
    pub fn add_csv(&mut self, csv: &[u8]) -> Result<()> {
        let mut reader =
            csv::ReaderBuilder::new().has_headers(false).flexible(true).trim(csv::Trim::All).from_reader(csv);
        for row in reader.records() {
            let row = row?;
            let line = row.position().map_or(0, csv::Position::line);
            let mut columns: Vec<&str> = row.iter().collect();
            // Spreadsheets pad rows with empty columns.
            while columns.len() > 4 && columns.pop_if(|last| last.is_empty()).is_some() {}
            let (token, name, uid, groups) = match columns[..] {
                _ if columns.iter().all(|column| column.is_empty()) => continue,
                [token, name, uid] => (token, name, uid, ""),
                [token, name, uid, groups] if !groups.contains('"') => (token, name, uid, groups),
                _ => bail!("line {line}: expected token,user,uid and optionally groups, as in t0k3n,ann,1,\"dev,ops\""),
            };
            ensure!(!token.is_empty() && !name.is_empty(), "line {line}: the token and the user may not be empty");
            // Such a row would make the word "token" a valid token.
            ensure!(!token.eq_ignore_ascii_case("token"), "line {line}: remove the header row");
            let user =
                User::authenticated(name, uid, groups.split(',').map(str::trim).filter(|group| !group.is_empty()));
            let replaced = self.users.insert(hash_token(token), Arc::new(user));
            ensure!(replaced.is_none(), "line {line}: this token is in use already");
        }
        Ok(())
    }

    /// A file counts even while it lists nobody.
    pub fn is_empty(&self) -> bool {
        self.users.is_empty() && self.file.is_none()
    }

    pub fn user(&self, token: &[u8]) -> Option<Arc<User>> {
        let hash = hash_token(token);
        self.users.get(&hash).cloned().or_else(|| self.file.as_ref()?.get().users.get(&hash).cloned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(csv: &str) -> Result<StaticTokens> {
        let mut tokens = StaticTokens::default();
        tokens.add_csv(csv.as_bytes()).map(|()| tokens)
    }

    #[test]
    fn a_file_as_windows_saves_it_reads_like_a_clean_one() {
        let tokens = read("\u{feff}a,ann,1,\"dev, ops\"\r\n\r\n,,,\r\n b , bob ,2,,\r\n").unwrap();
        assert_eq!(*tokens.user(b"a").unwrap(), User::authenticated("ann", "1", ["dev", "ops"]));
        assert_eq!(*tokens.user(b"b").unwrap(), User::authenticated("bob", "2", [""; 0]));
        assert!(tokens.user(b"").is_none());
    }

    #[test]
    fn an_ambiguous_row_is_refused_by_line() {
        for row in ["a;ann;1", "a,ann,1,dev,ops", "a,ann,1, \"dev\"", ",ann,1", "ok,ann,1", "token,user,uid"] {
            let error = read(&format!("ok,bob,2\n{row}\n")).err().unwrap().to_string();
            assert!(error.starts_with("line 2: "), "{row}: {error}");
        }
    }
}
