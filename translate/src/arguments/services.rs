//! What routines of the VMS library do with their arguments. `services.txt` has the table.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use vaxeq_vax::isa::DataType;

pub struct Service {
    arguments: Vec<Passing>,
    /// For the arguments past those.
    rest: Passing,
    /// The type of a floating result.
    pub float: Option<DataType>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Passing {
    pub mechanism: Mechanism,
    pub direction: Direction,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mechanism {
    #[default]
    Unknown,
    Value,
    Descriptor,
    ItemList,
    /// Longwords, of which the first says how many follow.
    MessageVector,
    /// The address of an F floating number.
    Float,
    /// The address of this many bytes.
    Bytes(u8),
    /// The address of as many bytes as the next argument says.
    SizeFollows,
    SizePrecedes,
    /// The address of a number. The argument at this index has its size, which is 4 if that is left out.
    SizedBy(u8),
    /// The argument before points to a word that has the size.
    SizeWordPrecedes,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Direction {
    #[default]
    Unknown,
    In,
    Out,
    Both,
}

static SERVICES: LazyLock<FxHashMap<&str, Service>> = LazyLock::new(|| {
    let lines = include_str!("services.txt").lines();
    let mut services = FxHashMap::default();
    for line in lines.filter(|line| !line.starts_with('#')) {
        let (names, words) = line.split_once(' ').unwrap_or((line, ""));
        services.extend(names.split(',').map(|name| (name, Service::parse(words))));
    }
    services
});

impl Service {
    pub fn named(name: &str) -> Option<&'static Self> {
        SERVICES.get(name)
    }

    pub fn argument(&self, index: usize) -> Passing {
        self.arguments.get(index).copied().unwrap_or(self.rest)
    }

    fn parse(words: &str) -> Self {
        let float = words.ends_with("=f").then_some(DataType::F);
        let each = words.trim_end_matches("=f").trim_end_matches("...");
        let arguments: Vec<Passing> = each.split_whitespace().map(Passing::parse).collect();
        let rest = arguments.last().copied().filter(|_| words.ends_with("..."));
        Self {
            arguments,
            rest: rest.unwrap_or_default(),
            float,
        }
    }
}

impl Passing {
    pub fn is_written(self) -> bool {
        matches!(self.direction, Direction::Out | Direction::Both)
    }

    fn parse(word: &str) -> Self {
        let direction = match word.as_bytes()[0] {
            b'?' => Direction::Unknown,
            b'>' => Direction::Out,
            b'&' => Direction::Both,
            _ => Direction::In,
        };
        let number = |digits: &str| {
            digits
                .parse::<u8>()
                .expect("the table has only known words")
        };
        let mechanism = match word.trim_start_matches(['>', '&']) {
            "?" => Mechanism::Unknown,
            "v" => Mechanism::Value,
            "d" => Mechanism::Descriptor,
            "i" => Mechanism::ItemList,
            "m" => Mechanism::MessageVector,
            "f" => Mechanism::Float,
            "n" => Mechanism::SizeFollows,
            "l" => Mechanism::SizePrecedes,
            "w" => Mechanism::SizeWordPrecedes,
            word => match word.strip_prefix('#') {
                Some(argument) => Mechanism::SizedBy(number(argument) - 1),
                None => Mechanism::Bytes(number(word)),
            },
        };
        Self {
            mechanism,
            direction,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_word_may_stand_for_the_rest() {
        let passing = |name, index| Service::named(name).unwrap().argument(index);
        assert_eq!(passing("STR$CONCAT", 0).direction, Direction::Out);
        assert_eq!(passing("STR$CONCAT", 9).mechanism, Mechanism::Descriptor);
        assert_eq!(passing("MTH$RANDOM", 0).mechanism, Mechanism::Bytes(4));
        assert_eq!(passing("MTH$RANDOM", 1), Passing::default());
    }
}
