//! Finds where each piece of a psect lies in the object. Between anchors, pieces are matched in
//! order, and after a mismatch the nearest place is sought where they agree again.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use super::piece::{Form, Matcher, Piece};

/// How far agreement is sought after a mismatch: pieces of the source, and bytes of the object.
const MOST_PIECES_SKIPPED: usize = 200;
const MOST_BYTES_SKIPPED: u32 = 2000;
/// The agreement that is taken to be no accident.
const RUN_PIECES: usize = 3;
const RUN_BYTES: u32 = 10;
/// How much of a piece is compared while searching.
const GLANCE: usize = 64;

/// A stretch of a psect on both sides: one piece that matches, or any number that do not.
pub(super) struct Stretch {
    pub pieces: Range<usize>,
    pub source: Range<u32>,
    pub object: Range<u32>,
    pub matches: bool,
}

pub(super) struct Alignment {
    pub pieces: Vec<Piece>,
    /// They cover both sides, in order.
    pub stretches: Vec<Stretch>,
}

/// Offsets in a psect of the source, each with the object's offset for it.
pub(super) type Anchors = BTreeMap<u32, u32>;

impl Alignment {
    pub fn new(matcher: &Matcher, pieces: Vec<Piece>, anchors: &Anchors) -> Self {
        let mut aligner = Aligner {
            matcher,
            pieces: &pieces,
            stretches: Vec::new(),
            next: 0,
            offset: 0,
        };
        let size = matcher.object.bytes.len() as u32;
        for (&from, &to) in anchors {
            let index = pieces.partition_point(|piece| {
                piece.range.start < from || piece.range.is_empty() && piece.range.start == from
            });
            let starts_piece = pieces
                .get(index)
                .is_some_and(|piece| piece.range.start == from);
            if starts_piece && (aligner.offset..=size).contains(&to) {
                aligner.fill(index, to);
            }
        }
        aligner.fill(pieces.len(), size);
        Self {
            stretches: aligner.stretches,
            pieces,
        }
    }

    pub fn stretch_at(&self, offset: u32) -> Option<&Stretch> {
        self.stretches.get(
            self.stretches
                .partition_point(|stretch| stretch.source.end <= offset),
        )
    }

    /// The object's offset for one of the source's.
    pub fn moved(&self, offset: i32) -> i32 {
        let (Ok(unsigned), Some(last)) = (u32::try_from(offset), self.stretches.last()) else {
            return offset;
        };
        match self.stretch_at(unsigned) {
            Some(Stretch { source, object, .. }) => {
                (object.start + (unsigned - source.start)).min(object.end) as i32
            }
            None => (unsigned - last.source.end).wrapping_add(last.object.end) as i32,
        }
    }

    /// Like [`Self::moved`], but an offset in or beside a stretch that differs may be anywhere in it.
    pub fn possible(&self, offset: i32) -> RangeInclusive<i32> {
        let first = self
            .stretches
            .partition_point(|stretch| (stretch.source.end as i32) < offset);
        let touching = self.stretches[first..]
            .iter()
            .take_while(|stretch| stretch.source.start as i32 <= offset);
        let changed = touching
            .filter(|stretch| !stretch.matches && stretch.source.len() != stretch.object.len());
        let moved = self.moved(offset);
        changed.fold(moved..=moved, |range, stretch| {
            (*range.start()).min(stretch.object.start as i32)
                ..=(*range.end()).max(stretch.object.end as i32)
        })
    }
}

struct Aligner<'a> {
    matcher: &'a Matcher<'a>,
    pieces: &'a [Piece],
    stretches: Vec<Stretch>,
    /// The first piece, and the first byte of the object, that no stretch covers.
    next: usize,
    offset: u32,
}

impl Aligner<'_> {
    /// Covers everything before piece `last` and the object's offset `end`.
    fn fill(&mut self, last: usize, end: u32) {
        while self.next < last || self.offset < end {
            match self.end_of_match(self.next..last, self.offset..end, usize::MAX) {
                Some(offset) => self.add(self.next + 1, offset, true),
                None => {
                    let (piece, offset) = self.nearest_agreement(last, end);
                    self.add_mismatch(piece, offset);
                }
            }
        }
    }

    fn end_of_match(&self, pieces: Range<usize>, object: Range<u32>, limit: usize) -> Option<u32> {
        let end = self
            .matcher
            .end_of_match(self.pieces[pieces].first()?, object.start, limit)?;
        (end <= object.end).then_some(end)
    }

    fn nearest_agreement(&self, last: usize, end: u32) -> (usize, u32) {
        let cost =
            |piece, offset| self.start(piece) - self.start(self.next) + (offset - self.offset);
        let mut best = (last, end);
        for piece in (self.next..last).take(MOST_PIECES_SKIPPED) {
            let offsets = self.offset + u32::from(piece == self.next)
                ..end.min(self.offset + MOST_BYTES_SKIPPED);
            let mut cheaper =
                offsets.take_while(|&offset| cost(piece, offset) < cost(best.0, best.1));
            if let Some(offset) = cheaper.find(|&offset| self.agrees(piece..last, offset..end)) {
                best = (piece, offset);
            }
        }
        best
    }

    fn agrees(&self, pieces: Range<usize>, object: Range<u32>) -> bool {
        let mut offset = object.start;
        for (count, piece) in pieces.clone().enumerate() {
            if count >= RUN_PIECES && offset - object.start >= RUN_BYTES {
                return true;
            }
            match self.end_of_match(piece..pieces.end, offset..object.end, GLANCE) {
                Some(end) => offset = end,
                None => return false,
            }
        }
        offset == object.end
    }

    /// Covers the way to piece `last` and offset `end`, keeping what still matches within it: any
    /// piece if both sides are equally long, and otherwise those at the end.
    fn add_mismatch(&mut self, last: usize, end: u32) {
        // Each piece's offset, counted back from the end.
        let from_end = |piece: usize| {
            end.checked_sub(self.start(last) - self.start(piece))
                .filter(|&offset| offset >= self.offset)
        };
        let is_in_place = |piece: usize| {
            self.pieces[piece].form == Form::Fixed
                && from_end(piece).is_some_and(|offset| {
                    self.end_of_match(piece..last, offset..end, usize::MAX)
                        .is_some()
                })
        };
        let mut ends = Vec::new();
        let mut first = self.next;
        if from_end(first) != Some(self.offset) {
            let kept = (first..last).rev().take_while(|&piece| is_in_place(piece));
            first = last - kept.count();
            ends.push((first, from_end(first), false));
        }
        ends.extend(
            (first..last).map(|piece| (piece + 1, from_end(piece + 1), is_in_place(piece))),
        );
        for (piece, offset, matches) in ends {
            if let Some(offset) = offset {
                self.add(piece, offset, matches);
            }
        }
    }

    fn add(&mut self, last: usize, end: u32, matches: bool) {
        let source = self.start(self.next)..self.start(last);
        match self.stretches.last_mut() {
            Some(earlier) if !earlier.matches && !matches => {
                (earlier.pieces.end, earlier.source.end, earlier.object.end) =
                    (last, source.end, end);
            }
            _ => self.stretches.push(Stretch {
                pieces: self.next..last,
                source,
                object: self.offset..end,
                matches,
            }),
        }
        (self.next, self.offset) = (last, end);
    }

    /// The source's offset of a piece, or of the psect's end.
    fn start(&self, piece: usize) -> u32 {
        piece
            .checked_sub(1)
            .map_or(0, |before| self.pieces[before].range.end)
    }
}
