//! An ordered set for the one or two tags or roots that a value usually has, with no allocation.

use std::ops::{BitAnd, BitOr, Deref, Sub};

use smallvec::SmallVec;

#[derive(Debug, PartialEq, Eq)]
pub struct SmallSet<T>(SmallVec<[T; 2]>);

impl<T: Copy + Ord> SmallSet<T> {
    pub fn new() -> Self {
        Self(SmallVec::new())
    }

    pub fn of(only: T) -> Self {
        Self(SmallVec::from_slice(&[only]))
    }

    pub fn contains(&self, item: &T) -> bool {
        self.0.binary_search(item).is_ok()
    }

    pub fn insert(&mut self, item: T) {
        if let Err(at) = self.0.binary_search(&item) {
            self.0.insert(at, item);
        }
    }

    pub fn retain(&mut self, keep: impl Fn(&T) -> bool) {
        self.0.retain(|item| keep(item));
    }

    fn filtered(&self, keep: impl Fn(T) -> bool) -> Self {
        Self(self.iter().copied().filter(|&item| keep(item)).collect())
    }
}

impl<T: Copy> Clone for SmallSet<T> {
    fn clone(&self) -> Self {
        Self(SmallVec::from_slice(&self.0))
    }
}

impl<T: Copy + Ord> Default for SmallSet<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Deref for SmallSet<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> IntoIterator for SmallSet<T> {
    type Item = T;
    type IntoIter = smallvec::IntoIter<[T; 2]>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<T: Copy + Ord> Extend<T> for SmallSet<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        items.into_iter().for_each(|item| self.insert(item));
    }
}

impl<T: Copy + Ord> FromIterator<T> for SmallSet<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut set = Self::new();
        set.extend(items);
        set
    }
}

impl<T: Copy + Ord> BitOr for &SmallSet<T> {
    type Output = SmallSet<T>;

    fn bitor(self, other: Self) -> SmallSet<T> {
        let mut both = self.clone();
        both.extend(other.iter().copied());
        both
    }
}

impl<T: Copy + Ord> BitAnd for &SmallSet<T> {
    type Output = SmallSet<T>;

    fn bitand(self, other: Self) -> SmallSet<T> {
        self.filtered(|item| other.contains(&item))
    }
}

impl<T: Copy + Ord> Sub for &SmallSet<T> {
    type Output = SmallSet<T>;

    fn sub(self, other: Self) -> SmallSet<T> {
        self.filtered(|item| !other.contains(&item))
    }
}
