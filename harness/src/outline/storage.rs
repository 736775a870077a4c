//! A psect as items, one for each thing that the source declares.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatFormat {
    F,
    D,
    G,
    H,
}

/// Spare bytes that a port may leave out are fewer than this.
const SPARE_LIMIT: u32 = 8;

/// The items of one psect, which cover it in order and without gaps.
#[derive(Debug, Default)]
pub struct Storage {
    pub items: Vec<Item>,
    pub size: u32,
    /// In order.
    pub(super) label_offsets: Vec<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Item {
    pub offset: u32,
    pub end: u32,
    /// The size of one element.
    pub unit: u32,
    pub content: Content,
    /// It was reserved or holds only zeros.
    pub blank: bool,
    pub directive: &'static str,
    pub statement: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Integer,
    Address,
    Float(FloatFormat),
    Text,
    /// The characters that follow the descriptor of an `.ASCID`.
    DescribedText,
    /// Bytes that say nothing of their use: `.BLKB`, `.PACKED`, or a move of the location counter.
    Bytes,
    Alignment,
    EntryMask,
    /// An instruction, or the table of a `CASE`.
    Code,
}

impl Item {
    pub fn size(&self) -> u32 {
        self.end - self.offset
    }

    /// Whether its directive gives it a value of its own, and does not merely reserve or align.
    pub fn is_stored(&self) -> bool {
        !self.directive.starts_with(".BLK") && !self.is_filler()
    }

    /// Whether it only aligns what follows, or is text that the C keeps behind a pointer.
    fn is_filler(&self) -> bool {
        matches!(self.content, Content::Alignment | Content::DescribedText)
    }

    pub fn is_code(&self) -> bool {
        matches!(self.content, Content::Code | Content::EntryMask)
    }

    /// Whether its directive says how wide its elements are.
    pub fn is_typed(&self) -> bool {
        matches!(
            self.content,
            Content::Integer | Content::Address | Content::Float(_)
        )
    }
}

impl Storage {
    pub fn item_at(&self, offset: u32) -> Option<&Item> {
        self.between(offset, offset + 1).first()
    }

    /// The items that hold any of the bytes from `start` up to `end`.
    pub fn between(&self, start: u32, end: u32) -> &[Item] {
        let first = self.items.partition_point(|item| item.end <= start);
        let last = self.items.partition_point(|item| item.offset < end);
        &self.items[first..if start < end { last.max(first) } else { first }]
    }

    /// The first labelled offset from `offset` on, or else the end.
    pub fn next_label(&self, offset: u32) -> u32 {
        let index = self.label_offsets.partition_point(|&label| label < offset);
        self.label_offsets.get(index).copied().unwrap_or(self.size)
    }

    pub fn is_labelled(&self, offset: u32) -> bool {
        self.next_label(offset) == offset
    }

    /// Where the data from `start` ends: at the first code, or else at `limit`.
    pub fn data_end(&self, start: u32, limit: u32) -> u32 {
        self.between(start, limit)
            .iter()
            .find(|item| item.is_code())
            .map_or(limit, |code| code.offset)
    }

    pub fn starts_item(&self, offset: u32) -> bool {
        self.item_at(offset)
            .is_none_or(|item| item.offset == offset)
    }

    /// Whether these bytes are declarations of their own that a port need not have.
    pub fn is_spare(&self, start: u32, end: u32) -> bool {
        let own = || {
            self.between(start, end)
                .iter()
                .filter(|item| !item.is_filler())
        };
        start >= end
            || (self.starts_item(start)
                && own().all(|item| item.blank)
                && own().map(Item::size).sum::<u32>() < SPARE_LIMIT)
    }
}
