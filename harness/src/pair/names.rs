//! When a MACRO name and a C name are the same name.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

/// How well two names agree, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Agreement {
    Stated,
    Exact,
    IgnoringCase,
    /// With `$` and `.` as `_`.
    Respelt,
    TrailingUnderscore,
    /// `APPLY_OP` and `applyOp`.
    IgnoringPunctuation,
}

/// Pairs names by their spelling, unless a partner is stated for them.
#[derive(Debug, Default)]
pub struct Names {
    /// C names or paths by upper-case MACRO name. An empty one means that there is no partner.
    stated: FxHashMap<String, String>,
}

/// A name's letters and digits. Names that can pair have the same key.
pub fn key(name: &str) -> String {
    name.chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|letter| letter.to_ascii_lowercase())
        .collect()
}

/// The last name of a path such as `line.baud`.
pub fn last_name(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

impl Names {
    pub fn new(stated: &BTreeMap<String, String>) -> Self {
        let stated = stated
            .iter()
            .map(|(name, partner)| (name.to_ascii_uppercase(), partner.clone()));
        Self {
            stated: stated.collect(),
        }
    }

    /// States a partner, unless there already is one.
    pub fn state(&mut self, name: &str, partner: &str) {
        self.stated
            .entry(name.to_owned())
            .or_insert_with(|| partner.to_owned());
    }

    pub fn stated(&self, name: &str) -> Option<&str> {
        self.stated.get(name).map(String::as_str)
    }

    /// Whether the user has said that the name has no partner.
    pub fn is_dropped(&self, name: &str) -> bool {
        self.stated(name) == Some("")
    }

    /// The key of the C name that a MACRO name would pair with.
    pub fn key(&self, name: &str) -> String {
        key(self.stated(name).map_or(name, last_name))
    }

    /// For each MACRO name, the index of its partner among the C names or paths. Only stated
    /// partners are shared. Of equally good ones, the first is taken.
    pub fn assign<'a>(
        &self,
        names: impl IntoIterator<Item = &'a str>,
        paths: &[&str],
    ) -> Vec<Option<usize>> {
        let mut by_key: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (index, path) in paths.iter().enumerate() {
            by_key.entry(key(last_name(path))).or_default().push(index);
        }
        let (mut partners, mut options) = (Vec::new(), Vec::new());
        for (index, name) in names.into_iter().enumerate() {
            partners.push(None);
            let candidates = by_key.get(&self.key(name)).into_iter().flatten();
            options.extend(
                candidates.filter_map(|&c| Some((self.agreement(name, paths[c])?, index, c))),
            );
        }
        options.sort_unstable();
        let mut taken = FxHashSet::default();
        for (agreement, name, c) in options {
            if partners[name].is_none() && (taken.insert(c) || agreement == Agreement::Stated) {
                partners[name] = Some(c);
            }
        }
        partners
    }

    /// How well two names with the same key agree.
    fn agreement(&self, name: &str, path: &str) -> Option<Agreement> {
        let c_name = last_name(path);
        if let Some(stated) = self.stated(name) {
            return (!stated.is_empty() && (stated == path || stated == c_name))
                .then_some(Agreement::Stated);
        }
        let respelt = |name: &str| name.to_ascii_lowercase().replace(['$', '.'], "_");
        Some(match respelt(c_name).strip_prefix(&respelt(name)) {
            _ if key(name).is_empty() => return None,
            _ if name == c_name => Agreement::Exact,
            _ if name.eq_ignore_ascii_case(c_name) => Agreement::IgnoringCase,
            Some("") => Agreement::Respelt,
            Some("_") => Agreement::TrailingUnderscore,
            _ => Agreement::IgnoringPunctuation,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closest_spelling_wins() {
        let macro_names = ["A$B", "A_B", "SUM", "APPLY_OP", "GONE"];
        let partners = Names::default().assign(macro_names, &["a_b", "sum_", "a_b_", "applyOp"]);
        assert_eq!(partners, [Some(2), Some(0), Some(1), Some(3), None]);
    }

    #[test]
    fn a_stated_partner_overrides_spelling() {
        let stated =
            [("bal", "acct.cents"), ("OLD", "")].map(|(name, c)| (name.to_owned(), c.to_owned()));
        let partners = Names::new(&stated.into())
            .assign(["BAL", "OLD"], &["bal", "old", "other.cents", "acct.cents"]);
        assert_eq!(partners, [Some(3), None]);
    }
}
